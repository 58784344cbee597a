//! What an apply before a merge needs. Each function gives a sentence for each thing that is missing.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, Result};

use super::errand::Errand;
use crate::app::detect;
use crate::app::locks::APPLIED_CHECK;
use crate::app::ports::CheckState;
use crate::app::unmerged::{self, Proposal};
use crate::diagnostic::some_of;
use crate::model::{EdgeKind, Unit, UnitId};
use crate::select;
use crate::text::short;
use crate::wire::result::Status;

/// These come before anything of the pull request is read.
pub fn of_pull(Errand { pull, default, timeline, .. }: &Errand) -> Vec<String> {
    if !default.config.apply.before_merge {
        return vec![format!(
            "A pull request is applied after its merge, since tfripple.yaml on `{}` does not set \
             `apply.before_merge`.",
            timeline.branch
        )];
    }
    let other_base = format!("It is not a pull request into `{}`.", timeline.branch);
    let faults = [
        (pull.is_fork, "It comes from a fork. Push its commits to a branch of this repository."),
        (pull.base_branch != timeline.branch, &other_base),
        (pull.is_draft, "It is a draft. Mark it ready for review."),
        (pull.has_conflicts, "It has conflicts with its base."),
    ];
    faults.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| text.to_owned()).collect()
}

/// A commit's own dates are its author's choice, so only the server's times are compared.
pub fn of_plan(
    errand: &Errand,
    proposal: &Proposal,
    units: &BTreeSet<UnitId>,
) -> Result<Vec<String>> {
    let Errand { cx, number, pull, comment, .. } = errand;
    let head = short(&pull.head);
    let ended_at = cx.forge.plan_run(&pull.head, pull.head_repository)?.map(|run| run.ended_at);
    let missing = match ended_at {
        None => format!("Its present head {head} has no plan. Wait for one, and read it."),
        Some(None) => format!("The plan of its present head {head} has not finished."),
        Some(Some(time)) if time >= comment.created_at => {
            format!("The plan of its present head {head} is newer than the comment. Read it first.")
        }
        Some(Some(_)) => {
            let results = unmerged::review_before(*cx, *number, pull, comment)?.results;
            let has_failed = |id: &&UnitId| {
                results.get(*id).is_some_and(|it| matches!(it.status, Status::Failed { .. }))
            };
            match some_of(units.iter().filter(has_failed)) {
                failed if !failed.is_empty() => format!("The plan of {failed} has failed."),
                _ if results.is_empty() && proposal.has_own_change => {
                    format!("The plan of {head} has left no results. Comment `/tfripple plan`.")
                }
                _ => return Ok(Vec::new()),
            }
        }
    };
    Ok(vec![missing])
}

/// Anyone who can read can approve, so only writers count.
pub fn of_approvals(Errand { cx, number, pull, .. }: &Errand) -> Result<Vec<String>> {
    let (mut missing, mut is_approved) = (Vec::new(), false);
    for opinion in cx.forge.opinions(*number)? {
        let is_of_head = opinion.commit.as_ref() == Some(&pull.head);
        if (opinion.approves && !is_of_head) || !cx.forge.may_write(&opinion.login)? {
            continue;
        }
        is_approved |= opinion.approves;
        if !opinion.approves {
            missing.push(format!("`{}` has requested changes.", opinion.login));
        }
    }
    if !is_approved {
        let head = short(&pull.head);
        missing.push(format!("Nobody with write permission has approved its present head {head}."));
    } else if missing.is_empty() && cx.forge.lacks_required_approval(*number)? {
        missing.push("The branch's rules want a further approval, such as a code owner's.".into());
    }
    Ok(missing)
}

pub fn of_checks(Errand { cx, pull, timeline, .. }: &Errand) -> Result<Vec<String>> {
    let checks = cx.forge.required_checks(timeline.branch, &pull.head)?.into_iter();
    let missing = checks.filter(|check| check.name != APPLIED_CHECK).filter_map(|check| {
        let state = match check.state {
            CheckState::Passed => return None,
            CheckState::Pending => "has not finished",
            CheckState::Absent => "has not run",
            CheckState::Failed => "has failed",
        };
        Some(format!("The required check `{}` {state}.", check.name))
    });
    Ok(missing.collect())
}

/// A pull request must not choose the stage or the environment that guards its own apply.
pub fn of_settings(errand: &Errand, proposal: &Proposal) -> Result<Vec<String>> {
    let Proposal { detection, affected, renames, .. } = proposal;
    let own = detect::Files::read(errand.cx.repo()?, Some(&errand.pull.head))?.config()?;
    let at_fork = detection.base.as_ref().map(|base| &base.config.stages);
    let mut missing = Vec::new();
    if at_fork != Some(&own.stages) && own.stages != errand.default.config.stages {
        missing.push("It changes `stages`. Merge that in a pull request of its own first.".into());
    }
    let default = &errand.default.discovery;
    let by_state = default.units.iter().filter_map(|unit| Some((unit.known_state()?, unit)));
    let by_state: BTreeMap<_, _> = by_state.collect();
    let old_ids: BTreeMap<_, _> = renames.iter().map(|(old, new)| (new, old)).collect();
    for unit in affected.iter().filter_map(|id| detection.head.discovery.unit(id.as_str())) {
        let of_state = unit.known_state().and_then(|state| by_state.get(state).copied());
        let renamed = old_ids.get(&unit.id).and_then(|old| default.unit(old.as_str()));
        let is_guarded_otherwise = |old: &&Unit| {
            old.id != unit.id
                && (old.stage != unit.stage || old.job.environment != unit.job.environment)
        };
        if let Some(old) = of_state.into_iter().chain(renamed).find(is_guarded_otherwise) {
            missing.push(format!(
                "{} takes the state of {} into another stage or environment. Give it a state of its \
                 own, or merge the move alone first.",
                unit.id, old.id
            ));
        }
    }
    Ok(missing)
}

/// The head would undo what the base has changed since in its units, or read what has changed.
pub fn of_base(Errand { cx, timeline, .. }: &Errand, proposal: &Proposal) -> Result<Vec<String>> {
    let repo = cx.repo()?;
    let fork = proposal.rollout.origin.base.as_deref().context("the pull request has no base")?;
    let tip = repo.branch_tip(timeline.branch)?;
    if tip == fork {
        return Ok(Vec::new());
    }
    let head = &proposal.detection.head.discovery;
    let since = detect::between(repo, fork, Some(&tip))?;
    let paths = since.base.as_ref().map(|base| since.head.tree.changed_since(&base.tree));
    // The base knows nothing of a unit that the pull request adds.
    let in_head = select::would_select(head, &paths.unwrap_or_default(), false);
    let changed: BTreeSet<_> = since.selection.touched_ids().chain(in_head.units.keys()).collect();

    let mut reached: BTreeSet<_> =
        proposal.affected.iter().chain(proposal.renames.keys()).collect();
    let mut pending: Vec<_> = reached.iter().copied().collect();
    while let Some(id) = pending.pop() {
        let upstreams =
            head.unit(id.as_str()).into_iter().flat_map(|it| it.upstreams(EdgeKind::Needs));
        pending.extend(upstreams.filter(|upstream| reached.insert(upstream)));
    }
    let moved = some_of(reached.intersection(&changed));
    if moved.is_empty() {
        return Ok(Vec::new());
    }
    Ok(vec![format!("`{}` has moved on in {moved}. Merge or rebase it first.", timeline.branch)])
}
