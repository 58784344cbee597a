//! Sets a run's results against what it expected.

use std::collections::BTreeMap;

use super::alerts::alerts;
use super::drift::{follow_drift, ignore_state_update};
use super::facts::{Facts, Summary};
use super::run::{Kind, Run};
use super::unit::{Output, Reader, Resource, Unit, UnitStatus};
use crate::diagnostic::Severity;
use crate::model::UnitId;
use crate::plan::{Action, Counts, Mode, OutputChange, Plan};
use crate::wire::manifest::{Expected, Finding, Manifest, OutputReader};
use crate::wire::result::{self, UnitResult};

pub fn gather(run: Run<'_>) -> Facts<'_> {
    let manifest = run.manifest;
    let results = run.results.iter().filter(|result| result.phase == manifest.phase);
    let results: BTreeMap<_, _> = results.map(|result| (&result.unit, result)).collect();
    let unit = |id, expected| {
        let mut unit = missing(id, expected);
        match results.get(id) {
            Some(result) if result.origin.commit == manifest.origin.commit => {
                fill(&mut unit, result, expected.map_or(&[], |expected| &expected.readers));
            }
            Some(_) => unit.message = Some("the only result is of another commit".into()),
            None => {}
        }
        unit
    };
    let mut units: Vec<_> = manifest.units.iter().map(|e| unit(&e.id, Some(e))).collect();
    for removed in &manifest.removed {
        let mut unit = unit(&removed.id, None);
        unit.stage = removed.stage.as_deref();
        let was_destroyed = matches!(unit.status, UnitStatus::Applied);
        if !removed.destroy && !was_destroyed {
            unit.status = UnitStatus::Removed;
            unit.has_changes = false;
        }
        units.push(unit);
    }
    if run.kind == Kind::Drift {
        units.iter_mut().for_each(ignore_state_update);
        follow_drift(&mut units, run.invocation);
    }
    let mut findings: Vec<_> = manifest.diagnostics.iter().collect();
    // A diagnostic about a whole file gives way to a finding of the same code with a line.
    findings.retain(|one| {
        let is_sharper =
            |new: &Finding| new.line.is_some() && (&new.code, &new.path) == (&one.code, &one.path);
        one.line.is_some() || !manifest.findings.iter().any(is_sharper)
    });
    findings.extend(manifest.findings.iter().filter(|new| !manifest.diagnostics.contains(new)));
    findings.sort_by_key(|finding| finding.severity);
    Facts {
        schema: 1,
        verdict: verdict(&run, &units),
        alerts: alerts(&run, &units),
        units,
        provider_changes: &manifest.provider_changes,
        findings,
    }
}

fn verdict<'a>(run: &Run<'a>, units: &[Unit<'a>]) -> Summary<'a> {
    let Manifest { origin, stages, diagnostics, .. } = run.manifest;
    let acting = || units.iter().filter(|unit| unit.status.acts());
    let mut totals = Counts::default();
    acting().filter_map(|unit| unit.plan).for_each(|plan| totals.add(plan));
    let has_changes = acting().next().is_some();
    let count = |status| units.iter().filter(|unit| unit.status == status).count();
    let stages = stages.iter().filter(|stage| units.iter().any(|u| u.stage == Some(&stage.name)));
    Summary {
        kind: run.kind,
        commit: origin.pull_head.as_deref().or(origin.commit.as_deref()),
        dirty: origin.dirty,
        run_url: run.url,
        has_changes,
        destroys: units.iter().any(Unit::destroys),
        failed: units.iter().any(|unit| unit.status.fails())
            || diagnostics.iter().any(|finding| finding.severity == Severity::Error),
        totals,
        summary: if has_changes { totals.summary(run.kind == Kind::Apply) } else { String::new() },
        refresh_only: has_changes && acting().all(|unit| unit.mode == Mode::RefreshOnly),
        statuses: UnitStatus::ALL.into_iter().map(|status| (status, count(status))).collect(),
        given_plans: run.given_plans,
        comment_commands: run.manifest.comment_commands,
        before_merge: run.manifest.before_merge,
        approve_all: &run.manifest.approve_all,
        explicit_stages: stages.clone().filter(|s| s.explicit).map(|s| s.name.as_str()).collect(),
        stages: stages.map(|stage| stage.name.as_str()).collect(),
    }
}

fn missing<'a>(id: &'a UnitId, expected: Option<&'a Expected>) -> Unit<'a> {
    Unit {
        id,
        wave: expected.map(|expected| expected.wave),
        stage: expected.and_then(|expected| expected.stage.as_deref()),
        reasons: expected.map_or(&[], |expected| &expected.reasons),
        dependent: expected.is_some_and(|expected| expected.dependent),
        needs: expected.map_or(&[], |expected| &expected.waits_for),
        status: UnitStatus::Missing,
        mode: Mode::Normal,
        is_excluded: false,
        has_changes: false,
        counts: Counts::default(),
        summary: String::new(),
        previews: &[],
        mocks: &[],
        waiting_for: Vec::new(),
        message: None,
        log: None,
        resources: Vec::new(),
        outputs: Vec::new(),
        drift: Vec::new(),
        invocations: Vec::new(),
        failed_checks: &[],
        notes: Vec::new(),
        differences: &[],
        digest: None,
        command: None,
        undo_command: None,
        final_outputs: BTreeMap::new(),
        reaches: Vec::new(),
        plan: None,
    }
}

fn fill<'a>(unit: &mut Unit<'a>, result: &'a UnitResult, readers: &'a [OutputReader]) {
    unit.mode = result.plan.as_ref().map_or(result.mode, |plan| plan.mode);
    unit.is_excluded = result.is_excluded;
    unit.previews = &result.basis.previews;
    unit.mocks = &result.basis.mocks;
    unit.notes = result.notes.iter().chain(&result.unpinned).map(String::as_str).collect();
    unit.digest = result.digest.as_deref();
    let values = result.outputs.iter().map(|(name, value)| (name.as_str(), value.to_string()));
    unit.final_outputs = values.collect();
    if let Some(plan) = &result.plan {
        fill_plan(unit, plan, result.status == result::Status::Applied, readers);
    }
    for output in &mut unit.outputs {
        if let Some(value) = result.outputs.get(output.name) {
            output.after = Some(value.to_string());
            // Only the plan knows whether a hidden value changed.
            if !value.is_masked() {
                output.value = value;
            }
        }
    }
    let ids = |ids: &'a [UnitId]| ids.iter().map(UnitId::as_str).collect();
    let (status, message) = match &result.status {
        result::Status::Planned => match &result.plan {
            None => (UnitStatus::Missing, Some("its result holds no plan")),
            Some(plan) if plan.errored => (
                UnitStatus::Failed,
                Some("planning stopped with an error, which is in the engine's log"),
            ),
            Some(_) if unit.has_changes => (UnitStatus::Changed, None),
            Some(_) => (UnitStatus::Unchanged, None),
        },
        result::Status::Applied if unit.has_changes => (UnitStatus::Applied, None),
        result::Status::Applied => (UnitStatus::Unchanged, None),
        result::Status::Skipped => (UnitStatus::Skipped, None),
        result::Status::Waiting { on, reason } => {
            unit.waiting_for = on.iter().map(String::as_str).collect();
            (UnitStatus::Waiting, Some(&**reason))
        }
        result::Status::NotPlanned { upstreams } => {
            unit.waiting_for = ids(upstreams);
            (UnitStatus::NotPlanned, None)
        }
        result::Status::Failed { message, log } => {
            unit.log = Some(&**log).filter(|log| !log.trim().is_empty());
            (UnitStatus::Failed, Some(&**message))
        }
        result::Status::Held { reason, differences, command } => {
            unit.differences = differences;
            unit.command = command.clone();
            (UnitStatus::Held, Some(reason.as_str()))
        }
        result::Status::Pending { reason, command } => {
            unit.command = command.clone();
            (UnitStatus::Pending, Some(reason.as_str()))
        }
        result::Status::Blocked { by, reason } => {
            unit.waiting_for = ids(by);
            (UnitStatus::Blocked, Some(reason.as_str()))
        }
    };
    unit.status = status;
    unit.message = message.map(str::to_owned);
}

fn fill_plan<'a>(unit: &mut Unit<'a>, plan: &'a Plan, done: bool, readers: &'a [OutputReader]) {
    unit.plan = Some(plan);
    unit.has_changes = plan.has_changes();
    unit.counts.add(plan);
    if unit.has_changes {
        unit.summary = unit.counts.summary(done);
    }
    let changes = plan.resources.iter().filter(|change| !change.is_routine());
    unit.resources = changes.map(Resource).collect();
    unit.drift = plan.drift.iter().map(Resource).collect();
    unit.drift.sort_by_key(|drift| !drift.0.relevant);
    unit.invocations = plan.invocations.iter().map(|action| action.address.as_str()).collect();
    unit.failed_checks = &plan.failed_checks;
    unit.outputs = plan.changed_outputs().map(|change| output(change, readers)).collect();
}

fn output<'a>(change: &'a OutputChange, readers: &'a [OutputReader]) -> Output<'a> {
    let readers = readers.iter().filter_map(|reader| {
        let read = reader.outputs.get(&change.name);
        (read.is_some() || reader.reads_any).then(|| Reader {
            unit: &reader.unit,
            at: read.map(|read| &read.at),
            required: read.is_some_and(|read| !read.optional),
        })
    });
    Output {
        name: &change.name,
        action: change.action.name(),
        before: (change.action != Action::Create).then(|| change.before.to_string()),
        after: (change.action != Action::Destroy).then(|| change.after.to_string()),
        sensitive: change.sensitive,
        readers: readers.collect(),
        change,
        value: &change.after,
    }
}
