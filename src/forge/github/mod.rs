//! GitHub's REST API.

mod approvals;
mod artifacts;
mod checks;
mod client;
mod deployments;
mod error;
mod issues;
mod pulls;
mod request;
mod retry;
mod runs;
#[cfg_attr(not(feature = "network"), path = "offline.rs")]
mod transport;

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::app::ports::{
    Check, Deployment, Forge, ForgeError, NewDeployment, Opinion, PlanRun, Post, Pull,
    PullControls, Reaction, ReviewFiles,
};
use crate::system::http::backoff;
use crate::wire::ledger::MergedPull;
use crate::workflows::File;
use client::Client;
pub use client::{hide_token_from_children, token};
use issues::Ours;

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

    fn ours<'a>(&'a self, marker: &'a str) -> Result<Ours<'a>> {
        Ok(Ours { client: self.client()?, marker })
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
        Ok(self.ours(marker)?.comment(pull)?.map(Post::from))
    }

    fn write_comment(
        &self,
        pull: u64,
        marker: &str,
        old: Option<&Post>,
        body: &str,
    ) -> Result<Post> {
        Ok(self.ours(marker)?.write_comment(pull, old, body)?.into())
    }

    fn add_labels(&self, pull: u64, labels: &[&str]) -> Result<()> {
        Ok(self.client()?.add_labels(pull, labels)?)
    }

    fn remove_label(&self, pull: u64, label: &str) -> Result<()> {
        Ok(self.client()?.remove_label(pull, label)?)
    }

    fn find_open_issue(&self, marker: &str) -> Result<Option<Post>> {
        Ok(self.ours(marker)?.open_issue()?.map(Post::from))
    }

    fn create_issue(&self, marker: &str, title: &str, body: &str) -> Result<Post> {
        Ok(self.ours(marker)?.create_issue(title, body)?.into())
    }

    fn edit_issue(&self, issue: &Post, title: &str, body: &str, open: bool) -> Result<Post> {
        Ok(self.client()?.edit_issue(issue.id, title, body, open)?.into())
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

impl PullControls for GitHub {
    fn react(&self, comment: u64, reaction: Reaction) -> Result<()> {
        Ok(self.client()?.react(comment, reaction)?)
    }

    fn may_write(&self, login: &str) -> Result<bool> {
        Ok(self.client()?.may_write(login)?)
    }

    fn opinions(&self, pull: u64) -> Result<Vec<Opinion>> {
        Ok(self.client()?.opinions(pull)?)
    }

    fn lacks_required_approval(&self, pull: u64) -> Result<bool> {
        Ok(self.client()?.lacks_required_approval(pull)?)
    }

    fn required_checks(&self, branch: &str, commit: &str) -> Result<Vec<Check>> {
        Ok(self.client()?.required_checks(branch, commit)?)
    }

    fn set_check(&self, commit: &str, check: &Check, description: &str) -> Result<()> {
        Ok(self.client()?.set_check(commit, check, description, self.run_url.as_deref())?)
    }

    /// The workflow that `init` wrote is known by its name, and any other by its results.
    fn plan_run(&self, head: &str, head_repository: Option<u64>) -> Result<Option<PlanRun>> {
        let client = self.client()?;
        for run in client.pull_request_runs(head, head_repository)?.iter().rev() {
            if run.path.starts_with(File::Plan.path().as_str()) || client.has_results(run.id)? {
                return Ok(Some(PlanRun { id: run.id, ended_at: run.ended_at() }));
            }
        }
        Ok(None)
    }

    fn is_going(&self, run: u64) -> Result<bool> {
        Ok(self.client()?.is_going(run)?)
    }

    fn run_again(&self, run: u64) -> Result<()> {
        Ok(self.client()?.run_again(run)?)
    }

    fn dispatch_apply(&self, branch: &str) -> Result<()> {
        Ok(self.client()?.dispatch_apply(branch)?)
    }
}
