//! Packs connected units into one job, so that a change takes fewer jobs in a row.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::job::JobKind;
use super::{Purpose, Schedule, Work};
use crate::graph::connected;
use crate::model::{Unit, UnitId};

/// Units that wait for each other within one matrix, and so share a job.
struct Pack<'a> {
    level: usize,
    kind: JobKind<'a>,
    members: Vec<&'a UnitId>,
}

impl<'a> Work<'a> {
    /// The schedule with each unit in the wave of its upstreams, where they fit one job of `size`.
    pub fn packed(&self, size: usize) -> Schedule {
        let mut packs: Vec<Pack> = Vec::new();
        let mut pack_of = FxHashMap::<&UnitId, usize>::default();
        let mut waves: Vec<Vec<UnitId>> = Vec::new();
        // For each stage and order group so far, the first wave after its units.
        let mut ends = BTreeMap::new();
        for wave in 0..self.schedule.waves.len() {
            let earlier = ends.clone();
            for unit in self.units(wave..wave + 1) {
                let is_apply = self.schedule.purpose == Purpose::Apply;
                let barriers =
                    earlier.iter().filter(|(other, _)| is_apply && follows(unit, **other));
                let opens = barriers.map(|(_, end)| *end).max().unwrap_or(0);
                let mut joined: Vec<_> =
                    self.upstreams(unit).filter_map(|id| pack_of.get(id).copied()).collect();
                let mut level = joined.iter().map(|it| packs[*it].level).fold(opens, usize::max);
                joined.retain(|pack| packs[*pack].level == level);
                joined.sort_unstable();
                joined.dedup();
                let kind = JobKind::of(&[unit]);
                let taken: usize = joined.iter().map(|pack| packs[*pack].members.len()).sum();
                if taken >= size || joined.iter().any(|pack| packs[*pack].kind != kind) {
                    level += 1;
                    joined.clear();
                }
                let mut members = vec![&unit.id];
                for pack in joined {
                    members.append(&mut packs[pack].members);
                }
                pack_of.extend(members.iter().map(|id| (*id, packs.len())));
                packs.push(Pack { level, kind, members });
                waves.resize_with(waves.len().max(level + 1), Vec::new);
                waves[level].push(unit.id.clone());
                let end = ends.entry((unit.stage.as_deref(), unit.order_group)).or_insert(0);
                *end = (level + 1).max(*end);
            }
        }
        Schedule { waves, pack: size, ..self.schedule.clone() }
    }

    /// More pairs of `units` to keep together, so that jobs of one connected graph fill up.
    pub(super) fn fill(&self, units: &[&'a Unit], pairs: &[(usize, usize)]) -> Vec<(usize, usize)> {
        let waits_for = &self.schedule.waits_for;
        let positions: FxHashMap<_, _> = waits_for.keys().zip(0..).collect();
        let links = waits_for.values().enumerate().flat_map(|(unit, upstreams)| {
            upstreams.iter().filter_map(|id| positions.get(id)).map(move |other| (unit, *other))
        });
        let mut graph_of = vec![0; positions.len()];
        for (graph, members) in connected(positions.len(), links).into_iter().enumerate() {
            members.into_iter().for_each(|member| graph_of[member] = graph);
        }
        // For each graph and kind of job: a unit of the job that is being filled, and that job's size.
        let mut filling = BTreeMap::new();
        let mut more = Vec::new();
        for set in connected(units.len(), pairs.iter().copied()) {
            let first = units[set[0]];
            let Some(position) = positions.get(&first.id) else { continue };
            let key = (graph_of[*position], JobKind::of(&[first]), first.order_group);
            match filling.get_mut(&key) {
                Some((member, taken)) if *taken + set.len() <= self.schedule.pack => {
                    more.push((*member, set[0]));
                    *taken += set.len();
                }
                _ => drop(filling.insert(key, (set[0], set.len()))),
            }
        }
        more
    }
}

/// Whether `unit` is applied after the units of an earlier wave that have this stage and group.
fn follows(unit: &Unit, (stage, group): (Option<&str>, Option<i64>)) -> bool {
    unit.stage.as_deref().zip(stage).is_some_and(|(own, other)| own != other)
        || unit.order_group.zip(group).is_some_and(|(own, other)| own != other)
}
