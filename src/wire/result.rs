//! One unit at one commit: all that passes between jobs. Every text in it is already masked.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::stored::{self, SCHEMA, StoredError};
use crate::model::{UnitId, hex};
use crate::plan::guard::Difference;
use crate::plan::{Masked, Mode, Plan, Redacted};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    #[default]
    Plan,
    Apply,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::Apply => "apply",
        }
    }

    pub fn manifest_name(self) -> String {
        format!("manifest-{}.json", self.name())
    }

    /// The name of a result's file. It is unique on any file system and safe in an artifact.
    pub fn file_name(self, unit: &UnitId) -> String {
        let letters = unit.as_str().chars().take(80);
        let readable: String =
            letters.map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
        let hash = hex(&Sha256::digest(unit.as_str())[..8]);
        format!("{}-{readable}-{hash}.json", self.name())
    }

    pub fn is_file_name(self, name: &str) -> bool {
        let rest = name.strip_prefix(self.name()).and_then(|rest| rest.strip_suffix(".json"));
        rest.and_then(|rest| rest.strip_prefix('-')?.rsplit_once('-')).is_some_and(|(_, hash)| {
            hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
        })
    }
}

/// The code and the event that a run is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// The commit that is checked out: for a pull request, usually GitHub's test merge.
    pub commit: Option<String>,
    /// The work tree had uncommitted edits.
    pub dirty: bool,
    pub base: Option<String>,
    /// The event's name in GitHub Actions; `None` outside CI.
    pub event: Option<String>,
    pub pull_request: Option<u64>,
    /// The tip of the pull request's own branch.
    pub pull_head: Option<String>,
}

impl Origin {
    /// Whether this is the plan run of the pull request `number` at its commit `head`.
    pub fn is_pull_request_at(&self, number: u64, head: &str) -> bool {
        self.event.as_deref() == Some("pull_request")
            && self.pull_request == Some(number)
            && self.pull_head.as_deref() == Some(head)
    }

    pub fn is_merge_queue(&self) -> bool {
        self.event.as_deref() == Some("merge_group")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnitResult {
    pub schema: u32,
    pub unit: UnitId,
    pub phase: Phase,
    pub origin: Origin,
    /// `Destroy` for a removed unit.
    #[serde(default)]
    pub mode: Mode,
    pub status: Status,
    #[serde(default)]
    pub basis: Basis,
    /// In the apply phase, the fresh plan: what was applied, or what was held.
    #[serde(default)]
    pub plan: Option<Plan>,
    /// What `--approve` takes to accept this plan.
    #[serde(default)]
    pub digest: Option<String>,
    /// The engine and its version, such as `tofu 1.11.5`.
    #[serde(default)]
    pub engine: Option<String>,
    /// The version that `init` selected, by provider source.
    #[serde(default)]
    pub providers: BTreeMap<String, String>,
    /// Sentences on what `init` resolved that the effective lock did not pin.
    #[serde(default)]
    pub unpinned: Vec<String>,
    /// Sentences for the reviewer.
    #[serde(default)]
    pub notes: Vec<String>,
    /// A digest of the unit's inputs and settings when it was planned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// An apply on this machine has used this review, so no other may.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub spent: bool,
    /// It is skipped because Terragrunt's configuration leaves it out of this run.
    #[serde(default, rename = "excluded", skip_serializing_if = "std::ops::Not::not")]
    pub is_excluded: bool,
    /// The upstreams that were excluded when it was applied. It is outdated once one of them is applied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub excluded_upstreams: Vec<UnitId>,
    /// An earlier run at the same commit did the work, and this run only found it done.
    #[serde(skip)]
    pub is_carried_over: bool,
    /// The values after an apply.
    #[serde(default)]
    pub outputs: BTreeMap<String, Redacted>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Status {
    /// It has a plan, with changes or without.
    Planned,
    /// Not run, because nothing that it reads changes.
    Skipped,
    /// No preview is possible until `on` is known: `vpc.id`, or an upstream's id alone.
    Waiting { on: Vec<String>, reason: Masked },
    /// These upstreams failed, were not planned, or left no result.
    NotPlanned { upstreams: Vec<UnitId> },
    /// `log` is the end of what the engine printed.
    Failed { message: Masked, log: Masked },
    /// The fresh plan was applied, or had nothing to do.
    Applied,
    /// The fresh plan goes beyond the review. `command` approves it, where anything can.
    Held { reason: String, differences: Vec<Difference>, command: Option<String> },
    /// Left for later on purpose, which is no failure. `command` starts it.
    Pending { reason: String, command: Option<String> },
    /// Not applied, because of `by`: upstreams, or units of an earlier stage.
    Blocked { by: Vec<UnitId>, reason: String },
}

impl Status {
    /// A failure that has no log.
    pub fn failed(message: impl Into<Masked>) -> Self {
        Self::Failed { message: message.into(), log: Masked::default() }
    }

    /// Whether it makes its run fail.
    pub fn is_fault(&self) -> bool {
        match self {
            Self::NotPlanned { .. }
            | Self::Failed { .. }
            | Self::Held { .. }
            | Self::Blocked { .. } => true,
            Self::Planned
            | Self::Skipped
            | Self::Waiting { .. }
            | Self::Applied
            | Self::Pending { .. } => false,
        }
    }

    /// Whether an apply has nothing left to do for the unit.
    pub fn is_done(&self) -> bool {
        matches!(self, Self::Applied | Self::Skipped)
    }
}

/// What a plan rests on. With both lists empty, that is applied state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Basis {
    /// The upstreams whose planned outputs it used.
    pub previews: Vec<UnitId>,
    /// The upstreams for which `mock_outputs` stood in.
    pub mocks: Vec<String>,
}

impl UnitResult {
    pub fn new(unit: &UnitId, origin: &Origin, status: Status) -> Self {
        Self {
            schema: SCHEMA,
            unit: unit.clone(),
            phase: Phase::Plan,
            origin: origin.clone(),
            mode: Mode::Normal,
            status,
            basis: Basis::default(),
            plan: None,
            digest: None,
            engine: None,
            providers: BTreeMap::new(),
            unpinned: Vec::new(),
            notes: Vec::new(),
            code: None,
            spent: false,
            is_excluded: false,
            excluded_upstreams: Vec::new(),
            is_carried_over: false,
            outputs: BTreeMap::new(),
        }
    }

    pub fn has_changes(&self) -> bool {
        self.plan.as_ref().is_some_and(Plan::has_changes)
    }

    pub fn exclude(&mut self) {
        self.status = Status::Skipped;
        self.is_excluded = true;
        self.notes
            .push(format!("Terragrunt's configuration excludes it from `{}`.", self.phase.name()));
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, StoredError> {
        stored::parse(bytes)
    }
}
