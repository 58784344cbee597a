//! What became of the base's units that the head lacks.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::discovery::{MissingUnit, Side};
use super::layout::{STACK_FILE, TERRAGRUNT_FILES, is_configuration};
use crate::model::{RepoPath, UNKNOWN_PART, Unit, UnitId, VariantSource, Wrapper};
use crate::tree::Tree;

/// How much of their text two units must share for one to look like the other renamed.
const RENAME_SIMILARITY: f64 = 0.6;

/// Past this many pairs, only units with the very same text are taken for renames.
const MAX_COMPARISONS: usize = 250_000;

pub fn missing_units(base: Side, head: Side) -> FxHashMap<UnitId, MissingUnit> {
    let lacks = |side: Side, unit: &Unit| side.discovery.unit(unit.id.as_str()).is_none();
    let gone: Vec<_> = base.discovery.units.iter().filter(|unit| lacks(head, unit)).collect();
    if gone.is_empty() {
        return FxHashMap::default();
    }
    let added = head.discovery.units.iter().filter(|unit| lacks(base, unit));
    let added: Vec<_> = added.map(|unit| (unit, lines_of(head.tree, unit))).collect();
    let identical: FxHashMap<_, _> = added.iter().map(|(unit, lines)| (lines, *unit)).collect();
    let compares_all = gone.len() * added.len() <= MAX_COMPARISONS;
    let keyed = gone.iter().filter_map(|unit| Some((&unit.dir, unit.state.as_ref()?)));
    let gone_states: FxHashSet<_> =
        keyed.filter(|(_, state)| !state.key.contains(UNKNOWN_PART)).collect();
    let missing_unit = |unit: &Unit| {
        // When `app:dev` goes, `app:prod` becomes `app`. Its text is the same, but it is no rename of dev.
        let continues_sibling = |new: &Unit| {
            new.dir == unit.dir
                && new.state != unit.state
                && new.state.as_ref().is_some_and(|state| gone_states.contains(&(&new.dir, state)))
        };
        let lines = if added.is_empty() { Vec::new() } else { lines_of(base.tree, unit) };
        let scored = added
            .iter()
            .filter(|(new, _)| compares_all && !continues_sibling(new))
            .map(|(new, other)| (*new, similarity(&lines, other) + tie_break(unit, new)));
        let best = scored
            .filter(|(_, score)| *score >= RENAME_SIMILARITY)
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(new, _)| new);
        let same_text = identical.get(&lines).copied().filter(|new| !continues_sibling(new));
        let probable_rename = best.or(same_text).map(|new| new.id.clone());
        let is_deleted = is_deleted(unit, base.tree, head);
        (unit.id.clone(), MissingUnit { is_deleted, probable_rename })
    };
    gone.into_iter().map(missing_unit).collect()
}

fn is_deleted(unit: &Unit, base: &Tree, head: Side) -> bool {
    let Side { tree, discovery: head, .. } = head;
    let has_code = head.owners.contains(&unit.dir)
        || tree.is_in_submodule(&unit.dir)
        || tree.entry(&unit.dir).is_some();
    if let Some(stack) = &unit.stack {
        // A stack file that was not read in full may still declare it.
        let may_declare = head.doubted_stacks.contains(stack)
            || !stack.starts_with(&head.root)
            || head.generated.contains(&unit.dir);
        return !(has_code || may_declare && tree.is_file(&stack.child(STACK_FILE)));
    }
    let is_gone = |path: &RepoPath| {
        let content = base.entry(path).map(|entry| entry.content);
        let is_moved = || {
            tree.entries().any(|(new, entry)| Some(entry.content) == content && !base.exists(new))
        };
        !tree.is_file(path) && !is_moved()
    };
    // Declaring a directory's variants anew removes none, even if the old ones' files go with it.
    let is_redeclared = |new: &Unit| {
        new.dir == unit.dir
            && new.variant_source != VariantSource::Convention
            && new.variant_source != unit.variant_source
    };
    let lost_its_file =
        unit.variant_file.as_ref().is_some_and(is_gone) && !head.units.iter().any(is_redeclared);
    let lost_terragrunt = unit.wrapper == Wrapper::Terragrunt
        && !TERRAGRUNT_FILES.iter().any(|name| tree.is_file(&unit.dir.child(name)));
    !has_code || lost_its_file || (lost_terragrunt && unit.module.as_ref() != Some(&unit.dir))
}

/// The distinct lines of a unit's own configuration, sorted.
fn lines_of(tree: &Tree, unit: &Unit) -> Vec<String> {
    let own = unit.inputs.first().map_or(&unit.dir, |input| input.target.anchor());
    let mut lines = BTreeSet::<String>::new();
    for path in tree.files_in(own).iter().filter(|path| is_configuration(path.file_name())) {
        let text = tree.read_text(path).unwrap_or_default();
        lines.extend(text.lines().map(|line| line.split_whitespace().collect()));
    }
    lines.into_iter().filter(|line| line.len() > 1).collect()
}

fn similarity(a: &[String], b: &[String]) -> f64 {
    let size = |lines: &[String]| lines.iter().map(String::len).sum::<usize>();
    let shared: usize =
        a.iter().filter(|line| b.binary_search(line).is_ok()).map(String::len).sum();
    shared as f64 / size(a).max(size(b)).max(1) as f64
}

/// Among equally similar units, the one that keeps more of the path.
fn tie_break(old: &Unit, new: &Unit) -> f64 {
    let words =
        |unit: &'_ Unit| unit.id.as_str().split(['/', ':']).map(str::to_owned).collect::<Vec<_>>();
    let new_words = words(new);
    words(old).iter().filter(|word| new_words.contains(word)).count() as f64 / 10_000.0
}
