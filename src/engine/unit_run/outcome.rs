//! A unit's run as the use cases see it: what its job files hold, with the same paths everywhere.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::UnitRun;
use super::paths::Paths;
use super::step::read_text;
use crate::app::ports::{ApplyOutcome, Dependency, EngineRun, PlanOutcome, Stop};
use crate::engine::job::JobFile;
use crate::engine::{overlay, setup};
use crate::model::{UnitId, is_variant_name};
use crate::plan::{self, RunFacts};
use crate::rollout::RunEvidence;
use crate::system;

impl EngineRun for UnitRun<'_> {
    fn engine(&self) -> &'static str {
        self.job.engine.name()
    }

    fn plan(&mut self) -> PlanOutcome {
        let mut outcome = PlanOutcome { stop: self.run_plan().err(), ..PlanOutcome::default() };
        if let Err(error) = self.read_plan(&mut outcome) {
            outcome.stop.get_or_insert(error.into());
        }
        PlanOutcome {
            stop: outcome.stop.take().map(|stop| self.normalised(stop)),
            previewed: self.previewed(),
            lock_before_init: self.lock_before_init(),
            lock_after_init: self.text_of(JobFile::LockAfterInit),
            secrets: setup::secrets(&self.setup_file()),
            evidence: self.evidence(),
            ..outcome
        }
    }

    fn check_policy(&self, program: &str, args: &[String]) -> Result<(), Stop> {
        self.run_policy(program, args).map_err(|stop| self.normalised(stop))
    }

    fn apply(&self) -> ApplyOutcome {
        let stop = self.run_apply().err().map(|stop| self.normalised(stop));
        let outputs = from_first_brace(self.text_of(JobFile::OutputsAfterApply));
        let state = from_first_brace(self.text_of(JobFile::StateAfterApply));
        let normalise = |json| self.paths().normalise(json);
        ApplyOutcome { stop, outputs: outputs.map(normalise), state: state.map(normalise) }
    }

    fn log(&self) -> String {
        self.paths().normalise(self.text_of(JobFile::Log))
    }

    fn take_trace(&self) -> String {
        let trace = self.text_of(JobFile::Trace);
        let _ = overlay::unlink(&self.job.path(JobFile::Trace));
        self.paths().normalise(trace)
    }
}

impl UnitRun<'_> {
    /// The file that holds the plan's JSON, secrets and all.
    pub(super) fn plan_json(&self) -> Option<PathBuf> {
        Some(self.job.path(JobFile::PlanJson)).filter(|path| path.exists())
    }

    /// The upstreams whose planned outputs the unit was given.
    pub(super) fn previewed(&self) -> BTreeSet<UnitId> {
        self.text_of(JobFile::Previewed).lines().map(UnitId::from).collect()
    }

    /// Fills in the dependencies, the JSON and the version. A dependency's record that cannot be
    /// read fails the plan, since it may be the one that tells of a mock.
    fn read_plan(&self, outcome: &mut PlanOutcome) -> Result<()> {
        for path in overlay::entries(&self.job.path(JobFile::Dependencies)) {
            let record: Dependency = serde_json::from_slice(&fs_err::read(&path)?)
                .context("the record of a dependency's outputs is damaged; run again")?;
            outcome.dependencies.push(record);
        }
        outcome.code = serde_json::from_str(&self.text_of(JobFile::CodeFacts)).unwrap_or_default();
        outcome.stored_state = from_first_brace(self.text_of(JobFile::StoredState));
        let Some(file) = self.plan_json() else { return Ok(()) };
        plan::check_size(fs_err::metadata(&file)?.len())
            .context("cannot read the engine's plan")?;
        let text = fs_err::read_to_string(&file)?;
        let json = from_first_brace(text).unwrap_or_default();
        let facts: RunFacts = serde_json::from_str(&json).unwrap_or_default();
        let view = self.job.path(JobFile::View).display().to_string();
        for file in facts.written_files() {
            let file = self.job.own.dir.join(file.strip_prefix(&view).unwrap_or(file));
            if let Some(file) = file.canonicalize().ok().filter(|it| it.starts_with(&self.root)) {
                self.session.work_tree().watch_generated_file(file);
            }
        }
        outcome.engine_version = facts.terraform_version;
        outcome.json = Some(self.paths().normalise(json));
        Ok(())
    }

    fn evidence(&self) -> RunEvidence {
        let listed = self.text_of(JobFile::Workspaces);
        // The engine marks the selected workspace with `*`, and indents the others.
        let names = listed.lines().filter_map(|line| line.strip_prefix("  "));
        let others = names.filter(|name| is_variant_name(name) && *name != "default");
        let variable =
            |name| self.environment.get(name).cloned().or_else(|| system::variable(name));
        let lines = ["TF_CLI_ARGS", "TF_CLI_ARGS_plan"].into_iter().filter_map(variable);
        let extra_args = &self.plan_args[self.unit.var_files.len()..];
        RunEvidence {
            other_workspaces: others.map(String::from).collect(),
            has_extra_var_file: lines.chain(extra_args.to_vec()).any(|it| it.contains("-var-file")),
        }
    }

    /// The unit's effective lock file, or the one that came with a remote source.
    fn lock_before_init(&self) -> String {
        match &self.unit.locks.effective {
            Some(path) => {
                let lock = self.session.work_tree().original_lock(&path.on_disk(&self.root));
                String::from_utf8_lossy(&lock.unwrap_or_default()).into_owned()
            }
            None if self.unit.module.is_some() => String::new(),
            None if self.job.path(JobFile::LockBeforeInit).exists() => {
                self.text_of(JobFile::LockBeforeInit)
            }
            None => self.text_of(JobFile::LockAfterInit),
        }
    }

    fn text_of(&self, file: JobFile) -> String {
        read_text(&self.job.path(file))
    }

    fn paths(&self) -> Paths {
        Paths::new(&self.root, &self.job.path(JobFile::View))
    }

    fn normalised(&self, stop: Stop) -> Stop {
        match stop {
            Stop::Failed(text) => Stop::Failed(self.paths().normalise(text)),
            Stop::NoPreview(text) => Stop::NoPreview(self.paths().normalise(text)),
            Stop::TimedOut | Stop::Interrupted => stop,
        }
    }
}

/// The JSON in `text`. The engine may print a warning about its own configuration first.
fn from_first_brace(mut text: String) -> Option<String> {
    text.drain(..text.find("{\"").or_else(|| text.find('{'))?);
    Some(text)
}
