//! A unit's run as the use cases see it: what its job files hold, with the same paths everywhere.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::UnitRun;
use super::paths::Paths;
use crate::app::ports::{
    ApplyOutcome, Dependency, EngineRun, LastWrite, PlanOutcome, Stop, Watcher,
};
use crate::engine::document::json_in;
use crate::engine::job::JobFile;
use crate::engine::job::read_text;
use crate::engine::{log, overlay, setup};
use crate::model::{RepoPath, UnitId, is_variant_name};
use crate::plan::{self, RunFacts};
use crate::rollout::RunEvidence;
use crate::system;

impl EngineRun for UnitRun<'_> {
    fn engine(&self) -> &'static str {
        self.job.engine.name()
    }

    fn plan(&mut self, watcher: Watcher) -> PlanOutcome {
        let stop = self.run_plan(watcher).err();
        let mut outcome = PlanOutcome { stop, ..self.known_so_far() };
        if let Err(error) = self.read_plan(&mut outcome) {
            outcome.stop.get_or_insert(error.into());
        }
        let workspace = self.job.cached_workspace(&self.job.own);
        PlanOutcome {
            stop: outcome.stop.take().map(|stop| self.normalised(stop)),
            excluded: self.excluded,
            is_new_workspace: workspace.metadata().is_ok_and(|record| record.len() > 0),
            previewed: self.previewed(),
            lock_before_init: self.lock_before_init(),
            lock_after_init: self.text_of(JobFile::LockAfterInit),
            evidence: self.evidence(),
            ..outcome
        }
    }

    fn check_policy(&self, program: &str, args: &[String]) -> Result<(), Stop> {
        self.run_policy(program, args).map_err(|stop| self.normalised(stop))
    }

    fn apply(&self, watcher: Watcher) -> ApplyOutcome {
        let stop = self.run_apply(watcher).err().map(|stop| self.normalised(stop));
        let json_of = |file| Some(self.paths().normalise(json_in(self.text_of(file))?));
        let mut last_write = serde_json::from_str(&self.text_of(JobFile::LastWrite));
        if let Ok(LastWrite::Failed { kept_at: Some(path), .. }) = &mut last_write {
            let inside = Path::new(path).strip_prefix(&self.session.root);
            *path = inside.map_or_else(|_| path.clone(), |inside| inside.display().to_string());
        }
        ApplyOutcome {
            log: self.read_log(&self.job.path(JobFile::ApplyLog)),
            last_write: last_write.unwrap_or_default(),
            stop,
            outputs: json_of(JobFile::OutputsAfterApply),
            state: json_of(JobFile::StateAfterApply),
        }
    }

    fn log(&self) -> String {
        self.read_log(&self.job.path(JobFile::Log))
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

    pub(super) fn read_log(&self, file: &Path) -> String {
        self.paths().normalise(log::read(file, 0))
    }

    /// What tells of secrets before the plan's JSON does.
    pub(super) fn known_so_far(&self) -> PlanOutcome {
        PlanOutcome {
            secrets: setup::secrets(&self.setup_file()),
            code: serde_json::from_str(&self.text_of(JobFile::CodeFacts)).unwrap_or_default(),
            dependencies: self.dependencies().flatten().collect(),
            ..PlanOutcome::default()
        }
    }

    fn dependencies(&self) -> impl Iterator<Item = Result<Dependency>> {
        overlay::entries(&self.job.path(JobFile::Dependencies)).map(|path| {
            let record: Value = serde_json::from_slice(&fs_err::read(path)?)?;
            let dir = Path::new(record["dir"].as_str().unwrap_or_default());
            let dir = dir.strip_prefix(&self.root).ok();
            let dir = dir.and_then(|dir| RepoPath::new(&dir.to_string_lossy().replace('\\', "/")));
            Ok(Dependency { dir, ..serde_json::from_str(&record.to_string())? })
        })
    }

    /// Fills in the JSON and the version. A dependency's record that cannot be read fails the plan,
    /// since it may be the one that tells of a mock.
    fn read_plan(&self, outcome: &mut PlanOutcome) -> Result<()> {
        let records = overlay::entries(&self.job.path(JobFile::Dependencies)).count();
        ensure!(
            records == outcome.dependencies.len(),
            "the record of a dependency's outputs is damaged; run again"
        );
        outcome.stored_state = json_in(self.text_of(JobFile::StoredState));
        let Some(file) = self.plan_json() else { return Ok(()) };
        plan::check_size(fs_err::metadata(&file)?.len())
            .context("cannot read the engine's plan")?;
        let text = fs_err::read_to_string(&file)?;
        let printed = text.trim_end().len();
        let json = json_in(text).unwrap_or_default();
        if json.len() != printed {
            // The policy and the apply read the file too.
            fs_err::write(&file, &json)?;
        }
        let facts: RunFacts = serde_json::from_str(&json).unwrap_or_default();
        let view = self.job.view.display().to_string();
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
        Paths::new(&self.root, &self.job.view)
    }

    fn normalised(&self, stop: Stop) -> Stop {
        match stop {
            Stop::Failed(text) => Stop::Failed(self.paths().normalise(text)),
            Stop::NoPreview(text) => Stop::NoPreview(self.paths().normalise(text)),
            Stop::TimedOut | Stop::Interrupted => stop,
        }
    }
}
