//! Spreads a selection to everything downstream.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::selection::Selection;
use crate::discover::Discovery;
use crate::model::{EdgeKind, Reason, UnitId};

/// Adds to `selection` everything that needs it.
pub fn add_dependents(head: &Discovery, selection: &mut Selection) {
    Dependents::of(head).add(selection.units.keys().cloned().collect(), selection);
}

/// For each unit, those that need it.
pub struct Dependents<'a>(FxHashMap<&'a UnitId, Vec<&'a UnitId>>);

impl<'a> Dependents<'a> {
    pub fn of(head: &'a Discovery) -> Self {
        let mut dependents = FxHashMap::<_, Vec<_>>::default();
        for unit in &head.units {
            for upstream in unit.upstreams(EdgeKind::Needs) {
                dependents.entry(upstream).or_default().push(&unit.id);
            }
        }
        Self(dependents)
    }

    /// Adds everything downstream of `starts`, and returns the units that gained a reason.
    pub fn add(&self, starts: Vec<UnitId>, selection: &mut Selection) -> Vec<UnitId> {
        let (mut pending, mut gained) = (VecDeque::from(starts), Vec::new());
        while let Some(upstream) = pending.pop_front() {
            for dependent in self.0.get(&upstream).into_iter().flatten() {
                if !selection.units.contains_key(*dependent) {
                    pending.push_back((*dependent).clone());
                }
                if selection.add(dependent, Reason::Upstream { unit: upstream.clone() }) {
                    gained.push((*dependent).clone());
                }
            }
        }
        gained
    }
}
