//! A plan that was just made: redacted for showing, and still there to be applied.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;

use super::failure::{Cause, Failure, POLICY_REFUSED, explain, without_plan};
use super::secret_outputs::SecretOutputs;
use super::target::RunTarget;
use super::{locks, mocks};
use crate::app::ports::{EngineRun, Stop};
use crate::config::Config;
use crate::model::UnitId;
use crate::plan::{self, Action, Masked, Masker, Mode, Plan, Reading, Redacted, guard};
use crate::preview::stand_in;
use crate::rollout;
use crate::wire::result::{Phase, UnitResult};

const STATE_UNREAD: &str = "The apply's other lines are left out, since it may have made a secret and its new state could not be read.\n";

pub struct LivePlan<'a> {
    pub plan: Plan,
    /// The version that `init` selected, by provider source.
    pub providers: BTreeMap<String, String>,
    /// The dependencies for which `mock_outputs` stood in.
    pub mocked: Vec<String>,
    /// Terragrunt's configuration leaves the unit out, so the plan is empty.
    pub excluded: bool,
    /// Why the plan seems to rest on the wrong state or variables, so that it is never applied.
    pub wrong_guess: Option<String>,
    unit: UnitId,
    /// Sentences on what `init` resolved that the effective lock did not pin.
    unpinned: Vec<String>,
    /// The upstreams whose planned outputs it was given.
    previewed: BTreeSet<UnitId>,
    engine_version: Option<String>,
    run: Box<dyn EngineRun + 'a>,
    config: &'a Config,
    secret_outputs: &'a SecretOutputs,
    masker: Masker,
    /// The masker has learnt the plan's secrets.
    is_read: bool,
    /// How many bytes the log had when the apply began.
    apply_began: Option<usize>,
}

impl<'a> LivePlan<'a> {
    pub(super) fn make(
        mut run: Box<dyn EngineRun + 'a>,
        target: &RunTarget,
        mode: Mode,
        config: &'a Config,
        secret_outputs: &'a SecretOutputs,
    ) -> Result<Self, Failure> {
        let outcome = run.plan();
        let mut live = Self {
            plan: Plan { mode, ..Plan::default() },
            providers: locks::versions(&outcome.lock_after_init),
            mocked: mocks::used(target.unit, &outcome.dependencies),
            excluded: outcome.json.is_none(),
            wrong_guess: None,
            unit: target.unit.id.clone(),
            unpinned: locks::unpinned(&outcome.lock_before_init, &outcome.lock_after_init),
            previewed: outcome.previewed,
            engine_version: outcome.engine_version,
            masker: Masker::new(&config.report),
            is_read: false,
            apply_began: None,
            secret_outputs,
            config,
            run,
        };
        let mut secrets = secret_outputs.known_to(target, &outcome.dependencies, &config.report);
        secrets.stored_state = outcome.stored_state;
        // A plan that fails early has no JSON, and its error may quote these.
        secrets.inherited.iter().for_each(|secret| live.masker.add_value(secret));
        for secret in outcome.secrets.iter().chain(outcome.code.secrets()) {
            live.masker.add_secret(secret);
        }
        let ignore_drift = config.report.ignore_drift.clone();
        let reading = Reading { mode, secrets, code: outcome.code, ignore_drift };
        let read = outcome.json.map_or(Ok(()), |json| live.read_plan(&json, &reading));
        live.trace();
        if let Some(stop) = outcome.stop {
            return Err(live.failure(stop));
        }
        // This failure has no log: the plan's text may hold secrets that only its JSON could name.
        read?;
        live.wrong_guess = rollout::wrong_guess(target.unit, &live.plan, &outcome.evidence);
        secret_outputs.record_plan(&live.unit, &live.plan);
        Ok(live)
    }

    /// Applies the saved plan, with no time limit, and returns the outputs that the state then holds.
    pub fn apply(&mut self) -> Result<BTreeMap<String, Redacted>, Failure> {
        if self.excluded || !self.plan.has_changes() {
            return Ok(self.outputs_on(|output| &output.before));
        }
        self.apply_began = Some(self.run.log().len());
        let outcome = self.run.apply();
        // A state that could not be written is not the one that was read back.
        if let Some(state) = outcome.state.filter(|_| !self.run.log().contains("errored.tfstate"))
            && let Err(error) = plan::learn_state(state.as_bytes(), &mut self.masker)
        {
            tracing::debug!("{}: cannot read the new state: {error}", self.unit);
        }
        let read = |json: String| plan::read_outputs(json.as_bytes(), &mut self.masker).ok();
        let outputs = outcome.outputs.and_then(read).filter(|_| !self.masker.awaits_state());
        if let Some(outputs) = &outputs {
            self.secret_outputs.record_applied(&self.unit, outputs);
        }
        self.trace();
        match outcome.stop {
            Some(stop) => Err(self.failure(stop)),
            None => Ok(outputs.unwrap_or_else(|| self.outputs_on(|output| &output.after))),
        }
    }

