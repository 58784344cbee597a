//! A forge and a remote's references in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::job::Job;
use crate::app::ports::*;
use crate::wire::ledger::MergedPull;

#[derive(Default)]
pub struct Server {
    pub pulls: BTreeMap<u64, PullRequest>,
    /// The pull request that brought each commit to `main`.
    pub brought_by: BTreeMap<String, u64>,
    /// Oldest first, each with its environment.
    pub deployments: Vec<(String, Deployment)>,
    pub refs: BTreeMap<String, RefFile>,
    /// The message of each commit of the ledger's ref.
    pub log: Vec<String>,
    /// The kind of each request to the API.
    pub requests: Vec<&'static str>,
    /// How many more requests the API answers, if there is a limit.
    pub requests_left: Option<usize>,
    /// The runs that have jobs to go.
    pub going: BTreeSet<u64>,
    pub required_checks: Vec<Check>,
    /// The status `tfripple/apply` of each commit.
    pub statuses: BTreeMap<String, CheckState>,
    pub reactions: Vec<Reaction>,
    /// The runs that were asked to run again.
    pub reruns: Vec<u64>,
    pub dispatches: usize,
}

#[derive(Default)]
pub struct PullRequest {
    /// The commit of `main` that it branched from.
    pub fork: String,
    pub head: String,
    pub review_files: Vec<Vec<u8>>,
    pub has_expired: bool,
    pub comment: Option<String>,
    pub state: PullState,
    pub is_fork: bool,
    pub is_draft: bool,
    pub opinions: Vec<Opinion>,
    pub lacks_required_approval: bool,
    /// The plan run of its head.
    pub plan_run: Option<PlanRun>,
}

/// Runs' ids rise with time, so they serve as the clock.
pub fn time_of(run: u64) -> String {
    format!("{run:06}")
}

/// The one login that has no write permission.
pub const READER: &str = "reader";

type Answer<T> = Result<T, ForgeError>;

impl Job<'_> {
    fn request<T>(&self, kind: &'static str, serve: impl FnOnce(&mut Server) -> T) -> Answer<T> {
        let failed =
            |message: &str| ForgeError { kind: ForgeErrorKind::Other, message: message.into() };
        let answer = self.step(kind, |world| {
            let server = &mut world.server;
            server.requests.push(kind);
            if let Some(left) = &mut server.requests_left {
                *left = left.checked_sub(1)?;
            }
            Some(serve(server))
        });
        answer
            .map_err(|error| failed(&error.to_string()))?
            .ok_or_else(|| failed("the rate limit is used up"))
    }
}

impl Forge for Job<'_> {
    fn pull(&self, number: u64) -> Answer<Pull> {
        self.request("pull", |server| {
            let pull = &server.pulls[&number];
            Pull {
                head: pull.head.clone(),
                state: pull.state.clone(),
                base_branch: "main".into(),
                is_fork: pull.is_fork,
                is_draft: pull.is_draft,
                ..Pull::default()
            }
        })
    }

    fn merged_pull(&self, commit: &str, _: &str, _: Duration) -> Answer<Option<MergedPull>> {
        self.request("merged_pull", |server| {
            let number = *server.brought_by.get(commit)?;
            Some(MergedPull {
                number,
                head: server.pulls[&number].head.clone(),
                ..MergedPull::default()
            })
        })
    }

    fn review_files(&self, pull: &MergedPull) -> Answer<ReviewFiles> {
        self.request("review_files", |server| match &server.pulls[&pull.number] {
            PullRequest { has_expired: true, .. } => {
                ReviewFiles { lost: true, ..ReviewFiles::default() }
            }
            pull => ReviewFiles { files: pull.review_files.clone(), ..ReviewFiles::default() },
        })
    }

    fn find_comment(&self, pull: u64, _: &str) -> Answer<Option<Post>> {
        self.request("find_comment", |server| {
            server.pulls[&pull].comment.clone().map(|body| Post { body, ..Post::default() })
        })
    }

    fn write_comment(&self, pull: u64, _: &str, _: Option<&Post>, body: &str) -> Answer<Post> {
        self.request("write_comment", |server| {
            server.pulls.entry(pull).or_default().comment = Some(body.to_owned());
            Post::default()
        })
    }

    fn add_labels(&self, _: u64, _: &[&str]) -> Answer<()> {
        self.request("add_labels", |_| ())
    }

    fn remove_label(&self, _: u64, _: &str) -> Answer<()> {
        self.request("remove_label", |_| ())
    }

    fn find_open_issue(&self, _: &str) -> Answer<Option<Post>> {
        self.request("find_open_issue", |_| None)
    }

    fn create_issue(&self, _: &str, _: &str, _: &str) -> Answer<Post> {
        self.request("create_issue", |_| Post::default())
    }

    fn edit_issue(&self, _: &Post, _: &str, _: &str, _: bool) -> Answer<Post> {
        self.request("edit_issue", |_| Post::default())
    }

    fn deployments(
        &self,
        environment: Option<&str>,
        visit: &mut dyn FnMut(Deployment) -> bool,
    ) -> Answer<()> {
        self.request("deployments", |server| {
            let all = server.deployments.iter().rev();
            let mut found = all.filter(|(own, _)| environment.is_none_or(|name| name == own));
            found.all(|(_, deployment)| visit(deployment.clone()));
        })
    }

    fn create_deployment(&self, new: &NewDeployment) -> Answer<u64> {
        if !self.may_write {
            return Err(ForgeError { kind: ForgeErrorKind::Forbidden, message: "403".into() });
        }
        self.let_another_job_in();
        self.request("create_deployment", |server| {
            let id = server.deployments.len() as u64 + 1;
            let deployment =
                Deployment { id, commit: new.commit.into(), payload: new.payload.clone() };
            server.deployments.push((new.environment.into(), deployment));
            id
        })
    }
}

