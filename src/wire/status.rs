//! What `status --format json` prints.

use serde::Serialize;

use super::locks::Holder;
use crate::model::UnitId;

#[derive(Debug, Serialize)]
pub struct StatusReport {
    pub schema: u32,
    pub branch: String,
    /// The branch's tip.
    pub head: String,
    /// `ref` or `deployments`.
    pub store: &'static str,
    pub stages: Vec<StageStatus>,
    /// By stage, and within one by id.
    pub units: Vec<UnitStatus>,
}

#[derive(Debug, Serialize)]
pub struct StageStatus {
    pub name: String,
    pub explicit: bool,
    /// The last commit at which a run left the stage with nothing outstanding.
    pub commit: Option<String>,
    /// How many of its units are outstanding.
    pub outstanding: usize,
}

#[derive(Debug, Serialize)]
pub struct UnitStatus {
    pub id: UnitId,
    pub stage: String,
    /// The newest commit whose code for the unit is applied.
    pub commit: Option<String>,
    pub state: UnitState,
    pub outstanding: bool,
    pub reasons: Vec<String>,
    /// The merged pull requests that it has yet to apply.
    pub pull_requests: Vec<u64>,
    /// Some of the outstanding units that go before it.
    pub waits_for: Vec<UnitId>,
    /// The command that moves it on.
    pub command: Option<String>,
    pub lock: Option<LockStatus>,
}

#[derive(Debug, Serialize)]
pub struct LockStatus {
    #[serde(flatten)]
    pub holder: Holder,
    /// The holder's unmerged commit that has changed the unit.
    pub commit: Option<String>,
    /// The pull requests that wait for it.
    pub waiting: Vec<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum UnitState {
    Applied,
    /// No run has set out to apply it.
    Pending,
    /// A run has set out to apply it, and is still going or was lost.
    Started,
    Held,
    Failed,
    Blocked,
    /// Its Terragrunt configuration kept it from the last run.
    Excluded,
}

impl UnitState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Applied => "applied",
            Self::Pending => "pending",
            Self::Started => "started",
            Self::Held => "held",
            Self::Failed => "failed",
            Self::Blocked => "blocked",
            Self::Excluded => "excluded",
        }
    }
}
