//! Starts commands for a unit, and tells how they ended.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Context;
use fs_err::{self as fs, File};

use super::UnitRun;
use crate::app::ports::{Event, Stop, Watcher};
use crate::engine::dir_locks::{Access, DirLock, WAKE, is_held_elsewhere};
use crate::engine::job::{self, JobFile, ShimUnit, read_text};
use crate::engine::log::{self, Follower};
use crate::engine::process::{self, Exit};
use crate::engine::shim::decoy;
use crate::engine::{DATA_DIR, TERRAGRUNT_CACHE, disk, overlay, signals, trace};

/// An engine that stops sooner after a signal needs no log "so far".
const QUICK_STOP: Duration = Duration::from_millis(500);

const MINUTE: Duration = Duration::from_secs(60);

pub(super) const INIT: [&str; 3] = ["init", "-input=false", "-no-color"];

impl<'a> UnitRun<'a> {
    /// The command that starts the engine, through Terragrunt where the unit has it.
    pub(super) fn command(&self, words: &[&str]) -> anyhow::Result<Command> {
        let mut command = self.bare_command(&self.job.own.dir)?;
        match &self.terragrunt {
            Some(terragrunt) => terragrunt.run(&mut command, words, self.job.is_interactive),
            None if self.set_aside.is_some() => drop(command.args(words).env_remove("TF_DATA_DIR")),
            None => drop(command.args(words).env("TF_DATA_DIR", self.job.private.join("data"))),
        }
        Ok(command)
    }

    /// Terragrunt, or else the shim, in `dir` and with no arguments.
    pub(super) fn bare_command(&self, dir: &Path) -> anyhow::Result<Command> {
        let job_file = self.job.private.join("job.json");
        let job = serde_json::to_vec(&self.job).context("cannot describe the unit")?;
        fs_err::write(&job_file, job)?;
        let shim = self.session.shim(self.job.engine);
        let mut command = match &self.terragrunt {
            Some(terragrunt) => {
                let mut command = terragrunt.command(dir, &shim, &self.environment);
                if decoy::goes_unnoticed(&terragrunt.program, &self.unit, &self.root)
                    && let Some(path) = decoy::place(&self.job, &shim, &self.environment)
                {
                    command.env("PATH", path);
                }
                command
            }
            None => {
                let mut command = process::command(&shim);
                command.envs(&self.environment).current_dir(dir).env("PWD", dir);
                command
            }
        };
        command.env(job::VARIABLE, job_file);
        if !self.job.is_interactive {
            command.env("TF_IN_AUTOMATION", "true").env("TF_INPUT", "false");
        }
        Ok(command)
    }

