//! What a session tells the shim, and the files in which the shim answers.

use std::path::{Path, PathBuf};

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};

use super::hex_digest;
use crate::model::Engine;
use crate::preview::Preview;

/// Names the job's file in the shim's environment.
pub const VARIABLE: &str = "TFRIPPLE_SHIM_JOB";

/// Set for the second shim, which outlives the one that Terragrunt started.
pub const DETACHED: &str = "TFRIPPLE_SHIM_DETACHED";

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
    /// No apply follows, so nothing is written to the backend, not even a lock.
    pub is_read_only: bool,
    /// A policy will read the plan's JSON.
    pub has_policy: bool,
    /// Other variants may run in the unit's directory at the same time.
    pub shares_dir: bool,
    /// The top of a preview's scratch copy.
    pub view: PathBuf,
    /// Where a state is kept that the backend would not take.
    pub unsaved_state: PathBuf,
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
    /// See [`crate::model::TerragruntSettings::is_read_from_state`].
    pub is_read_from_state: bool,
    /// Its directory's other variants may use another backend.
    pub shares_cache: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum JobFile {
    Plan,
    PlanJson,
    /// The plan's `-var` and `-var-file` arguments, as JSON.
    VariableArgs,
    /// What the engine last wrote to stderr when it failed.
    Errors,
    /// Why the unit's own plan or apply failed, though Terragrunt may ignore that or try again.
    OwnFailure,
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
    /// What the engine and Terragrunt printed before the apply.
    Log,
    ApplyLog,
    /// It exists once the engine has been called to apply, and is locked until that has ended.
    Applied,
    /// A [`crate::app::ports::LastWrite`] that was not simply done, as JSON.
    LastWrite,
    /// It exists if the engine needs the variables to open the plan or the state.
    EarlyVariables,
    /// The path to which the plan was copied, since the user's own `-out` names it.
    PlanCopy,

    /// What Terragrunt said when it was asked about the configuration.
    Answer,
    /// A directory that is first on Terragrunt's `PATH`.
    Decoy,
    Trace,
}

impl ShimJob {
    pub fn path(&self, file: JobFile) -> PathBuf {
        match file {
            // Hooks and policies are given these two, and may go by the name.
            JobFile::Plan => self.private.join("tfplan"),
            JobFile::PlanJson => self.private.join("plan.json"),
            _ => self.private.join(format!("{file:?}")),
        }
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

    /// Where the file is kept that was at `path` before a plan was copied there.
    pub fn replaced_file(&self, path: &Path) -> PathBuf {
        self.session.join(format!("replaced-{}", hex_digest(path.as_os_str().as_encoded_bytes())))
    }

    /// Where a unit's outputs are kept for the run's later readers.
    pub fn cached_outputs(&self, place: &ShimUnit) -> PathBuf {
        self.shared_file("outputs", place)
    }

    /// Holds the backend's record if the unit's workspace does not exist, and else nothing.
    pub fn cached_workspace(&self, place: &ShimUnit) -> PathBuf {
        self.shared_file("workspace", place)
    }

    fn shared_file(&self, kind: &str, place: &ShimUnit) -> PathBuf {
        let key = format!("{}\n{}", place.dir.display(), place.id);
        self.session.join(format!("{kind}-{}", hex_digest(key.as_bytes())))
    }

    pub fn cached_version(&self, place: &ShimUnit) -> PathBuf {
        let key = format!("{}\n{:?}", place.program.display(), place.pinned);
        self.session.join(format!("version-{}", hex_digest(key.as_bytes())))
    }

    /// The unit for which Terragrunt runs the engine in `dir`, which is in that unit's cache.
    pub fn place_of(&self, dir: &Path) -> Option<&ShimUnit> {
        let mut places = std::iter::once(&self.own).chain(&self.upstreams);
        places.find(|place| place.dir == outside_cache(dir) || place.download_in(dir).is_some())
    }
}

impl ShimUnit {
    /// The unit's folder in a `download_dir` of the user's, if that holds `dir`. Terragrunt names
    /// the folder by a hash of the unit's path.
    pub fn download_in<'a>(&self, dir: &'a Path) -> Option<&'a Path> {
        let name = URL_SAFE_NO_PAD.encode(Sha1::digest(self.dir.as_os_str().as_encoded_bytes()));
        dir.ancestors().find(|it| it.ends_with(&name)).filter(|_| outside_cache(dir) != self.dir)
    }
}

/// The directory whose Terragrunt cache holds `dir`, or else `dir`.
pub fn outside_cache(dir: &Path) -> &Path {
    let cache = dir.ancestors().filter(|dir| dir.ends_with(super::TERRAGRUNT_CACHE)).last();
    cache.and_then(Path::parent).unwrap_or(dir)
}

/// The file's text; nothing if it cannot be read.
pub fn read_text(path: &Path) -> String {
    let bytes = std::fs::read(path).unwrap_or_default();
    String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
}
