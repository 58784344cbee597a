//! Where an apply's work and reviews come from, and where its progress is kept.

mod local;
mod merged;
mod pulls;
mod records;

use anyhow::{Context as _, Result, ensure};

use super::request::{ApplyRequest, Prepared};
use crate::app::context::Context;
use crate::app::unfinished;
use crate::fault::fault;
use crate::rollout::Progress;
use crate::text::short;
use crate::wire::rollout::{Rollout, Source};
pub use merged::Job;

/// The trigger and the request choose the source. No file that lies about has a say.
pub fn prepare(cx: Context, request: &ApplyRequest, job: Job) -> Result<Prepared> {
    let branch = cx.run.follows_merges().then(|| applied_branch(cx, request)).transpose()?;
    let prepared = match branch {
        Some(branch) if !request.local => merged::prepare(cx, request, branch, job)?,
        _ => local::prepare(cx, request)?,
    };
    check_units(&prepared, request)?;
    Ok(prepared)
}

/// `is_whole` says that no other job applies a part of the rollout.
pub fn before_applying(
    cx: Context,
    rollout: &Rollout,
    progress: &Progress,
    is_whole: bool,
) -> Result<()> {
    match rollout.source {
        Source::Local => unfinished::begin(rollout, progress, cx.results),
        Source::Merged if is_whole => records::note_starting_points(cx, rollout),
        Source::Merged => Ok(()),
    }
}

pub fn after_applying(cx: Context, rollout: &Rollout, progress: &Progress) -> Result<()> {
    match rollout.source {
        Source::Local => unfinished::end(rollout, progress, cx.results),
        Source::Merged => Ok(()),
    }
}

/// Keeps what the whole rollout has come to.
pub fn record(cx: Context, rollout: &Rollout, progress: &Progress) -> Result<()> {
    match rollout.source {
        Source::Local => Ok(()),
        Source::Merged => records::advance(cx, rollout, progress),
    }
}

/// The run's branch. Fails unless that is the branch whose merges are applied, at the run's commit.
fn applied_branch<'a>(cx: Context<'a>, request: &ApplyRequest) -> Result<&'a str> {
    let head = cx.repo()?.head()?.context("there is no commit to apply")?;
    if cx.run.commit.as_ref().is_some_and(|commit| *commit != head) {
        let cause = format!("{} is checked out, which is not the commit of this run", short(&head));
        return Err(fault(cause, "give actions/checkout no `ref`"));
    }
    let branch = cx.run.branch.as_ref();
    let branch = branch.context("this run is for no branch, and only merges are applied")?;
    let applied = request.branch.as_ref().or(cx.run.default_branch.as_ref()).unwrap_or(branch);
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

/// Fails for a named unit that is no step, or that the named stage leaves out.
fn check_units(prepared: &Prepared, request: &ApplyRequest) -> Result<()> {
    let Prepared { rollout, detection, .. } = prepared;
    for id in &request.options.units {
        let step = rollout.steps.iter().find(|step| step.unit == *id);
        let step = step.ok_or_else(|| detection.head.no_such_unit(id.as_str()))?;
        let stage = &rollout.stage_of(step).name;
        ensure!(
            step.in_this_run || request.stage.is_none(),
            "{id} is applied with the stage {stage}, so it takes --stage {stage}"
        );
    }
    Ok(())
}
