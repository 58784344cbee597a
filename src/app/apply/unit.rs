//! Plans each unit again, judges the plan, and applies it.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};

use super::request::{ApplyRequest, Prepared};
use super::{handoff, wording};
use crate::app::context::Context;
use crate::app::detect::Snapshot;
use crate::app::ports::UnitLog;
use crate::app::runner::{self, Failure, LivePlan, RunTarget, Runner};
use crate::model::UnitId;
use crate::plan::Masked;
use crate::plan::guard::Planned;
use crate::rollout::{self, FreshPlan, Progress, Recent, Verdict};
use crate::text::short;
use crate::wire::result::{Status, UnitResult};
use crate::wire::rollout::{Source, Step};

struct Applier<'a> {
    cx: Context<'a>,
    prepared: &'a Prepared,
    request: &'a ApplyRequest,
    runner: Runner<'a>,
    removal_bases: Vec<Snapshot>,
    /// What an earlier run at this commit did to the same units.
    earlier: BTreeMap<UnitId, UnitResult>,
}

/// Applies `steps`, stores their results, and enters them in `progress`.
pub fn apply_all(
    cx: Context,
    prepared: &Prepared,
    request: &ApplyRequest,
    steps: &[&Step],
    earlier: Vec<UnitResult>,
    progress: &mut Progress,
) -> Result<()> {
    let options = &request.options;
    let store_early = |id: &UnitId, status| match steps.iter().find(|step| step.unit == *id) {
        Some(step) => cx.results.write(&prepared.rollout.result_of(step, status)),
        None => Ok(()),
    };
    let runner = Runner::new(cx, &prepared.detection.head.config, options)?;
    let applier = Applier {
        cx,
        prepared,
        request,
        removal_bases: handoff::removal_bases(cx, steps)?,
        runner: runner.for_apply().on_stop(&store_early),
        earlier: earlier.into_iter().map(|result| (result.unit.clone(), result)).collect(),
    };
    // An upstream that another job or run applies may have a secret in an unmarked output.
    prepared.rollout.ledger.iter().for_each(|ledger| applier.runner.note_ledger(ledger));
    for step in &prepared.rollout.steps {
        for result in step.reviews.iter().chain(progress.result(&step.unit)) {
            applier.runner.note_secret_outputs(result);
        }
    }
    // Two chosen units may be linked through one that is not, which only the waves show.
    for round in rollout::rounds(steps, prepared.units_narrow && !options.units.is_empty()) {
        let by_id: BTreeMap<_, _> = round.iter().map(|step| (&step.unit, *step)).collect();
        let order: Vec<_> = round.iter().map(|step| step.unit.clone()).collect();
        let waits_for =
            round.iter().map(|step| (step.unit.clone(), step.waits_for.clone())).collect();
        let apply = |id: &UnitId, done: &runner::Done<UnitResult>| {
            let recent: Recent = &|id| done.get(id);
            let step = progress.with_thawed_reviews(by_id[id], recent);
            let (mut result, text) = applier.apply(&step, progress, recent);
            result.excluded_upstreams = progress.excluded_upstreams(&step, recent);
            // Written at once, so that a run which is killed later has not lost it.
            if let Err(error) = cx.results.write(&result) {
                cx.ci.error(&error);
            }
            let failed = result.status.is_fault();
            let text = if options.quiet && !failed { Masked::default() } else { text };
            let log = UnitLog { summary: wording::summary(&result), text, failed };
            (result, log)
        };
        let finished = runner::execute(cx, &order, &waits_for, options.jobs, "applying", apply);
        progress.settle(finished.into_values());
        if cx.engine.interrupted() {
            break;
        }
    }
    Ok(())
}

