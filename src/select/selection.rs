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
    pub fn add(&mut self, id: &UnitId, reason: Reason) {
        let reasons = self.units.entry(id.clone()).or_default();
        if !reasons.contains(&reason) {
            reasons.push(reason);
        }
    }
}
