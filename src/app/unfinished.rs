//! Remembers the dependents that an apply on this machine has not got to.
//!
//! Once an upstream is applied its plan shows no change, and so the next `plan` would skip them.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::results::Results;
use crate::model::UnitId;
use crate::plan::Mode;
use crate::rollout::Progress;
use crate::wire::rollout::{Rollout, Step};
use crate::wire::stored::{self, SCHEMA};

const FILE_NAME: &str = "unfinished.json";

#[derive(Serialize, Deserialize)]
struct Unfinished {
    schema: u32,
    units: BTreeSet<UnitId>,
}

/// The units that must be planned even if their upstreams show no change.
pub fn read(results: Results) -> Result<BTreeSet<UnitId>> {
    let stored = results.read_file(FILE_NAME, stored::parse::<Unfinished>)?;
    Ok(stored.map(|stored| stored.units).unwrap_or_default())
}

/// Called before anything is applied, since the run may be killed.
pub fn begin(rollout: &Rollout, progress: &Progress, results: Results) -> Result<()> {
    let is_exposed = |step: &&Step| !step.upstreams.is_empty() && progress.is_open(step);
    let exposed = rollout.steps.iter().filter(is_exposed).map(|step| step.unit.clone());
    update(results, |units| units.extend(exposed))
}

pub fn end(rollout: &Rollout, progress: &Progress, results: Results) -> Result<()> {
    let only_refreshed = |step: &Step| {
        let latest = progress.result(&step.unit).or(step.reviews.last());
        latest.is_some_and(|result| result.mode == Mode::RefreshOnly)
    };
    let done = rollout.steps.iter().filter(|step| !progress.is_open(step) && !only_refreshed(step));
    let done: BTreeSet<_> = done.map(|step| &step.unit).collect();
    update(results, |units| units.retain(|id| !done.contains(id)))
}

fn update(results: Results, edit: impl FnOnce(&mut BTreeSet<UnitId>)) -> Result<()> {
    let before = read(results)?;
    let mut units = before.clone();
    edit(&mut units);
    if units == before {
        return Ok(());
    }
    results.write_json(FILE_NAME, &Unfinished { schema: SCHEMA, units })
}
