//! The variants of `variants: {files: ...}`: one for each file that fits the pattern.

use crate::config::{Template, UnitNames};
use crate::discover::layout::is_auto_var_file;
use crate::discover::side_files::SideFiles;
use crate::model::{RepoPath, UNKNOWN_PART, is_variant_name};
use crate::tree::Tree;

/// The places where a setting's path may be: from the unit, as the engine would, then from the top.
pub fn places_of(text: &str, dir: &RepoPath) -> Vec<RepoPath> {
    let from_unit = dir.join(text).filter(|_| !text.starts_with('/'));
    let is_relative = matches!(text.split('/').next(), Some("." | ".."));
    let from_top = RepoPath::new(text).filter(|_| !is_relative);
    from_unit.into_iter().chain(from_top).collect()
}

/// Each variant's name and file, from the first place where any file fits.
pub fn fitting_files(tree: &Tree, dir: &RepoPath, pattern: &Template) -> Vec<(String, RepoPath)> {
    let variant = &UNKNOWN_PART.to_string();
    let text = pattern.fill(UnitNames { dir, variant, workspace: "", stage: "" });
    let places = text.map(|text| places_of(&text, dir)).unwrap_or_default();
    let mut found = places.iter().map(|place| files_at(tree, place));
    found.find(|files| !files.is_empty()).unwrap_or_default()
}

/// Whether the variant's `name` is only the word that gives the file another job. The pattern
/// `{variant}.tfvars` also fits `terraform.tfvars`, `tags.auto.tfvars` and `backend.tfvars`.
pub fn fits_by_chance(
    name: &str,
    path: &RepoPath,
    dir: &RepoPath,
    side_files: Option<&SideFiles>,
) -> bool {
    if name == "terraform" || name.ends_with(".auto") {
        return path.dir() == *dir && is_auto_var_file(path.file_name());
    }
    name.contains("backend") && side_files.is_some_and(|files| files.is_backend_by_name(path))
}

/// In `pattern`, each unknown part stands for the variant's name.
fn files_at(tree: &Tree, pattern: &RepoPath) -> Vec<(String, RepoPath)> {
    let first_with_name = pattern.ancestors().filter(|part| part.as_str().contains(UNKNOWN_PART));
    let Some(named) = first_with_name.last() else { return Vec::new() };
    let real_dir = tree.resolve(&named.dir()).path;
    let Some(listing) = real_dir.and_then(|dir| tree.directory(&dir)) else { return Vec::new() };
    let entries = listing.files.iter().chain(&listing.dirs);
    let names = entries.filter_map(|entry| name_in(entry.file_name(), named.file_name()));
    let files = names.filter_map(|name| {
        let path = RepoPath::new(&pattern.as_str().replace(UNKNOWN_PART, name))?;
        (is_variant_name(name) && tree.is_file(&path)).then(|| (name.to_owned(), path))
    });
    files.collect()
}

/// `prod` for the entry `vars-prod.tfvars` and the segment `vars-{variant}.tfvars`.
fn name_in<'a>(entry: &'a str, segment: &str) -> Option<&'a str> {
    let uses = segment.matches(UNKNOWN_PART).count();
    let fixed_bytes = segment.len() - uses * UNKNOWN_PART.len_utf8();
    let start = segment.find(UNKNOWN_PART)?;
    let name = entry.get(start..start + entry.len().checked_sub(fixed_bytes)? / uses)?;
    (segment.replace(UNKNOWN_PART, name) == entry).then_some(name)
}
