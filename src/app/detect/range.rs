//! Where a change starts.

use anyhow::{Context as _, Result, bail};

use crate::app::context::Context;
use crate::app::ports::{PullTrigger, Repository, RunInfo, Trigger};
use crate::fault::fault;
use crate::text::short;

/// Which change is meant. With neither field, the trigger or the default branch tells.
#[derive(Clone, Debug, Default)]
pub struct Change {
    /// A revision, whose merge base with the head is the start.
    pub base: Option<String>,
    /// Select every unit.
    pub all: bool,
}

impl Change {
    pub fn is_given(&self) -> bool {
        self.all || self.base.is_some()
    }
}

/// What the head is compared with.
pub enum Start {
    Commit(String),
    /// Everything is meant.
    Nowhere,
    /// Everything has to be selected, for this cause.
    Unknown(String),
}

pub fn start(
    repo: &dyn Repository,
    change: &Change,
    run: &RunInfo,
    head: Option<&str>,
) -> Result<Start> {
    if change.all && change.base.is_none() {
        return Ok(Start::Nowhere);
    }
    let head = &match head {
        Some(head) => head.to_owned(),
        None => repo.head()?.context("there is no commit to compare with yet; pass --all")?,
    };
    if let Some(revision) = &change.base {
        return fork_point(repo, &repo.resolve(revision)?, head);
    }
    match &run.trigger {
        Trigger::Local => fork_point(repo, &repo.default_branch()?, head),
        Trigger::PullRequest(pull) => of_pull_request(repo, run, pull, head),
        Trigger::MergeQueue { base, .. } => {
            let base = base.clone().context("the event has no merge_group.base_sha; pass --base");
            base.map(Start::Commit)
        }
        Trigger::Push { deleted: true, .. } => Ok(Start::Commit(head.to_owned())),
        // Not from the merge base: what a force push drops has changed too.
        Trigger::Push { before: Some(before), forced, .. } => match repo.ensure_commit(before) {
            Err(_) if *forced => Ok(Start::Unknown(format!(
                "the force push's old tip {} cannot be fetched",
                short(before)
            ))),
            fetched => fetched.map(|()| Start::Commit(before.clone())),
        },
        Trigger::Push { before: None, .. } => of_new_branch(repo, run, head),
        Trigger::Manual | Trigger::Schedule => Ok(Start::Nowhere),
        Trigger::Chained | Trigger::Comment(_) | Trigger::Other => {
            let event = run.event.as_deref().unwrap_or_default();
            Ok(Start::Unknown(format!("the event {event} names no change")))
        }
    }
}

fn fork_point(repo: &dyn Repository, base: &str, head: &str) -> Result<Start> {
    repo.merge_base(base, head)?.map(Start::Commit).ok_or_else(|| {
        let (base, head) = (short(base), short(head));
        let cause = format!("the base {base} and the head {head} have no history in common");
        fault(cause, "name another --base, or pass --all")
    })
}

fn of_pull_request(
    repo: &dyn Repository,
    run: &RunInfo,
    pull: &PullTrigger,
    head: &str,
) -> Result<Start> {
    if !holds_pull_request(repo, run, pull, head)? {
        let cause = format!("commit {} does not hold the pull request", short(head));
        return Err(fault(cause, "check out the pull request, or name a --base"));
    }
    // The test merge's first parent may be newer than the event's own base.
    if let [into, merged] = &repo.parents(head)?[..] {
        let tip = pull.head.as_deref();
        if tip == Some(merged) || (tip != Some(head) && is_own_commit(run, pull, head)) {
            return Ok(Start::Commit(into.clone()));
        }
    }
    match (&pull.base, &pull.base_branch) {
        (Some(commit), _) => fork_point(repo, commit, head),
        (None, Some(branch)) => fork_point(repo, &repo.resolve(branch)?, head),
        (None, None) => bail!("the event names no base; pass --base"),
    }
}

fn of_new_branch(repo: &dyn Repository, run: &RunInfo, head: &str) -> Result<Start> {
    if run.branch.is_none() || run.branch == run.default_branch {
        return Ok(Start::Unknown("this push has no earlier commit".into()));
    }
    let tip = match &run.default_branch {
        Some(default) => repo.resolve(default)?,
        None => repo.default_branch()?,
    };
    Ok(match repo.merge_base(&tip, head)? {
        // With no default branch in the event, this push may be the one that made it.
        Some(base) if base != head || run.default_branch.is_some() => Start::Commit(base),
        _ => Start::Unknown("the new branch does not start from the default branch".into()),
    })
}

/// Whether `commit` is the one that the pull request's run was started for.
fn is_own_commit(run: &RunInfo, pull: &PullTrigger, commit: &str) -> bool {
    !pull.runs_at_base && run.commit.as_deref().is_none_or(|own| own == commit)
}

fn holds_pull_request(
    repo: &dyn Repository,
    run: &RunInfo,
    pull: &PullTrigger,
    head: &str,
) -> Result<bool> {
    match &pull.head {
        Some(tip) if !is_own_commit(run, pull, head) => repo.is_ancestor(tip, head),
        _ => Ok(true),
    }
}

/// The pull request's tip, when the checkout does not hold it. A command that runs nothing can
/// read it from git instead.
pub fn pull_request_elsewhere(cx: Context, change: &Change) -> Result<Option<String>> {
    let Some(pull) = cx.run.pull().filter(|_| !change.is_given()) else { return Ok(None) };
    let repo = cx.repo()?;
    match repo.head()? {
        Some(head) if holds_pull_request(repo, cx.run, pull, &head)? => Ok(None),
        _ => Ok(pull.head.clone()),
    }
}
