type Result<T> = std::result::Result<T, ForgeError>;

/// The server that holds the pull requests. It is first reached when a method is called.
///
/// A write whose answer is lost is never made twice. A `marker` is the start of a post's body, and
/// finds only posts that this run's own identity wrote.
pub trait Forge: Sync {
    fn pull(&self, number: u64) -> Result<Pull>;

    /// The pull request that brought `commit` to `branch`, by any kind of merge.
    fn merged_pull(&self, commit: &str, branch: &str) -> Result<Option<MergedPull>>;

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

    /// The commit of tfripple's newest deployment in `environment`.
    fn deployed_commit(&self, environment: &str) -> Result<Option<String>>;

    fn create_deployment(&self, environment: &str, commit: &str, description: &str) -> Result<()>;
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ForgeError {
    pub kind: ForgeErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ForgeErrorKind {
    /// The token lacks a permission.
    Forbidden,
    NotFound,
    /// The server refuses what was sent, as it does a body that is too long.
    Rejected,
    Other,
}

impl ForgeErrorKind {
    /// The kind of the forge's error that caused `error`, if one did.
    pub fn of(error: &anyhow::Error) -> Option<Self> {
        error.downcast_ref::<ForgeError>().map(|error| error.kind)
    }
}

/// A pull request as it is now.
#[derive(Clone, Debug, Default)]
pub struct Pull {
    pub head: String,
    pub labels: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MergedPull {
    pub number: u64,
    /// The last commit pushed to it.
    pub head: String,
    /// The repository that holds its branch; `None` once a fork is deleted.
    pub head_repository: Option<u64>,
    /// In UTC, so that two such times compare as text.
    pub merged_at: String,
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
