//! What a plan does, with no secret in it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::value::Redacted;

/// The version of each provider, by source.
pub type Providers = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Action {
    /// Nothing happens to the object, though it may be moved or imported.
    #[default]
    NoOp,
    Create,
    Update,
    Replace {
        create_first: bool,
    },
    Destroy,
    Forget,
    Read,
    /// One that this version does not know, as the engine spelt it.
    Other(String),
}

impl Action {
    /// From the engine's `actions`, joined by commas.
    pub fn from_engine(actions: &str) -> Self {
        match actions {
            "no-op" => Self::NoOp,
            "create" => Self::Create,
            "update" => Self::Update,
            "delete,create" => Self::Replace { create_first: false },
            "create,delete" => Self::Replace { create_first: true },
            "delete" => Self::Destroy,
            "forget" => Self::Forget,
            "read" => Self::Read,
            other => Self::Other(other.to_owned()),
        }
    }

    /// The inverse of [`Self::from_engine`].
    pub fn engine_spelling(&self) -> &str {
        match self {
            Self::NoOp => "no-op",
            Self::Create => "create",
            Self::Update => "update",
            Self::Replace { create_first: false } => "delete,create",
            Self::Replace { create_first: true } => "create,delete",
            Self::Destroy => "delete",
            Self::Forget => "forget",
            Self::Read => "read",
            Self::Other(spelt) => spelt,
        }
    }

    /// The word that a person reads.
    pub fn name(&self) -> &str {
        match self {
            Self::Replace { .. } => "replace",
            Self::Destroy => "destroy",
            other => other.engine_spelling(),
        }
    }

    /// The object that exists now will be gone.
    pub fn destroys(&self) -> bool {
        match self {
            Self::Destroy | Self::Replace { .. } => true,
            Self::Other(spelt) => spelt.split(',').any(|action| action == "delete"),
            _ => false,
        }
    }
}

/// `(address, deposed)` is unique within a list of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ResourceChange {
    pub address: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deposed: Option<String>,
    pub action: Action,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub imported: bool,
    /// The engine's `action_reason`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The attribute paths that force a replacement, such as `ingress[0].port`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forced_by: Vec<String>,
    /// In drift: it explains a change that the plan makes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub relevant: bool,
    /// In drift: the attribute paths that explain a planned change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<String>,
    /// In drift: the attributes that drifted, and whose values the engine would not print.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unshown: Vec<String>,
    #[serde(default, skip_serializing_if = "Redacted::is_null")]
    pub before: Redacted,
    #[serde(default, skip_serializing_if = "Redacted::is_null")]
    pub after: Redacted,
    /// In a preview: the attributes that an upstream's unknown output makes unknown, as the unit's
    /// own change would set them if that output kept its value.
    #[serde(default, skip_serializing_if = "Redacted::is_null")]
    pub own_edit: Redacted,
}

impl ResourceChange {
    /// A `check` block's own data source, which is read again on every plan.
    pub fn is_routine(&self) -> bool {
        self.action == Action::Read && self.reason.as_deref() == Some("read_because_check_nested")
    }
}

/// Every output of the root module has one, also when it does not change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct OutputChange {
    pub name: String,
    pub action: Action,
    /// It is declared sensitive, before or after the change.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sensitive: bool,
    /// The engine's type of a wholly known and visible `after`, as JSON: `["set","string"]`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value_type: Option<String>,
    #[serde(default, skip_serializing_if = "Redacted::is_null")]
    pub before: Redacted,
    #[serde(default, skip_serializing_if = "Redacted::is_null")]
    pub after: Redacted,
}

/// A Terraform `action` that the apply will invoke.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Invocation {
    pub address: String,
    /// The resource whose change sets it off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trigger: Option<String>,
    #[serde(default, skip_serializing_if = "Redacted::is_null")]
    pub config: Redacted,
}

/// A check, condition or validation that does not hold.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FailedCheck {
    pub address: String,
    pub messages: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    #[default]
    Normal,
    RefreshOnly,
    Destroy,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub mode: Mode,
    pub errored: bool,
    /// It was targeted, or some changes were deferred: another plan may find more.
    pub incomplete: bool,
    /// Terraform would write the state for a reason that the plan does not list.
    pub updates_state: bool,
    /// Only those that do something, in the engine's order.
    pub resources: Vec<ResourceChange>,
    /// Sorted by name.
    pub outputs: Vec<OutputChange>,
    pub drift: Vec<ResourceChange>,
    pub invocations: Vec<Invocation>,
    pub failed_checks: Vec<FailedCheck>,
    /// By address, the nested blocks of each data source that was read while planning. The guard
    /// compares them with a review that could not read it yet. They are never stored.
    #[serde(skip)]
    pub data_blocks: BTreeMap<String, Redacted>,
}

impl Plan {
    /// It needs applying, if only to change outputs or the state.
    pub fn has_changes(&self) -> bool {
        self.resources.iter().any(|change| !change.is_routine())
            || self.changed_outputs().next().is_some()
            || !self.invocations.is_empty()
            || self.updates_state
            || (self.mode == Mode::RefreshOnly && !self.drift.is_empty())
    }

    pub fn changed_outputs(&self) -> impl Iterator<Item = &OutputChange> {
        self.outputs.iter().filter(|output| output.action != Action::NoOp)
    }

    /// The outputs that hold a secret and are not declared sensitive.
    pub fn unmarked_secret_outputs(&self) -> impl Iterator<Item = &String> {
        let unmarked = self.outputs.iter().filter(|output| !output.sensitive);
        unmarked.filter(|it| it.before.is_masked() || it.after.is_masked()).map(|it| &it.name)
    }

    pub fn output(&self, name: &str) -> Option<&OutputChange> {
        self.outputs.iter().find(|output| output.name == name)
    }
}
