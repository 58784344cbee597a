//! From one unit and its upstreams' results to its own result.

use std::collections::BTreeSet;

use super::summary::joined;
use crate::app::detect::Detection;
use crate::app::runner::{Cause, Failure, LivePlan, RunTarget, Runner};
use crate::config::RemovedPolicy;
use crate::model::{EdgeKind, InputRole, Reason, Target, Unit, UnitId};
use crate::plan::{Masked, Mode};
use crate::preview::{self, Blame, Decision, Preview, Upstreams};
use crate::schedule::Schedule;
use crate::wire::result::{Origin, Status, UnitResult};

pub struct Planner<'a> {
    pub detection: &'a Detection,
    pub schedule: &'a Schedule,
    pub runner: &'a Runner<'a>,
    pub origin: Origin,
    pub refresh_only: bool,
    /// Units that an apply has left behind their upstreams.
    pub unfinished: BTreeSet<UnitId>,
}

impl Planner<'_> {
    /// Returns the result and the masked log.
    pub fn plan<'r>(
        &self,
        id: &UnitId,
        result_of: impl Fn(&UnitId) -> Option<&'r UnitResult>,
    ) -> (UnitResult, Masked) {
        let mut result = UnitResult::new(id, &self.origin, Status::Skipped);
        let head = &self.detection.head;
        let log = match (RunTarget::present(head, id), self.detection.selection.units.get(id)) {
            (Some(target), Some(reasons)) => {
                self.plan_present(&target, reasons, result_of, &mut result)
            }
            _ => self.plan_removed(&mut result),
        };
        (result, log)
    }

    fn plan_present<'r>(
        &self,
        target: &RunTarget,
        reasons: &[Reason],
        result_of: impl Fn(&UnitId) -> Option<&'r UnitResult>,
        result: &mut UnitResult,
    ) -> Masked {
        let before = self.schedule.waits_for.get(&target.unit.id).into_iter().flatten();
        let indirect = target.read_by_terragrunt();
        let reached = reasons.iter().filter_map(|reason| match reason {
            Reason::Lookup { link, change } => Some((&**link, *change)),
            _ => None,
        });
        let upstreams = Upstreams {
            reached: self.detection.base.as_ref().map(|_| reached.collect()),
            results: before.map(|id| (id, result_of(id))).collect(),
            indirect: indirect.iter().filter_map(|unit| result_of(&unit.id)).collect(),
            root: &self.runner.root(),
        };
        let only_dependent = reasons.iter().all(Reason::is_upstream);
        // An edge that closes a cycle orders nothing, so what its upstream will do is not known.
        let selected = &self.detection.selection.units;
        let mut needed = target.unit.upstreams(EdgeKind::Needs).into_iter();
        let all_heard =
            needed.all(|id| upstreams.results.contains_key(id) || !selected.contains_key(id));

        let is_heard = |id| upstreams.results.contains_key(id);
        let mut makers = upstreams.reached.iter().flatten().map(|(link, _)| &link.edge.upstream);
        let all_heard = all_heard && makers.all(is_heard);

        let may_skip = only_dependent && all_heard && !self.unfinished.contains(&target.unit.id);
        let settings = &self.detection.head.config.plan;
        let decision = preview::decide(target.unit, may_skip, &upstreams, settings);
        tracing::debug!("{}: {}", target.unit.id, explain(&decision));
        let (changed, preview) = match decision {
            Decision::DoNotRun(status) => {
                result.status = status;
                return Masked::default();
            }
            Decision::PlanAsIs => (Vec::new(), None),
            Decision::PlanAfterUpstreams { changed, preview } => (changed, preview),
        };
        let reads_changes = preview.as_ref().is_some_and(|preview| preview.changes_inputs());
        if self.refresh_only && !only_dependent && !reads_changes {
            result.mode = Mode::RefreshOnly;
        }
        let log = match preview {
            Some(mut preview) => {
                preview.probe = preview.has_stand_ins() && self.computes_with_outputs(target.unit);
                let log = self.preview(target, &preview, result);
                let is_edit = |it: &Reason| !it.is_upstream() && *it != Reason::Requested;
                if reasons.iter().any(is_edit) || (!only_dependent && self.detection.base.is_none())
                {
                    self.add_own_edits(target, &preview, result);
                }
                log
            }
            None => self.record(self.runner.plan(target, result.mode, None), result),
        };
        result.basis.previews.retain(|id| changed.contains(id));
        for id in &changed {
            let Some(upstream) = result_of(id) else { continue };
            if result.basis.previews.contains(id) {
                result.basis.mocks.extend(upstream.basis.mocks.iter().cloned());
            } else if result.status == Status::Planned && may_change_outputs(upstream) {
                result.notes.push(format!(
                    "Planned against the applied state of {id}, whose outputs will change."
                ));
            }
        }
        result.basis.mocks.sort();
        result.basis.mocks.dedup();
        log
    }

    fn preview(&self, target: &RunTarget, preview: &Preview, result: &mut UnitResult) -> Masked {
        let failure = match self.runner.plan(target, result.mode, Some(preview.clone())) {
            Ok(live) => return self.record(Ok(live), result),
            Err(failure) => failure,
        };
        let is_waiting = match (failure.cause, preview::blame(preview, &failure.message)) {
            (Cause::Other, _) | (Cause::Error, Blame::Unit) => false,
            (Cause::NoPreview, _) | (Cause::Error, Blame::Unknown) => true,
            // If it plans with the old outputs, the unknown ones are what stopped it.
            (Cause::Error, Blame::Unclear) => {
                !preview.additions.is_empty() || self.runner.plan(target, result.mode, None).is_ok()
            }
        };
        if !is_waiting {
            return self.record(Err(failure), result);
        }
        result.status = Status::Waiting {
            on: preview.awaited(),
            reason: failure.message.edited(preview::reason),
        };
        failure.log
    }

    /// Shows the unit's own edits of attributes that an upstream's unknown output makes unknown.
    fn add_own_edits(&self, target: &RunTarget, preview: &Preview, result: &mut UnitResult) {
        let Some(plan) = &mut result.plan else { return };
        if preview.unknowns.is_empty() || !plan.has_unknown_attributes() {
            return;
        }
        match self.runner.plan(target, result.mode, Some(preview.with_present_outputs())) {
            Ok(aside) => plan.add_own_edits(&aside.plan),
            Err(_) => result.notes.push(format!(
                "What is known after apply may hide edits of its own, which need {}. Read its code.",
                preview.unknowns.join(", ")
            )),
        }
    }

    fn computes_with_outputs(&self, unit: &Unit) -> bool {
        let own = unit.dir.child("terragrunt.hcl");
        let others = unit.inputs.iter().filter_map(|input| match (&input.target, input.role) {
            (Target::File(path), InputRole::Include | InputRole::Read) => Some(path),
            _ => None,
        });
        let mut files = others.filter(|path| path.as_str().contains(".hcl")).chain([&own]);
        let tree = &self.detection.head.tree;
        files.any(|path| {
            tree.read_text(path).map_or(true, |text| preview::computes_with_outputs(&text))
        })
    }

    fn plan_removed(&self, result: &mut UnitResult) -> Masked {
        result.mode = Mode::Destroy;
        let Detection { base, head, selection, .. } = self.detection;
        let removed = selection.removed.iter().find(|removed| removed.id == result.unit);
        if let Some(successor) = removed.and_then(|removed| removed.successor.as_ref()) {
            result.notes.push(format!("Not destroyed, since {successor} may use its state."));
            return Masked::default();
        }
        let target = base.as_ref().and_then(|base| RunTarget::removed(base, &result.unit));
        let Some(target) = target else { return Masked::default() };
        match self.runner.plan(&target, Mode::Destroy, None) {
            // Nothing would be destroyed, so this must not hold up the change.
            Err(failure) if head.config.removed == RemovedPolicy::Report => {
                let cause = preview::reason(&failure.message);
                result.notes.push(format!("What it leaves behind could not be listed: {cause}"));
                failure.log
            }
            planned => self.record(planned, result),
        }
    }

    fn record(&self, planned: Result<LivePlan, Failure>, result: &mut UnitResult) -> Masked {
        let live = match planned {
            Ok(live) => live,
            Err(failure) => {
                result.status = failure.status();
                return failure.log;
            }
        };
        let log = live.log();
        if live.is_excluded() {
            result.exclude();
            return log;
        }
        result.status = Status::Planned;
        live.describe_in(result);
        log
    }
}

fn may_change_outputs(upstream: &UnitResult) -> bool {
    upstream.plan.as_ref().is_none_or(|plan| plan.changed_outputs().next().is_some())
}

/// The decision in words, for the verbose log.
fn explain(decision: &Decision) -> String {
    match decision {
        Decision::DoNotRun(Status::Skipped) => "skipped: no output that it reads changes".into(),
        Decision::DoNotRun(status) => format!("not run: {status:?}"),
        Decision::PlanAsIs => "planned against applied state".into(),
        Decision::PlanAfterUpstreams { changed, preview } => {
            let how = if preview.is_some() { "previewed" } else { "planned with no preview" };
            format!("{how}, since what it reads changes in {}", joined(changed))
        }
    }
}
