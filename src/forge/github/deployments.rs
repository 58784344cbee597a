//! The deployments that record what is applied.

use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Client;
use super::error::Error;
use crate::app::ports::{Deployment, NewDeployment};
use crate::text::url_encoded;

/// A job's `environment:` makes deployments too, with the task `deploy`.
const TASK: &str = "tfripple:apply";

/// A payload may be large, and the newest few are all that is needed.
const PAGE_SIZE: usize = 12;

/// GitHub takes no longer description.
const MAX_DESCRIPTION: usize = 140;

#[derive(Deserialize)]
struct DeploymentJson {
    id: u64,
    sha: String,
    #[serde(default)]
    payload: Value,
}

impl Client {
    /// GitHub lists the newest first but does not promise to, so a list whose ids rise is read whole.
    pub fn deployments(
        &self,
        environment: Option<&str>,
        visit: &mut dyn FnMut(Deployment) -> bool,
    ) -> Result<(), Error> {
        let mut route = format!("/deployments?per_page={PAGE_SIZE}&task={}", url_encoded(TASK));
        if let Some(environment) = environment {
            route += &format!("&environment={}", url_encoded(environment));
        }
        let mut pages = self.pages::<DeploymentJson>(&route, None);
        let mut first: Vec<_> = pages.by_ref().take(2).collect::<Result<_, _>>()?;
        if matches!(&first[..], [one, next] if one.id < next.id) {
            first.extend(pages.by_ref().collect::<Result<Vec<_>, _>>()?);
            first.sort_by_key(|deployment| std::cmp::Reverse(deployment.id));
        }
        for deployment in first.into_iter().map(Ok).chain(pages) {
            let DeploymentJson { id, sha, payload } = deployment?;
            if !visit(Deployment { id, commit: sha, payload }) {
                break;
            }
        }
        Ok(())
    }

    /// The deployment is the record. Its status only shows it as active on GitHub's pages.
    pub fn create_deployment(
        &self,
        new: &NewDeployment,
        run_url: Option<&str>,
    ) -> Result<u64, Error> {
        let body = json!({
            "ref": new.commit,
            "task": TASK,
            "environment": new.environment,
            "description": new.description.chars().take(MAX_DESCRIPTION).collect::<String>(),
            "payload": new.payload,
            // By default GitHub would merge the default branch in, and wait for this run's checks.
            "auto_merge": false,
            "required_contexts": [],
            "production_environment": false,
        });
        let existing = || {
            let mut newest = None;
            self.deployments(Some(new.environment), &mut |Deployment { id, commit, payload }| {
                newest = Some(DeploymentJson { id, sha: commit, payload });
                false
            })?;
            Ok(newest.filter(|newest| newest.payload == new.payload))
        };
        let deployment: DeploymentJson = self.create("/deployments", &body, existing)?;
        let status = json!({"state": "success", "log_url": run_url.unwrap_or_default()});
        self.post(&format!("/deployments/{}/statuses", deployment.id), &status)?;
        Ok(deployment.id)
    }
}
