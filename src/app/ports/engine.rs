use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::model::{RepoPath, Unit, UnitId};
use crate::plan::CodeFacts;
use crate::preview::Preview;
use crate::rollout::RunEvidence;
use crate::tree::Tree;

/// The line that stands for the middle of a log which is too long to keep.
pub const LOG_CUT: &str = "[The middle of this very long output is left out.]";

/// Runs terraform, tofu and Terragrunt. Every text that it returns may hold secrets.
pub trait Engine: Sync {
    /// From here on, a signal stops the engines cleanly, and this process goes on.
    fn open(&self) -> Result<Box<dyn EngineSession + '_>>;

    /// Whether a signal has asked the run to stop.
    fn interrupted(&self) -> bool;
}

/// What the units of one run share.
pub trait EngineSession: Sync {
    /// The top of the work tree, as the engines see it.
    fn root(&self) -> String;

    /// The run holds the unit's directory and its plan file until it is dropped.
    fn start(&self, request: UnitRequest) -> Result<Box<dyn EngineRun + '_>>;

    /// Puts the work tree back as it was found. Returns a sentence for each path where that failed.
    fn restore(&self) -> Vec<String>;
}

/// One unit's plan, and the apply of that plan. In its texts the checkout's path reads `<root>`.
pub trait EngineRun {
    /// The engine's name, such as `tofu`.
    fn engine(&self) -> &'static str;

    fn plan(&mut self, watcher: Watcher) -> PlanOutcome;

    /// Runs the user's policy tool, given as a program and its arguments, on the plan's JSON.
    fn check_policy(&self, program: &str, args: &[String]) -> Result<(), Stop>;

    /// Applies the plan, with no time limit.
    fn apply(&self, watcher: Watcher) -> ApplyOutcome;

    /// What was printed before the apply.
    fn log(&self) -> String;

    /// The lines for the verbose log since the last call.
    fn take_trace(&self) -> String;
}

/// Hears of a run while it goes on.
pub type Watcher<'a> = &'a dyn Fn(Event);

pub enum Event<'a> {
    /// Whole lines that an apply has just printed.
    Printed(&'a str),
    /// tfripple's own words on why the unit takes its time.
    Notice(&'a str),
    /// The engine has been interrupted and is slow to stop, so this process may not see its end.
    /// `log` is the plan's so far, or the apply's.
    Stopping { known: &'a PlanOutcome, log: &'a str },
}

pub struct UnitRequest<'a> {
    pub unit: &'a Unit,
    pub phase: RunPhase,
    /// The units whose outputs Terragrunt may read for it, nearest first.
    pub upstreams: Vec<&'a Unit>,
    /// The files and the id of the commit to run it from; otherwise it runs in the work tree.
    pub commit: Option<(&'a Tree, &'a str)>,
    pub init_args: &'a [String],
    pub plan_args: Vec<String>,
    pub time_limit: Duration,
    /// A policy will read the plan's JSON, which must then be the engine's own.
    pub has_policy: bool,
    pub preview: Option<Preview>,
}

/// The command that a unit is run for, as its `setup` is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunPhase {
    Plan,
    Apply,
    Exec,
}

/// What a plan left. Even a failed plan may have JSON, which tells which values are secret.
#[derive(Default)]
pub struct PlanOutcome {
    pub stop: Option<Stop>,
    pub excluded: Option<Excluded>,
    /// The unit's workspace does not exist yet, so the plan starts from an empty state.
    pub is_new_workspace: bool,
    /// `None` after a failure, and when the unit is wholly excluded.
    pub json: Option<String>,
    /// The state before the plan's refresh, in the engine's own format, where it can be had.
    pub stored_state: Option<String>,
    pub code: CodeFacts,
    pub engine_version: Option<String>,
    /// The states whose outputs Terragrunt read.
    pub dependencies: Vec<Dependency>,
    /// The upstreams whose planned outputs the unit was given.
    pub previewed: BTreeSet<UnitId>,
    /// The lock file that should govern.
    pub lock_before_init: String,
    pub lock_after_init: String,
    /// The values that the unit's `setup` gave the engine.
    pub secrets: Vec<String>,
    pub evidence: RunEvidence,
}

/// What Terragrunt's configuration leaves a unit out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excluded {
    /// This run, so there is no plan.
    Wholly,
    FromApply,
}

/// What became of the apply's last write of the state.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum LastWrite {
    #[default]
    Done,
    /// The engine's own failed, and a later `state push` made up for it.
    Repeated,
    /// The backend lacks what the apply did. The state is in the file `kept_at`, if anywhere.
    Failed { kept_at: Option<String>, is_encrypted: bool },
}

#[derive(Default)]
pub struct ApplyOutcome {
    pub log: String,
    pub last_write: LastWrite,
    pub stop: Option<Stop>,
    /// What `output -json` printed afterwards.
    pub outputs: Option<String>,
    /// What `show -json` printed afterwards.
    pub state: Option<String>,
}

/// Why an engine did not finish.
#[derive(Debug)]
pub enum Stop {
    /// With the cause that the engine or Terragrunt gave.
    Failed(String),
    /// With the reason why no preview is possible.
    NoPreview(String),
    TimedOut,
    Interrupted,
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(format!("{error:#}"))
    }
}

/// A state whose outputs Terragrunt read.
#[derive(Debug, Deserialize)]
pub struct Dependency {
    /// `None` when it is not known to be a unit's.
    pub unit: Option<UnitId>,
    /// The directory for which Terragrunt asked; `None` outside the repository.
    #[serde(skip)]
    pub dir: Option<RepoPath>,
    pub real: BTreeMap<String, StateOutput>,
    /// The names of the outputs that Terragrunt was given, which in a preview are the planned ones.
    pub given: BTreeSet<String>,
}

#[derive(Debug, Deserialize)]
pub struct StateOutput {
    #[serde(default)]
    pub sensitive: bool,
    #[serde(default)]
    pub value: serde_json::Value,
}
