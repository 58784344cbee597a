//! Where an apply's work and reviews come from, and where its progress is kept.

mod local;
mod merged;
mod recheck;
mod record;
pub mod unmerged;

use anyhow::{Context as _, Result};

use super::request::{ApplyRequest, Job, Prepared};
use crate::app::context::Context;
use crate::app::unfinished;
use crate::fault::fault;
use crate::rollout::Progress;
use crate::text::short;
use crate::wire::rollout::{Rollout, Source};
pub use record::close;

/// The trigger and the request choose the source. No file that lies about has a say.
pub fn prepare(cx: Context, request: &ApplyRequest, job: Job) -> Result<Prepared> {
    let named = request.branch.as_deref();
    if request.pinned.is_some() && cx.run.pull_comment().is_none() {
        let cause = "--pinned is for a run that a comment on a pull request has started";
        return Err(fault(cause, "leave it out"));
    }
    if let Some(pinned) = request.pinned.as_ref().filter(|it| cx.run.commit.as_ref() != Some(it)) {
        run_branch(cx, named)?;
        return unmerged::prepare(cx, request, pinned, job);
    }
    let follows_merges = cx.run.follows_merges() || request.pinned.is_some();
    match follows_merges.then(|| applied_branch(cx, named)).transpose()? {
        Some(branch) if !request.local => merged::prepare(cx, request, branch, job),
        _ => local::prepare(cx, request),
    }
}

/// With a ledger, the first job has noted its intent already.
pub fn before_applying(cx: Context, rollout: &Rollout, progress: &Progress) -> Result<()> {
    match rollout.source {
        Source::Local => unfinished::begin(rollout, progress, cx.results),
        Source::Merged | Source::Unmerged => Ok(()),
    }
}

pub fn after_applying(cx: Context, rollout: &Rollout, progress: &Progress) -> Result<()> {
    match rollout.source {
        Source::Local => {
            local::spend_reviews(cx, rollout, progress)?;
            unfinished::end(rollout, progress, cx.results)
        }
        Source::Merged | Source::Unmerged => Ok(()),
    }
}

/// The run's branch. Fails unless that is the branch whose merges are applied, at the run's commit.
pub fn applied_branch<'a>(cx: Context<'a>, named: Option<&str>) -> Result<&'a str> {
    let head = cx.repo()?.head()?.context("there is no commit to apply")?;
    if cx.run.commit.as_ref().is_some_and(|commit| *commit != head) {
        let cause = format!("{} is checked out, which is not the commit of this run", short(&head));
        return Err(fault(cause, "give actions/checkout no `ref`"));
    }
    run_branch(cx, named)
}

fn run_branch<'a>(cx: Context<'a>, named: Option<&str>) -> Result<&'a str> {
    let branch = cx.run.branch.as_deref();
    let branch = branch.context("this run is for no branch, and only merges are applied")?;
    let applied = named.or(cx.run.default_branch.as_deref()).unwrap_or(branch);
    if applied != branch {
        return Err(fault(
            format!("this run is for the branch {branch}, and only {applied} is applied"),
            format!(
                "start the workflow on {applied}, or pass --branch if another branch is the one \
                 that you deploy"
            ),
        ));
    }
    Ok(branch)
}
