use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::RepoPath;

/// A unit's directory from the repository root, or `directory:variant`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct UnitId(Arc<str>);

impl UnitId {
    pub fn new(dir: &RepoPath, variant: Option<&str>) -> Self {
        match variant {
            Some(variant) => Self(format!("{dir}:{variant}").into()),
            None => Self(dir.to_string().into()),
        }
    }

    /// The id that a person typed, which a shell may have completed to `./dir/` or `dir/:variant`.
    pub fn as_typed(text: &str) -> Self {
        let text = text.replace("/:", ":");
        let text = text.strip_prefix("./").unwrap_or(&text).trim_end_matches('/');
        Self::from(if text.is_empty() { "." } else { text })
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for UnitId {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl Borrow<str> for UnitId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for UnitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
