use std::sync::Arc;

use super::layer::Autoinclude;
use crate::discover::reading::Mount;
use crate::hcl::Value;
use crate::model::{Location, RepoPath};

/// One `unit` block of a stack.
pub struct Generated {
    pub dir: RepoPath,
    pub at: Location,
    /// See [`crate::model::TerragruntSettings::labels`].
    pub labels: Vec<String>,
    /// Empty when its source is remote. Otherwise the last is its own.
    pub mounts: Vec<Mount>,
    pub values: Value,
    pub autoinclude: Option<Arc<Autoinclude>>,
    /// Equal while its source, values and `autoinclude` are; `None` when they are not all known.
    pub fingerprint: Option<u64>,
}