    /// Takes the caches that Terragrunt may touch: the unit's own, and its upstreams'. To read
    /// outputs it may refill an upstream's cache, and takes no lock for that.
    pub(super) fn take_caches(&self) -> Result<DirLock<'a>, Stop> {
        let mut wanted = BTreeMap::new();
        if self.terragrunt.is_some() {
            wanted.insert(self.job.own.dir.clone(), Access::Write);
        }
        // Terragrunt takes any initialised cache as ready, and would read another variant's state.
        let may_mislead = |upstream: &&ShimUnit| {
            upstream.shares_cache && !self.job.cached_outputs(upstream).exists()
        };
        let misleading: Vec<_> = self.job.upstreams.iter().filter(may_mislead).collect();
        for upstream in &self.job.upstreams {
            let is_only_read = upstream.is_read_from_state && !upstream.shares_cache;
            let access = if is_only_read { Access::Read } else { Access::Write };
            let entry = wanted.entry(upstream.dir.clone()).or_insert(access);
            *entry = access.max(*entry);
        }
        let caches = self.session.caches.take(wanted).ok_or(Stop::Interrupted)?;
        for upstream in misleading {
            forget_init(&upstream.dir.join(TERRAGRUNT_CACHE))
                .with_context(|| format!("cannot clear the cache of {}", upstream.id))?;
        }
        Ok(caches)
    }

    /// Runs the engine's command `words`, after `init` if `inits_first`.
    pub(super) fn step(
        &self,
        mut caches: DirLock,
        inits_first: bool,
        words: &[&str],
        watcher: Watcher,
    ) -> Result<(), Stop> {
        if inits_first {
            self.supervise(&mut self.command(&INIT)?, watcher, || {})?;
        }
        let started = self.job.path(JobFile::Started);
        overlay::unlink(&started).context("cannot start the engine")?;
        let stamp = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
        let records = || self.direct_dependencies.iter().map(|record| stamp(record));
        let records_before: Vec<_> = records().collect();
        let mut is_reading = !self.job.upstreams.is_empty();
        self.supervise(&mut self.command(words)?, watcher, || {
            // The reading is over once the unit's own engine starts, or every dependency is read.
            let has_read_all = || records().zip(&records_before).all(|(now, then)| now != *then);
            if is_reading && (started.exists() || has_read_all()) {
                caches.retain(|dir| dir == self.job.own.dir);
                is_reading = false;
            }
        })
    }

    /// Runs `command` with its output in the unit's log.
    pub(super) fn supervise(
        &self,
        command: &mut Command,
        watcher: Watcher,
        tick: impl FnMut(),
    ) -> Result<(), Stop> {
        self.supervise_to(command, None, watcher, tick)
    }

    /// As [`Self::supervise`], with stdout in the file `stdout` if one is given.
    pub(super) fn supervise_to(
        &self,
        command: &mut Command,
        stdout: Option<JobFile>,
        watcher: Watcher,
        mut tick: impl FnMut(),
    ) -> Result<(), Stop> {
        let is_applying = self.is_applying.get();
        let log_file = self.job.path(if is_applying { JobFile::ApplyLog } else { JobFile::Log });
        if self.job.verbose {
            let _to_file = trace::to_file(&self.job.path(JobFile::Trace));
            trace::command(command);
        }
        let logged_before = log_file.metadata().map_or(0, |log| log.len());
        let own_failure = self.job.path(JobFile::OwnFailure);
        let mut run = || {
            overlay::unlink(&self.job.path(JobFile::Errors))?;
            overlay::unlink(&own_failure)?;
            let log = File::options().create(true).append(true).open(&log_file)?;
            let stdout =
                stdout.map_or_else(|| log.try_clone(), |file| File::create(self.job.path(file)))?;
            command.stdin(self.session.input()?).stdout(stdout.into_file()).stderr(log.into_file());
            let mut follower = Follower::new(&log_file, logged_before)?;
            let mut pass_lines_on = || {
                let lines = is_applying.then(|| follower.next_lines()).flatten();
                lines.map(|lines| watcher(Event::Printed(&lines))).is_some()
            };
            let mut clock = Clock::new();
            let exit = process::supervise(command, self.deadline.filter(|_| !is_applying), || {
                tick();
                pass_lines_on();
                if let Some(minutes) = clock.new_minute() {
                    watcher(Event::Notice(&format!("still running after {minutes} min")));
                }
                if clock.is_slow_to_stop() {
                    let (known, log) = (&self.known_so_far(), &self.read_log(&log_file));
                    watcher(Event::Stopping { known, log });
                }
            });
            self.wait_for_apply();
            while pass_lines_on() {}
            exit
        };
        let exit = run();
        match exit.with_context(|| format!("cannot run {}", command.get_program().display()))? {
            Exit::Success if !own_failure.exists() => Ok(()),
            Exit::TimedOut => Err(Stop::TimedOut),
            Exit::Interrupted => Err(Stop::Interrupted),
            Exit::Success | Exit::Failure if self.job.path(JobFile::Refusal).exists() => {
                Err(Stop::NoPreview(read_text(&self.job.path(JobFile::Refusal))))
            }
            Exit::Success | Exit::Failure => {
                let mut cause = log::read(&own_failure, 0);
                if cause.is_empty() {
                    cause = log::read(&self.job.path(JobFile::Errors), 0);
                }
                if cause.is_empty() {
                    cause = log::read(&log_file, logged_before);
                }
                let places = [&self.job.private, &self.job.own.dir];
                if let Some(full) = places.into_iter().find(|place| disk::is_full(place)) {
                    cause.insert_str(0, &disk::complaint(full));
                }
                Err(Stop::Failed(cause))
            }
        }
    }

    /// Terragrunt may have given up on the shim that applies, which still saves the state.
    fn wait_for_apply(&self) {
        let Ok(at_work) = File::open(self.job.path(JobFile::Applied)) else { return };
        while is_held_elsewhere(at_work.file()) {
            std::thread::sleep(WAKE);
        }
    }
}

/// Removes each data directory below `dir`. A local state lies beside it, and stays.
fn forget_init(dir: &Path) -> std::io::Result<()> {
    for below in overlay::entries(dir).filter(|path| path.is_dir() && !path.is_symlink()) {
        if below.ends_with(DATA_DIR) { fs::remove_dir_all(below)? } else { forget_init(&below)? }
    }
    Ok(())
}

/// Tells when a command that goes on is worth a word.
struct Clock {
    began: Instant,
    minutes: u32,
    signalled: Option<Instant>,
    has_told_of_stop: bool,
}

impl Clock {
    fn new() -> Self {
        Self { began: Instant::now(), minutes: 0, signalled: None, has_told_of_stop: false }
    }

    fn new_minute(&mut self) -> Option<u32> {
        let is_new = self.began.elapsed() >= MINUTE * (self.minutes + 1);
        self.minutes += u32::from(is_new);
        is_new.then_some(self.minutes)
    }

    /// True once.
    fn is_slow_to_stop(&mut self) -> bool {
        if self.has_told_of_stop || !signals::interrupted() {
            return false;
        }
        self.has_told_of_stop =
            self.signalled.get_or_insert_with(Instant::now).elapsed() > QUICK_STOP;
        self.has_told_of_stop
    }
}
