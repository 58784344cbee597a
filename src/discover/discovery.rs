use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::candidate::Candidate;
use super::doubts::{self, Doubted, Draft};
use super::names::Names;
use super::settings::SettingsDigest;
use super::{atlantis, versions};
use crate::config::{self, Config};
use crate::diagnostic::Diagnostic;
use crate::model::{InputRole, RepoPath, StateAddress, Unit, UnitId};
use crate::tree::Tree;

/// All the units of one tree.
#[derive(Default)]
pub struct Discovery {
    /// Sorted by id. Every edge names one of them.
    pub units: Vec<Unit>,
    /// One for each unit.
    pub settings: Vec<SettingsDigest>,
    /// One for each unit.
    pub candidates: Vec<Arc<Candidate>>,
    /// Every fault found, at the severity that `check` gives it. Doubts are not among them.
    pub diagnostics: Vec<Diagnostic>,
    pub doubted: Doubted,
    /// The directories that own files.
    pub owners: FxHashSet<RepoPath>,
    /// The directory that holds atlantis.yaml, if there is one.
    pub root: RepoPath,
    /// For a head: each path that only it or only its base has, and a changed file that shows it.
    pub flipped: FxHashMap<RepoPath, RepoPath>,
    /// For a head: the units of its base that it lacks.
    pub missing_units: FxHashMap<UnitId, MissingUnit>,
    /// The states of the units that a setting leaves out.
    pub excluded_states: FxHashMap<StateAddress, UnitId>,
    /// The directories that stacks generate, those that a setting leaves out included.
    pub generated: FxHashSet<RepoPath>,
    /// The directories of stack files that may declare more than was seen.
    pub doubted_stacks: FxHashSet<RepoPath>,
}

impl Discovery {
    pub fn position(&self, id: &str) -> Option<usize> {
        self.units.binary_search_by(|unit| unit.id.as_str().cmp(id)).ok()
    }

    /// Whether `path` is a file that selects units by what it says of them, not by being an input.
    pub fn governs_by_settings(&self, path: &RepoPath) -> bool {
        versions::is_version_file(path)
            || *path == self.root.child(atlantis::FILE_NAME)
            || path.as_str() == config::FILE_NAME
    }

    /// The tfripple.yaml that selects by value, and ends the doubts as far as the repository can.
    /// Only the first `init` writes one for the setting alone.
    pub fn draft(&self, is_first: bool) -> Option<Draft> {
        let units: Vec<_> = self.units.iter().collect();
        let inputs = units.iter().flat_map(|unit| unit.inputs.iter());
        let mut shared = inputs.filter(|it| it.role == InputRole::Module || it.role.is_evaluated());
        let mut seen = FxHashSet::default();
        let shares_files = is_first && shared.any(|input| !seen.insert(input.target.anchor()));
        doubts::draft(&self.doubted.advice(&units, &self.units, &|_| false), shares_files)
    }

    /// The unit that a person means by `name`: its id, or `directory:variant`.
    pub fn unit_called(&self, name: &str) -> Option<&Unit> {
        let by_alias = || self.unit(name.rsplit_once(':')?.0).filter(|unit| unit.is_called(name));
        self.unit(name).or_else(by_alias)
    }

    pub fn candidate(&self, id: &UnitId) -> Option<&Arc<Candidate>> {
        self.candidates.get(self.position(id.as_str())?)
    }

    pub fn names_of(&self, id: &UnitId) -> Option<&Names> {
        Some(&self.candidate(id)?.names)
    }

    pub fn unit(&self, id: &str) -> Option<&Unit> {
        self.position(id).map(|position| &self.units[position])
    }
}

/// One tree and what is known about it, such as the base or the head of a change.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub tree: &'a Tree,
    pub config: &'a Config,
    pub discovery: &'a Discovery,
}

/// A unit of the base that the head lacks.
#[derive(Clone, Debug)]
pub struct MissingUnit {
    /// Its configuration is gone, and not merely left out by a setting.
    pub is_deleted: bool,
    /// A new unit of the head with much the same text.
    pub probable_rename: Option<UnitId>,
}
