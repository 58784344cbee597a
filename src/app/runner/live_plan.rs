//! A plan that was just made: redacted for showing, and still there to be applied.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;

use super::failure::{Cause, Failure, POLICY_REFUSED, explain, state_lock, without_plan};
use super::narrator::Narrator;
use super::secret_outputs::SecretOutputs;
use super::target::RunTarget;
use super::{locks, lookups, mocks};
use crate::app::ports::{EngineRun, Event, Excluded, LastWrite, PlanOutcome, Stop};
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
    excluded: Option<Excluded>,
    is_new_workspace: bool,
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
    narrator: &'a Narrator<'a>,
    masker: Masker,
    /// The masker has learnt the plan's secrets.
    is_read: bool,
    /// What the apply printed, unmasked.
    apply_log: Option<String>,
}

impl<'a> LivePlan<'a> {
    pub(super) fn make(
        mut run: Box<dyn EngineRun + 'a>,
        target: &RunTarget,
        mode: Mode,
        config: &'a Config,
        secret_outputs: &'a SecretOutputs,
        narrator: &'a Narrator<'a>,
    ) -> Result<Self, Failure> {
        let id = &target.unit.id;
        // A plan that fails early has no JSON, and its error may quote what is known to be secret.
        let first_secrets = |outcome: &PlanOutcome| {
            let known = secret_outputs.known_to(target, &outcome.dependencies, &config.report);
            let mut masker = Masker::new(&config.report);
            known.inherited.iter().for_each(|secret| masker.add_value(secret));
            for secret in outcome.secrets.iter().chain(outcome.code.secrets()) {
                masker.add_secret(secret);
            }
            (known, masker)
        };
        let outcome = run.plan(&|event| match event {
            Event::Stopping { known, log } => {
                let masker = first_secrets(known).1;
                let log = if masker.addresses_only() { "" } else { log };
                narrator.stopping(id, masker.mask(&without_plan(log.to_owned())));
            }
            Event::Notice(text) => narrator.say(id, text),
            Event::Printed(_) => {}
        });
        let (mut secrets, masker) = first_secrets(&outcome);
        let mocked = mocks::used(target, &outcome.dependencies, &outcome.previewed);
        let mut live = Self {
            plan: Plan { mode, ..Plan::default() },
            providers: locks::versions(&outcome.lock_after_init),
            mocked: mocked.dependencies,
            excluded: outcome.excluded,
            is_new_workspace: outcome.is_new_workspace,
            wrong_guess: None,
            unit: id.clone(),
            unpinned: locks::unpinned(&outcome.lock_before_init, &outcome.lock_after_init),
            previewed: outcome.previewed,
            engine_version: outcome.engine_version,
            masker,
            is_read: false,
            apply_log: None,
            secret_outputs,
            narrator,
            config,
            run,
        };
        secrets.stored_state = outcome.stored_state;
        let ignore_drift = config.report.ignore_drift.clone();
        let reading = Reading { mode, secrets, code: outcome.code, ignore_drift };
        let read = outcome.json.map_or(Ok(()), |json| live.read_plan(&json, &reading));
        live.trace();
        if let Some(stop) = outcome.stop {
            return Err(live.failure(stop));
        }
        // This failure has no log: the plan's text may hold secrets that only its JSON could name.
        read?;
        live.wrong_guess = rollout::wrong_guess(target.unit, &live.plan, &outcome.evidence)
            .or_else(|| lookups::unexplained(target, &outcome.dependencies))
            .or(mocked.doubt.filter(|_| live.plan.has_changes()));
        secret_outputs.record_plan(&live.unit, &live.plan);
        Ok(live)
    }

    /// Applies the saved plan, with no time limit, and returns the outputs that the state then holds.
    pub fn apply(&mut self) -> Result<BTreeMap<String, Redacted>, Failure> {
        if !self.plan.has_changes() {
            return Ok(self.outputs_on(|output| &output.before));
        }
        let outcome = self.run.apply(&|event| match event {
            Event::Printed(lines) => self.narrator.progress(&self.unit, lines, &self.masker),
            Event::Notice(text) => self.narrator.say(&self.unit, text),
            Event::Stopping { log, .. } => {
                self.narrator.stopping(&self.unit, self.log_with(Some(log)))
            }
        });
        self.apply_log = Some(outcome.log);
        let is_saved = !matches!(outcome.last_write, LastWrite::Failed { .. });
        // A state that could not be written is not the one that was read back.
        if let Some(state) = outcome.state.filter(|_| is_saved)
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
            Some(stop) => Err(self.failure(stop).after(&outcome.last_write, &self.unit)),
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

    /// Terragrunt's configuration leaves the unit out of this run, so the plan is empty.
    pub fn is_excluded(&self) -> bool {
        self.excluded == Some(Excluded::Wholly)
    }

    /// All that the engine printed, masked.
    pub fn log(&self) -> Masked {
        self.log_with(self.apply_log.as_deref())
    }

    fn log_with(&self, of_apply: Option<&str>) -> Masked {
        if self.masker.addresses_only() {
            return Masked::default();
        }
        let of_plan = self.mask(self.run.log());
        let Some(of_apply) = of_apply else { return of_plan };
        let of_apply = self.masker.mask_apply(of_apply);
        let remark = if self.masker.awaits_state() { STATE_UNREAD } else { "" };
        of_plan.edited(|of_plan| format!("{of_plan}{of_apply}{remark}"))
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
        if self.excluded == Some(Excluded::FromApply) {
            result.notes.push("Terragrunt's configuration excludes it from `apply`.".into());
        }
        if self.is_new_workspace {
            result.notes.push("Its workspace does not exist yet. `apply` will create it.".into());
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
                let is_apply = self.apply_log.is_some();
                let held = state_lock(&text, &self.unit).map(|held| self.masker.mask(&held));
                let text = if is_apply { self.masker.mask_apply(&text) } else { self.mask(text) };
                let engine = self.run.engine();
                held.unwrap_or_else(|| {
                    text.edited(|text| explain(text, engine, self.masker.addresses_only()))
                })
            }
        };
        Failure { cause, message, log: self.log() }
    }

    fn mask(&self, text: String) -> Masked {
        let text = if self.is_read { text } else { without_plan(text) };
        self.masker.mask(&text).edited(|text| stand_in::replace(text, plan::UNKNOWN).into_owned())
    }
}
