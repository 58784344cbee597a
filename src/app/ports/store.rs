use std::collections::BTreeMap;

use anyhow::Result;

use crate::wire::ledger::Ledger;
use crate::wire::result::UnitResult;

/// Keeps the ledger from one run to the next.
///
/// Several runs may write at once. Of those that read the same version, exactly one writes the next.
pub trait Store: Sync {
    fn read(&self, place: &LedgerPlace) -> Result<Stored>;

    /// Writes, if nobody has since `read` was read. Returns `false` if somebody has. The copies of
    /// reviews that the new ledger no longer needs are deleted with the same write.
    fn swap(&self, place: &LedgerPlace, read: &Stored, write: &LedgerWrite) -> Result<bool>;

    /// The kept results of those of `pulls` that have any.
    fn kept_reviews(&self, pulls: &[u64]) -> Result<BTreeMap<u64, Vec<UnitResult>>>;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StoreKind {
    /// GitHub's deployments. They cannot keep reviews, and a first job may not write them.
    #[default]
    Deployments,
    Ref,
}

/// Which ledger is meant.
#[derive(Clone, Debug)]
pub struct LedgerPlace {
    pub ref_name: String,
    /// The ref that the settings named before this run's push.
    pub former_ref_name: Option<String>,
    /// The applied branch; `None` for the default branch, so that renaming that loses nothing.
    pub branch: Option<String>,
    /// The names of the stages, the default stage first.
    pub stages: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Stored {
    /// Where the next write goes.
    pub kind: StoreKind,
    /// What was read, for the store alone to compare.
    pub version: Option<String>,
    pub ledger: Option<Ledger>,
    /// Without a ledger: each stage's commit, as versions that had no ledger recorded it.
    pub stage_records: BTreeMap<String, String>,
}

impl Stored {
    /// Nothing was ever recorded.
    pub fn is_empty(&self) -> bool {
        self.ledger.is_none() && self.stage_records.is_empty()
    }
}

pub struct LedgerWrite<'a> {
    pub ledger: &'a Ledger,
    /// One line on the event, for the audit trail.
    pub title: &'a str,
    /// More lines: who, which run, which units and which approvals.
    pub details: &'a str,
    /// The results to keep, by pull request.
    pub reviews: BTreeMap<u64, Vec<&'a UnitResult>>,
}

/// The references of the remote that the clone fetches from, each taken as holding one file.
pub trait Refs: Sync {
    /// Reads `file` in those of `names` that exist. A clone with no remote has none.
    fn read(&self, names: &[String], file: &str) -> Result<BTreeMap<String, RefFile>>;

    /// Makes all the writes or none. Returns `false` if the first is not at `expected` any more.
    fn push(&self, expected: Option<&str>, message: &str, writes: &[RefWrite]) -> Result<bool>;
}

#[derive(Clone, Debug)]
pub struct RefFile {
    pub commit: String,
    /// `None` when the commit lacks the file.
    pub contents: Option<Vec<u8>>,
}

pub struct RefWrite {
    pub name: String,
    pub file: String,
    /// `None` deletes the reference.
    pub contents: Option<Vec<u8>>,
}

/// The files that the jobs of one run pass to each other. A name may hold slashes.
pub trait Folder: Sync {
    /// How a message names the file `name`, or with an empty name the folder.
    fn path_of(&self, name: &str) -> String;

    /// The files directly in the folder.
    fn names(&self) -> Result<Vec<String>>;

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>>;

    /// Writes the file whole or not at all.
    fn write(&self, name: &str, contents: &[u8]) -> Result<()>;

    /// A file that is not there is no error.
    fn remove(&self, name: &str) -> Result<()>;
}
