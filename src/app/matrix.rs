//! Hands a schedule to the later jobs of a workflow.

use anyhow::{Context, Result};

use super::detect::Detection;
use super::ports::Ci;
use crate::fault::fault;
use crate::model::UnitId;
use crate::schedule::{self, Batch, Work};
use crate::wire;

#[derive(Clone, Copy, Debug)]
pub struct MatrixLimits {
    pub max_waves: usize,
    pub max_jobs: usize,
    /// How many connected units may share a job.
    pub pack: Option<usize>,
}

/// Writes the matrices of `work` as step outputs, or to stdout where there is no runner, and its
/// waves as the step's summary.
pub fn publish(
    ci: &dyn Ci,
    detection: &Detection,
    work: &Work,
    limits: MatrixLimits,
) -> Result<()> {
    let MatrixLimits { max_waves, max_jobs, pack } = limits;
    let schedule = work.schedule;
    let packed = pack.map(|size| work.packed(size));
    let work = &Work {
        schedule: packed.as_ref().unwrap_or(schedule),
        removed: work.removed.clone(),
        ..*work
    };
    let spans = work.fold(max_waves).map_err(|needed| {
        fault(
            format!(
                "this change takes {needed} matrices, because units of two stages or `job` \
                 settings share no job, but --max-waves is {max_waves}"
            ),
            format!(
                "run `tfripple init --max-waves {needed}`, or add wave jobs to your own workflow"
            ),
        )
    })?;
    let config = &detection.head.config;
    let mut outputs = wire::matrix::outputs(work, config, &spans, max_waves, max_jobs)
        .context("the matrices do not fit in GitHub's limits on outputs; lower --max-waves")?;
    let base = detection.base.as_ref().and_then(|base| base.commit.clone());
    outputs.push(("base".into(), base.unwrap_or_default()));
    outputs.push(("head".into(), detection.head.commit.clone().unwrap_or_default()));

    let selection = &detection.selection;
    if let Some(room) = ci.summary_room() {
        // Half, because the command may have more to add to this step's summary.
        ci.append_summary(&schedule::as_markdown(schedule, selection, room / 2))?;
    }
    if ci.set_outputs(&outputs)? {
        return ci.print(&schedule::as_text(schedule, selection));
    }
    ci.data(&outputs.iter().map(|(name, value)| format!("{name}={value}\n")).collect::<String>())
}

/// The units of `batch`, in the order to run them.
pub fn expand(work: &Work, batch: &Batch) -> Result<Vec<UnitId>> {
    let units = work.expand(batch).ok_or_else(|| {
        fault(
            format!("the batch {batch} is not part of this change"),
            "give this job the same commit, --base and --all as the job that made the matrix; \
             `plan` takes batches that were made with `--for plan`",
        )
    })?;
    Ok(units.iter().map(|unit| unit.id.clone()).collect())
}
