//! What a run has to say of each unit: as lines, and as a manifest for the report.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::request::{ApplyRequest, Prepared};
use super::wording;
use crate::app::context::Context;
use crate::rollout::{Progress, Wait};
use crate::wire::manifest::{Expected, Manifest, RemovedUnit, Stage};
use crate::wire::result::{Phase, Status, UnitResult};
use crate::wire::rollout::{Rollout, Source, Step};

#[derive(Clone)]
pub struct Row<'a> {
    pub step: &'a Step,
    /// `None` when it is missing, or the unit is removed and left alone.
    pub result: Option<UnitResult>,
}

impl Row<'_> {
    pub fn is_fault(&self) -> bool {
        self.result.as_ref().map_or(!self.step.is_kept(), |result| result.status.is_fault())
    }
}

pub fn of_run<'a>(
    cx: Context,
    prepared: &'a Prepared,
    request: &ApplyRequest,
    progress: &Progress,
) -> Vec<Row<'a>> {
    let steps = prepared.rollout.steps.iter();
    steps.filter_map(|step| row(cx, prepared, request, progress, step)).collect()
}

pub fn results(rows: &[Row]) -> Vec<UnitResult> {
    rows.iter().filter_map(|row| row.result.clone()).collect()
}

/// `None` for a step that is none of this run's business.
fn row<'a>(
    cx: Context,
    prepared: &Prepared,
    request: &ApplyRequest,
    progress: &Progress,
    step: &'a Step,
) -> Option<Row<'a>> {
    let rollout = &prepared.rollout;
    let waiting = |wait| rollout.result_of(step, wording::waiting(prepared, request, step, wait));
    let result = progress.result(&step.unit).cloned();
    if step.is_kept() {
        return step.in_this_run.then_some(Row { step, result: None });
    }
    if step.in_this_run {
        let result = match result {
            None if !progress.is_open(step) => Some(rollout.result_of(step, Status::Skipped)),
            None if !cx.engine.interrupted() => progress.wait(step, &|_| None).map(waiting),
            result => result,
        };
        return Some(Row { step, result });
    }
    let is_later = rollout.stages[step.stage..].iter().all(|stage| !stage.in_this_run);
    // No later run would come back to a unit that only this run's flags selected.
    let is_only_requested = rollout.source == Source::Merged && step.commits.is_empty();
    let is_left = rollout.stage_of(step).explicit || is_only_requested;
    let is_pending = is_left && progress.is_open(step) && result.is_none();
    (is_pending && (is_later || request.stage.is_none()))
        .then(|| Row { step, result: Some(waiting(Wait::Pending(step.stage))) })
}

pub fn describe(rows: &[Row], interrupted: bool) -> String {
    if rows.is_empty() {
        return "Nothing to apply.\n".to_owned();
    }
    let width = rows.iter().map(|row| row.step.unit.as_str().chars().count()).max().unwrap_or(0);
    let mut text = String::new();
    let mut starts = BTreeSet::new();
    for Row { step, result } in rows {
        let summary = match (result, step.removal.as_ref().and_then(|it| it.kept.as_ref())) {
            (Some(result), _) => wording::summary(result),
            (None, Some(why)) => format!("removed, and not destroyed: {why}"),
            (None, None) if interrupted => "not started: the run was interrupted".to_owned(),
            (None, None) => "missing: its job left no result".to_owned(),
        };
        let _ = writeln!(text, "{:width$}  {summary}", step.unit);
        let details = match result.as_ref().map(|result| &result.status) {
            Some(Status::Held { differences, command, .. }) => {
                let lines = differences.iter().map(ToString::to_string);
                lines.chain(command.iter().map(|it| format!("To apply this plan: {it}"))).collect()
            }
            Some(Status::Failed { message, .. }) => {
                message.lines().skip(1).map(str::to_owned).collect()
            }
            Some(Status::Pending { command, .. }) => {
                starts.extend(command);
                Vec::new()
            }
            _ => Vec::new(),
        };
        for line in details.iter().filter(|line: &&String| !line.is_empty()) {
            let _ = writeln!(text, "    {line}");
        }
    }
    starts.iter().fold(text, |text, command| format!("{text}To apply what is pending: {command}\n"))
}

pub fn manifest(rollout: &Rollout, rows: &[Row]) -> Manifest {
    let mut manifest = Manifest { phase: Phase::Apply, ..Manifest::new(rollout.origin.clone()) };
    let stages = rollout.stages.iter().skip(1);
    manifest.stages =
        stages.map(|it| Stage { name: it.name.clone(), explicit: it.explicit }).collect();
    for Row { step, .. } in rows {
        let stage = rollout.named_stage_of(step);
        match &step.removal {
            Some(removal) => manifest.removed.push(RemovedUnit {
                id: step.unit.clone(),
                destroy: removal.kept.is_none(),
                successor: removal.successor.clone(),
                stage,
            }),
            None => manifest.units.push(Expected {
                wave: step.wave,
                stage,
                reasons: step.reasons.clone(),
                dependent: step.dependent,
                waits_for: step.waits_for.clone(),
                ..Expected::bare(&step.unit)
            }),
        }
    }
    manifest.units.sort_by_key(|unit| unit.wave);
    let pulls = rows.iter().flat_map(|row| row.step.pulls.iter().copied());
    let pulls: BTreeSet<_> = pulls.chain(rollout.origin.pull_request).collect();
    manifest.pull_requests = pulls.into_iter().collect();
    manifest
}
