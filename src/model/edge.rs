use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::{Location, RepoPath, UnitId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EdgeKind {
    /// A change upstream selects the dependent and orders it.
    Needs,
    /// Order only.
    After,
}

/// A link from a dependent, which holds it, to its upstream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub upstream: UnitId,
    pub kind: EdgeKind,
    pub source: EdgeSource,
    pub at: Location,
    /// The block could mean one of several units, or none; each candidate has an edge.
    pub ambiguous: bool,
    /// The block through which outputs arrive, where there is one.
    pub reader: Option<Arc<Reader>>,
}

impl Edge {
    /// A sure edge through which no outputs arrive.
    pub fn new(upstream: &UnitId, kind: EdgeKind, source: EdgeSource, at: &Location) -> Self {
        let (upstream, at) = (upstream.clone(), at.clone());
        Self { upstream, kind, source, at, ambiguous: false, reader: None }
    }

    /// It is a guess, or nobody wrote it down as an order, so a cycle through it is no error.
    pub fn is_inferred(&self) -> bool {
        use EdgeSource::{AtlantisWhenModified, Lookup, RemoteState};
        self.ambiguous || matches!(self.source, RemoteState(_) | AtlantisWhenModified | Lookup)
    }

    /// Which of the upstream's outputs the dependent uses.
    pub fn reads(&self) -> &Reads {
        self.reader.as_ref().map_or(&Reads::Unknown, |reader| &reader.reads)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EdgeSource {
    Dependency,
    Dependencies,
    RemoteState(MatchRule),
    AtlantisWhenModified,
    AtlantisDependsOn,
    Config,
    Terramate,
    Lookup,
}

impl EdgeSource {
    /// Follows the name of a source, as in `remote-state, exact match`. Empty for most.
    pub fn rule_note(self) -> String {
        match self {
            Self::RemoteState(rule) => format!(", {} match", rule.name()),
            _ => String::new(),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Dependency => "dependency",
            Self::Dependencies => "dependencies",
            Self::RemoteState(_) => "remote-state",
            Self::AtlantisWhenModified => "when_modified",
            Self::AtlantisDependsOn => "depends_on",
            Self::Config => "config",
            Self::Terramate => "terramate",
            Self::Lookup => "lookup",
        }
    }
}

/// How a reader of remote state was matched to the unit that writes it, surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MatchRule {
    /// Both addresses are fully known from the code.
    Exact,
    /// An address was completed from a backend or var file that only convention ties to the unit.
    SideFile,
    /// An unknown part of an address was taken as a wildcard.
    Wildcard,
    /// The state's name is one root's directory name.
    Name,
}

impl MatchRule {
    pub fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::SideFile => "side-file",
            Self::Wildcard => "wildcard",
            Self::Name => "name",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reads {
    /// Any output may be used.
    Unknown,
    /// Only these, each with the first place that uses it. `optional` ones sit in `try` or the like.
    Named { required: BTreeMap<String, Location>, optional: BTreeMap<String, Location> },
}

impl Reads {
    pub fn may_read(&self, output: &str) -> bool {
        match self {
            Self::Unknown => true,
            Self::Named { .. } => self.place_of(output).is_some(),
        }
    }

    /// Where `output` is read by name.
    pub fn place_of(&self, output: &str) -> Option<&Location> {
        match self {
            Self::Unknown => None,
            Self::Named { required, optional } => required.get(output).or(optional.get(output)),
        }
    }
}

/// One instance of a block that reads another state's outputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reader {
    pub kind: ReaderKind,
    /// The block's last label.
    pub name: String,
    pub at: Location,
    /// The directory of the module that holds a data block; the unit's for a `dependency`.
    pub module: RepoPath,
    /// The module calls that lead from the root module to a data block.
    pub calls: Vec<ModuleStep>,
    /// Its `for_each` key or `count` index; `None` without either, or when they are unknown.
    pub key: Option<String>,
    pub reads: Reads,
}

impl Reader {
    /// This `dependency` block, where it names a stack: what looked like an output is a unit's name.
    pub fn of_stack(&self) -> Self {
        let mut reader = Self { reads: Reads::Unknown, ..self.clone() };
        if let ReaderKind::Dependency(mocks) = &mut reader.kind {
            mocks.is_of_stack = true;
        }
        reader
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReaderKind {
    /// A Terragrunt `dependency`.
    Dependency(Mocks),
    /// `data "terraform_remote_state"`.
    RemoteState,
    /// `data "tfe_outputs"`.
    TfeOutputs,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModuleStep {
    pub name: String,
    /// As [`Reader::key`].
    pub key: Option<String>,
}

/// Stands in [`Mocks::deep_paths`] for the keys of a mocked value that cannot be evaluated.
pub const ANY_KEY: &str = "*";

/// What a Terragrunt `dependency` says about `mock_outputs`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mocks {
    pub declared: bool,
    /// The names of the mocked outputs; `None` when they are unknown.
    pub keys: Option<Vec<String>>,
    /// The names inside each mocked object.
    pub nested_keys: BTreeMap<String, Vec<String>>,
    /// The dependency is a stack, so `keys` name its units, and `nested_keys` their outputs.
    pub is_of_stack: bool,
    /// No allow-list is given, or it holds `apply`.
    pub allowed_at_apply: bool,
    /// The same, for `plan`.
    pub allowed_at_plan: bool,
    /// Mocks fill in outputs that the state lacks.
    pub merged_with_state: bool,
    /// With `deep_map_only`, the path of each mocked value, since mocks fill in missing keys too.
    pub deep_paths: Vec<Vec<String>>,
    /// `skip_outputs` may be true, so the state is never read.
    pub skip_outputs: bool,
    /// The block is surely enabled, and surely reads the state.
    pub is_always_read: bool,
}
