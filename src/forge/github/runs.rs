//! Workflow runs.

use serde::Deserialize;

use super::client::Client;
use super::error::Error;
use super::pulls::Repository;

#[derive(Deserialize)]
pub struct WorkflowRun {
    pub id: u64,
    event: String,
    head_sha: String,
    head_repository: Option<Repository>,
    /// The workflow's file.
    #[serde(default)]
    pub path: String,
    status: Option<String>,
    updated_at: Option<String>,
}

impl WorkflowRun {
    pub fn is_going(&self) -> bool {
        self.status.as_deref() != Some("completed")
    }

    pub fn ended_at(&self) -> Option<String> {
        self.updated_at.clone().filter(|_| !self.is_going())
    }
}

impl Client {
    /// The runs for a pull request's commit `head`, oldest first.
    pub fn pull_request_runs(
        &self,
        head: &str,
        head_repository: Option<u64>,
    ) -> Result<Vec<WorkflowRun>, Error> {
        let route = format!("/actions/runs?event=pull_request&head_sha={head}");
        let mut runs: Vec<WorkflowRun> = self.list(&route, Some("workflow_runs"))?;
        // Anyone can open a second pull request for the same commit from a fork.
        let is_own = |run: &WorkflowRun| {
            let repository = run.head_repository.as_ref().map(|repository| repository.id);
            head_repository.is_none_or(|id| repository == Some(id))
        };
        runs.retain(|run| run.event == "pull_request" && run.head_sha == head && is_own(run));
        runs.sort_by_key(|run| run.id);
        Ok(runs)
    }
}
