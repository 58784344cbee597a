//! Fits waves into a fixed number of matrices, each with a limited number of jobs.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::batch::Batch;
use super::job::{Job, JobKind, deal};
use super::spill::{in_destroy_order, spill};
use super::{Purpose, Schedule};
use crate::discover::Discovery;
use crate::model::{Unit, UnitId};

/// All that is to be run.
pub struct Work<'a> {
    pub head: &'a Discovery,
    pub schedule: &'a Schedule,
    /// In the order to destroy them.
    pub removed: Vec<&'a Unit>,
}

impl<'a> Work<'a> {
    /// Splits the waves into runs that take at most `limit` matrices, or says how many it takes.
    pub fn fold(&self, limit: usize) -> Result<Vec<Range<usize>>, usize> {
        let mut spans = self.fewest_spans();
        let mut taken: usize = spans.iter().map(|span| self.fewest_matrices(span.clone())).sum();
        if taken > limit {
            return Err(taken);
        }
        let for_removed = self.removed_matrices(1).len().saturating_sub(1);
        loop {
            let longest = spans.iter().cloned().enumerate().max_by_key(|(_, span)| span.len());
            let Some((position, span)) = longest.filter(|(_, span)| span.len() > 1) else { break };
            let middle = span.start + span.len() / 2;
            let halves = [span.start..middle, middle..span.end];
            taken += halves.iter().map(|half| self.fewest_matrices(half.clone())).sum::<usize>();
            taken -= self.fewest_matrices(span);
            if taken + for_removed > limit {
                break;
            }
            spans.splice(position..=position, halves);
        }
        Ok(spans)
    }

    /// A wave joins those before it unless one of its units waits for one there of another kind.
    fn fewest_spans(&self) -> Vec<Range<usize>> {
        let mut spans: Vec<Range<usize>> = Vec::new();
        let mut kinds = FxHashMap::<&UnitId, JobKind>::default();
        let (mut stages, mut grouped) = (BTreeSet::new(), BTreeSet::new());
        for wave in 0..self.schedule.waves.len() {
            let units = self.units(wave..wave + 1);
            let crosses = |unit: &&Unit| {
                let differs = |kind: &JobKind| *kind != JobKind::of(&[unit]);
                let by_edge = self.upstreams(unit).filter_map(|id| kinds.get(id)).any(differs);
                let by_stage =
                    unit.stage.as_ref().is_some_and(|own| stages.iter().any(|it| *it != own));
                let by_group = unit.order_group.is_some() && grouped.iter().any(differs);
                by_edge || (self.schedule.purpose == Purpose::Apply && (by_stage || by_group))
            };
            match spans.last_mut() {
                Some(span) if !units.iter().any(crosses) => span.end += 1,
                _ => {
                    spans.push(wave..wave + 1);
                    kinds.clear();
                    stages.clear();
                    grouped.clear();
                }
            }
            for unit in units {
                kinds.insert(&unit.id, JobKind::of(&[unit]));
                stages.extend(&unit.stage);
                if unit.order_group.is_some() {
                    grouped.insert(JobKind::of(&[unit]));
                }
            }
        }
        spans
    }

    /// How many matrices a run of waves takes with one job of each kind.
    pub fn fewest_matrices(&self, waves: Range<usize>) -> usize {
        spill(self.jobs(waves, 1)).len()
    }

    /// The matrices of a run of waves. There are several only where no batching can make one do.
    pub fn matrices(&self, waves: Range<usize>, max_jobs: usize) -> Vec<Vec<Job<'a>>> {
        let jobs = self.jobs(waves.clone(), max_jobs);
        if self.fewest_matrices(waves) > 1 { spill(jobs) } else { vec![jobs] }
    }

    /// The matrices of the removed units, in the order to destroy them.
    pub fn removed_matrices(&self, max_jobs: usize) -> Vec<Vec<Job<'a>>> {
        let jobs = self.removed_jobs(max_jobs);
        let layers = match self.schedule.purpose {
            Purpose::Apply => in_destroy_order(jobs),
            Purpose::Plan => vec![jobs],
        };
        if spill(self.removed_jobs(1)).len() > 1 {
            layers.into_iter().flat_map(spill).collect()
        } else {
            layers
        }
    }

    /// The jobs of a run of waves: at most `max_jobs`, but at least one of each kind.
    pub fn jobs(&self, waves: Range<usize>, max_jobs: usize) -> Vec<Job<'a>> {
        let units = self.units(waves.clone());
        let mut pairs = pairs(&units, |unit| self.upstreams(unit).collect());
        let grouped: Vec<_> =
            (0..units.len()).filter(|unit| units[*unit].order_group.is_some()).collect();
        let wave_one = self.schedule.waves.get(waves.start).map_or(0, Vec::len);
        let spans_groups = grouped.last().is_some_and(|last| *last >= wave_one)
            && grouped
                .windows(2)
                .any(|pair| units[pair[0]].order_group != units[pair[1]].order_group);
        if self.schedule.purpose == Purpose::Apply && spans_groups {
            pairs.extend(grouped.windows(2).map(|pair| (pair[0], pair[1])));
        }
        if self.schedule.pack > 0 {
            pairs.extend(self.fill(&units, &pairs));
        }
        deal(&units, pairs, Some(waves), max_jobs, self.schedule.pack)
    }

    pub fn removed_jobs(&self, max_jobs: usize) -> Vec<Job<'a>> {
        let mut pairs =
            pairs(&self.removed, |unit| unit.edges.iter().map(|edge| &edge.upstream).collect());
        pairs.retain(|(one, other)| self.removed[*one].job == self.removed[*other].job);
        deal(&self.removed, pairs, None, max_jobs, 0)
    }

    /// The units that `batch` stands for; `None` when it was made from other work.
    pub fn expand(&self, batch: &Batch) -> Option<Vec<&'a Unit>> {
        if batch.pack > 0 && self.schedule.pack == 0 {
            let packed = self.packed(batch.pack);
            let work = Work { head: self.head, schedule: &packed, removed: Vec::new() };
            return work.expand(batch)?.iter().map(|it| self.head.unit(it.id.as_str())).collect();
        }
        let jobs = match batch.waves.clone() {
            Some(waves) => self.jobs(waves, batch.max_jobs),
            None => self.removed_jobs(batch.max_jobs),
        };
        jobs.into_iter().find(|job| job.batch == *batch).map(|job| job.units)
    }

    pub(super) fn units(&self, waves: Range<usize>) -> Vec<&'a Unit> {
        let ids = self.schedule.waves.get(waves).unwrap_or_default().iter().flatten();
        ids.filter_map(|id| self.head.unit(id.as_str())).collect()
    }

    pub(super) fn upstreams(&self, unit: &Unit) -> impl Iterator<Item = &'a UnitId> + use<'a> {
        self.schedule.waits_for.get(&unit.id).into_iter().flatten()
    }
}

/// The positions of each two of `units` of which one waits for the other.
fn pairs<'a>(
    units: &[&'a Unit],
    upstreams: impl Fn(&'a Unit) -> Vec<&'a UnitId>,
) -> Vec<(usize, usize)> {
    let positions: FxHashMap<_, _> = units.iter().map(|unit| &unit.id).zip(0..).collect();
    let mut pairs = Vec::new();
    for (position, unit) in units.iter().enumerate() {
        pairs.extend(upstreams(unit).iter().filter_map(|id| Some((position, *positions.get(id)?))));
    }
    pairs
}
