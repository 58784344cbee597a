//! One job of a matrix, and how units are dealt out to jobs.

use std::collections::BTreeMap;
use std::ops::Range;

use super::batch::{Batch, digest};
use crate::graph::connected;
use crate::model::{JobSettings, Unit};

pub struct Job<'a> {
    pub batch: Batch,
    /// In the order to run them. They wait for no other job of their matrix.
    pub units: Vec<&'a Unit>,
}

/// What decides a job's runner, credentials and environment. Units that differ in it share no job.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct JobKind<'a> {
    stage: Option<&'a str>,
    settings: &'a JobSettings,
}

impl<'a> JobKind<'a> {
    /// Only removed units can be of several stages. The first of them to go is of the last stage.
    pub(super) fn of(units: &[&'a Unit]) -> Self {
        Self { stage: units.iter().find_map(|unit| unit.stage.as_deref()), settings: &units[0].job }
    }
}

impl<'a> Job<'a> {
    pub fn stage(&self) -> Option<&'a str> {
        JobKind::of(&self.units).stage
    }

    pub fn settings(&self) -> &'a JobSettings {
        &self.units[0].job
    }

    /// A name that is safe for an artifact, and that no other job of the run has.
    pub fn slug(&self) -> String {
        let safe = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
        let id: String = self.units[0].id.as_str().chars().map(safe).collect();
        let tail = id[id.len().saturating_sub(48)..].trim_matches('-');
        format!("{}-{:012x}", if tail.is_empty() { "unit" } else { tail }, self.batch.digest)
    }
}

/// Keeps paired units in one job, and spreads the rest evenly.
pub(super) fn deal<'a>(
    units: &[&'a Unit],
    pairs: Vec<(usize, usize)>,
    waves: Option<Range<usize>>,
    max_jobs: usize,
    pack: usize,
) -> Vec<Job<'a>> {
    let at =
        |positions: &[usize]| positions.iter().map(|position| units[*position]).collect::<Vec<_>>();
    let sets = connected(units.len(), pairs.into_iter());
    let total = sets.len();
    let mut by_kind = BTreeMap::<_, Vec<_>>::new();
    for set in sets {
        by_kind.entry(JobKind::of(&at(&set))).or_default().push(set);
    }
    let spare = max_jobs.saturating_sub(by_kind.len());
    let mut members = Vec::new();
    for sets in by_kind.values() {
        let share = if total <= max_jobs {
            sets.len()
        } else {
            sets.len().min(1 + spare * sets.len() / total)
        };
        for job in 0..share {
            let mut positions =
                sets[job * sets.len() / share..(job + 1) * sets.len() / share].concat();
            positions.sort_unstable();
            members.push(positions);
        }
    }
    members.sort_unstable();
    let job = |(job, positions): (usize, &Vec<usize>)| {
        let units = at(positions);
        let batch = Batch { waves: waves.clone(), job, max_jobs, pack, digest: digest(&units) };
        Job { batch, units }
    };
    members.iter().enumerate().map(job).collect()
}
