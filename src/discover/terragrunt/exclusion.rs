//! Which units Terragrunt leaves out: for certain, or by something that only it can evaluate.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::filters::{FILTER_FILES, Filters, Passes};
use super::layer::{Layer, Section};
use crate::diagnostic::{Code, Diagnostic};
use crate::discover::candidate::Candidate;
use crate::discover::reading::Place;
use crate::hcl::Value;
use crate::model::{Exclusion, Location, RepoPath, Wrapper};
use crate::tree::Tree;

/// Takes in the unit's `skip` and `exclude`. A feature flag may be given another value at run time.
pub fn note_own(candidate: &mut Candidate, layer: &Layer, has_features: bool) {
    candidate.is_excluded |= layer.attributes.get("skip") == Some(&Value::Bool(true));
    let Some(block) = layer.section("exclude") else { return };
    candidate.is_excluded |= !block.may_be("if", false, false) && covers_plan(block);
    if has_features || block.may_be("if", false, true) {
        candidate.unit.terragrunt.exclusions.push(Exclusion::Own);
        candidate.may_exclude_dependencies = block.may_be("exclude_dependencies", false, true);
    }
}

fn covers_plan(block: &Section) -> bool {
    let actions = block.get("actions").and_then(Value::as_items).unwrap_or_default();
    actions
        .iter()
        .any(|action| matches!(action.as_str(), Some("all" | "all_except_output" | "plan")))
}

/// Takes in what lies outside each unit's own configuration: its dependents, and files of filters.
pub fn note_from_outside(tree: &Tree, all: &mut [Arc<Candidate>]) -> Vec<Diagnostic> {
    let mut by_dependents = FxHashMap::<RepoPath, Vec<Exclusion>>::default();
    for dependent in all.iter().filter(|candidate| candidate.may_exclude_dependencies) {
        let (dir, stack) = (&dependent.unit.dir, &dependent.unit.stack);
        for place in dependent.dependencies.iter().flat_map(|block| &block.places) {
            if let Place::Inside(upstream) = place {
                let exclusion = Exclusion::ByDependent { dir: dir.clone(), stack: stack.clone() };
                by_dependents.entry(upstream.clone()).or_default().push(exclusion);
            }
        }
    }
    let filters = read_filters(tree);
    let mut diagnostics = Vec::new();
    if by_dependents.is_empty() && filters.is_empty() {
        return diagnostics;
    }
    for candidate in all.iter_mut().filter(|it| it.unit.wrapper == Wrapper::Terragrunt) {
        let unit = &candidate.unit;
        let named_as = [Some(&unit.dir), unit.stack.as_ref()].into_iter().flatten();
        let mut exclusions: Vec<_> =
            named_as.filter_map(|dir| by_dependents.get(dir)).flatten().cloned().collect();
        exclusions.dedup();
        let mut is_excluded = false;
        for dir in unit.dir.ancestors() {
            match filters.get(&dir).map(|filters| filters.passes(unit)) {
                None | Some(Passes::Yes) => {}
                Some(Passes::No) => is_excluded = true,
                Some(Passes::Unknown(file, line)) => {
                    diagnostics.push(undecided(&Location::new(&dir.child(file), line)));
                    exclusions.push(Exclusion::ByFilters(dir));
                }
            }
        }
        if is_excluded || !exclusions.is_empty() {
            let candidate = Arc::make_mut(candidate);
            candidate.is_excluded |= is_excluded;
            candidate.unit.terragrunt.exclusions.extend(exclusions);
        }
    }
    diagnostics
}

fn read_filters(tree: &Tree) -> FxHashMap<RepoPath, Filters> {
    let is_filters_file = |path: &RepoPath| FILTER_FILES.contains(&path.file_name());
    let dirs = tree.directories().filter(|(_, listing)| listing.files.iter().any(is_filters_file));
    let parsed = dirs.map(|(dir, _)| {
        let [filters, excludes] =
            FILTER_FILES.map(|name| tree.read_text(&dir.child(name)).unwrap_or_default());
        (dir.clone(), Filters::parse(dir, &filters, &excludes))
    });
    parsed.collect()
}

fn undecided(at: &Location) -> Diagnostic {
    let message = "only Terragrunt can evaluate this filter, so a unit that it leaves out is \
                   selected, and skipped when its turn comes";
    Diagnostic::note(Code::UnknownTerragrunt, message).at(at)
}
