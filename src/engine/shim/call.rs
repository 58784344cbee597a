//! One call of the shim, and the ways in which it starts the real engine.

use std::env;
use std::io::{ErrorKind, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Output};

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use serde_json::Value;

use crate::engine::job::{self, JobFile, ShimJob, ShimUnit};
use crate::engine::overlay::{self, Overlay};
use crate::engine::process::exit_code;
use crate::engine::providers::PrivateCache;
use crate::engine::{DATA_DIR, LOCK_FILE, WORKSPACES_DIR, arguments, signals, trace};
use crate::system;

pub struct Call<'a> {
    pub job: &'a ShimJob,
    pub place: &'a ShimUnit,
    pub dir: PathBuf,
    pub args: Vec<String>,
}

impl Call<'_> {
    pub fn engine(&self, args: &[impl AsRef<str>]) -> Command {
        let mut command = Command::new(&self.place.program);
        command
            .args(args.iter().map(AsRef::as_ref))
            .env_remove(job::VARIABLE)
            .env_remove(job::DETACHED);
        // A provisioner may run Terragrunt, which must not start the shim.
        for name in ["TG_TF_PATH", "TERRAGRUNT_TFPATH"] {
            command.envs(env::var_os(name).map(|_| (name, &self.place.program)));
        }
        command.envs(self.place.workspace.iter().map(|name| ("TF_WORKSPACE", name)));
        command
    }

    pub fn data_dir(&self) -> PathBuf {
        self.dir.join(env::var_os("TF_DATA_DIR").unwrap_or_else(|| DATA_DIR.into()))
    }

    /// Runs with stdout passed on, and returns the exit code.
    pub fn run(&self, command: &mut Command) -> Result<u8> {
        self.run_and(command, |_| {})
    }

    /// As [`Self::run`], and calls `meanwhile` once the engine has started.
    pub fn run_and(&self, command: &mut Command, meanwhile: impl FnOnce(&mut Child)) -> Result<u8> {
        ensure!(!signals::interrupted(), "interrupted");
        trace::command(command);
        // Through a file, so that no amount of it fills the memory.
        let mut errors = tempfile::NamedTempFile::new_in(&self.job.private)?;
        let status = command.stderr(errors.reopen()?).spawn().and_then(|mut child| {
            meanwhile(&mut child);
            child.wait()
        });
        let status =
            status.with_context(|| format!("cannot run {}", self.place.program.display()))?;
        let _ = std::io::copy(&mut errors, &mut std::io::stderr());
        if status.code().is_none_or(|code| code == 1) {
            errors.persist(self.job.path(JobFile::Errors))?;
        }
        Ok(exit_code(status))
    }

    /// The flags that the engine will see: those of `TF_CLI_ARGS`, and then the call's own.
    pub fn all_flags(&self) -> Vec<String> {
        let command = self.args.first().map_or("", String::as_str);
        let lines = ["TF_CLI_ARGS", &format!("TF_CLI_ARGS_{command}")].map(system::variable);
        let words = lines.iter().flatten().filter_map(|line| shlex::split(line)).flatten();
        arguments::flags(&words.chain(self.args.clone()).collect::<Vec<_>>())
    }

    /// Runs the call as it is, on the shim's own input and output.
    pub fn attach(&self) -> Result<u8> {
        let status = self.engine(&self.args).status();
        let status =
            status.with_context(|| format!("cannot run {}", self.place.program.display()))?;
        Ok(exit_code(status))
    }

    pub fn capture(&self, command: &mut Command) -> Result<Output> {
        ensure!(!signals::interrupted(), "interrupted");
        trace::command(command);
        command.output().with_context(|| format!("cannot run {}", self.place.program.display()))
    }

    /// Repeats what the engine printed, and returns its exit code.
    pub fn pass_on(&self, output: &Output) -> Result<u8> {
        if output.status.code().is_none_or(|code| code == 1) {
            fs::write(self.job.path(JobFile::Errors), &output.stderr)?;
        }
        echo(&output.stdout);
        echo_error(&output.stderr);
        Ok(exit_code(output.status))
    }

    /// Gives up on a preview.
    pub fn refuse(&self, reason: &str) -> Result<u8> {
        tracing::debug!("no preview: {reason}");
        fs::write(self.job.path(JobFile::Refusal), reason)?;
        Ok(1)
    }

    /// Runs `init` with a provider cache, and is quiet unless it has something to say.
    pub fn init(&self, extra_args: &[String]) -> Result<u8> {
        let lock = fs::read_to_string(self.dir.join(LOCK_FILE)).unwrap_or_default();
        let store = self.job.provider_store.as_ref();
        let cache = store.and_then(|store| PrivateCache::new(store, &lock, &self.job.session).ok());
        let mut command = self.engine(&self.args);
        command.args(extra_args).env_remove("TF_PLUGIN_CACHE_DIR");
        if let Some(cache) = &cache {
            cache.lend_to(&mut command);
        }

        let mut output = self.capture(&mut command)?;
        if String::from_utf8_lossy(&output.stderr).contains("state migration")
            && self.adopt_local_workspaces(&mut command)?
        {
            output = self.capture(command.current_dir(&self.dir))?;
        }
        if String::from_utf8_lossy(&output.stderr).contains("Currently selected workspace") {
            // Some backends refuse to start in a new workspace, though `plan` can create it.
            output = self.capture(command.env_remove("TF_WORKSPACE"))?;
        }
        if output.status.success() {
            let published = cache.map_or(Ok(()), |cache| cache.publish(&self.data_dir()));
            published.context("cannot store the providers that init downloaded")?;
            let warns = String::from_utf8_lossy(&output.stdout).contains("Warning: ");
            let is_asked_for = self.job.is_interactive && self.place.id == self.job.own.id;
            if !warns && !is_asked_for {
                output.stdout.clear();
            }
        }
        self.pass_on(&output)
    }

    /// A first `init` takes the local backend's own workspaces for states to migrate. This runs
    /// `init` where it cannot see them, and says whether the backend is indeed their home.
    fn adopt_local_workspaces(&self, init: &mut Command) -> Result<bool> {
        let (workspaces, data_dir) = (self.dir.join(WORKSPACES_DIR), self.data_dir());
        let record = data_dir.join("terraform.tfstate");
        if !workspaces.is_dir() || record.exists() {
            return Ok(false);
        }
        fs::create_dir_all(&data_dir)?;
        let scratch = tempfile::tempdir_in(&self.job.private)?;
        let mut view = Overlay::new(scratch.path().join("view"));
        if view.vacate(&workspaces).is_err() {
            return Ok(false);
        }
        // It may fail on the workspace that it cannot see, once it has recorded the backend.
        self.capture(init.current_dir(view.mirror(&self.dir)))?;
        // The paths of modules would lead through the view's links.
        let _ = fs::remove_dir_all(data_dir.join("modules"));

        let recorded = fs::read(&record).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let backend = &recorded.unwrap_or(Value::Null)["backend"];
        let home = backend["config"]["workspace_dir"].as_str().unwrap_or(WORKSPACES_DIR);
        let is_home = backend["type"] == "local" && self.dir.join(home) == workspaces;
        if !is_home {
            overlay::unlink(&record)?;
        }
        Ok(is_home)
    }
}

/// Repeats what the engine prints as it comes, and shows each piece to `look`.
pub fn pass_on_stream(mut printed: impl Read, mut look: impl FnMut(&[u8])) {
    let mut chunk = vec![0; 1 << 16];
    loop {
        match printed.read(&mut chunk) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return,
            Ok(count) => {
                echo(&chunk[..count]);
                look(&chunk[..count]);
            }
        }
    }
}

pub fn echo(bytes: &[u8]) {
    let mut stdout = std::io::stdout();
    let _ = stdout.write_all(bytes).and_then(|()| stdout.flush());
}

pub fn echo_error(bytes: &[u8]) {
    let _ = std::io::stderr().write_all(bytes);
}
