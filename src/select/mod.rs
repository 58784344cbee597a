//! Decides which units a change affects: a pure function of two sides and the changed paths.

mod dependents;
pub mod explain;
mod faults;
mod fingerprint;
mod lookups;
mod removal;
mod selection;
#[cfg(test)]
mod tests;
mod touched;
mod values;

use std::collections::BTreeMap;

use crate::config::SelectBy;
use crate::diagnostic::{self, Diagnostic, Severity};
use crate::discover::{Changes, Comparison, Discovery, Side};
use crate::model::{Reason, RepoPath, Unit, UnitId};

pub use dependents::add_dependents;
pub use fingerprint::fingerprints;
pub use selection::{LeftOut, Proof, Removed, Selection};
use touched::Matcher;

/// The units that `changed` affects, with everything downstream. With `counts_savings`, it also
/// works out what `select: values` would leave out where that is not set.
pub fn select(base: Side, head: Side, changed: &[RepoPath], counts_savings: bool) -> Selection {
    let (old, new) = (base.discovery, head.discovery);
    let changes = Changes::new(changed, &[&old.owners, &new.owners], &new.flipped);
    let mut matcher = Matcher::new(&changes, &[old, new]);
    let mut direct = Selection::default();
    for (position, unit) in new.units.iter().enumerate() {
        let earlier = old
            .position(unit.id.as_str())
            .map(|position| (&old.units[position], &old.settings[position]));
        let reasons = matcher.reasons((unit, &new.settings[position]), earlier, &new.root);
        if !reasons.is_empty() {
            direct.units.insert(unit.id.clone(), reasons);
        }
    }
    removal::account_for_missing_units(old, new, &mut direct);
    removal::account_for_lost_states(old, new, &mut direct);
    if head.config.lookups.0 {
        lookups::account_for_lost_names(old, new, &mut direct);
    }
    let is_by_value = head.config.select == SelectBy::Values;
    let mut selection = Comparison::with(base, head, |comparison| {
        let spread = |mut selection: Selection| {
            lookups::add_readers(comparison, &matcher, &mut selection);
            selection
        };
        if !is_by_value && !counts_savings {
            return spread(direct);
        }
        let verdicts = values::judge(comparison, &matcher, &direct);
        let mut narrowed = direct.clone();
        narrowed.units.retain(|id, _| !matches!(verdicts.get(id), Some(Ok(_))));
        let is_narrower = narrowed.units.len() < direct.units.len();
        let by_files = spread(direct);
        let by_values = if is_narrower { spread(narrowed) } else { by_files.clone() };
        with_verdicts(by_files, by_values, verdicts, is_by_value)
    });
    let has_unclaimed = matcher.has_unclaimed(changed);
    let mut diagnostics = faults::relevant(Some(old), new, &selection, has_unclaimed);
    diagnostics.extend(faults::doubts(old, new, &selection, &changes));
    diagnostics.extend(faults::hidden_locks(new, &changes));
    diagnostics.append(&mut selection.diagnostics);
    Selection { diagnostics: diagnostic::merge(diagnostics), ..selection }
}

/// The selection that the setting asks for, with an account of how the two differ.
fn with_verdicts(
    by_files: Selection,
    by_values: Selection,
    verdicts: BTreeMap<UnitId, Result<Proof, String>>,
    is_by_value: bool,
) -> Selection {
    let spared = by_files.units.keys().filter(|id| !by_values.units.contains_key(*id));
    let mut left_out: BTreeMap<_, _> = spared.map(|id| (id.clone(), LeftOut::Downstream)).collect();
    let mut kept = BTreeMap::new();
    for (id, verdict) in verdicts {
        match (verdict, left_out.get_mut(&id)) {
            (Ok(proof), Some(entry)) => *entry = LeftOut::Proven(proof),
            (Err(obstacle), _) if is_by_value => drop(kept.insert(id, obstacle)),
            _ => {}
        }
    }
    Selection { left_out, kept, ..if is_by_value { by_values } else { by_files } }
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
