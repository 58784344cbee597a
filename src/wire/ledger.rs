//! The ledger as it is stored: what each unit was last applied at, and what it still owes.
//!
//! It holds data and no sentences. A reader skips the fields that it does not know, and takes a
//! value that it does not know for the most cautious one.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::grouped;
use super::ledger_entry::is_default;
pub use super::ledger_entry::{LedgerEntry, Opened, Setback};
use super::locks::{Holder, Release, Unmerged, Waiter};
use super::stored::{self, StoredError};
use crate::model::UnitId;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    pub schema: u32,
    /// Counts the writes, and so tells which of two marks was made first.
    pub serial: u64,
    /// The newest commit that a run has seen, and the commit of every unit that is not listed.
    /// `None` when nothing was ever applied.
    pub floor: Option<String>,
    #[serde(with = "grouped")]
    pub units: BTreeMap<UnitId, LedgerEntry>,
    /// For each stage, the last commit at which it had nothing outstanding.
    pub stages: BTreeMap<String, String>,
    /// The outputs that are not declared sensitive, and in which a run found a secret.
    #[serde(skip_serializing_if = "is_default")]
    pub secret_outputs: BTreeMap<UnitId, BTreeSet<String>>,
    /// The commits that units still owe, or whose pull request is still to be told. Oldest first.
    pub merges: Vec<Merge>,
    /// Runs start engines before they write here, so a lost run may have left no trace.
    #[serde(skip_serializing_if = "is_default")]
    pub may_lack_opens: bool,
    #[serde(with = "grouped", skip_serializing_if = "is_default")]
    pub locks: BTreeMap<UnitId, Holder>,
    /// The locked unit that each known state belongs to, so that a lock binds any other id of it.
    #[serde(skip_serializing_if = "is_default")]
    pub locked_states: BTreeMap<String, UnitId>,
    /// The pull requests that have lost their locks, and whose comments do not say so yet.
    #[serde(skip_serializing_if = "is_default")]
    pub released: BTreeMap<u64, Release>,
    /// By pull request.
    #[serde(skip_serializing_if = "is_default")]
    pub unmerged: BTreeMap<u64, Unmerged>,
    /// By pull request.
    #[serde(skip_serializing_if = "is_default")]
    pub waiters: BTreeMap<u64, Waiter>,
}

/// A commit of the applied branch, and the units that it affects.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Merge {
    pub commit: String,
    pub arrival: Arrival,
    #[serde(with = "grouped")]
    pub units: BTreeMap<UnitId, Cover>,
    /// The units whose code, or whose upstream's, was edited in the merge commit itself.
    #[serde(skip_serializing_if = "is_default")]
    pub edited: BTreeSet<UnitId>,
    /// The commit's tfripple.yaml, and so its review, said that removed units are destroyed.
    #[serde(skip_serializing_if = "is_default")]
    pub destroys: bool,
    /// For each stage, a digest of the outcome that the pull request's comment shows.
    #[serde(skip_serializing_if = "is_default")]
    pub told: BTreeMap<String, String>,
}

/// How a commit came to the branch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Arrival {
    Pull {
        pull: MergedPull,
        /// The commit of the branch on top of which its reviews were planned.
        planned_on: Option<String>,
        /// Why it lacks the result of a unit, if it does.
        absence: Absence,
        /// The store holds a copy of its reviews.
        #[serde(default)]
        kept: bool,
    },
    Direct,
    /// A force push dropped the commits that followed this one.
    Rewrite,
    /// It never came: this pull request applied the commit, and then gave up its locks.
    Abandoned {
        number: u64,
    },
    /// The forge has not been asked yet.
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct MergedPull {
    pub number: u64,
    /// The last commit pushed to it.
    pub head: String,
    /// The repository that holds its branch; `None` once a fork is deleted.
    pub head_repository: Option<u64>,
    /// In UTC, so that two such times compare as text.
    pub merged_at: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Absence {
    Expired,
    Unreadable,
    /// The results were made after the merge.
    Late,
    #[default]
    #[serde(other)]
    NoResult,
}

/// What a merge's review says of one unit, and what has become of that review.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cover {
    Planned,
    /// Planned against upstreams' planned outputs.
    Previewed,
    /// It has a result and no plan: it was skipped, was waiting, or failed.
    Unplanned,
    /// A later review was planned on top of this merge, and so shows all that is left of it.
    Replaced,
    /// The unit is done, but its review previewed an excluded upstream, and is kept for that part.
    Deferred,
    /// The unit is done and the review is spent. The pull request is still to be told.
    Applied,
    #[default]
    #[serde(other)]
    Missing,
}

impl Ledger {
    pub fn parse(bytes: &[u8]) -> Result<Self, StoredError> {
        stored::parse(bytes)
    }
}
