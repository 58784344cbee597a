//! Runs a unit's `setup`, and keeps what it hands to the engine.

use std::process::Command;

use anyhow::Result;

use super::UnitRun;
use crate::app::ports::{Stop, Watcher};
use crate::engine::job::JobFile;
use crate::engine::{process, setup};
use crate::tree::decode_text;

impl UnitRun<'_> {
    pub(super) fn run_setup(&mut self, watcher: Watcher) -> Result<(), Stop> {
        let Some(mut command) = self.setup_command()? else { return Ok(()) };
        let program = &self.unit.setup[0];
        match self.supervise(&mut command, watcher, || {}) {
            Ok(()) => Ok(self.take_setup_variables()?),
            Err(Stop::Failed(text)) => {
                Err(Stop::Failed(format!("Error: its setup `{program}` failed\n{text}")))
            }
            Err(stop) => Err(stop),
        }
    }

    /// `None` for a unit that has no `setup`.
    pub(super) fn setup_command(&self) -> Result<Option<Command>> {
        let Some((name, args)) = self.unit.setup.split_first() else { return Ok(None) };
        let (dir, file) = (&self.job.own.dir, self.job.path(JobFile::SetupVariables));
        fs_err::write(&file, "")?;
        let mut command = process::command(setup::program(name, &self.root)?);
        command.args(args).current_dir(dir).env("PWD", dir).envs(&self.unit.env);
        command.envs(setup::variables(&self.unit, self.phase, &self.root));
        command.env(setup::FILE_VARIABLE, file);
        Ok(Some(command))
    }

    pub(super) fn take_setup_variables(&mut self) -> Result<()> {
        self.environment.extend(setup::read_variables(&self.setup_file(), &self.unit)?);
        Ok(())
    }

    pub(super) fn setup_file(&self) -> String {
        let bytes = std::fs::read(self.job.path(JobFile::SetupVariables)).unwrap_or_default();
        decode_text(&bytes).into_owned()
    }
}
