//! What a person reads about a unit of an apply.

use super::request::{ApplyRequest, Prepared};
use crate::plan::Counts;
use crate::rollout::{NextAction, Wait};
use crate::wire::result::{Status, UnitResult};
use crate::wire::rollout::{Rollout, Source, Step};

/// One line on what became of a unit.
pub fn summary(result: &UnitResult) -> String {
    match &result.status {
        Status::Applied if result.is_carried_over => "applied by an earlier run".to_owned(),
        Status::Applied => match result.plan.as_ref().filter(|plan| plan.has_changes()) {
            Some(plan) => format!("applied: {}", Counts::of(plan).summary(true)),
            None => "no changes".to_owned(),
        },
        Status::Skipped if result.is_excluded => {
            "excluded by its Terragrunt configuration".to_owned()
        }
        Status::Skipped => "skipped: nothing that it reads changed".to_owned(),
        Status::Held { reason, .. } => format!("held: {reason}"),
        Status::Pending { reason, .. } => format!("pending: {reason}"),
        Status::Blocked { reason, .. } => format!("blocked: {reason}"),
        Status::Failed { message, .. } => {
            format!("failed: {}", message.lines().next().unwrap_or_default())
        }
        Status::Planned | Status::Waiting { .. } | Status::NotPlanned { .. } => {
            "not applied".to_owned()
        }
    }
}

/// One line on what a unit is expected to do.
pub fn expectation(rollout: &Rollout, step: &Step) -> String {
    let reviewed = step.reviews.iter().rev().find_map(|review| review.plan.as_ref());
    let expected = match reviewed {
        Some(plan) if plan.has_changes() => Counts::of(plan).summary(false),
        Some(_) => "no changes".to_owned(),
        None => "no reviewed plan".to_owned(),
    };
    let stage = rollout.named_stage_of(step).map(|name| format!(", stage {name}"));
    let removed = if step.removal.is_some() { ", removed: to be destroyed" } else { "" };
    format!("{}{}{removed} ({expected})", step.unit, stage.unwrap_or_default())
}

/// The status of a step that cannot go.
pub fn waiting(prepared: &Prepared, request: &ApplyRequest, step: &Step, wait: Wait) -> Status {
    let rollout = &prepared.rollout;
    let index = match wait {
        Wait::Blocked { by, reason } => return Status::Blocked { by, reason },
        Wait::Pending(index) => index,
    };
    let stage = &rollout.stages[index];
    let name = &stage.name;
    let reason = if !stage.explicit {
        format!("stage {name} is not part of this run")
    } else if index == step.stage {
        format!("stage {name} is applied only when it is named")
    } else {
        format!("it comes after stage {name}, which is applied only when it is named")
    };
    let mut next = next_action(rollout, step, index);
    next.must_name_stage |= request.stage.is_some();
    next.refresh_only |= rollout.refresh_only && !step.dependent;
    Status::Pending { reason, command: Some(next.spell(&prepared.invocation)) }
}

/// The apply that accepts the held plan of `step`.
pub fn approval(
    rollout: &Rollout,
    request: &ApplyRequest,
    step: &Step,
    held: &UnitResult,
) -> NextAction {
    let mut next = next_action(rollout, step, step.stage);
    next.must_name_stage |= request.stage.is_some() && rollout.stage_of(step).in_this_run;
    next.refresh_only |= held.mode == crate::plan::Mode::RefreshOnly;
    next.approve.extend(held.digest.clone());
    next.has_pull = !step.pulls.is_empty();
    next
}

/// The apply that takes a removed unit off the ledger.
pub fn forgetting(rollout: &Rollout, step: &Step) -> NextAction {
    let next = next_action(rollout, step, step.stage);
    NextAction { forget: vec![step.unit.clone()], units: Vec::new(), ..next }
}

/// An apply of the stage with this index that reaches `step`.
fn next_action(rollout: &Rollout, step: &Step, stage: usize) -> NextAction {
    let is_local = rollout.source == Source::Local;
    let is_only_requested = !is_local && step.commits.is_empty() && step.removal.is_none();
    NextAction {
        stage: Some(rollout.stages[stage].name.clone()),
        must_name_stage: rollout.stages[stage].explicit,
        units: if is_only_requested { vec![step.unit.clone()] } else { Vec::new() },
        refresh_only: is_local && rollout.refresh_only,
        // On the pull request that is taken back, `apply` would mean its own code.
        has_pull: !step.pulls.is_empty() && !step.takes_back,
        ..NextAction::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{Masker, Reading, read};

    #[test]
    fn a_plan_that_only_invokes_an_action_says_so_before_and_after_its_apply() {
        let json =
            include_bytes!("../../../tests/fixtures/plans/terraform/action-invoke-only.json");
        let plan = read(json, &Reading::default(), &mut Masker::default()).ok();
        let (rollout, mut step) = (Rollout::default(), Step::new("app".into(), 0));
        let result = UnitResult { plan, ..rollout.result_of(&step, Status::Applied) };

        assert_eq!(summary(&result), "applied: 1 invoked");
        step.reviews.push(result);
        assert_eq!(expectation(&rollout, &step), "app (1 to invoke)");
    }
}
