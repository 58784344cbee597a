//! Terragrunt's command line, old and new, and the settings that must not reach it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail};

use super::{process, programs};
use crate::model::Unit;
use crate::model::version::order;
use crate::system;

const OLDEST: &str = "0.67.0";

/// From this version on, `run` needs no experiment.
const FIRST_WITH_RUN: &str = "0.77.22";

/// Each would have Terragrunt run other units, move the plan, or read outputs without the shim.
/// They are named without `TG_` or `TERRAGRUNT_`.
const MISLEADING: [&str; 14] = [
    "ALL",
    "CONFIG",
    "DEPENDENCY_FETCH_OUTPUT_FROM_STATE",
    "FETCH_DEPENDENCY_OUTPUT_FROM_STATE",
    "FILTER",
    "FILTER_AFFECTED",
    "FILTERS_FILE",
    "GRAPH",
    "JSON_OUT_DIR",
    "NO_AUTO_INIT",
    "OUT_DIR",
    "TF_JSON_LOG",
    "TFPATH",
    "WORKING_DIR",
];

/// Each narrows the units of `run --all`.
const QUEUE_VARIABLES: [&str; 6] = [
    "TG_FILTER",
    "TG_QUEUE_EXCLUDE_DIR",
    "TG_QUEUE_EXCLUDES_FILE",
    "TG_QUEUE_INCLUDE_DIR",
    "TERRAGRUNT_EXCLUDE_DIR",
    "TERRAGRUNT_INCLUDE_DIR",
];

const FETCH_EXPERIMENT: &str = "dependency-fetch-output-from-state";

#[derive(Clone, Debug)]
pub struct Terragrunt {
    pub program: PathBuf,
    /// It has `run`, `find` and `render`, and takes flags without the prefix `terragrunt-`.
    pub has_run: bool,
}

impl Terragrunt {
    /// The Terragrunt of `unit`. It is asked in `dir`, by which a version manager may choose.
    pub fn of(unit: &Unit, dir: &Path) -> Result<Self> {
        type Key = (PathBuf, Option<String>);
        static ASKED: Mutex<BTreeMap<Key, bool>> = Mutex::new(BTreeMap::new());

        let program = programs::terragrunt_for(unit)?;
        let pinned = unit.terragrunt_version.as_ref().map(|pin| pin.version.clone());
        let key = (program.clone(), pinned);
        let mut asked = ASKED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(has_run) = asked.get(&key) {
            return Ok(Self { program, has_run: *has_run });
        }
        let mut help = process::command(&program);
        help.arg("--help").stdin(Stdio::null());
        help.current_dir(dir.ancestors().find(|dir| dir.is_dir()).unwrap_or(dir));
        let help = help.output().with_context(|| format!("cannot run {}", program.display()))?;
        let has_run = has_run(&String::from_utf8_lossy(&help.stdout))
            .with_context(|| format!("{} cannot be run with {}", unit.id, program.display()))?;
        asked.insert(key, has_run);
        Ok(Self { program, has_run })
    }

    /// Terragrunt with no arguments yet, which starts `engine` and acts on `dir` alone.
    pub fn command(&self, dir: &Path, engine: &Path, env: &BTreeMap<String, String>) -> Command {
        let mut command = process::command(&self.program);
        command.current_dir(dir).envs(env).env("PWD", dir);
        for name in MISLEADING {
            command.env_remove(format!("TG_{name}")).env_remove(format!("TERRAGRUNT_{name}"));
        }
        for name in ["TG_EXPERIMENT", "TERRAGRUNT_EXPERIMENT"] {
            let given = env.get(name).cloned().or_else(|| system::variable(name));
            let given = given.iter().flat_map(|list| list.split(','));
            let others: Vec<_> = given.filter(|it| it.trim() != FETCH_EXPERIMENT).collect();
            match others[..] {
                [] => command.env_remove(name),
                _ => command.env(name, others.join(",")),
            };
        }
        command.env("TG_NO_DEPENDENCY_FETCH_OUTPUT_FROM_STATE", "true");
        command.env("TG_TF_PATH", engine).env("TG_NO_FILTERS_FILE", "true");
        if !self.has_run {
            command.env("TERRAGRUNT_TFPATH", engine);
        }
        command
    }

    /// Adds the arguments that run the engine's command `words`.
    pub fn run(&self, command: &mut Command, words: &[&str], is_interactive: bool) {
        if self.has_run {
            command.args(["run", "--tf-forward-stdout", "--log-custom-format=%msg"]);
            if !is_interactive {
                command.args(["--no-color", "--non-interactive"]);
            }
            command.arg("--").args(words);
        } else {
            command.args(words).env("TERRAGRUNT_FORWARD_TF_STDOUT", "true");
            if !is_interactive {
                command
                    .env("TERRAGRUNT_NO_COLOR", "true")
                    .env("TERRAGRUNT_NON_INTERACTIVE", "true");
            }
        }
    }
}

/// A variable by which somebody means to leave units out, in `env` or in the process's own.
pub fn queue_variable(env: &BTreeMap<String, String>) -> Option<&'static str> {
    QUEUE_VARIABLES
        .into_iter()
        .find(|name| env.contains_key(*name) || system::variable(name).is_some())
}

/// Whether the repository pins a Terragrunt that has no `run`. This starts no program.
pub fn is_pinned_before_run(unit: &Unit) -> bool {
    unit.terragrunt_version.as_ref().is_some_and(|pin| {
        let version = pin.version.trim_start_matches(['=', '~', '>', ' ']);
        let is_open_ended = pin.version.starts_with('>') || version.matches('.').count() != 2;
        version.starts_with("0.") && !is_open_ended && order(version, FIRST_WITH_RUN).is_lt()
    })
}

/// Reads `--help`. Some builds, such as conda-forge's, call their version `latest`, and then only
/// the commands and flags tell.
fn has_run(help: &str) -> Result<bool> {
    let after_heading = help.split_once("VERSION:").map(|(_, rest)| rest);
    let version = after_heading.and_then(|rest| rest.split_whitespace().next());
    let version = version.map(|word| word.trim_start_matches('v'));
    let version = version.filter(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    let is_too_old = match version {
        Some(version) => order(version, OLDEST).is_lt(),
        None => help.contains("--terragrunt-tfpath") && !help.contains("forward-tf-stdout"),
    };
    if is_too_old {
        let name = version.map(|version| format!(" ({version})")).unwrap_or_default();
        bail!("that Terragrunt{name} is too old: use {OLDEST} or later");
    }
    Ok(match version {
        Some(version) => order(version, FIRST_WITH_RUN).is_ge(),
        None => !help.lines().any(|line| line.trim_start().starts_with("run-all ")),
    })
}

#[cfg(test)]
mod tests {
    use super::has_run;

    #[test]
    fn the_help_tells_which_command_line_is_spoken() {
        let old_flags = "   run-all  Run\n   --terragrunt-tfpath\n";
        for (help, expected) in [
            ("VERSION: v1.1.3\n".to_owned(), Some(true)),
            ("VERSION:\n   0.77.22\n".to_owned(), Some(true)),
            ("VERSION: v0.77.21\n".to_owned(), Some(false)),
            ("VERSION: v0.66.9\n".to_owned(), None),
            ("   run  Run\nVERSION: latest\n".to_owned(), Some(true)),
            (format!("{old_flags}--terragrunt-forward-tf-stdout\nVERSION: latest"), Some(false)),
            (format!("{old_flags}VERSION: latest"), None),
        ] {
            assert_eq!(has_run(&help).ok(), expected, "{help}");
        }
    }
}
