use std::collections::BTreeMap;

use crate::diagnostic::Diagnostic;
use crate::model::{Reason, UnitId};

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Units of the head. One whose reasons are all `Upstream` is here only as a dependent.
    pub units: BTreeMap<UnitId, Vec<Reason>>,
    /// Units of the base whose configuration is deleted, dependents first.
    pub removed: Vec<Removed>,
    /// The diagnostics that concern this change. An error means that it must not go ahead.
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Removed {
    pub id: UnitId,
    /// A unit of the head that may be this one renamed, or may use its state. Never destroy it then.
    pub successor: Option<UnitId>,
}

impl Selection {
    /// Each unit that is renamed with its state: its id at the base, and its id at the head.
    pub fn renames(&self) -> impl Iterator<Item = (&UnitId, &UnitId)> {
        self.units.iter().filter_map(|(id, reasons)| match reasons.first()? {
            Reason::Renamed { from } => Some((from, id)),
            _ => None,
        })
    }

    /// The units that are selected or removed, and the old ids of the renamed ones.
    pub fn touched_ids(&self) -> impl Iterator<Item = &UnitId> {
        let removed = self.removed.iter().map(|removed| &removed.id);
        self.units.keys().chain(removed).chain(self.renames().map(|(from, _)| from))
    }

    pub fn add(&mut self, id: &UnitId, reason: Reason) {
        let reasons = self.units.entry(id.clone()).or_default();
        if !reasons.contains(&reason) {
            reasons.push(reason);
        }
    }
}
