use super::forge_error::ForgeError;

type Result<T> = std::result::Result<T, ForgeError>;

/// What comment commands ask of the forge: who and what lets a pull request go ahead, and its runs.
pub trait PullControls: Sync {
    fn react(&self, comment: u64, reaction: Reaction) -> Result<()>;

    /// Whether the person has write permission now.
    fn may_write(&self, login: &str) -> Result<bool>;

    /// Each person's latest approval or request for changes, unless it is dismissed.
    fn opinions(&self, pull: u64) -> Result<Vec<Opinion>>;

    /// Whether the branch's own rules, such as code owners, still want an approval.
    fn lacks_required_approval(&self, pull: u64) -> Result<bool>;

    /// Every check that `branch` requires, as it stands for `commit`.
    fn required_checks(&self, branch: &str, commit: &str) -> Result<Vec<Check>>;

    fn set_check(&self, commit: &str, check: &Check, description: &str) -> Result<()>;

    /// The newest run that plans the commit `head` of a pull request from `head_repository`.
    fn plan_run(&self, head: &str, head_repository: Option<u64>) -> Result<Option<PlanRun>>;

    /// A run that has been deleted is not going.
    fn is_going(&self, run: u64) -> Result<bool>;

    /// Starts the run again, with the identity and the commit that it had.
    fn run_again(&self, run: u64) -> Result<()>;

    /// Starts the apply workflow on `branch`, for the stages that a push would apply.
    fn dispatch_apply(&self, branch: &str) -> Result<()>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reaction {
    Seen,
    Refused,
}

#[derive(Clone, Debug)]
pub struct Opinion {
    pub login: String,
    /// `false` for a request for changes.
    pub approves: bool,
    pub commit: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    pub name: String,
    pub state: CheckState,
}

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CheckState {
    Passed,
    Pending,
    Absent,
    Failed,
}

#[derive(Clone, Debug)]
pub struct PlanRun {
    pub id: u64,
    /// In UTC, so that two such times compare as text. `None` while it is going.
    pub ended_at: Option<String>,
}
