//! Groups the units' doubts by their cause.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::cover::Cover;
use super::rule::{DraftRule, Unknown};
use super::var_files::rule_for;
use crate::config::Config;
use crate::diagnostic::{Code, Diagnostic, first_of, some_of};
use crate::model::{Location, RepoPath, Unit, UnitId};

/// The findings that are made for a set of units, and so differ between `check` and a change.
pub const DOUBT_CODES: [Code; 5] = [
    Code::UnusedVarFile,
    Code::UnownedVarFile,
    Code::UnnamedWorkspace,
    Code::UnsetVariable,
    Code::MissingBackendKey,
];

/// Every changed var file is named, up to this many in one finding.
const MAX_NAMED_FILES: usize = 50;

/// A var file that is no unit's input.
#[derive(Clone, Debug)]
pub struct StrayVarFile {
    pub path: RepoPath,
    /// Its name or place marks it as an example or a test's.
    pub is_sample: bool,
}

/// One finding, and the rule that ends it.
pub struct Advice {
    pub finding: Diagnostic,
    /// The rule's `match`.
    pub globs: Vec<String>,
    pub rule: DraftRule,
}

/// What a tree has in doubt, besides each unit's own `doubts`.
#[derive(Debug, Default)]
pub struct Doubted {
    pub stray_var_files: Vec<StrayVarFile>,
    /// A grouped finding would outlive a `silence` of some of its units, so those are left out.
    silenced: FxHashSet<(UnitId, Code)>,
}

impl Doubted {
    pub fn new(config: &Config, units: &[Unit], mut strays: Vec<StrayVarFile>) -> Self {
        let is_silenced = |code, path: &RepoPath, units| {
            config.silences(&Diagnostic { units, ..Diagnostic::note(code, "").in_file(path) })
        };
        strays.retain(|stray| !is_silenced(Code::UnownedVarFile, &stray.path, Vec::new()));
        let mut silenced = FxHashSet::default();
        let codes = config.silence.iter().map(|entry| entry.code);
        for code in codes.filter(|code| DOUBT_CODES.contains(code)) {
            let covered = units
                .iter()
                .filter(|it| is_silenced(code, &it.declared_at.path, vec![it.id.clone()]));
            silenced.extend(covered.map(|unit| (unit.id.clone(), code)));
        }
        Self { stray_var_files: strays, silenced }
    }

    /// The findings of the whole tree.
    pub fn findings(&self, all: &[Unit]) -> Vec<Diagnostic> {
        let advice = self.advice(&all.iter().collect::<Vec<_>>(), all, &|_| false);
        let strays = self.stray_var_files.iter().filter(|stray| !stray.is_sample);
        let findings = advice.into_iter().map(|advice| advice.finding);
        findings.chain(unowned(strays, all, "")).collect()
    }

    /// The findings of a change: for the `selected` units, and for the var files that it touches.
    pub fn findings_of_change(
        &self,
        all: &[Unit],
        is_selected: &dyn Fn(&Unit) -> bool,
        is_changed: &dyn Fn(&RepoPath) -> bool,
        deleted_strays: &[&StrayVarFile],
    ) -> Vec<Diagnostic> {
        let is_concerned =
            |unit: &&Unit| is_selected(unit) || unit.doubts.unused_var_files.iter().any(is_changed);
        let advice =
            self.advice(&all.iter().filter(is_concerned).collect::<Vec<_>>(), all, is_changed);
        let strays = self.stray_var_files.iter().filter(|stray| is_changed(&stray.path));
        let strays = strays.chain(deleted_strays.iter().copied());
        let findings = advice.into_iter().map(|advice| advice.finding);
        findings.chain(unowned(strays, all, ", so this change to it is not planned")).collect()
    }

