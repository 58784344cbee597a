use std::collections::BTreeMap;

use crate::diagnostic::Diagnostic;
use crate::model::{Reason, RepoPath, UnitId};

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Units of the head. One whose reasons are all `Upstream` is here only as a dependent.
    pub units: BTreeMap<UnitId, Vec<Reason>>,
    /// Units of the base whose configuration is deleted, dependents first.
    pub removed: Vec<Removed>,
    /// The diagnostics that concern this change. An error means that it must not go ahead.
    pub diagnostics: Vec<Diagnostic>,
    /// The units that `select: values` leaves out. Without that setting they are among `units` too.
    pub left_out: BTreeMap<UnitId, LeftOut>,
    /// Why each unit that a file selects could not be left out by value.
    pub kept: BTreeMap<UnitId, String>,
}

#[derive(Clone, Debug)]
pub enum LeftOut {
    Proven(Proof),
    /// Only units that are left out would have selected it.
    Downstream,
}

/// Shows that the changed inputs of a unit make no difference to it.
#[derive(Clone, Debug, Default)]
pub struct Proof {
    pub files: Vec<RepoPath>,
    /// Only `test` reads them.
    pub are_tests: bool,
    /// How many blocks, outputs and settings are the same on both sides.
    pub compared: usize,
    /// The values that differ, none of which reaches any of those.
    pub unused: Vec<String>,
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

    /// Returns whether the reason is new.
    pub fn add(&mut self, id: &UnitId, reason: Reason) -> bool {
        let reasons = self.units.entry(id.clone()).or_default();
        let is_new = !reasons.contains(&reason);
        if is_new {
            reasons.push(reason);
        }
        is_new
    }
}
