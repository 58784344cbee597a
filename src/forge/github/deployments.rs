//! The record of each stage's last fully applied commit.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::client::Client;
use super::error::Error;
use crate::text::url_encoded;

/// A job's `environment:` makes deployments too, with the task `deploy`.
const TASK: &str = "tfripple:apply";

#[derive(Deserialize)]
struct Deployment {
    id: u64,
    sha: String,
}

impl Client {
    /// The commit of the newest record in `environment`.
    pub fn recorded_commit(&self, environment: &str) -> Result<Option<String>, Error> {
        Ok(self.newest_deployment(environment)?.map(|deployment| deployment.sha))
    }

    /// The deployment is the record. Its status only shows it as active on GitHub's pages.
    pub fn record_commit(
        &self,
        environment: &str,
        commit: &str,
        description: &str,
        run_url: Option<&str>,
    ) -> Result<(), Error> {
        let body = json!({
            "ref": commit,
            "task": TASK,
            "environment": environment,
            "description": description,
            "payload": {"schema": 1},
            // By default GitHub would merge the default branch in, and wait for this run's checks.
            "auto_merge": false,
            "required_contexts": [],
            "production_environment": false,
        });
        let existing =
            || Ok(self.newest_deployment(environment)?.filter(|last| last.sha == commit));
        let deployment: Deployment = self.create("/deployments", &body, existing)?;
        let status = json!({"state": "success", "log_url": run_url.unwrap_or_default()});
        self.post::<IgnoredAny>(&format!("/deployments/{}/statuses", deployment.id), &status)?;
        Ok(())
    }

    /// GitHub lists the newest first but does not promise to, so read on while the ids rise.
    fn newest_deployment(&self, environment: &str) -> Result<Option<Deployment>, Error> {
        let route = format!(
            "/deployments?task={}&environment={}",
            url_encoded(TASK),
            url_encoded(environment)
        );
        let mut newest: Option<Deployment> = None;
        for deployment in self.pages::<Deployment>(&route, None) {
            let deployment = deployment?;
            if newest.as_ref().is_some_and(|newest| newest.id > deployment.id) {
                break;
            }
            newest = Some(deployment);
        }
        Ok(newest)
    }
}
