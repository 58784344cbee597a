//! Picks the diagnostics that concern a change, and keeps as errors only those that must stop it.

use rustc_hash::FxHashSet;

use super::Selection;
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::discover::{Changes, Discovery};
use crate::model::{InputRole, Unit, UnitId};

/// `has_unclaimed` says that a changed file is no unit's known input.
pub fn relevant(
    base: Option<&Discovery>,
    head: &Discovery,
    selection: &Selection,
    has_unclaimed: bool,
) -> Vec<Diagnostic> {
    let earlier = base.into_iter().flat_map(|base| &base.diagnostics);
    let renamed =
        |unit: &UnitId| head.missing_units.get(unit).and_then(|gone| gone.probable_rename.as_ref());
    let mut dangled_before = FxHashSet::default();
    for old in earlier.filter(|old| old.code == Code::DanglingDependency) {
        dangled_before.extend(old.units.iter().map(|it| (renamed(it).unwrap_or(it), &old.message)));
    }
    let selects_any = !selection.units.is_empty() || !selection.removed.is_empty();
    let severity = |diagnostic: &Diagnostic| {
        let is_selected = diagnostic.units.iter().any(|unit| selection.units.contains_key(unit));
        let is_new_for = |unit| !dangled_before.contains(&(unit, &diagnostic.message));
        let is_new = base.is_some() && diagnostic.units.iter().any(is_new_for);
        let softened = diagnostic.severity.max(Severity::Warning);
        match diagnostic.code {
            Code::InvalidAtlantis => Some(diagnostic.severity),
            Code::DanglingDependency if is_new => Some(diagnostic.severity),
            Code::LimitExceeded if is_selected || diagnostic.units.is_empty() => {
                Some(Severity::Error)
            }
            Code::ParseError if diagnostic.units.is_empty() => has_unclaimed.then_some(softened),
            _ if is_selected || diagnostic.units.is_empty() => Some(softened),
            // An unreadable file may hide an input or an edge that would have selected its unit.
            Code::ParseError | Code::LimitExceeded | Code::MissingInclude => {
                (selects_any || has_unclaimed).then_some(softened)
            }
            Code::UnknownEdges => selects_any.then_some(softened),
            Code::UnresolvedPath => {
                (has_unclaimed && !is_widened(head, diagnostic)).then_some(softened)
            }
            _ => None,
        }
    };
    let regraded = |it: &Diagnostic| Some(Diagnostic { severity: severity(it)?, ..it.clone() });
    head.diagnostics.iter().filter_map(regraded).collect()
}

/// Whether the unresolved path has a known prefix, so that no file it could name is missed.
fn is_widened(head: &Discovery, diagnostic: &Diagnostic) -> bool {
    let Some(unit) = diagnostic.units.first().and_then(|id| head.unit(id.as_str())) else {
        return false;
    };
    let widened = unit.inputs.iter().filter(|input| input.role == InputRole::Widened);
    let mut places = widened.filter_map(|input| input.at.as_ref());
    places.any(|at| (Some(&at.path), Some(at.line)) == (diagnostic.path.as_ref(), diagnostic.line))
}

/// What is in doubt for the selected units, and the changed var files that no unit is given.
pub fn doubts(
    base: &Discovery,
    head: &Discovery,
    selection: &Selection,
    changes: &Changes,
) -> Vec<Diagnostic> {
    let strays = base.doubted.stray_var_files.iter();
    let deleted: Vec<_> = strays.filter(|stray| head.flipped.contains_key(&stray.path)).collect();
    let is_selected = |unit: &Unit| selection.units.contains_key(&unit.id);
    head.doubted.findings_of_change(&head.units, &is_selected, &|it| changes.contains(it), &deleted)
}

/// A warning for each unit that a changed module lock does not reach.
pub fn hidden_locks(head: &Discovery, changes: &Changes) -> Vec<Diagnostic> {
    let warnings = head.units.iter().filter_map(|unit| {
        let hidden = unit.locks.hidden.as_ref().filter(|hidden| changes.contains(hidden))?;
        let own = unit.locks.effective.as_ref().filter(|own| !changes.contains(own))?;
        let message = format!(
            "the change to {hidden} does not reach {}, whose own lock file hides it",
            unit.id
        );
        let remedy =
            "delete the unit's lock and set `copy_terraform_lock_file = false`, or update it too";
        let warning = Diagnostic::warning(Code::ShadowedLock, message).in_file(own);
        Some(warning.remedy(remedy).about(&unit.id))
    });
    warnings.collect()
}
