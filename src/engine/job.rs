//! What a session tells the shim, and the files in which the shim answers.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::hex_digest;
use crate::model::Engine;
use crate::preview::Preview;

/// Names the job's file in the shim's environment.
pub const VARIABLE: &str = "TFRIPPLE_SHIM_JOB";

#[derive(Debug, Serialize, Deserialize)]
pub struct ShimJob {
    /// The unit's own directory of plan files and answers. Only its owner can read it.
    pub private: PathBuf,
    /// Shared by all the units of a run.
    pub session: PathBuf,
    pub provider_store: Option<PathBuf>,
    pub engine: Engine,
    pub own: ShimUnit,
    /// The units whose outputs Terragrunt may read, nearest first.
    pub upstreams: Vec<ShimUnit>,
    pub preview: Option<Preview>,
    /// This run only records what other stand-ins lead to.
    pub probing: bool,
    /// Each call of the engine is logged to [`JobFile::Trace`].
    pub verbose: bool,
    /// Nothing names the unit's workspace, so an empty state has the others looked for.
    pub assumes_default_workspace: bool,
    /// The engine has the terminal, for a command that a person gave.
    pub is_interactive: bool,
}

/// A unit as the shim sees it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShimUnit {
    pub id: String,
    pub dir: PathBuf,
    pub program: PathBuf,
    /// The version that the repository pins, by which a version manager may choose.
    pub pinned: Option<String>,
    pub workspace: Option<String>,
    pub init_args: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum JobFile {
    Plan,
    PlanJson,
    /// The plan's `-var` and `-var-file` arguments, as JSON.
    VariableArgs,
    /// What the engine last wrote to stderr when it failed.
    Errors,
    LockBeforeInit,
    LockAfterInit,
    OutputsAfterApply,
    StateAfterApply,
    /// The state as the backend held it, before the plan's refresh.
    StoredState,
    /// What the code says that the plan's JSON does not.
    CodeFacts,
    /// It exists once Terragrunt has called the engine for the unit itself.
    Started,
    /// A directory with the real outputs of each dependency that Terragrunt read.
    Dependencies,
    /// The upstreams whose planned outputs were handed over, one on a line.
    Previewed,
    /// Why no preview is possible.
    Refusal,
    Probe,
    /// What the unit's `setup` writes for the engine.
    SetupVariables,
    /// What `workspace list` printed, when the assumed workspace holds no resource.
    Workspaces,
    /// The top of a preview's scratch copy.
    View,
    /// All that the engine and Terragrunt printed.
    Log,
    Trace,
}

impl ShimJob {
    pub fn path(&self, file: JobFile) -> PathBuf {
        self.private.join(match file {
            JobFile::Plan => "tfplan",
            JobFile::PlanJson => "plan.json",
            JobFile::VariableArgs => "variable-args.json",
            JobFile::Errors => "errors",
            JobFile::LockBeforeInit => "lock-before",
            JobFile::LockAfterInit => "lock-after",
            JobFile::OutputsAfterApply => "outputs.json",
            JobFile::StateAfterApply => "state-after.json",
            JobFile::StoredState => "state-before.json",
            JobFile::CodeFacts => "code-facts.json",
            JobFile::Started => "started",
            JobFile::Dependencies => "dependencies",
            JobFile::Previewed => "previewed",
            JobFile::Refusal => "refusal",
            JobFile::SetupVariables => "setup-variables",
            JobFile::Workspaces => "workspaces",
            JobFile::Probe => "probe.json",
            JobFile::View => "view",
            JobFile::Log => "log",
            JobFile::Trace => "trace",
        })
    }

    pub fn note_previewed(&self, id: &str) -> std::io::Result<()> {
        let mut options = fs_err::File::options();
        let mut file = options.create(true).append(true).open(self.path(JobFile::Previewed))?;
        std::io::Write::write_all(&mut file, format!("{id}\n").as_bytes())
    }

    /// Where the outputs read from the dependency in `dir` are recorded.
    pub fn dependency_file(&self, dir: &Path) -> PathBuf {
        self.path(JobFile::Dependencies).join(hex_digest(dir.as_os_str().as_encoded_bytes()))
    }

    /// Where a unit's outputs are kept for the run's later readers.
    pub fn cached_outputs(&self, place: &ShimUnit) -> PathBuf {
        let key = format!("{}\n{}", place.dir.display(), place.id);
        self.session.join(format!("outputs-{}", hex_digest(key.as_bytes())))
    }

    pub fn cached_version(&self, place: &ShimUnit) -> PathBuf {
        let key = format!("{}\n{:?}", place.program.display(), place.pinned);
        self.session.join(format!("version-{}", hex_digest(key.as_bytes())))
    }

    /// The unit for which Terragrunt runs the engine in `dir`, which is in that unit's cache.
    pub fn place_of(&self, dir: &Path) -> Option<&ShimUnit> {
        let mut places = std::iter::once(&self.own).chain(&self.upstreams);
        let cache = dir.ancestors().filter(|dir| dir.ends_with(super::TERRAGRUNT_CACHE)).last();
        let unit_dir = cache.and_then(Path::parent).unwrap_or(dir);
        places.find(|place| place.dir == unit_dir)
    }
}