    /// What `--approve` takes to accept this plan.
    pub fn digest(&self) -> String {
        guard::digest(&self.unit, &self.plan, &self.providers, &self.config.apply.volatile)
    }

    /// `review` with this plan's secrets hidden too, so that the two compare.
    pub fn masked_alike(&self, review: &Plan) -> Plan {
        review.masked_again(&self.masker)
    }

    /// All that the engine printed, masked.
    pub fn log(&self) -> Masked {
        if self.masker.addresses_only() {
            return Masked::default();
        }
        let log = self.run.log();
        let Some(began) = self.apply_began.filter(|_| self.masker.awaits_state()) else {
            return self.mask(log);
        };
        let (of_plan, of_apply) = log.split_at_checked(began).unwrap_or(("", &log));
        let of_apply = self.masker.mask_apply(of_apply);
        self.mask(of_plan.to_owned()).edited(|of_plan| format!("{of_plan}{of_apply}{STATE_UNREAD}"))
    }

    /// Puts the plan, and all that is known of its making, into `result`.
    pub fn describe_in(self, result: &mut UnitResult) {
        let engine = self.run.engine();
        result.digest = Some(self.digest());
        result.engine = Some(match self.engine_version {
            Some(version) => format!("{engine} {version}"),
            None => engine.to_owned(),
        });
        result.basis.previews = self.previewed.into_iter().collect();
        if let Some(reason) = self.wrong_guess.filter(|_| result.phase == Phase::Plan) {
            result.notes.push(format!("`apply` will hold it: {reason}."));
        }
        result.basis.mocks = self.mocked;
        result.providers = self.providers;
        result.unpinned = self.unpinned;
        result.plan = Some(self.plan);
    }

    fn outputs_on(
        &self,
        side: impl Fn(&plan::OutputChange) -> &Redacted,
    ) -> BTreeMap<String, Redacted> {
        let outputs = self.plan.outputs.iter();
        let present = outputs.filter(|it| !side(it).is_null() || it.action == Action::NoOp);
        present.map(|output| (output.name.clone(), side(output).clone())).collect()
    }

    fn read_plan(&mut self, json: &str, reading: &Reading) -> anyhow::Result<()> {
        self.plan = plan::read(json.as_bytes(), reading, &mut self.masker)
            .context("cannot read the engine's plan")?;
        self.is_read = true;
        Ok(())
    }

    pub(super) fn check_policy(&self) -> Result<(), Failure> {
        let Some((program, args)) = self.config.plan.policy.split_first() else { return Ok(()) };
        let checked = self.run.check_policy(program, args);
        self.trace();
        let stop = match checked {
            Ok(()) => return Ok(()),
            Err(Stop::Failed(text)) => {
                Stop::Failed(format!("{POLICY_REFUSED} `{program}`\n{text}"))
            }
            Err(stop) => stop,
        };
        Err(Failure { cause: Cause::Other, ..self.failure(stop) })
    }

    /// Passes the engine's part of the verbose log on, masked.
    fn trace(&self) {
        for line in self.mask(self.run.take_trace()).lines() {
            tracing::debug!("{}: {line}", self.unit);
        }
    }

    fn failure(&self, stop: Stop) -> Failure {
        let cause = match stop {
            Stop::Failed(_) => Cause::Error,
            Stop::NoPreview(_) => Cause::NoPreview,
            Stop::TimedOut | Stop::Interrupted => Cause::Other,
        };
        let message = match stop {
            Stop::NoPreview(reason) => self.mask(reason),
            Stop::Interrupted => "interrupted".into(),
            Stop::TimedOut => Masked::own_words(format!(
                "stopped at the time limit of {} min: raise `plan.timeout_minutes` if it needs longer",
                self.config.plan.timeout_minutes
            )),
            Stop::Failed(text) => {
                let is_apply = self.apply_began.is_some();
                let text = if is_apply { self.masker.mask_apply(&text) } else { self.mask(text) };
                text.edited(|text| explain(text, self.run.engine(), self.masker.addresses_only()))
            }
        };
        Failure { cause, message, log: self.log() }
    }

    fn mask(&self, text: String) -> Masked {
        let text = if self.is_read { text } else { without_plan(text) };
        self.masker.mask(&text).edited(|text| stand_in::replace(text, plan::UNKNOWN).into_owned())
    }
}
