use super::settings::{Settings, Workflow};
use crate::model::RepoPath;

/// One of the generated files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum File {
    Plan,
    Apply,
    /// The part of the apply workflow that is run once for each stage.
    Stage,
    Drift,
    Command,
}

impl File {
    pub const ALL: [Self; 5] = [Self::Plan, Self::Apply, Self::Stage, Self::Drift, Self::Command];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::Apply => "apply",
            Self::Stage => "stage",
            Self::Drift => "drift",
            Self::Command => "command",
        }
    }

    pub fn path(self) -> RepoPath {
        RepoPath::root().child(&format!(".github/workflows/tfripple-{}.yml", self.name()))
    }

    pub(super) fn is_wanted(self, settings: &Settings) -> bool {
        let has = |workflow| settings.workflows.contains(&workflow);
        match self {
            Self::Plan => has(Workflow::Plan),
            Self::Apply => has(Workflow::Apply),
            Self::Stage => has(Workflow::Apply) && !settings.single_job,
            Self::Drift => has(Workflow::Drift),
            Self::Command => has(Workflow::Command),
        }
    }
}
