//! What `plan` and `apply` share: running one unit, and running many in order.

mod executor;
mod failure;
mod live_plan;
mod locks;
mod lookups;
mod mocks;
mod narrator;
mod secret_outputs;
mod target;

use std::time::Duration;

pub use executor::{Done, execute};
pub use failure::{Cause, Failure};
pub use live_plan::LivePlan;
use narrator::{Narrator, StoreEarly};
use secret_outputs::SecretOutputs;
pub use target::RunTarget;

use super::context::Context;
use super::ports::{EngineSession, RunPhase, UnitRequest};
use crate::config::Config;
use crate::model::UnitId;
use crate::plan::Mode;
use crate::preview::Preview;
use crate::schedule::Batch;
use crate::wire::ledger::Ledger;
use crate::wire::result::UnitResult;

/// Which units to run, and how.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    pub units: Vec<UnitId>,
    /// The units of one matrix entry.
    pub batch: Option<Batch>,
    /// How many units may run at once.
    pub jobs: usize,
    /// Leave the engines' text out of the log, except for failures.
    pub quiet: bool,
    /// More arguments for the engine's `plan`.
    pub engine_args: Vec<String>,
}

/// Plans units. It restores the work tree when it is dropped.
pub struct Runner<'a> {
    session: Box<dyn EngineSession + 'a>,
    narrator: Narrator<'a>,
    config: &'a Config,
    phase: RunPhase,
    engine_args: Vec<String>,
    secret_outputs: SecretOutputs,
}

impl<'a> Runner<'a> {
    pub fn new(cx: Context<'a>, config: &'a Config, options: &RunOptions) -> anyhow::Result<Self> {
        Ok(Self {
            session: cx.engine.open()?,
            narrator: Narrator { ci: cx.ci, quiet: options.quiet, store_early: None },
            config,
            phase: RunPhase::Plan,
            engine_args: [&config.plan.args[..], &options.engine_args].concat(),
            secret_outputs: SecretOutputs::default(),
        })
    }

    /// Makes plans that are to be applied: they take the state lock, and each `setup` is told.
    pub fn for_apply(mut self) -> Self {
        self.phase = RunPhase::Apply;
        self
    }

    /// Has `store` called for a unit whose engine is slow to stop after a signal. A cancelled job
    /// is killed within seconds, and would else leave no result.
    pub fn on_stop(mut self, store: StoreEarly<'a>) -> Self {
        self.narrator.store_early = Some(store);
        self
    }

    /// Hides in readers the outputs in which another job's plan found a secret.
    pub fn note_secret_outputs(&self, result: &UnitResult) {
        if let Some(plan) = &result.plan {
            self.secret_outputs.record_plan(&result.unit, plan);
        }
        self.secret_outputs.record_applied(&result.unit, &result.outputs);
    }

    /// Hides in readers the outputs in which an earlier run found a secret.
    pub fn note_ledger(&self, ledger: &Ledger) {
        for (unit, names) in &ledger.secret_outputs {
            self.secret_outputs.add(unit, names.iter());
        }
    }

    /// The top of the work tree, as the engines see it.
    pub fn root(&self) -> String {
        self.session.root()
    }

    /// Plans against applied state, or against the planned outputs in `preview`. Drop the plan when
    /// the unit is done: until then it holds the unit's directory.
    pub fn plan(
        &self,
        target: &RunTarget,
        mode: Mode,
        preview: Option<Preview>,
    ) -> Result<LivePlan<'_>, Failure> {
        if let Some(refusal) = &target.unit.refusal {
            return Err(anyhow::anyhow!("it is not run: {refusal}").into());
        }
        let mut plan_args = match mode {
            Mode::Normal => Vec::new(),
            Mode::RefreshOnly => vec!["-refresh-only".to_owned()],
            Mode::Destroy => vec!["-destroy".to_owned()],
        };
        plan_args.extend_from_slice(&self.engine_args);
        let is_aside = preview.as_ref().is_some_and(|preview| preview.is_aside);
        let request = UnitRequest {
            unit: target.unit,
            phase: self.phase,
            upstreams: target.read_by_terragrunt(),
            commit: target.from_commit,
            init_args: &self.config.plan.init_args,
            plan_args,
            preview,
            has_policy: !self.config.plan.policy.is_empty(),
            time_limit: Duration::from_secs(self.config.plan.timeout_minutes.saturating_mul(60)),
        };
        let run = self.session.start(request).map_err(Failure::from)?;
        let live =
            LivePlan::make(run, target, mode, self.config, &self.secret_outputs, &self.narrator)?;
        if !is_aside {
            live.check_policy()?;
        }
        Ok(live)
    }
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        for failure in self.session.restore() {
            self.narrator.ci.warn(failure);
        }
    }
}
