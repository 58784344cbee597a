//! What tells the units of one directory apart, and how each is run.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::path::{Location, RepoPath};

/// Whether `name` can follow the colon of a unit's id, and name a workspace.
pub fn is_variant_name(name: &str) -> bool {
    let is_odd = |c: char| c.is_whitespace() || c.is_control() || "/\\:".contains(c);
    !name.is_empty() && !name.contains(is_odd)
}

/// What gives a directory its variants.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum VariantSource {
    /// Backend files, atlantis.yaml, or nothing at all.
    #[default]
    Convention,
    /// The key `workspaces`.
    Workspaces,
    /// A list under `variants`.
    Listed,
    /// The pattern under `variants.files`.
    Files(String),
}

/// What a unit asks of the CI job that runs it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct JobSettings {
    pub runs_on: Vec<String>,
    pub environment: Option<String>,
    pub plan_environment: Option<String>,
    pub values: BTreeMap<String, String>,
}

/// What tfripple would have to guess in order to run a unit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Doubts {
    /// Nothing names the unit's workspace, so `default` is taken.
    pub assumes_default_workspace: bool,
    /// Where such a unit's code reads `terraform.workspace`.
    pub workspace_use: Option<Location>,
    /// Var files that set the unit's variables and are not passed.
    pub unused_var_files: Vec<RepoPath>,
    /// The unit's variables that those files set.
    pub variables_in_unused_files: BTreeSet<String>,
    /// Required variables to which nothing in the repository gives a value.
    pub unset_variables: BTreeMap<String, Location>,
    /// The setting, such as `key`, without which the backend does not say which state it means.
    pub missing_backend_key: Option<&'static str>,
}
