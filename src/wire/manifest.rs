//! What a run expects: its units, their order and their reasons.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::result::{Origin, Phase};
use super::stored::{self, SCHEMA, StoredError};
use crate::diagnostic::{Diagnostic, Severity};
use crate::model::{Location, RepoPath, UnitId};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    pub schema: u32,
    pub phase: Phase,
    pub origin: Origin,
    /// In apply order: by wave, then by id. Each must leave a result.
    pub units: Vec<Expected>,
    /// In the order to destroy them.
    #[serde(default)]
    pub removed: Vec<RemovedUnit>,
    /// In their order.
    #[serde(default)]
    pub stages: Vec<Stage>,
    /// What detection had to say about this change.
    #[serde(default)]
    pub diagnostics: Vec<Finding>,
    /// The findings of `check` that the head has and the base has not.
    #[serde(default)]
    pub findings: Vec<Finding>,
    #[serde(default)]
    pub provider_changes: Vec<ProviderChange>,
    /// In the apply phase, the merged pull requests whose comments gain the outcome.
    #[serde(default)]
    pub pull_requests: Vec<u64>,
    /// In the plan phase, what `--base` named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_revision: Option<String>,
    /// In the apply phase, the command that approves all of several held plans.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approve_all: Vec<String>,
    /// The base has the workflow for `/tfripple` comments.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub comment_commands: bool,
    /// The base's settings let a comment apply a pull request before its merge.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub before_merge: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expected {
    pub id: UnitId,
    /// Counted from 0.
    pub wave: usize,
    /// The stage with which it is applied.
    #[serde(default)]
    pub stage: Option<String>,
    /// Why it is selected, as a person reads it.
    #[serde(default)]
    pub reasons: Vec<String>,
    /// It is selected only because an upstream is.
    #[serde(default)]
    pub dependent: bool,
    /// The nearest units of the run that its edges put before it.
    #[serde(default)]
    pub waits_for: Vec<UnitId>,
    /// The units that read its outputs, in the run or not.
    #[serde(default)]
    pub readers: Vec<OutputReader>,
}

impl Expected {
    /// A unit of which nothing but the id is known.
    pub fn bare(id: &UnitId) -> Self {
        Self {
            id: id.clone(),
            wave: 0,
            stage: None,
            reasons: Vec::new(),
            dependent: false,
            waits_for: Vec::new(),
            readers: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OutputReader {
    pub unit: UnitId,
    /// Those that it reads by name.
    pub outputs: BTreeMap<String, Read>,
    /// It may read any other too.
    #[serde(default)]
    pub reads_any: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Read {
    pub at: Location,
    /// It sits in `try` or the like, and so survives the output's removal.
    pub optional: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RemovedUnit {
    pub id: UnitId,
    /// Applying destroys it. Otherwise its resources are left behind, and it needs no result.
    pub destroy: bool,
    #[serde(default)]
    pub stage: Option<String>,
    /// The unit that may be this one renamed.
    #[serde(default)]
    pub successor: Option<UnitId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stage {
    pub name: String,
    pub explicit: bool,
}

/// A diagnostic, as it is stored and as JSON prints it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub severity: Severity,
    pub code: String,
    pub path: Option<RepoPath>,
    pub line: Option<u32>,
    pub message: String,
    pub remedy: Option<String>,
    #[serde(default)]
    pub units: Vec<UnitId>,
}

impl From<&Diagnostic> for Finding {
    fn from(diagnostic: &Diagnostic) -> Self {
        Self {
            severity: diagnostic.severity,
            code: diagnostic.code.name().to_owned(),
            path: diagnostic.path.clone(),
            line: diagnostic.line,
            message: diagnostic.message.clone(),
            remedy: diagnostic.remedy.clone(),
            units: diagnostic.units.clone(),
        }
    }
}

/// The locked version of a provider changes in the same way for all of `units`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProviderChange {
    pub provider: String,
    /// `None` when it is not locked.
    pub from: Option<String>,
    pub to: Option<String>,
    pub units: Vec<UnitId>,
}

impl Manifest {
    /// One that expects nothing.
    pub fn new(origin: Origin) -> Self {
        Self {
            schema: SCHEMA,
            phase: Phase::Plan,
            origin,
            units: Vec::new(),
            removed: Vec::new(),
            stages: Vec::new(),
            diagnostics: Vec::new(),
            findings: Vec::new(),
            provider_changes: Vec::new(),
            pull_requests: Vec::new(),
            base_revision: None,
            approve_all: Vec::new(),
            comment_commands: false,
            before_merge: false,
        }
    }

    /// Every unit that it lists, removed ones too.
    pub fn ids(&self) -> impl Iterator<Item = &UnitId> {
        self.units.iter().map(|unit| &unit.id).chain(self.removed.iter().map(|unit| &unit.id))
    }

    pub fn sort(&mut self) {
        self.units.sort_by(|a, b| (a.wave, &a.id).cmp(&(b.wave, &b.id)));
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, StoredError> {
        stored::parse(bytes)
    }
}
