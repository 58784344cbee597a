//! Reads atlantis.yaml as Atlantis does.

mod patterns;
mod project;
mod projects;
#[cfg(test)]
mod tests;
mod workflow;

use crate::config::document::{Read, YamlFile};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::RepoPath;
use crate::tree::Tree;
use crate::yaml::Rules;

pub use patterns::{DEFAULT_PATTERNS, WhenModified};
pub use project::{Atlantis, Project};

pub const FILE_NAME: &str = "atlantis.yaml";

pub const RULES: Rules = Rules { repeated_keys: false, later_documents: true };

/// Reads the atlantis.yaml in `dir`, if there is one.
pub fn load(tree: &Tree, dir: &RepoPath) -> Read<Option<Atlantis>> {
    let misnamed = dir.child("atlantis.yml");
    if tree.is_file(&misnamed) {
        let error =
            Diagnostic::error(Code::InvalidAtlantis, "Atlantis refuses a file of this name");
        return Err(Box::new(error.in_file(&misnamed).remedy(format!("rename it to {FILE_NAME}"))));
    }
    document(dir).text_in(tree)?.map(|text| read(tree, dir, &text)).transpose()
}

/// Reads `text` as the atlantis.yaml in `dir`.
pub fn read(tree: &Tree, dir: &RepoPath, text: &str) -> Read<Atlantis> {
    let file = document(dir);
    projects::read(tree, &file, &file.parse(text, RULES)?)
}

fn document(dir: &RepoPath) -> YamlFile {
    YamlFile { path: dir.child(FILE_NAME), code: Code::InvalidAtlantis }
}
