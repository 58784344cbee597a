//! Who and what lets a pull request go ahead, and its runs.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::error::Error;
use super::runs::WorkflowRun;
use super::{GitHub, Result};
use crate::app::ports::{Check, CheckState, Opinion, PlanRun, PullControls, Reaction};
use crate::rollout::APPLY_WORKFLOW;
use crate::text::url_encoded;
use crate::wire::rollout::DEFAULT_STAGE;
use crate::workflows::File;

#[derive(Deserialize)]
struct ReviewJson {
    /// `None` for a deleted account.
    user: Option<Login>,
    state: String,
    commit_id: Option<String>,
}

#[derive(Deserialize)]
struct Login {
    login: String,
}

impl PullControls for GitHub {
    fn react(&self, comment: u64, reaction: Reaction) -> Result<()> {
        let content = match reaction {
            Reaction::Seen => "eyes",
            Reaction::Refused => "confused",
        };
        let route = format!("/issues/comments/{comment}/reactions");
        Ok(self.client()?.post(&route, &json!({ "content": content }))?)
    }

    /// A comment's `author_association` would not do: it hides private members, and counts readers.
    fn may_write(&self, login: &str) -> Result<bool> {
        let route = format!("/collaborators/{}/permission", url_encoded(login));
        match self.client()?.get::<Value>(&route) {
            Err(error) if error.status() == Some(404) => Ok(false),
            answer => Ok(matches!(answer?["permission"].as_str(), Some("admin" | "write"))),
        }
    }

    fn opinions(&self, pull: u64) -> Result<Vec<Opinion>> {
        let mut latest = IndexMap::new();
        for review in self.client()?.list::<ReviewJson>(&format!("/pulls/{pull}/reviews"), None)? {
            let Some(Login { login }) = review.user else { continue };
            match review.state.as_str() {
                "APPROVED" | "CHANGES_REQUESTED" => {
                    let approves = review.state == "APPROVED";
                    let opinion = Opinion { login, approves, commit: review.commit_id };
                    latest.insert(opinion.login.clone(), opinion);
                }
                "DISMISSED" => drop(latest.shift_remove(&login)),
                _ => {}
            }
        }
        Ok(latest.into_values().collect())
    }

    /// Only the GraphQL API tells this. Its answer is null where no rule wants an approval.
    fn lacks_required_approval(&self, pull: u64) -> Result<bool> {
        let client = self.client()?;
        let (owner, name) = client.repository.split_once('/').unwrap_or_default();
        let query = "query($owner: String!, $name: String!, $pull: Int!) { \
            repository(owner: $owner, name: $name) { pullRequest(number: $pull) { reviewDecision } } }";
        let variables = json!({"owner": owner, "name": name, "pull": pull});
        let Some(answer) = client.graphql(&json!({"query": query, "variables": variables}))? else {
            return Ok(false);
        };
        match answer.pointer("/data/repository/pullRequest/reviewDecision") {
            Some(decision) if answer["errors"].is_null() => {
                Ok(!decision.is_null() && decision != "APPROVED")
            }
            _ => Err(Error::Answer {
                request: "POST /graphql".into(),
                cause: format!("it has no reviewDecision: {}", answer["errors"][0]["message"]),
            }
            .into()),
        }
    }

    fn required_checks(&self, branch: &str, commit: &str) -> Result<Vec<Check>> {
        Ok(self.client()?.required_checks(branch, commit)?)
    }

    fn set_check(&self, commit: &str, check: &Check, description: &str) -> Result<()> {
        let state = match check.state {
            CheckState::Passed => "success",
            CheckState::Pending | CheckState::Absent => "pending",
            CheckState::Failed => "failure",
        };
        let body = json!({"context": check.name, "state": state, "description": description, "target_url": self.run_url});
        Ok(self.client()?.post(&format!("/statuses/{commit}"), &body)?)
    }

    /// The workflow that `init` wrote is known by its name, and any other by its results.
    fn plan_run(&self, head: &str, head_repository: Option<u64>) -> Result<Option<PlanRun>> {
        let client = self.client()?;
        for run in client.pull_request_runs(head, head_repository)?.iter().rev() {
            let is_generated = run.path.starts_with(File::Plan.path().as_str());
            if is_generated || !client.result_artifacts(run.id)?.is_empty() {
                return Ok(Some(PlanRun { id: run.id, ended_at: run.ended_at() }));
            }
        }
        Ok(None)
    }

    fn is_going(&self, run: u64) -> Result<bool> {
        match self.client()?.get::<WorkflowRun>(&format!("/actions/runs/{run}")) {
            Err(error) if error.status() == Some(404) => Ok(false),
            run => Ok(run?.is_going()),
        }
    }

    fn run_again(&self, run: u64) -> Result<()> {
        Ok(self.client()?.start(&format!("/actions/runs/{run}/rerun"), &json!({}))?)
    }

    fn dispatch_apply(&self, branch: &str) -> Result<()> {
        let route = format!("/actions/workflows/{APPLY_WORKFLOW}/dispatches");
        let body = json!({"ref": branch, "inputs": {"stage": DEFAULT_STAGE}});
        Ok(self.client()?.start(&route, &body)?)
    }
}
