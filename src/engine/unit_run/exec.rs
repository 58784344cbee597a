//! Runs a person's own command for one unit, on the terminal.

use anyhow::{Context, Result, anyhow, ensure};

use super::UnitRun;
use super::step::INIT;
use crate::app::ports::{Stop, Watcher};
use crate::engine::{arguments, process};

impl UnitRun<'_> {
    /// Runs `setup`, `init` and then `words`, and returns the engine's exit code.
    pub fn exec(&mut self, words: &[String], watcher: Watcher) -> Result<u8> {
        self.claim(watcher).map_err(|stop| as_error("taking its directory", stop))?;
        if let Some(mut command) = self.setup_command()? {
            let name = &self.unit.setup[0];
            // What the engine prints may be piped on, so the program's own output stays out of it.
            let code = process::attach(command.stdout(std::io::stderr()));
            let code = code.with_context(|| format!("cannot run the setup program `{name}`"))?;
            ensure!(code == 0, "the setup program `{name}` failed with the exit code {code}");
            self.take_setup_variables()?;
        }
        let name = words.first().map_or("", String::as_str);
        self.resolve_binary(watcher)
            .map_err(|stop| as_error("finding `terraform_binary`", stop))?;
        if name != "init" {
            let inited = self.supervise(&mut self.command(&INIT)?, watcher, || {});
            inited.map_err(|stop| as_error("`init`", stop))?;
        }
        let dir = &self.job.own.dir;
        self.session.work_tree().mark_applied(dir);
        if matches!(name, "init" | "providers") {
            self.session.work_tree().keep_new_lock(dir);
        }
        self.job.is_interactive = true;
        let variables = arguments::variables(&self.unit, &self.root);
        let words = arguments::with_variables(words, self.job.engine, variables);
        let mut command = self.command(&words.iter().map(String::as_str).collect::<Vec<_>>())?;
        process::attach(&mut command).context("cannot start the engine")
    }
}

fn as_error(doing: &str, stop: Stop) -> anyhow::Error {
    match stop {
        Stop::Failed(text) => anyhow!("{doing} failed:\n{}", text.trim()),
        _ => anyhow!("interrupted"),
    }
}