    /// The advice for `units`, which are some of `all`. Changed files are named first.
    pub fn advice(
        &self,
        units: &[&Unit],
        all: &[Unit],
        is_changed: &dyn Fn(&RepoPath) -> bool,
    ) -> Vec<Advice> {
        let mut by_var_files = BTreeMap::<DraftRule, Vec<&Unit>>::new();
        let mut by_variable = BTreeMap::<&str, Vec<&Unit>>::new();
        let mut by_key = BTreeMap::<&str, Vec<&Unit>>::new();
        let mut in_workspaces = Vec::new();
        for &unit in units {
            let doubts = &unit.doubts;
            let is_heard = |code| !self.silenced.contains(&(unit.id.clone(), code));
            let mut makes_variants = false;
            if !doubts.unused_var_files.is_empty() && is_heard(Code::UnusedVarFile) {
                let rule = rule_for(unit);
                makes_variants = rule.makes_variants();
                by_var_files.entry(rule).or_default().push(unit);
            }
            if doubts.workspace_use.is_some() && !makes_variants && is_heard(Code::UnnamedWorkspace)
            {
                in_workspaces.push(unit);
            }
            let is_key_told = makes_variants && doubts.workspace_use.is_none();
            if let Some(key) = doubts.missing_backend_key
                && !is_key_told
                && is_heard(Code::MissingBackendKey)
            {
                by_key.entry(key).or_default().push(unit);
            }
            for name in doubts.unset_variables.keys() {
                if !doubts.variables_in_unused_files.contains(name) && is_heard(Code::UnsetVariable)
                {
                    by_variable.entry(name).or_default().push(unit);
                }
            }
        }
        let cover = Cover::new(all);
        let advise = |(finding, rule): (Diagnostic, DraftRule), units: &[&Unit]| {
            // A variable goes only to the units that declare it, so its rule may match others.
            let globs = cover.globs(units, finding.code == Code::UnsetVariable);
            let mut remedy = rule.as_remedy(&globs);
            let has_var_files = units.iter().any(|unit| !unit.var_files.is_empty());
            remedy += match finding.code {
                // `var_files: []` would also drop the files that these units are given today.
                Code::UnusedVarFile if has_var_files => {
                    ". If no further file is meant, list in `var_files` just those passed today"
                }
                Code::UnusedVarFile => ". If none is meant to be passed, say `var_files: []`",
                Code::UnnamedWorkspace => ". If there is just the one, say `workspace: default`",
                _ => ". If the environment supplies it, `silence` this note",
            };
            let units = units.iter().map(|unit| unit.id.clone()).collect();
            Advice { finding: Diagnostic { units, ..finding.remedy(remedy) }, globs, rule }
        };
        let mut advice = Vec::new();
        for (rule, units) in by_var_files {
            advice.push(advise((unused_var_files(&units, is_changed), rule), &units));
        }
        if let Some(at) = in_workspaces.first().and_then(|unit| unit.doubts.workspace_use.as_ref())
        {
            advice.push(advise(unnamed_workspace(at), &in_workspaces));
        }
        for (key, units) in by_key {
            advice.push(advise(missing_key(key, units[0]), &units));
        }
        let mut by_units = BTreeMap::<Vec<&UnitId>, (Vec<&str>, &[&Unit])>::new();
        for (name, units) in &by_variable {
            let ids = units.iter().map(|unit| &unit.id).collect();
            by_units.entry(ids).or_insert((Vec::new(), units)).0.push(name);
        }
        for (names, units) in by_units.into_values() {
            advice.push(advise(unset_variables(&names, units[0]), units));
        }
        advice
    }
}

fn ticked<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    some_of(names.into_iter().map(|name| format!("`{name}`")))
}

fn unused_var_files(units: &[&Unit], is_changed: &dyn Fn(&RepoPath) -> bool) -> Diagnostic {
    let (mut files, mut names) = (BTreeSet::new(), BTreeSet::new());
    for doubts in units.iter().map(|unit| &unit.doubts) {
        files.extend(doubts.unused_var_files.iter().map(|path| (!is_changed(path), path)));
        let is_optional = |name: &String| !doubts.unset_variables.contains_key(name);
        names.extend(doubts.variables_in_unused_files.iter().map(|it| (is_optional(it), it)));
    }
    let mut seen = FxHashSet::default();
    let names = ticked(names.iter().map(|(_, name)| name.as_str()).filter(|it| seen.insert(*it)));
    let changed = files.iter().filter(|(is_unchanged, _)| !is_unchanged).count();
    let paths = first_of(files.iter().map(|(_, path)| path), changed.clamp(4, MAX_NAMED_FILES));
    let mut message = match files.len() {
        1 => format!("{paths} sets {names}, but it is not passed to the engine"),
        _ => format!("{paths} set {names}, but none of them is passed to the engine"),
    };
    if units[0].doubts.workspace_use.is_some() {
        message += "; the code also reads `terraform.workspace`, and would run in `default`";
    }
    let path = files.first().map(|(_, path)| (*path).clone());
    Diagnostic { path, ..Diagnostic::warning(Code::UnusedVarFile, message) }
}

