use std::time::Duration;

use super::forge_error::ForgeError;
use super::pull_controls::PullControls;
use crate::wire::ledger::MergedPull;

type Result<T> = std::result::Result<T, ForgeError>;

/// The server that holds the pull requests. It is first reached when a method is called.
///
/// A write whose answer is lost is never made twice. A `marker` is the start of a post's body, and
/// finds only posts that this run's own identity wrote.
pub trait Forge: PullControls {
    fn pull(&self, number: u64) -> Result<Pull>;

    /// The pull request that brought `commit` to `branch`, by any kind of merge. A fresh merge may
    /// not be listed at once, so the question is asked again for as long as `patience` lasts.
    fn merged_pull(
        &self,
        commit: &str,
        branch: &str,
        patience: Duration,
    ) -> Result<Option<MergedPull>>;

    /// The results that the plan runs of the pull request's final head left before its merge.
    fn review_files(&self, pull: &MergedPull) -> Result<ReviewFiles>;

    fn find_comment(&self, pull: u64, marker: &str) -> Result<Option<Post>>;

    /// Edits `old`, or else creates the comment.
    fn write_comment(
        &self,
        pull: u64,
        marker: &str,
        old: Option<&Post>,
        body: &str,
    ) -> Result<Post>;

    fn add_labels(&self, pull: u64, labels: &[&str]) -> Result<()>;

    fn remove_label(&self, pull: u64, label: &str) -> Result<()>;

    fn find_open_issue(&self, marker: &str) -> Result<Option<Post>>;

    fn create_issue(&self, marker: &str, title: &str, body: &str) -> Result<Post>;

    fn edit_issue(&self, issue: &Post, title: &str, body: &str, open: bool) -> Result<Post>;

    /// Visits tfripple's deployments, newest first, for as long as `visit` returns `true`.
    fn deployments(
        &self,
        environment: Option<&str>,
        visit: &mut dyn FnMut(Deployment) -> bool,
    ) -> Result<()>;

    /// Returns its id. Ids rise with time.
    fn create_deployment(&self, deployment: &NewDeployment) -> Result<u64>;
}

/// A pull request as it is now.
#[derive(Clone, Debug, Default)]
pub struct Pull {
    pub head: String,
    pub labels: Vec<String>,
    pub state: PullState,
    pub base_branch: String,
    /// The repository that holds its branch; `None` once a fork is deleted.
    pub head_repository: Option<u64>,
    /// Its branch is not known to be in this repository.
    pub is_fork: bool,
    pub is_draft: bool,
    pub has_conflicts: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum PullState {
    #[default]
    Open,
    Merged {
        /// The commit that the merge made, if the forge tells it.
        commit: Option<String>,
    },
    Closed,
}

#[derive(Debug, Default)]
pub struct ReviewFiles {
    /// Oldest first.
    pub files: Vec<Vec<u8>>,
    /// Some files have expired, are deleted or cannot be unpacked.
    pub lost: bool,
    /// Some files were made after the merge, so that nobody reviewed them.
    pub late: bool,
}

/// A comment or an issue.
#[derive(Clone, Debug, Default)]
pub struct Post {
    /// A comment's id, or an issue's number.
    pub id: u64,
    pub body: String,
    pub url: String,
}

#[derive(Clone, Debug)]
pub struct Deployment {
    pub id: u64,
    pub commit: String,
    pub payload: serde_json::Value,
}

pub struct NewDeployment<'a> {
    pub environment: &'a str,
    pub commit: &'a str,
    pub description: &'a str,
    pub payload: serde_json::Value,
}
