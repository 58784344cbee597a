//! The rule that would pass a root's unused var files.

use std::collections::BTreeSet;

use super::rule::{DraftRule, Unknown, list, quoted};
use crate::model::{RepoPath, Unit, is_variant_name};

/// A file of one of these names takes its environment from its folder.
const GENERIC_NAMES: [&str; 7] =
    ["terraform", "main", "vars", "variables", "inputs", "values", "config"];

/// A file of one of these names serves every environment.
const SHARED_NAMES: [&str; 7] =
    ["base", "common", "default", "defaults", "global", "secrets", "shared"];

/// The environment that a var file is named for, and the file's path with `{variant}` in its place.
/// `env/prod/terraform.tfvars` gives `prod` and `env/{variant}/terraform.tfvars`.
pub fn name_and_pattern(path: &RepoPath) -> (Option<&str>, String) {
    let mut parts = path.as_str().rsplit('/');
    let stem = parts.next().unwrap_or_default().split(".tfvars").next().unwrap_or_default();
    let folder = parts.next().unwrap_or_default();
    let is_in_own_folder = GENERIC_NAMES.contains(&stem) || stem == folder;
    let name = if is_in_own_folder { folder } else { stem };
    if SHARED_NAMES.contains(&name) || !is_variant_name(name) {
        return (None, path.to_string());
    }
    let dir = if is_in_own_folder { path.dir().dir().child("{variant}") } else { path.dir() };
    let file = match path.file_name().strip_prefix(name).filter(|_| stem == name) {
        Some(suffix) => format!("{{variant}}{suffix}"),
        None => path.file_name().to_owned(),
    };
    (Some(name), dir.child(&file).to_string())
}

pub fn rule_for(unit: &Unit) -> DraftRule {
    let files = &unit.doubts.unused_var_files;
    let from_unit = |path: &str| match path.strip_prefix(&format!("{}/", unit.dir)) {
        Some(rest) => rest.to_owned(),
        None => path.to_owned(),
    };
    let (mut shared, mut names, mut patterns) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    for (name, pattern) in files.iter().map(name_and_pattern) {
        match name {
            Some(name) => {
                names.insert(name);
                patterns.insert(from_unit(&pattern));
            }
            None => shared.push(from_unit(&pattern)),
        }
    }
    let is_regular = names.len() * patterns.len() + shared.len() == files.len();
    let is_the_variants =
        unit.variant.is_some() && names.iter().copied().eq(unit.variant.as_deref());
    let makes_variants = unit.variant.is_none() && names.len() > 1 && is_regular;
    let mut rule = DraftRule::default();
    if !makes_variants && !is_the_variants {
        let mut listed: Vec<_> = files.iter().map(|it| from_unit(it.as_str())).collect();
        // The last file wins, so `prod.tfvars` is listed again after `common.tfvars`.
        if names.is_empty() {
            listed.extend(unit.var_files.iter().map(|path| from_unit(&as_setting(path, unit))));
        }
        let setting = format!("var_files: {}", list(&listed));
        if names.len() > 1 || (unit.variant.is_some() && !names.is_empty()) {
            let what = "those of the var files that each unit takes".into();
            rule.unknowns.push(Unknown { what, example: setting });
        } else {
            rule.settings.push(setting);
        }
        return rule;
    }
    if makes_variants {
        // A pattern would make a variant of `common.tfvars` too.
        rule.settings.push(match patterns.first().filter(|_| shared.is_empty()) {
            Some(pattern) => format!("variants: {{files: {}}}", quoted(pattern)),
            None => format!("variants: {}", list(&names)),
        });
    }
    rule.settings.push(format!("var_files: {}", list(shared.iter().chain(&patterns))));
    if makes_variants {
        tell_states_apart(unit, &mut rule);
    }
    rule
}

/// The path of a unit's var file, with `{variant}` where the file is named for the unit's variant.
fn as_setting(path: &RepoPath, unit: &Unit) -> String {
    let (name, pattern) = name_and_pattern(path);
    if name == unit.variant.as_deref() { pattern } else { path.to_string() }
}

fn tell_states_apart(unit: &Unit, rule: &mut DraftRule) {
    let in_workspaces = "workspace: \"{variant}\"";
    let unknown = if unit.doubts.workspace_use.is_some() {
        rule.settings.push(in_workspaces.into());
        let what = "whether the workspaces have just these names";
        Unknown { what: what.into(), example: String::new() }
    } else if let Some(key) = unit.doubts.missing_backend_key {
        let example = format!("backend_config: [\"{key}={{dir}}/{{variant}}.tfstate\"]");
        Unknown { what: format!("the `{key}` that each state has today"), example }
    } else {
        let what = "the workspace or `backend_config` that each state has today";
        Unknown { what: what.into(), example: in_workspaces.into() }
    };
    rule.unknowns.push(unknown);
}
