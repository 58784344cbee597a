//! Sets a run's results against what it expected.

use std::collections::{BTreeMap, BTreeSet};

use super::alerts::alerts;
use super::facts::{Facts, Kind, Output, Reader, Resource, Status, Summary, Unit};
use crate::diagnostic::Severity;
use crate::model::UnitId;
use crate::plan::Counts;
use crate::plan::{Action, Mode, OutputChange, Plan, means_the_same};
use crate::rollout::{Invocation, NextAction};
use crate::wire::manifest::{Expected, Finding, Manifest, OutputReader};
use crate::wire::result::{self, UnitResult};

#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub kind: Kind,
    pub manifest: &'a Manifest,
    /// Those of other commits, and of units that the manifest lacks, are left out.
    pub results: &'a [UnitResult],
    pub url: Option<&'a str>,
    /// How a reader of a drift report starts an apply.
    pub invocation: &'a Invocation,
    pub given_plans: bool,
    /// Affected units for which the user gave no plan.
    pub not_given: &'a [UnitId],
}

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
        let was_destroyed = matches!(unit.status, Status::Applied);
        if !removed.destroy && !was_destroyed {
            unit.status = Status::Removed;
            unit.has_changes = false;
        }
        units.push(unit);
    }
    if run.kind == Kind::Drift {
        units.iter_mut().for_each(ignore_state_update);
        follow_drift(&mut units, run.invocation);
    }
    let mut findings: Vec<_> = manifest.diagnostics.iter().collect();
    // Where `check` has a finding of the same kind for a line of the file, that says it better.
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
        statuses: Status::ALL.into_iter().map(|status| (status, count(status))).collect(),
        given_plans: run.given_plans,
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
        status: Status::Missing,
        mode: Mode::Normal,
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
            None => (Status::Missing, Some("its result holds no plan")),
            Some(plan) if plan.errored => (
                Status::Failed,
                Some("planning stopped with an error, which is in the engine's log"),
            ),
            Some(_) if unit.has_changes => (Status::Changed, None),
            Some(_) => (Status::Unchanged, None),
        },
        result::Status::Applied if unit.has_changes => (Status::Applied, None),
        result::Status::Applied => (Status::Unchanged, None),
        result::Status::Skipped => (Status::Skipped, None),
        result::Status::Waiting { on, reason } => {
            unit.waiting_for = on.iter().map(String::as_str).collect();
            (Status::Waiting, Some(&**reason))
        }
        result::Status::NotPlanned { upstreams } => {
            unit.waiting_for = ids(upstreams);
            (Status::NotPlanned, None)
        }
        result::Status::Failed { message, log } => {
            unit.log = Some(&**log).filter(|log| !log.trim().is_empty());
            (Status::Failed, Some(&**message))
        }
        result::Status::Held { reason, differences, command } => {
            (unit.differences, unit.command) = (differences, command.clone());
            (Status::Held, Some(reason.as_str()))
        }
        result::Status::Pending { reason, command } => {
            unit.command = command.clone();
            (Status::Pending, Some(reason.as_str()))
        }
        result::Status::Blocked { by, reason } => {
            unit.waiting_for = ids(by);
            (Status::Blocked, Some(reason.as_str()))
        }
    };
    (unit.status, unit.message) = (status, message.map(str::to_owned));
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

/// Terraform offers to write the state of every unit that reads another's, on every refresh-only
/// plan, though nothing differs. That is no drift, and nor is an output whose `null` became `{}`.
fn ignore_state_update(unit: &mut Unit) {
    let Some(plan) = unit.plan.filter(|_| unit.status == Status::Changed) else { return };
    let refreshes = plan.mode == Mode::RefreshOnly && !plan.drift.is_empty();
    let acts = refreshes || !unit.resources.is_empty() || !plan.invocations.is_empty();
    if !acts && plan.changed_outputs().all(|it| means_the_same(&it.before, &it.after)) {
        unit.status = Status::Unchanged;
        unit.has_changes = false;
        unit.summary.clear();
        unit.outputs.clear();
    }
}

/// Says how far each unit's drift flows, and how to accept or undo it.
fn follow_drift<'a>(units: &mut [Unit<'a>], invocation: &Invocation) {
    let mut next: BTreeMap<&UnitId, Vec<&UnitId>> = BTreeMap::new();
    for unit in &*units {
        let readers = unit.outputs.iter().flat_map(|output| &output.readers);
        next.entry(unit.id).or_default().extend(readers.map(|reader| reader.unit));
        unit.previews.iter().for_each(|upstream| next.entry(upstream).or_default().push(unit.id));
    }
    for unit in units.iter_mut().filter(|unit| unit.has_drifted()) {
        let mut reached = BTreeSet::new();
        let mut pending = vec![unit.id];
        while let Some(id) = pending.pop() {
            pending.extend(next.get(id).into_iter().flatten().filter(|id| reached.insert(**id)));
        }
        unit.reaches = reached.into_iter().filter(|id| *id != unit.id).collect();
        if unit.previews.is_empty() {
            unit.command = Some(way_out(unit, Mode::RefreshOnly).spell(invocation));
            unit.undo_command = Some(way_out(unit, Mode::Normal).spell(invocation));
        }
    }
}

/// The apply that writes a unit's drift into its state, or the normal one that undoes the drift.
/// Only the kind of plan that the check made has a digest. The other is held, and prints its own.
fn way_out(unit: &Unit, mode: Mode) -> NextAction {
    let digest = unit.digest.filter(|_| unit.mode == mode);
    NextAction {
        stage: unit.stage.map(str::to_owned),
        must_name_stage: unit.stage.is_some(),
        units: vec![unit.id.clone()],
        approve: digest.map(str::to_owned).into_iter().collect(),
        refresh_only: mode == Mode::RefreshOnly,
    }
}
