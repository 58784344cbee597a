//! Reads atlantis.yaml as Atlantis does.

mod patterns;
mod projects;
#[cfg(test)]
mod tests;
mod workflow;

use std::sync::Arc;

use crate::config::document::{Document, Read};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{BackendSetting, Engine, Location, RepoPath, VersionPin};
use crate::tree::Tree;
use crate::yaml::Rules;

pub use patterns::{DEFAULT_PATTERNS, WhenModified};

pub const FILE_NAME: &str = "atlantis.yaml";

pub const RULES: Rules = Rules { repeated_keys: false, later_documents: true };

#[derive(Clone, Debug)]
pub struct Atlantis {
    /// In file order, with glob directories expanded. Directories need not exist.
    pub projects: Vec<Project>,
    /// Warnings about arguments that cannot be worked out.
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug)]
pub struct Project {
    pub at: Location,
    /// Its place in `projects`, which all the expansions of a glob share.
    pub entry: usize,
    pub name: Option<String>,
    /// From the repository root.
    pub dir: RepoPath,
    /// `None` for the default workspace, and for one that a generator invented.
    pub workspace: Option<String>,
    /// `None` where the project leaves Atlantis's default in force.
    pub when_modified: Option<Arc<WhenModified>>,
    pub depends_on: Vec<(String, Location)>,
    pub order_group: Option<i64>,
    pub engine: Option<Engine>,
    pub engine_version: Option<VersionPin>,
    /// From `extra_args`, and `env/<workspace>.tfvars` where it exists.
    pub var_files: Vec<RepoPath>,
    pub backend_config: Vec<BackendSetting>,
}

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

fn document(dir: &RepoPath) -> Document {
    Document { path: dir.child(FILE_NAME), code: Code::InvalidAtlantis }
}
