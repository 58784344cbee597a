//! Plans the selected units in order.

mod summary;
mod unapplied;
mod unit;

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::behind::Behind;
use super::context::Context;
use super::detect::{self, Change, Detection};
use super::ports::UnitLog;
use super::runner::{self, Failure, RunOptions, Runner};
use super::{manifest, matrix, unfinished};
use crate::model::{Reason, UnitId};
use crate::plan::Masked;
use crate::schedule::{Purpose, Schedule};
use crate::select;
use crate::wire::result::{Phase, UnitResult};
use unapplied::Unapplied;
use unit::Planner;

#[derive(Clone, Debug, Default)]
pub struct PlanRequest {
    pub change: Change,
    pub refresh_only: bool,
    pub options: RunOptions,
}

/// Plans the change and prints a table. Returns whether no unit failed.
pub fn run(cx: Context, request: &PlanRequest) -> Result<bool> {
    let mut detection = detect::detect(cx, &request.change, None)?;
    select_named(&mut detection, &request.options.units)?;
    let schedule = detection.schedule(Purpose::Plan, cx.ci)?;
    let order = choose(cx, &detection, &schedule, request)?;
    if order.is_empty() {
        cx.ci.message("No unit is affected.");
        return Ok(true);
    }
    let planned = plan(cx, &detection, &schedule, &order, request)?;
    cx.ci.print(&summary::table(&order, &planned))?;
    if cx.engine.interrupted() {
        bail!("interrupted; the engines have stopped, and `tfripple plan` can be run again");
    }
    Ok(!planned.values().any(|result| result.status.is_fault()))
}

/// Adds the units `named` to the selection, affected or not.
fn select_named(detection: &mut Detection, named: &[UnitId]) -> Result<()> {
    for id in named {
        if detection.head.discovery.unit(id.as_str()).is_some() {
            detection.selection.units.entry(id.clone()).or_insert_with(|| vec![Reason::Requested]);
        } else if detection.selection.removed.iter().all(|removed| removed.id != *id) {
            return Err(detection.head.no_such_unit(id.as_str()));
        }
    }
    Ok(())
}

/// The units that this command plans, in order. Their old results are removed.
pub fn choose(
    cx: Context,
    detection: &Detection,
    schedule: &Schedule,
    request: &PlanRequest,
) -> Result<Vec<UnitId>> {
    let options = &request.options;
    let removed = detection.selection.removed.iter().map(|removed| &removed.id);
    let mut order = match &options.batch {
        Some(batch) => matrix::expand(&detection.work(schedule), batch)?,
        None => schedule.waves.iter().flatten().chain(removed).cloned().collect(),
    };
    if !options.units.is_empty() {
        order.retain(|id| options.units.contains(id));
    }
    let applied = cx.results.of(Phase::Apply);
    if options.batch.is_none() && options.units.is_empty() {
        applied.clear()?;
        cx.results.clear()?;
        let mut manifest = manifest::of(detection, cx.run);
        manifest.base_revision = request.change.base.clone();
        cx.results.write_manifest(&manifest)?;
    } else {
        for id in &order {
            applied.remove(id)?;
            cx.results.remove(id)?;
        }
    }
    Ok(order)
}

/// Plans the units of `order`, and stores their results.
pub fn plan(
    cx: Context,
    detection: &Detection,
    schedule: &Schedule,
    order: &[UnitId],
    request: &PlanRequest,
) -> Result<BTreeMap<UnitId, UnitResult>> {
    let origin = detection.origin(cx.run);
    // What other jobs have planned. A result of another commit says nothing about this one.
    let mut earlier = cx.results.read_all(detection.unit_ids(), &origin, cx.ci)?;
    earlier.retain(|it| it.origin.commit == origin.commit && it.origin.dirty == origin.dirty);
    let earlier: BTreeMap<_, _> = earlier.iter().map(|result| (&result.unit, result)).collect();

    let store_early = |id: &UnitId, status| cx.results.write(&UnitResult::new(id, &origin, status));
    let runner = Runner::new(cx, &detection.head.config, &request.options)?.on_stop(&store_early);
    for result in earlier.values() {
        runner.note_secret_outputs(result);
    }
    let unapplied = Unapplied::read(cx, detection, &runner);
    let mut unfinished = unfinished::read(cx.results)?;
    unfinished.extend(unapplied.readers_of_own_apply(&detection.head.discovery));
    let planner = Planner {
        detection,
        schedule,
        runner: &runner,
        origin: origin.clone(),
        refresh_only: request.refresh_only,
        unfinished,
    };
    let head = &detection.head;
    let fingerprints = select::fingerprints(&head.tree, &head.discovery, order.iter());
    let behind = Behind::find(cx, request.change.base.as_deref(), detection)?;
    let jobs = request.options.jobs;
    Ok(runner::execute(cx, order, &schedule.waits_for, jobs, "planning", |id, done| {
        let (mut result, log) = planner.plan(id, |id| done.get(id).or(earlier.get(id).copied()));
        result.code = fingerprints.get(id).cloned();
        result.notes.extend(behind.as_ref().and_then(|behind| behind.note(id)));
        if let Some(unit) = head.discovery.unit(id.as_str()) {
            unapplied.explain(unit, &mut result);
        }
        if let Err(error) = cx.results.write(&result) {
            result.status = Failure::from(error).status();
        }
        let failed = result.status.is_fault();
        let log = if request.options.quiet && !failed { Masked::default() } else { log };
        let text = log.edited(|log| summary::with_remarks(log.to_owned(), &result));
        let log = UnitLog { summary: summary::line(&result), text, failed };
        (result, log)
    }))
}
