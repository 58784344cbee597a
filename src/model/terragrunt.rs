//! What a unit's Terragrunt configuration says about how it is run.

use super::RepoPath;

#[derive(Clone, Debug, Default)]
pub struct TerragruntSettings {
    /// `None` when `terraform_binary` is absent, or is just an engine's name.
    pub binary: Option<Binary>,
    /// What may exclude the unit. Only Terragrunt can tell whether it does.
    pub exclusions: Vec<Exclusion>,
    /// The labels of the `stack` blocks that lead to it, and last that of its `unit` block.
    pub labels: Vec<String>,
    /// Terragrunt reads its outputs by its `remote_state` block, and leaves its cache alone.
    pub is_read_from_state: bool,
}

/// The program that `terraform_binary` names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Binary {
    InRepository(RepoPath),
    /// A name on `PATH`, or a path as it is written.
    Named(String),
    /// Known only at run time.
    Computed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exclusion {
    /// The unit's own `exclude` block.
    Own,
    /// The `exclude` block of the dependent in `dir`, with `exclude_dependencies`.
    ByDependent { dir: RepoPath, stack: Option<RepoPath> },
    /// The `.terragrunt-filters` in this directory, which has a filter that detection cannot decide.
    ByFilters(RepoPath),
}