fn only_unknown(what: String, example: String) -> DraftRule {
    DraftRule { settings: Vec::new(), unknowns: vec![Unknown { what, example }] }
}

fn unnamed_workspace(at: &Location) -> (Diagnostic, DraftRule) {
    let message = "the code reads `terraform.workspace`, but nothing names its workspaces, so it \
                   would run in `default`";
    let what = "the names that `terraform workspace list` shows";
    let rule = only_unknown(what.into(), "workspaces: [dev, prod]".into());
    (Diagnostic::warning(Code::UnnamedWorkspace, message).at(at), rule)
}

fn missing_key(key: &str, unit: &Unit) -> (Diagnostic, DraftRule) {
    let message = format!("the backend has no `{key}`, and nothing in the repository gives it one");
    let file = if unit.variant.is_some() { "{variant}" } else { "terraform" };
    let example = format!("backend_config: [\"{key}={{dir}}/{file}.tfstate\"]");
    let rule = only_unknown(format!("the `{key}` that each state has today"), example);
    (Diagnostic::note(Code::MissingBackendKey, message).at(&unit.declared_at), rule)
}

fn unset_variables(names: &[&str], unit: &Unit) -> (Diagnostic, DraftRule) {
    let listed = ticked(names.iter().copied());
    let noun = if names.len() == 1 { "variable" } else { "variables" };
    let message =
        format!("nothing in the repository gives a value to the required {noun} {listed}");
    let example = |name: &&str| {
        let names_environment = ["env", "stage", "tier"].iter().any(|word| name.starts_with(word));
        format!("{name}: {}", if names_environment { "\"{variant}\"" } else { "VALUE" })
    };
    let examples: Vec<_> = names.iter().map(example).collect();
    let example = format!("vars: {{{}}}", examples.join(", "));
    let rule = only_unknown(format!("the value of {listed}"), example);
    let at = &unit.doubts.unset_variables[names[0]];
    (Diagnostic::note(Code::UnsetVariable, message).at(at), rule)
}

/// One finding for the stray files of each folder, less those that a root's own finding names.
fn unowned<'a>(
    strays: impl Iterator<Item = &'a StrayVarFile>,
    all: &[Unit],
    consequence: &str,
) -> Vec<Diagnostic> {
    let named: FxHashSet<_> = all.iter().flat_map(|unit| &unit.doubts.unused_var_files).collect();
    let mut by_folder = BTreeMap::<_, Vec<_>>::new();
    for stray in strays.filter(|stray| !named.contains(&stray.path)) {
        let pattern = super::var_files::name_and_pattern(&stray.path).1;
        by_folder.entry((pattern, stray.is_sample)).or_default().push(&stray.path);
    }
    let finding = |((_, is_sample), paths): ((String, bool), Vec<&RepoPath>)| {
        let message =
            format!("no unit is given {}{consequence}", first_of(&paths, MAX_NAMED_FILES));
        let is_backend = paths[0].file_name().starts_with("backend");
        let key = if is_backend { "backend_config" } else { "var_files" };
        let remedy = format!(
            "under `units` in tfripple.yaml, add `- {{match: UNIT, {key}: {}}}`. If nothing \
             here uses it, delete it or `silence` this",
            super::rule::list([paths[0].as_str()])
        );
        let new = if is_sample { Diagnostic::note } else { Diagnostic::warning };
        new(Code::UnownedVarFile, message).in_file(paths[0]).remedy(remedy)
    };
    by_folder.into_iter().map(finding).collect()
}
