//! Applies what was reviewed, in order: in one job, or as a first job, many parts and a last job.

mod approve_all;
mod finish;
mod handoff;
mod outcome;
mod request;
mod rows;
mod source;
mod unit;
mod wording;

use std::collections::BTreeSet;

use anyhow::{Context as _, Result, ensure};

pub use request::ApplyRequest;
use request::{Job, Prepared, earlier_results};
pub use source::applied_branch;

use super::context::Context;
use super::matrix::MatrixLimits;
use crate::fault::fault;
use crate::model::UnitId;
use crate::rollout::{self, Progress, Wait};
use crate::wire::rollout::{Rollout, Step};

/// The first job: writes the matrices of the units that may go now, and stores the rollout.
pub fn list(cx: Context, request: &ApplyRequest, limits: MatrixLimits) -> Result<()> {
    let request = &request.with_comment(cx.run);
    let prepared = source::prepare(cx, request, Job::First)?;
    let rollout = &prepared.rollout;
    let progress = progress_so_far(cx, &prepared)?;
    refuse_out_of_turn(&progress, rollout, &rollout.steps_to_run().collect::<Vec<_>>())?;
    let going = handoff::going(rollout, &progress);
    handoff::publish(cx, request, prepared, &going, limits)
}

/// Applies the whole rollout, or the part that the request names. Returns whether all went well.
pub fn run(cx: Context, request: &ApplyRequest) -> Result<bool> {
    let request = &request.with_comment(cx.run);
    let prepared = source::prepare(cx, request, Job::Applying)?;
    let rollout = &prepared.rollout;
    let part = part_of(cx, &prepared, request)?;
    let is_chosen = |step: &&Step| part.as_ref().is_none_or(|part| part.contains(&step.unit));
    let mut steps: Vec<_> = rollout.steps_to_run().filter(is_chosen).collect();

    let running: BTreeSet<_> = steps.iter().map(|step| &step.unit).collect();
    let earlier = earlier_results(cx, rollout)?.into_iter();
    let (earlier, others) = earlier.partition(|result| running.contains(&result.unit));
    let mut progress = Progress::new(rollout, &prepared.detection.head.discovery, others);
    if !steps.is_empty() {
        if rollout.stage_was_named {
            refuse_out_of_turn(&progress, rollout, &steps)?;
        }
        if !request.yes {
            confirm(cx, rollout, &steps)?;
        }
        rollout::put_in_running_order(&mut steps);
        source::before_applying(cx, rollout, &progress)?;
        unit::apply_all(cx, &prepared, request, &steps, earlier, &mut progress)?;
        source::after_applying(cx, rollout, &progress)?;
    }
    match part {
        Some(part) => finish::conclude_part(cx, &prepared, request, &progress, &part),
        None => finish::conclude(cx, &prepared, request, &progress),
    }
}

/// The last job: checks the results of the others, then records and reports them.
pub fn finish(cx: Context, request: &ApplyRequest) -> Result<bool> {
    let request = &request.with_comment(cx.run);
    let prepared = source::prepare(cx, request, Job::Last)?;
    finish::conclude(cx, &prepared, request, &progress_so_far(cx, &prepared)?)
}

fn progress_so_far<'a>(cx: Context, prepared: &'a Prepared) -> Result<Progress<'a>> {
    let Prepared { rollout, detection, .. } = prepared;
    Ok(Progress::new(rollout, &detection.head.discovery, earlier_results(cx, rollout)?))
}

/// The units that a batch or named units pick; `None` for the whole rollout.
fn part_of(
    cx: Context,
    prepared: &Prepared,
    request: &ApplyRequest,
) -> Result<Option<BTreeSet<UnitId>>> {
    let options = &request.options;
    if let Some(batch) = &options.batch {
        let going = handoff::going(&prepared.rollout, &progress_so_far(cx, prepared)?);
        return Ok(Some(handoff::expand(cx, prepared, &going, batch)?.into_iter().collect()));
    }
    let narrows = prepared.units_narrow && !options.units.is_empty();
    Ok(narrows.then(|| options.units.iter().cloned().collect()))
}

fn refuse_out_of_turn(progress: &Progress, rollout: &Rollout, steps: &[&Step]) -> Result<()> {
    let stages = steps.chunk_by(|one, next| one.stage == next.stage);
    // An earlier stage may be waiting for a destroy in this one.
    for step in stages.filter(|stage| !stage.iter().any(|it| it.goes_early)).map(|stage| stage[0]) {
        if let Some(Wait::Blocked { reason, .. }) = progress.stage_wait(step) {
            let cause =
                format!("stage {} is refused, because {reason}", rollout.stage_of(step).name);
            return Err(fault(cause, "apply the earlier stages first"));
        }
    }
    Ok(())
}

fn confirm(cx: Context, rollout: &Rollout, steps: &[&Step]) -> Result<()> {
    cx.ci.message("Each of these is planned again, and applied if it stays within its review:");
    for step in steps {
        cx.ci.message(&format!("  {}", wording::expectation(rollout, step)));
    }
    cx.ci.message("Type yes to go on.");
    let answer = cx.ci.read_answer().context("cannot read the answer; pass --yes")?;
    let answer = answer
        .context("nothing was applied, since nobody answered; pass --yes to go on unasked")?;
    ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "nothing was applied");
    Ok(())
}
