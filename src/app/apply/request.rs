//! What an apply is asked to do, and what it has found to do.

use anyhow::{Result, bail, ensure};

use crate::app::behind::Behind;
use crate::app::context::Context;
use crate::app::detect::{Change, Detection, Snapshot};
use crate::app::ports::RunInfo;
use crate::app::runner::RunOptions;
use crate::command::{self, Command};
use crate::config::Config;
use crate::model::UnitId;
use crate::plan::Mode;
use crate::rollout::{self, Invocation};
use crate::wire::result::{Phase, Status, UnitResult};
use crate::wire::rollout::{Rollout, RolloutStage};

#[derive(Clone, Debug, Default)]
pub struct ApplyRequest {
    pub change: Change,
    /// Without one, every stage but the explicit ones.
    pub stage: Option<String>,
    /// The digests of held plans that may be applied.
    pub approvals: Vec<String>,
    pub refresh_only: bool,
    /// Removed units to take off the ledger, and not to destroy.
    pub forget: Vec<UnitId>,
    /// Do not ask before starting.
    pub yes: bool,
    /// The branch whose merges are applied, if not the default branch.
    pub branch: Option<String>,
    /// Take the results of `plan` as the review, also where the trigger would follow merges.
    pub local: bool,
    /// In a comment's run, the commit that `command` has pinned: the branch's, or a pull request's.
    pub pinned: Option<String>,
    /// The results directory as the user named it, for commands that are printed.
    pub results_flag: Option<String>,
    pub options: RunOptions,
}

impl ApplyRequest {
    pub fn stages(&self, config: &Config) -> Result<Vec<RolloutStage>> {
        rollout::stages_if_known(config, self.stage.as_deref()).map_err(anyhow::Error::msg)
    }

    /// With the digests that the run's comment approves. They are read from the event, so that no
    /// text of the comment passes through a workflow.
    pub fn with_comment(&self, run: &RunInfo) -> Self {
        let mut request = self.clone();
        let comment = run.pull_comment().filter(|_| self.pinned.is_some());
        let line = comment.and_then(|(_, comment)| command::line_in(&comment.body));
        if let Some(Ok(Command::Approve { digests })) = line.map(command::parse) {
            request.approvals.extend(digests);
        }
        request
    }

    /// The flags that a printed command ends with.
    pub fn last_flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        if let Some(branch) = &self.branch {
            flags.extend(["--branch".to_owned(), branch.clone()]);
        }
        if self.yes {
            flags.push("--yes".to_owned());
        }
        flags
    }
}

/// Which job of a workflow's run this is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Job {
    First,
    Applying,
    Last,
}

/// A rollout, and the tree to carry it out in.
pub struct Prepared {
    pub rollout: Rollout,
    pub detection: Detection,
    /// The request's units pick among the steps. On a dispatch they add steps instead.
    pub units_narrow: bool,
    /// How a person starts another apply of this rollout.
    pub invocation: Invocation,
    pub behind: Option<Behind>,
}

/// What earlier jobs and runs did at the rollout's commit. What is pending is worked out afresh.
pub fn earlier_results(cx: Context, rollout: &Rollout) -> Result<Vec<UnitResult>> {
    let units = rollout.steps.iter().map(|step| &step.unit);
    let mut found = cx.results.of(Phase::Apply).read_all(units, &rollout.origin, cx.ci)?;
    found.retain(|result| {
        result.origin.commit == rollout.origin.commit
            && (rollout.refresh_only || result.mode != Mode::RefreshOnly)
            && !matches!(result.status, Status::Pending { .. })
    });
    Ok(found)
}

/// Fails for a named unit that is no step, or that the named stage leaves out.
pub fn check_units(rollout: &Rollout, head: &Snapshot, request: &ApplyRequest) -> Result<()> {
    for id in &request.options.units {
        let Some(step) = rollout.steps.iter().find(|step| step.unit == *id) else {
            let hint = head.nearest_unit(id.as_str()).map(|meant| format!("did you mean {meant}?"));
            bail!(
                "there is no unit `{id}`; {}",
                hint.as_deref().unwrap_or("`tfripple graph` lists them")
            );
        };
        let stage = &rollout.stage_of(step).name;
        ensure!(
            step.in_this_run || request.stage.is_none(),
            "{id} is applied with the stage {stage}, so it takes --stage {stage}"
        );
    }
    Ok(())
}
