//! Gives each selected unit the earliest wave that its edges, stage and order group allow.

use std::collections::BTreeMap;

use super::stages::UnitStages;
use crate::graph::Graph;
use crate::model::UnitId;

/// How a unit takes part. On a cycle, the lesser goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Involvement {
    Changed,
    Dependent,
    Unselected,
}

/// Holds the units of each level back until those of all lower levels are done. It stands in for
/// an edge between every two of them.
#[derive(Default)]
struct Barrier {
    /// For each level, the first wave after its units.
    ends: BTreeMap<i64, usize>,
    /// The level last asked about, and its answer.
    last: Option<(i64, usize)>,
}

impl Barrier {
    fn opens_at(&mut self, level: i64) -> usize {
        let (from, known) = self.last.filter(|(last, _)| *last <= level).unwrap_or((i64::MIN, 0));
        let wave = self.ends.range(from..level).map(|(_, end)| *end).fold(known, usize::max);
        self.last = Some((level, wave));
        wave
    }

    fn record(&mut self, level: i64, end: usize) {
        let known = self.ends.entry(level).or_default();
        *known = end.max(*known);
    }
}

/// `order` has upstreams first. Without `stages`, only the edges count.
pub fn waves(
    graph: &Graph,
    order: &[usize],
    parts: &[Involvement],
    stages: Option<&UnitStages>,
) -> Vec<Vec<UnitId>> {
    let is_selected = |unit: usize| parts[unit] != Involvement::Unselected;
    let own_group = |unit: usize| graph.units[unit].order_group.filter(|_| is_selected(unit));
    // An edge outranks an order group: a unit counts as in the last group that it waits for.
    let mut groups = vec![None; order.len()];
    for &unit in order {
        let upstream = graph.upstreams(unit).map(|link| groups[link.upstream]);
        groups[unit] = upstream.fold(own_group(unit), Option::max);
    }
    let mut order = order.to_vec();
    if let Some(stages) = stages {
        // Neither key falls along an edge, so upstreams stay first.
        order.sort_by_key(|unit| (stages.of(*unit), groups[*unit]));
    }

    let mut barriers = [Barrier::default(), Barrier::default()];
    let mut ends = vec![0; order.len()];
    for unit in order {
        let after_edges = graph.upstreams(unit).map(|link| ends[link.upstream]).max().unwrap_or(0);
        if !is_selected(unit) {
            ends[unit] = after_edges;
            continue;
        }
        let levels = stages.map_or([None, None], |stages| {
            let stage = stages.of(unit).filter(|_| stages.is_member(unit));
            [stage.map(|stage| stage as i64), own_group(unit).and(groups[unit])]
        });
        let held = barriers
            .iter_mut()
            .zip(levels)
            .filter_map(|(barrier, level)| Some(barrier.opens_at(level?)));
        ends[unit] = held.fold(after_edges, usize::max) + 1;
        for (barrier, level) in barriers.iter_mut().zip(levels) {
            if let Some(level) = level {
                barrier.record(level, ends[unit]);
            }
        }
    }

    let mut waves = vec![Vec::new(); ends.iter().copied().max().unwrap_or(0)];
    for unit in (0..ends.len()).filter(|unit| is_selected(*unit)) {
        waves[ends[unit] - 1].push(graph.units[unit].id.clone());
    }
    waves
}

pub fn waits_for(
    graph: &Graph,
    order: &[usize],
    parts: &[Involvement],
) -> BTreeMap<UnitId, Vec<UnitId>> {
    let mut nearest = vec![Vec::new(); order.len()];
    for &unit in order {
        let mut found = Vec::new();
        for link in graph.upstreams(unit) {
            match parts[link.upstream] {
                Involvement::Unselected => found.extend_from_slice(&nearest[link.upstream]),
                _ => found.push(link.upstream),
            }
        }
        found.sort_unstable();
        found.dedup();
        nearest[unit] = found;
    }
    let id = |unit: usize| graph.units[unit].id.clone();
    let selected =
        nearest.into_iter().enumerate().filter(|(unit, _)| parts[*unit] != Involvement::Unselected);
    selected.map(|(unit, found)| (id(unit), found.into_iter().map(id).collect())).collect()
}
