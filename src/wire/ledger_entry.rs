//! What the ledger holds about one unit.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct LedgerEntry {
    /// The commit at which the unit was last applied or found clean.
    pub commit: Option<String>,
    /// A run has set out to apply the unit, and none has seen it done since.
    #[serde(skip_serializing_if = "is_default")]
    pub opened: Option<Opened>,
    /// The serial of the write which noted that an output that the unit reads has changed.
    #[serde(skip_serializing_if = "is_default")]
    pub stale: Option<u64>,
    /// The newest commit at which an apply may have begun and not ended.
    #[serde(skip_serializing_if = "is_default")]
    pub tried: Option<String>,
    /// What the last job of the run that opened the unit saw.
    #[serde(skip_serializing_if = "is_default")]
    pub setback: Option<Setback>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Opened {
    pub commit: String,
    /// The serial of the write that opened the unit; `None` where a lost run only may have.
    pub serial: Option<u64>,
    /// The workflow run, so that the forge can be asked whether it is still going.
    #[serde(skip_serializing_if = "is_default")]
    pub run: Option<u64>,
    /// The run is to destroy the unit, which `commit` lacks.
    #[serde(skip_serializing_if = "is_default")]
    pub destroys: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Setback {
    Held {
        /// `None` when no approval can apply the plan.
        digest: Option<String>,
    },
    Blocked,
    /// Its Terragrunt configuration kept it from the apply. It blocks nothing.
    Excluded,
    /// The unit's job left no result.
    Missing,
    #[serde(other)]
    Failed,
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
