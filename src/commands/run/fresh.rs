//! A plan that was just made: redacted for showing, and still there to be applied.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::Context;

use super::carriers::Carriers;
use super::facts::{Facts, Paths};
use super::failure::{Cause, Failure, Stopped, explain, without_plan};
use super::{Subject, locks, mocks, policy};
use crate::config::Config;
use crate::engine::{Stop, UnitRun};
use crate::model::UnitId;
use crate::plan::{self, Action, KnownSecrets, Masker, Mode, Plan, Redacted};
use crate::preview::stand_in;

pub struct Fresh<'a> {
    pub plan: Plan,
    /// The version that `init` selected, by provider source.
    pub providers: BTreeMap<String, String>,
    /// Sentences on what `init` resolved that the effective lock did not pin.
    pub unpinned: Vec<String>,
    /// The dependencies for which `mock_outputs` stood in.
    pub mocked: Vec<String>,
    /// The upstreams whose planned outputs it was given.
    pub previewed: BTreeSet<UnitId>,
    /// The engine and its version.
    pub engine: String,
    /// Terragrunt's configuration leaves the unit out, so the plan is empty.
    pub excluded: bool,
    run: UnitRun<'a>,
    config: &'a Config,
    masker: Masker,
    /// The masker has learnt the plan's secrets.
    is_read: bool,
    paths: Paths,
    applied_outputs: Option<BTreeMap<String, Redacted>>,
}

impl<'a> Fresh<'a> {
    pub(super) fn plan(
        mut run: UnitRun<'a>,
        subject: &Subject,
        mode: Mode,
        config: &'a Config,
        carriers: &Carriers,
    ) -> Result<Self, Stopped> {
        let planned = run.plan();
        let dependencies = run.dependencies();
        let (before, after) = (run.lock_before_init(subject.unit), run.lock_after_init());
        let mut fresh = Self {
            plan: Plan { mode, ..Plan::default() },
            providers: locks::versions(&after),
            unpinned: locks::unpinned(&before, &after),
            mocked: mocks::used(subject.unit, &dependencies),
            previewed: run.previewed(),
            engine: run.engine.name().to_owned(),
            excluded: run.plan_json().is_none(),
            masker: Masker::new(&config.report),
            is_read: false,
            paths: Paths::new(&run.root, &run.scratch_dir()),
            applied_outputs: None,
            config,
            run,
        };
        carriers.teach(&mut fresh.masker, subject, &dependencies);
        let hints = KnownSecrets { mode, ..carriers.hints(subject, &config.report) };
        let read = fresh.read_plan(&hints);
        planned.map_err(|stop| fresh.failure(stop))?;
        // The plan's text may hold secrets that only its JSON could have named.
        read.map_err(Stopped::before_running)?;
        let checked = policy::check(&config.plan.policy, &fresh.run, subject.unit);
        checked.map_err(|stop| Stopped { cause: Cause::Other, ..fresh.failure(stop) })?;
        carriers.learn(&subject.unit.id, &fresh.plan);
        Ok(fresh)
    }

    /// Applies the saved plan. It has no time limit.
    pub fn apply(&mut self) -> Result<(), Failure> {
        if self.excluded {
            return Ok(());
        }
        let applied = self.run.apply();
        // This also teaches the masker the secrets that the apply made.
        let outputs = self.run.outputs_after_apply().map(|json| self.paths.normalise(json));
        let outputs =
            outputs.and_then(|json| plan::read_outputs(json.as_bytes(), &mut self.masker).ok());
        self.applied_outputs =
            Some(outputs.unwrap_or_else(|| self.outputs_on(|output| &output.after)));
        applied.map_err(|stop| self.failure(stop).failure)
    }

    /// The outputs that the state holds now.
    pub fn outputs(&self) -> Result<BTreeMap<String, Redacted>, Failure> {
        Ok(self.applied_outputs.clone().unwrap_or_else(|| self.outputs_on(|output| &output.before)))
    }

    /// `review` with this plan's secrets hidden too, so that the two compare.
    pub fn masked_alike(&self, review: &Plan) -> Plan {
        review.masked_again(&self.masker)
    }

    /// All that the engine printed, masked.
    pub fn log(&self) -> String {
        if self.masker.addresses_only() { String::new() } else { self.mask(self.run.log()) }
    }

    fn outputs_on(
        &self,
        side: impl Fn(&plan::OutputChange) -> &Redacted,
    ) -> BTreeMap<String, Redacted> {
        let present = self
            .plan
            .outputs
            .iter()
            .filter(|output| !side(output).is_null() || output.action == Action::NoOp);
        present.map(|output| (output.name.clone(), side(output).clone())).collect()
    }

    fn read_plan(&mut self, hints: &KnownSecrets) -> anyhow::Result<()> {
        let Some(file) = self.run.plan_json() else { return Ok(()) };
        let unreadable = "cannot read the engine's plan";
        plan::check_size(file.metadata()?.len()).context(unreadable)?;
        let json = self.paths.normalise(fs::read_to_string(&file).context(unreadable)?);
        // The engine may print a warning about its own configuration first.
        let json = &json[json.find("{\"").unwrap_or(0)..];
        self.plan = plan::read(json.as_bytes(), hints, &mut self.masker).context(unreadable)?;
        self.is_read = true;
        let facts = Facts::of(json);
        self.engine.extend(facts.engine_version.map(|version| format!(" {version}")));
        for file in &facts.written_files {
            self.run.discard_later(&self.paths.expand(file));
        }
        Ok(())
    }

    fn failure(&self, stop: Stop) -> Stopped {
        let cause = match stop {
            Stop::Failed(_) => Cause::Error,
            Stop::Refused(_) => Cause::NoPreview,
            Stop::TimedOut | Stop::Interrupted => Cause::Other,
        };
        let message = match stop {
            Stop::Refused(reason) => self.mask(reason),
            Stop::Interrupted => "interrupted".to_owned(),
            Stop::TimedOut => format!(
                "stopped at the time limit of {} min: raise `plan.timeout_minutes` if it needs longer",
                self.config.plan.timeout_minutes
            ),
            Stop::Failed(text) => {
                explain(&self.mask(text), self.run.engine, self.masker.addresses_only())
            }
        };
        Stopped { cause, failure: Failure { message, log: self.log() } }
    }

    fn mask(&self, text: String) -> String {
        let text = if self.is_read { text } else { without_plan(text) };
        let text = self.paths.normalise(text);
        stand_in::replace(&self.masker.mask(&text), "(known after apply)").into_owned()
    }
}
