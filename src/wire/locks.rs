//! The part of the ledger about unit locks, and about what pull requests apply before their merge.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::grouped;
use super::ledger_entry::LedgerEntry;
use crate::model::UnitId;

/// Who holds a unit lock.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Holder {
    Pull {
        number: u64,
    },
    Person {
        login: String,
        reason: String,
    },
    #[serde(other)]
    Unknown,
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pull { number } => write!(f, "pull request #{number}"),
            Self::Person { login, reason } => write!(f, "{login} ({reason})"),
            Self::Unknown => f.write_str("a newer version of tfripple"),
        }
    }
}

/// What one pull request has applied before its merge. The ledger's own entries stay those of the
/// branch until the pull request is merged or abandoned.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Unmerged {
    /// The head that it last set out to apply.
    pub commit: String,
    /// Every unit that it affects. Here an entry keeps `tried` when it is done, so that `tried` says
    /// that the pull request has changed the unit.
    #[serde(with = "grouped")]
    pub units: BTreeMap<UnitId, LedgerEntry>,
    /// The units that it renames, by their ids on the branch. Both ids name one state.
    pub renames: BTreeMap<UnitId, UnitId>,
    /// The units that comments have asked for at this head. An approval reaches no further.
    pub asked: BTreeSet<UnitId>,
    pub running: Option<Running>,
}

/// The one run that may apply a pull request now.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Running {
    pub run: u64,
    pub units: BTreeSet<UnitId>,
}

/// A pull request whose apply was refused for others' locks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Waiter {
    /// Who asked for the apply.
    pub login: String,
    pub units: BTreeSet<UnitId>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Release {
    /// The head that it last set out to apply.
    pub commit: String,
    pub is_merged: bool,
}
