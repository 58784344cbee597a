//! Decides which units a change affects: a pure function of two discoveries and the changed paths.

pub mod explain;
mod faults;
mod fingerprint;
mod removal;
mod selection;
#[cfg(test)]
mod tests;
mod touched;

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::diagnostic::{self, Diagnostic, Severity};
use crate::discover::{Changes, Discovery};
use crate::model::{EdgeKind, Reason, RepoPath, Unit, UnitId};

pub use fingerprint::fingerprints;
pub use selection::{Removed, Selection};
use touched::Matcher;

/// The units that `changed` affects, with everything downstream.
pub fn select(base: &Discovery, head: &Discovery, changed: &[RepoPath]) -> Selection {
    let changes = Changes::new(changed, &[&base.owners, &head.owners], &head.flipped);
    let mut matcher = Matcher::new(&changes, &[base, head]);
    let mut selection = Selection::default();
    for (position, unit) in head.units.iter().enumerate() {
        let earlier = base
            .position(unit.id.as_str())
            .map(|position| (&base.units[position], &base.settings[position]));
        let reasons = matcher.reasons((unit, &head.settings[position]), earlier, &head.root);
        if !reasons.is_empty() {
            selection.units.insert(unit.id.clone(), reasons);
        }
    }
    removal::account_for_missing_units(base, head, &mut selection);
    removal::account_for_lost_states(base, head, &mut selection);
    add_dependents(head, &mut selection);
    let has_unclaimed = matcher.has_unclaimed(changed);
    let mut diagnostics = faults::relevant(Some(base), head, &selection, has_unclaimed);
    diagnostics.extend(faults::doubts(base, head, &selection, &changes));
    diagnostics.extend(faults::hidden_locks(head, &changes));
    diagnostics.append(&mut selection.diagnostics);
    Selection { diagnostics: diagnostic::merge(diagnostics), ..selection }
}

/// What a change to `paths` would select; with `are_new`, their creation.
pub fn would_select(head: &Discovery, paths: &[RepoPath], are_new: bool) -> Selection {
    let created = paths.iter().filter(|_| are_new);
    let flipped = created.map(|path| (path.clone(), path.clone())).collect();
    let changes = Changes::new(paths, &[&head.owners], &flipped);
    let mut matcher = Matcher::new(&changes, &[head]);
    let reasons =
        head.units.iter().map(|unit| (unit.id.clone(), matcher.by_files(unit.inputs.iter(), unit)));
    let mut selection = Selection {
        units: reasons.filter(|(_, reasons)| !reasons.is_empty()).collect(),
        ..Selection::default()
    };
    add_dependents(head, &mut selection);
    selection
}

/// Every unit of the head.
pub fn select_all(head: &Discovery) -> Selection {
    let units = head.units.iter().map(|unit| (unit.id.clone(), vec![Reason::Requested])).collect();
    let selection = Selection { units, ..Selection::default() };
    let mut diagnostics = faults::relevant(None, head, &selection, false);
    diagnostics.extend(head.doubted.findings(&head.units));
    Selection { diagnostics: diagnostic::merge(diagnostics), ..selection }
}

/// The warnings about what is in doubt for one unit.
pub fn doubts_about(head: &Discovery, unit: &Unit) -> Vec<Diagnostic> {
    let advice = head.doubted.advice(&[unit], &head.units, &|_| false);
    let findings = advice.into_iter().map(|advice| advice.finding);
    findings.filter(|finding| finding.severity != Severity::Note).collect()
}

/// Adds to `selection` everything downstream of it.
pub fn add_dependents(head: &Discovery, selection: &mut Selection) {
    let mut dependents = FxHashMap::<&UnitId, Vec<&UnitId>>::default();
    for unit in &head.units {
        for upstream in unit.upstreams(EdgeKind::Needs) {
            dependents.entry(upstream).or_default().push(&unit.id);
        }
    }
    let mut pending: VecDeque<UnitId> = selection.units.keys().cloned().collect();
    while let Some(upstream) = pending.pop_front() {
        for dependent in dependents.get(&upstream).into_iter().flatten() {
            if !selection.units.contains_key(*dependent) {
                pending.push_back((*dependent).clone());
            }
            selection.add(dependent, Reason::Upstream { unit: upstream.clone() });
        }
    }
}
