//! GitHub's REST API.

mod artifacts;
mod checks;
mod client;
mod deployments;
mod error;
mod issues;
mod pull_controls;
mod pulls;
mod request;
mod retry;
mod runs;
#[cfg_attr(not(feature = "network"), path = "offline.rs")]
mod transport;

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::app::ports::{Deployment, Forge, ForgeError, NewDeployment, Post, Pull, ReviewFiles};
use crate::system::http::backoff;
use crate::text::url_encoded;
use crate::wire::ledger::MergedPull;
use client::Client;
pub use client::{hide_token_from_children, token};
use issues::PostJson;

type Result<T> = std::result::Result<T, ForgeError>;

/// The repository that the environment names.
pub struct GitHub {
    client: OnceLock<Result<Client>>,
    /// The page that deployments and checks link to.
    run_url: Option<String>,
}

impl GitHub {
    pub fn new(run_url: Option<String>) -> Self {
        Self { client: OnceLock::new(), run_url }
    }

    fn client(&self) -> Result<&Client> {
        let client = self.client.get_or_init(|| Ok(Client::from_environment()?));
        client.as_ref().map_err(Clone::clone)
    }
}

impl Forge for GitHub {
    fn pull(&self, number: u64) -> Result<Pull> {
        Ok(self.client()?.pull(number)?)
    }

    fn merged_pull(
        &self,
        commit: &str,
        branch: &str,
        patience: Duration,
    ) -> Result<Option<MergedPull>> {
        let (start, mut attempt) = (Instant::now(), 1);
        loop {
            let pull = self.client()?.merged_pull(commit, branch)?;
            if pull.is_some() || start.elapsed() + backoff(attempt) > patience {
                return Ok(pull);
            }
            std::thread::sleep(backoff(attempt));
            attempt = (attempt + 1).min(5);
        }
    }

    fn review_files(&self, pull: &MergedPull) -> Result<ReviewFiles> {
        Ok(self.client()?.review_files(pull)?)
    }

    fn find_comment(&self, pull: u64, marker: &str) -> Result<Option<Post>> {
        Ok(self.client()?.find_comment(pull, marker)?.map(Post::from))
    }

    fn write_comment(
        &self,
        pull: u64,
        marker: &str,
        old: Option<&Post>,
        body: &str,
    ) -> Result<Post> {
        let (client, fields) = (self.client()?, json!({ "body": body }));
        if let Some(comment) = old {
            match client.patch::<PostJson>(&format!("/issues/comments/{}", comment.id), &fields) {
                // Someone has just deleted it.
                Err(error) if error.status() == Some(404) => {}
                edited => return Ok(edited?.into()),
            }
        }
        let route = format!("/issues/{pull}/comments");
        Ok(client.create(&route, &fields, || client.find_comment(pull, marker))?.into())
    }

    fn add_labels(&self, pull: u64, labels: &[&str]) -> Result<()> {
        Ok(self.client()?.post(&format!("/issues/{pull}/labels"), &json!({ "labels": labels }))?)
    }

    fn remove_label(&self, pull: u64, label: &str) -> Result<()> {
        Ok(self.client()?.delete(&format!("/issues/{pull}/labels/{}", url_encoded(label)))?)
    }

    fn find_open_issue(&self, marker: &str) -> Result<Option<Post>> {
        Ok(self.client()?.find_open_issue(marker)?.map(Post::from))
    }

    fn create_issue(&self, marker: &str, title: &str, body: &str) -> Result<Post> {
        let (client, fields) = (self.client()?, json!({ "title": title, "body": body }));
        Ok(client.create("/issues", &fields, || client.find_open_issue(marker))?.into())
    }

    fn edit_issue(&self, issue: &Post, title: &str, body: &str, open: bool) -> Result<Post> {
        let state = if open { "open" } else { "closed" };
        let fields = json!({ "title": title, "body": body, "state": state });
        Ok(self.client()?.patch::<PostJson>(&format!("/issues/{}", issue.id), &fields)?.into())
    }

    fn deployments(
        &self,
        environment: Option<&str>,
        visit: &mut dyn FnMut(Deployment) -> bool,
    ) -> Result<()> {
        Ok(self.client()?.deployments(environment, visit)?)
    }

    fn create_deployment(&self, deployment: &NewDeployment) -> Result<u64> {
        Ok(self.client()?.create_deployment(deployment, self.run_url.as_deref())?)
    }
}
