use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Doubts, Edge, EdgeKind, Input, JobSettings, Location, LookupEdge, Reader, RepoPath,
    StateAddress, TerragruntSettings, UnitId, VariantSource,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    Terraform,
    #[serde(alias = "opentofu")]
    Tofu,
}

impl Engine {
    pub const ALL: [Self; 2] = [Self::Terraform, Self::Tofu];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|engine| engine.name() == name)
    }

    /// The engine's name, which is also its program's.
    pub fn name(self) -> &'static str {
        match self {
            Self::Terraform => "terraform",
            Self::Tofu => "tofu",
        }
    }
}

/// Whether the engine runs by itself or under Terragrunt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wrapper {
    #[default]
    None,
    Terragrunt,
}

/// One `-backend-config` argument.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum BackendSetting {
    File(RepoPath),
    Pair(String, String),
}

impl BackendSetting {
    pub fn as_file(&self) -> Option<&RepoPath> {
        match self {
            Self::File(path) => Some(path),
            Self::Pair(..) => None,
        }
    }
}

impl fmt::Display for BackendSetting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(f, "{path}"),
            Self::Pair(key, value) => write!(f, "{key}={value}"),
        }
    }
}

/// A version or version constraint, and where the repository asks for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VersionPin {
    pub version: String,
    pub at: Location,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutputDecl {
    /// True also when `sensitive` cannot be evaluated, or it passes on another unit's secret.
    pub sensitive: bool,
    pub at: Location,
}

/// The lock files that could govern a unit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Locks {
    /// The one that `init` will see.
    pub effective: Option<RepoPath>,
    /// A module's lock that the unit's own hides.
    pub hidden: Option<RepoPath>,
    /// Terragrunt copies the lock back into the unit after `init`.
    pub copied_back: bool,
}

/// A provider that a unit's code requires, by declaration or by using it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProviderNeed {
    /// Lower case: `namespace/name`, or `host/namespace/name` where the code names a host.
    pub source: String,
    pub constraint: Option<String>,
    pub at: Location,
    /// It comes from a Terragrunt `generate` block.
    pub generated: bool,
}

/// One state, and all that is known about it without running anything.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    pub id: UnitId,
    pub dir: RepoPath,
    /// The environment's name. The id leaves it out for a directory's only backend file.
    pub variant: Option<String>,
    pub variant_source: VariantSource,
    /// The backend file, or the file of `variants.files`, without which the variant would not exist.
    pub variant_file: Option<RepoPath>,
    /// The file or block that makes this a unit.
    pub declared_at: Location,
    pub wrapper: Wrapper,
    pub terragrunt: TerragruntSettings,
    /// `None` when the repository does not say, so that `PATH` decides.
    pub engine: Option<Engine>,
    /// From a tool version file or atlantis.yaml.
    pub engine_version: Option<VersionPin>,
    pub terragrunt_version: Option<VersionPin>,
    /// Every `required_version` of its modules.
    pub required_versions: Vec<VersionPin>,
    pub workspace: Option<String>,
    /// Var files that tfripple must pass; not those that the tools find themselves.
    pub var_files: Vec<RepoPath>,
    pub backend_config: Vec<BackendSetting>,
    /// Passed as `-var`.
    pub vars: BTreeMap<String, String>,
    pub env: BTreeMap<String, String>,
    /// A program and its arguments; empty when there is none.
    pub setup: Vec<String>,
    pub job: JobSettings,
    pub doubts: Doubts,
    /// Why its settings cannot be used, and the remedy. Such a unit is never run.
    pub refusal: Option<String>,
    pub stage: Option<String>,
    /// Atlantis's `execution_order_group`: lower groups apply first.
    pub order_group: Option<i64>,
    /// The directory in which `terragrunt stack generate` makes this unit.
    pub stack: Option<RepoPath>,
    /// The root module; `None` when its source is remote or unknown.
    pub module: Option<RepoPath>,
    /// Some of its code is remote or unreadable, so `providers` and `readers` may lack entries.
    pub has_unseen_code: bool,
    /// One of its files does not parse.
    pub broken: bool,
    pub state: Option<StateAddress>,
    /// `None` when the root module cannot be read.
    pub outputs: Option<Arc<BTreeMap<String, OutputDecl>>>,
    pub locks: Locks,
    pub providers: Vec<ProviderNeed>,
    pub inputs: Arc<[Input]>,
    /// Sorted by upstream. One upstream has an edge for each block that names it.
    pub edges: Vec<Edge>,
    /// Sorted by upstream. They are apart from `edges`, since they yield to every other order.
    pub lookups: Vec<LookupEdge>,
    /// Blocks that read a state which no unit here is known to write.
    pub foreign_readers: Vec<Arc<Reader>>,
}

impl Unit {
    /// The address of its state, unless a part of that is unknown or a guess.
    pub fn known_state(&self) -> Option<&StateAddress> {
        let is_guessed = self.refusal.is_some() || self.doubts.workspace_use.is_some();
        self.state.as_ref().filter(|state| state.is_known() && !is_guessed)
    }

    /// A plain root with no inputs and no edges.
    pub fn new(dir: RepoPath, variant: Option<&str>) -> Self {
        Self {
            id: UnitId::new(&dir, variant),
            variant: variant.map(Into::into),
            declared_at: Location::new(&dir, 1),
            module: Some(dir.clone()),
            dir,
            ..Self::default()
        }
    }

    /// `directory:variant`, for a unit whose id leaves its variant out.
    pub fn alias(&self) -> Option<UnitId> {
        Some(UnitId::new(&self.dir, Some(self.variant.as_ref()?))).filter(|alias| *alias != self.id)
    }

    /// Whether `name` is the unit's id or its alias.
    pub fn is_called(&self, name: &str) -> bool {
        self.id.as_str() == name || self.alias().is_some_and(|alias| alias.as_str() == name)
    }

    /// The program that a user would start: `terragrunt`, `terraform` or `tofu`.
    pub fn tool(&self) -> &'static str {
        match self.wrapper {
            Wrapper::Terragrunt => "terragrunt",
            Wrapper::None => self.engine.unwrap_or(Engine::Terraform).name(),
        }
    }

    /// Whether the repository says what to run, so that installing it is no guess. Outside
    /// Terragrunt, a `required_version` is taken to ask for Terraform.
    pub fn asks_for_an_engine(&self) -> bool {
        self.engine.is_some()
            || (self.wrapper == Wrapper::None && !self.required_versions.is_empty())
    }

    /// Direct upstreams by edges of one kind, sorted, each once.
    pub fn upstreams(&self, kind: EdgeKind) -> Vec<&UnitId> {
        let edges = self.edges.iter().filter(|edge| edge.kind == kind);
        let mut ids: Vec<_> = edges.map(|edge| &edge.upstream).collect();
        ids.dedup();
        ids
    }
}
