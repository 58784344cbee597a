//! Hands a rollout to a workflow's jobs, which take it up again.

use std::collections::BTreeSet;

use anyhow::Result;

use super::request::{ApplyRequest, Prepared};
use crate::app::context::Context;
use crate::app::detect::Snapshot;
use crate::app::matrix::{self, MatrixLimits};
use crate::discover::Discovery;
use crate::model::{Unit, UnitId};
use crate::rollout::{self, Progress};
use crate::schedule::{Batch, Schedule, Work};
use crate::select::Removed;
use crate::text::url_encoded;
use crate::wire::rollout::{Rollout, Source, Step};

/// The units that get a job: those of this run that wait for no stage which it leaves out.
pub fn going(rollout: &Rollout, progress: &Progress) -> BTreeSet<UnitId> {
    let steps = rollout.steps_to_run().filter(|step| progress.stage_wait(step).is_none());
    steps.map(|step| step.unit.clone()).collect()
}

/// Those of [`going`] that no lock or newer commit keeps from this run.
pub fn unbarred(rollout: &Rollout, progress: &Progress) -> BTreeSet<UnitId> {
    let may_go = |step: &&Step| step.bar.is_none() && progress.stage_wait(step).is_none();
    rollout.steps_to_run().filter(may_go).map(|step| step.unit.clone()).collect()
}

/// Writes the matrices of the units `going`, and stores the rollout for their jobs.
pub fn publish(
    cx: Context,
    request: &ApplyRequest,
    Prepared { rollout, mut detection, .. }: Prepared,
    going: &BTreeSet<UnitId>,
    limits: MatrixLimits,
) -> Result<()> {
    if rollout.source != Source::Local {
        cx.results.write_json(&file_name(request), &rollout)?;
    }
    let jobs = Jobs::of(cx, &rollout, &detection.head.discovery, going)?;
    let removed =
        rollout.steps.iter().filter(|it| it.removal.is_some() && going.contains(&it.unit));
    let removed = removed.map(|step| Removed { id: step.unit.clone(), successor: None });
    detection.selection.units.retain(|id, _| going.contains(id));
    detection.selection.removed = removed.collect();
    matrix::publish(cx.ci, &detection, &jobs.work(&detection.head.discovery), limits)
}

/// The units of one entry of the matrices that [`publish`] wrote.
pub fn expand(
    cx: Context,
    prepared: &Prepared,
    going: &BTreeSet<UnitId>,
    batch: &Batch,
) -> Result<Vec<UnitId>> {
    let jobs = Jobs::of(cx, &prepared.rollout, &prepared.detection.head.discovery, going)?;
    matrix::expand(&jobs.work(&prepared.detection.head.discovery), batch)
}

/// The rollout that the first job of this run stored for the commit `head`.
pub fn stored(cx: Context, request: &ApplyRequest, head: &str) -> Result<Option<Rollout>> {
    let is_ours = |it: &Rollout| it.origin.commit.as_deref() == Some(head) && it.run == cx.run.id;
    Ok(cx.results.read_file(&file_name(request), Rollout::parse)?.filter(is_ours))
}

fn file_name(request: &ApplyRequest) -> String {
    let stage = request.stage.as_deref().map_or_else(|| "all.stages".to_owned(), url_encoded);
    format!("rollout/{stage}.json")
}

/// The commits from which the removed units among `steps` are destroyed.
pub fn removal_bases(cx: Context, steps: &[&Step]) -> Result<Vec<Snapshot>> {
    let removals = steps.iter().filter_map(|step| step.removal.as_ref());
    let commits: BTreeSet<_> = removals.map(|removal| &removal.base).collect();
    commits.into_iter().map(|commit| Snapshot::read(cx.repo()?, Some(commit))).collect()
}

/// What the matrices are dealt from.
struct Jobs {
    schedule: Schedule,
    /// The units of the waves, where removed ones are among them.
    with_early: Option<Discovery>,
    /// Those that go last, in the order to destroy them.
    removed: Vec<Unit>,
}

impl Jobs {
    fn of(
        cx: Context,
        rollout: &Rollout,
        head: &Discovery,
        going: &BTreeSet<UnitId>,
    ) -> Result<Self> {
        let steps: Vec<_> = rollout.steps.iter().filter(|it| going.contains(&it.unit)).collect();
        let bases = removal_bases(cx, &steps)?;
        let removed_unit = |step: &&Step| {
            let commit = &step.removal.as_ref()?.base;
            let base = bases.iter().find(|base| base.commit.as_ref() == Some(commit))?;
            let unit = base.discovery.unit(step.unit.as_str())?;
            Some(Unit { stage: rollout.named_stage_of(step), ..unit.clone() })
        };
        let (early, late): (Vec<_>, Vec<_>) = steps.iter().partition(|step| step.goes_early);
        let with_early = (!early.is_empty()).then(|| {
            let mut units = head.units.clone();
            units.extend(early.iter().filter_map(removed_unit));
            units.sort_by(|a, b| a.id.cmp(&b.id));
            Discovery { units, ..Discovery::default() }
        });
        let removed = late.iter().filter_map(removed_unit).collect();
        Ok(Self { schedule: rollout::schedule_of(&steps), with_early, removed })
    }

    fn work<'a>(&'a self, head: &'a Discovery) -> Work<'a> {
        let head = self.with_early.as_ref().unwrap_or(head);
        Work { head, schedule: &self.schedule, removed: self.removed.iter().collect() }
    }
}
