//! Starts one command for a unit, and tells how it ended.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::Context;

use super::UnitRun;
use crate::app::ports::Stop;
use crate::engine::job::{self, JobFile};
use crate::engine::process::{self, Exit};
use crate::engine::{overlay, trace};

impl UnitRun<'_> {
    /// The command that starts the engine, through Terragrunt where the unit has it.
    pub(super) fn command(&self, args: &[&str]) -> anyhow::Result<Command> {
        let job_file = self.job.private.join("job.json");
        let job = serde_json::to_vec(&self.job).context("cannot describe the unit")?;
        fs::write(&job_file, job)
            .with_context(|| format!("cannot write {}", job_file.display()))?;
        let shim = self.session.shim(self.job.engine);
        let mut command = Command::new(self.terragrunt.as_ref().unwrap_or(&shim));
        command.envs(&self.environment);
        if self.terragrunt.is_some() {
            command.args(["run", "--tf-forward-stdout"]);
            if !self.job.is_interactive {
                command.args(["--no-color", "--non-interactive"]);
            }
            command.arg("--log-custom-format=%msg").arg("--tf-path").arg(&shim).arg("--");
            // These would have it read outputs without the shim, or run other units too.
            command.env_remove("TG_DEPENDENCY_FETCH_OUTPUT_FROM_STATE").env_remove("TG_ALL");
        } else if self.set_aside.is_some() {
            command.env_remove("TF_DATA_DIR");
        } else {
            command.env("TF_DATA_DIR", self.job.private.join("data"));
        }
        command.args(args).current_dir(&self.job.own.dir).env("PWD", &self.job.own.dir);
        command.env(job::VARIABLE, job_file);
        if !self.job.is_interactive {
            command.env("TF_IN_AUTOMATION", "true").env("TF_INPUT", "false");
        }
        Ok(command)
    }

    pub(super) fn step(&self, args: &[&str], deadline: Option<Instant>) -> Result<(), Stop> {
        let mut command = self.command(args)?;
        // Terragrunt refills a dependency's cache to read its outputs, and takes no lock for that.
        let started = self.job.path(JobFile::Started);
        let stamp = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
        let records = || self.direct_dependencies.iter().map(|record| stamp(record));
        let (started_before, records_before) = (stamp(&started), records().collect::<Vec<_>>());
        let dirs = self.job.upstreams.iter().map(|place| place.dir.clone());
        let dirs: BTreeSet<_> = dirs.filter(|dir| *dir != self.job.own.dir).collect();
        let mut reading = Some(self.session.dir_locks.take(dirs));
        self.supervise(&mut command, deadline, || {
            // The reading is over once the unit's own engine starts, or every dependency is read.
            let has_read_all = || records().zip(&records_before).all(|(now, then)| now != *then);
            if reading.is_some() && (stamp(&started) != started_before || has_read_all()) {
                reading = None;
            }
        })
    }

    pub(super) fn supervise(
        &self,
        command: &mut Command,
        deadline: Option<Instant>,
        tick: impl FnMut(),
    ) -> Result<(), Stop> {
        let (errors, log) = (self.job.path(JobFile::Errors), self.job.path(JobFile::Log));
        if self.job.verbose {
            let _to_file = trace::to_file(&self.job.path(JobFile::Trace));
            trace::command(command);
        }
        let mut logged_before = 0;
        let run = || {
            overlay::unlink(&errors)?;
            let log = File::options().create(true).append(true).open(&log)?;
            logged_before = log.metadata()?.len();
            process::supervise(command.stdout(log.try_clone()?).stderr(log), deadline, tick)
        };
        let exit = run();
        match exit.with_context(|| format!("cannot run {}", command.get_program().display()))? {
            Exit::Success => Ok(()),
            Exit::TimedOut => Err(Stop::TimedOut),
            Exit::Interrupted => Err(Stop::Interrupted),
            Exit::Failure if self.job.path(JobFile::Refusal).exists() => {
                Err(Stop::NoPreview(read_text(&self.job.path(JobFile::Refusal))))
            }
            Exit::Failure if errors.metadata().is_ok_and(|errors| errors.len() > 0) => {
                Err(Stop::Failed(read_text(&errors)))
            }
            Exit::Failure => {
                let log = fs::read(&log).unwrap_or_default();
                let new = log.get(usize::try_from(logged_before).unwrap_or(0)..);
                Err(Stop::Failed(String::from_utf8_lossy(new.unwrap_or_default()).into_owned()))
            }
        }
    }
}

/// The file's text; nothing if it cannot be read.
pub fn read_text(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}