impl PullControls for Job<'_> {
    fn react(&self, _: u64, reaction: Reaction) -> Answer<()> {
        self.request("react", |server| server.reactions.push(reaction))
    }

    fn may_write(&self, login: &str) -> Answer<bool> {
        self.request("may_write", |_| login != READER)
    }

    fn opinions(&self, pull: u64) -> Answer<Vec<Opinion>> {
        self.request("opinions", |server| server.pulls[&pull].opinions.clone())
    }

    fn lacks_required_approval(&self, pull: u64) -> Answer<bool> {
        self.request("decision", |server| server.pulls[&pull].lacks_required_approval)
    }

    fn required_checks(&self, _: &str, _: &str) -> Answer<Vec<Check>> {
        self.request("required_checks", |server| server.required_checks.clone())
    }

    fn set_check(&self, commit: &str, check: &Check, _: &str) -> Answer<()> {
        self.request("set_check", |server| {
            server.statuses.insert(commit.into(), check.state);
        })
    }

    fn plan_run(&self, head: &str, _: Option<u64>) -> Answer<Option<PlanRun>> {
        self.request("plan_run", |server| {
            server.pulls.values().find(|pull| pull.head == head)?.plan_run.clone()
        })
    }

    fn is_going(&self, run: u64) -> Answer<bool> {
        self.request("is_going", |server| server.going.contains(&run))
    }

    fn run_again(&self, run: u64) -> Answer<()> {
        self.request("run_again", |server| server.reruns.push(run))
    }

    fn dispatch_apply(&self, _: &str) -> Answer<()> {
        self.request("dispatch", |server| server.dispatches += 1)
    }
}

impl Refs for Job<'_> {
    fn read(&self, names: &[String], _: &str) -> anyhow::Result<BTreeMap<String, RefFile>> {
        self.step("fetch", |world| {
            let found = world.server.refs.iter().filter(|(name, _)| names.contains(name));
            found.map(|(name, file)| (name.clone(), file.clone())).collect()
        })
    }

    fn push(
        &self,
        expected: Option<&str>,
        message: &str,
        writes: &[RefWrite],
    ) -> anyhow::Result<bool> {
        anyhow::ensure!(self.may_write && self.may_push, "permission denied");
        self.let_another_job_in();
        self.step("push", |world| {
            let server = &mut world.server;
            if server.refs.get(&writes[0].name).map(|file| &file.commit[..]) != expected {
                return false;
            }
            server.log.push(message.to_owned());
            for RefWrite { name, contents, .. } in writes {
                let file =
                    RefFile { commit: server.log.len().to_string(), contents: contents.clone() };
                match contents {
                    Some(_) => server.refs.insert(name.clone(), file),
                    None => server.refs.remove(name),
                };
            }
            true
        })
    }
}
