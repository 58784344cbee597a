//! A unit that no longer parses, or no longer looks like one, keeps what the base knew of it.

use std::sync::Arc;

use super::candidate::{Candidate, Evidence, breaks_unit};
use super::survey::{DirSurvey, Survey};
use super::terragrunt::DependencyBlock;
use crate::diagnostic::Diagnostic;

pub fn keep_old_edges(head: &mut Survey, base: &Survey) {
    for (dir, finding) in head {
        let Some(earlier) = base.get(dir).filter(|earlier| !Arc::ptr_eq(earlier, finding)) else {
            continue;
        };
        let mut diagnostics =
            finding.candidates.iter().flat_map(|new| &new.diagnostics).chain(&finding.diagnostics);
        if let Some(fault) = diagnostics.find(|diagnostic| breaks_unit(diagnostic)) {
            *finding = Arc::new(mended(finding, earlier, fault));
        } else if let ([new], [old]) = (&finding.candidates[..], &earlier.candidates[..])
            && (new.evidence, old.evidence) == (Evidence::None, Evidence::Weak)
            && !old.unit.broken
        {
            // A root that loses its last resource still has that to destroy.
            let candidates =
                vec![Arc::new(Candidate { evidence: Evidence::Weak, ..Candidate::clone(new) })];
            *finding = Arc::new(DirSurvey { candidates, ..DirSurvey::default() });
        }
    }
}

fn mended(finding: &DirSurvey, earlier: &DirSurvey, fault: &Diagnostic) -> DirSurvey {
    let twin_in = |finding: &DirSurvey, of: &Candidate| {
        finding.candidates.iter().find(|other| other.unit.id == of.unit.id).cloned()
    };
    let kept = earlier.candidates.iter().map(|old| match twin_in(finding, old) {
        Some(new) if new.unit.broken => Arc::new(with_old_edges(Arc::unwrap_or_clone(new), old)),
        Some(new) => new,
        None => Arc::new(stand_in(old, fault)),
    });
    // With its backend unreadable, a directory of several states looks like one new unit.
    let is_new = |new: &&Arc<Candidate>| {
        earlier.candidates.iter().all(|old| {
            old.unit.dir != new.unit.dir
                || (new.variant.name.is_some() && old.unit.id != new.unit.id)
        })
    };
    DirSurvey {
        candidates: kept.chain(finding.candidates.iter().filter(is_new).cloned()).collect(),
        templates: [&finding.templates[..], &earlier.templates].concat(),
        diagnostics: finding.diagnostics.clone(),
        is_partial_stack: finding.is_partial_stack,
    }
}

fn with_old_edges(mut new: Candidate, old: &Candidate) -> Candidate {
    new.evidence = new.evidence.max(old.evidence);
    new.called.extend_from_slice(&old.called);
    new.sourced.extend_from_slice(&old.sourced);
    new.included.extend_from_slice(&old.included);
    new.dependencies.extend(
        old.dependencies.iter().map(|old| DependencyBlock { is_certain: false, ..old.clone() }),
    );
    new.readers.extend_from_slice(&old.readers);
    new.retried_readers.extend_from_slice(&old.retried_readers);
    new.names.clone_from(&old.names);
    if old.unit.state.is_some() {
        new.unit.state.clone_from(&old.unit.state);
        new.writes.clone_from(&old.writes);
        new.other_workspaces.clone_from(&old.other_workspaces);
    }
    new
}

/// The old unit, for one that the broken file no longer shows at all.
fn stand_in(old: &Candidate, fault: &Diagnostic) -> Candidate {
    let mut new = old.clone();
    new.unit.broken = true;
    new.stack_fingerprint = None;
    new.diagnostics = vec![Diagnostic { units: vec![old.unit.id.clone()], ..fault.clone() }];
    new
}
