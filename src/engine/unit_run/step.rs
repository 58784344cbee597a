//! Starts one command for a unit, and tells how it ended.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::process::Command;
use std::time::Instant;

use anyhow::Context;

use super::job_files::read_text;
use super::{Stop, UnitRun};
use crate::engine::job::{self, JobFile};
use crate::engine::overlay;
use crate::engine::process::{self, Exit};

impl UnitRun<'_> {
    pub(super) fn step(&self, args: &[&str], deadline: Option<Instant>) -> Result<(), Stop> {
        let job_file = self.job.private.join("job.json");
        let job = serde_json::to_vec(&self.job).context("cannot describe the unit")?;
        fs::write(&job_file, job)
            .with_context(|| format!("cannot write {}", job_file.display()))?;
        let shim = self.session.shim(self.engine);
        let mut command = Command::new(self.terragrunt.as_ref().unwrap_or(&shim));
        if self.terragrunt.is_some() {
            command.args(["run", "--no-color", "--non-interactive", "--tf-forward-stdout"]);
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
        command.env("TF_IN_AUTOMATION", "true").env("TF_INPUT", "false");

        // Terragrunt refills a dependency's cache to read its outputs, and takes no lock for that.
        let started = self.job.path(JobFile::Started);
        let records = || self.direct_dependencies.iter().chain([&started]);
        let stamps = || records().map(|path| path.metadata().and_then(|m| m.modified()).ok());
        let before: Vec<_> = stamps().collect();
        let dirs = self.job.upstreams.iter().map(|place| place.dir.clone());
        let dirs: BTreeSet<_> = dirs.filter(|dir| *dir != self.job.own.dir).collect();
        let mut reading = Some(self.session.dir_locks.take(dirs));
        self.supervise(&mut command, deadline, || {
            if reading.is_some() {
                let mut fresh: Vec<_> = stamps().zip(&before).map(|(a, b)| a != *b).collect();
                if fresh.pop() == Some(true) || fresh.iter().all(|fresh| *fresh) {
                    reading = None;
                }
            }
        })
    }

    pub(super) fn supervise(
        &self,
        command: &mut Command,
        deadline: Option<Instant>,
        tick: impl FnMut(),
    ) -> Result<(), Stop> {
        let (errors, log) = (self.job.path(JobFile::Errors), self.job.private.join("log"));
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
                Err(Stop::Refused(read_text(&self.job.path(JobFile::Refusal))))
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