impl Applier<'_> {
    /// The unit's result and the engine's log.
    fn apply<'r>(
        &self,
        step: &Step,
        progress: &'r Progress,
        recent: Recent<'r>,
    ) -> (UnitResult, Masked) {
        let Prepared { rollout, detection, .. } = self.prepared;
        let config = &detection.head.config;
        let earlier = self.earlier.get(&step.unit);
        let applied = earlier.filter(|earlier| earlier.status == Status::Applied);
        if step.is_closed {
            let bare = rollout.result_of(step, Status::Applied);
            return (carried_over(applied.unwrap_or(&bare)), Masked::default());
        }
        if let Some(wait) = progress.wait(step, recent) {
            tracing::debug!("{}: waits: {wait:?}", step.unit);
            let status = wording::waiting(self.prepared, self.request, step, wait);
            return (rollout.result_of(step, status), Masked::default());
        }
        let was_planned = earlier
            .is_some_and(|it| it.plan.is_some() || matches!(it.status, Status::Failed { .. }));
        let is_unaffected = config.plan.skip_unaffected && progress.may_skip(step, recent);
        if !was_planned && (is_unaffected || progress.waits_out_freeze(step, recent)) {
            tracing::debug!(
                "{}: skipped, as at review: no output that it reads changed",
                step.unit
            );
            return (rollout.result_of(step, Status::Skipped), Masked::default());
        }
        let mode = progress.mode(step, recent);
        let live = match self.target(step).and_then(|it| self.runner.plan(&it, mode, None)) {
            Ok(live) => live,
            Err(failure) => {
                return (rollout.result_of(step, self.failed(step, &failure)), failure.log);
            }
        };
        if live.is_excluded() {
            let mut result = rollout.result_of(step, Status::Skipped);
            result.exclude();
            return (result, live.log());
        }
        let planned = Planned { plan: &live.plan, providers: &live.providers };
        if let Some(applied) =
            applied.filter(|it| rollout::repeats(planned, it, &config.apply.volatile))
        {
            return (carried_over(applied), live.log());
        }
        let (result, log) = self.judge_and_apply(step, live);
        match (applied, &result.status) {
            // The reviewed code is applied. What its plan shows now is drift, or never settles.
            (Some(applied), Status::Held { .. })
                if step.missing_reviews.is_empty() && !step.reviews.is_empty() =>
            {
                let mut result = carried_over(applied);
                result
                    .notes
                    .push("Its plan shows changes again, which a new review would cover.".into());
                (result, log)
            }
            _ => (result, log),
        }
    }

    /// A destroy that fails would fail in every later run too, so it comes with the ways out.
    fn failed(&self, step: &Step, failure: &Failure) -> Status {
        let Prepared { rollout, invocation, .. } = self.prepared;
        let mut status = failure.status();
        if let (Status::Failed { message, .. }, Some(removal)) = (&mut status, &step.removal)
            && rollout.source == Source::Merged
        {
            let ways_out = format!(
                "\n\nIf the destroy cannot work, check out {} and remove its resources by hand. Then \
                 take it off the ledger, with `removed: report` in tfripple.yaml or with:\n{}",
                short(&removal.base),
                wording::forgetting(rollout, step).spell(invocation)
            );
            *message = message.edited(|message| format!("{message}{ways_out}"));
        }
        status
    }

    fn judge_and_apply(&self, step: &Step, mut live: LivePlan) -> (UnitResult, Masked) {
        let Prepared { rollout, detection, invocation, behind, .. } = self.prepared;
        let mut result = rollout.result_of(step, Status::Applied);
        result.mode = live.plan.mode;
        result.digest = Some(live.digest());
        let mut reviewed = step.clone();
        for plan in reviewed.reviews.iter_mut().filter_map(|review| review.plan.as_mut()) {
            *plan = live.masked_alike(plan);
        }
        let fresh = FreshPlan {
            planned: Planned { plan: &live.plan, providers: &live.providers },
            mocked: &live.mocked,
            approved: result.digest.as_ref().is_some_and(|it| self.request.approvals.contains(it)),
        };
        let mut verdict = match live.wrong_guess.clone() {
            Some(reason) => Verdict::Refuse(reason),
            None => rollout::judge(&reviewed, &fresh, &detection.head.config.apply),
        };
        if let (Some(behind), Verdict::Apply(_), false) = (behind, &verdict, fresh.approved) {
            verdict = behind.hold(&self.runner, &step.unit, &live.plan).unwrap_or(verdict);
        }
        tracing::debug!("{}: against {} reviews: {verdict:?}", step.unit, step.reviews.len());
        match verdict {
            Verdict::Apply(_) if live.plan.has_changes() && self.cx.engine.interrupted() => {
                result.status = Status::failed("interrupted before its apply");
            }
            Verdict::Apply(note) => {
                result.notes.extend(note);
                match live.apply() {
                    Ok(outputs) => result.outputs = outputs,
                    Err(failure) => result.status = self.failed(step, &failure),
                }
            }
            Verdict::Hold { reason, differences } => {
                let next = wording::approval(rollout, self.request, step, &result);
                let command = Some(next.spell(invocation));
                result.status = Status::Held { reason, differences, command };
            }
            Verdict::Refuse(reason) => {
                result.status = Status::Held { reason, differences: Vec::new(), command: None };
            }
        }
        let log = live.log();
        live.describe_in(&mut result);
        (result, log)
    }

    fn target(&self, step: &Step) -> Result<RunTarget<'_>, Failure> {
        let target = match &step.removal {
            None => RunTarget::present(&self.prepared.detection.head, &step.unit),
            Some(removal) => (self.removal_bases.iter())
                .find(|base| base.commit.as_ref() == Some(&removal.base))
                .and_then(|base| RunTarget::removed(base, &step.unit)),
        };
        let gone = || anyhow!("it is not a unit at this commit; run the whole workflow again");
        Ok(target.ok_or_else(gone)?)
    }
}

fn carried_over(applied: &UnitResult) -> UnitResult {
    let notes = vec!["An earlier run at this commit applied it.".to_owned()];
    UnitResult { notes, is_carried_over: true, ..applied.clone() }
}
