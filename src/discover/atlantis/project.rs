use std::sync::Arc;

use super::patterns::WhenModified;
use crate::config::Written;
use crate::diagnostic::Diagnostic;
use crate::model::{BackendSetting, Engine, Location, RepoPath, VersionPin};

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
    pub depends_on: Vec<Written>,
    pub order_group: Option<i64>,
    pub engine: Option<Engine>,
    pub engine_version: Option<VersionPin>,
    /// From `extra_args`, and `env/<workspace>.tfvars` where it exists.
    pub var_files: Vec<RepoPath>,
    pub backend_config: Vec<BackendSetting>,
}
