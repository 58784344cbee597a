//! The parts of `show -json` that are read. Values stay unparsed slices of the input until needed.

mod code;
mod lazy;
mod state;

use std::borrow::Cow;
use std::collections::BTreeMap;

pub use code::{Configuration, Module};
pub use lazy::Lazy;
use lazy::or_default;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
pub use state::{Output, State};

use super::model::Action;

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a plan")]
pub struct Plan<'a> {
    pub format_version: Option<String>,
    /// Only a state has this.
    #[serde(borrow)]
    pub values: Option<&'a RawValue>,
    #[serde(borrow, deserialize_with = "or_default")]
    pub variables: BTreeMap<String, Output<'a>>,
    #[serde(borrow)]
    pub planned_values: Option<PlannedValues<'a>>,
    #[serde(borrow)]
    pub resource_changes: Option<Vec<Resource<'a>>>,
    #[serde(borrow, deserialize_with = "or_default")]
    pub resource_drift: Vec<Resource<'a>>,
    #[serde(borrow, deserialize_with = "or_default")]
    pub deferred_changes: Vec<Deferred<'a>>,
    #[serde(borrow)]
    pub output_changes: Option<BTreeMap<String, Change<'a>>>,
    #[serde(borrow, deserialize_with = "or_default")]
    pub action_invocations: Vec<Invocation<'a>>,
    #[serde(borrow, deserialize_with = "or_default")]
    pub prior_state: State<'a>,
    #[serde(borrow, deserialize_with = "or_default")]
    pub configuration: Configuration<'a>,
    #[serde(deserialize_with = "or_default")]
    pub relevant_attributes: Vec<RelevantAttribute>,
    #[serde(deserialize_with = "or_default")]
    pub checks: Vec<Check>,
    pub applyable: Option<bool>,
    pub complete: Option<bool>,
    pub errored: Option<bool>,
}

impl<'a> Plan<'a> {
    pub fn resources(&self) -> impl Iterator<Item = &Resource<'a>> {
        self.resource_changes.iter().flatten()
    }

    pub fn outputs(&self) -> impl Iterator<Item = (&String, &Change<'a>)> {
        self.output_changes.iter().flatten()
    }

    /// The resources that the refresh found changed or gone.
    pub fn drifted(&self) -> impl Iterator<Item = &Resource<'a>> {
        self.resource_drift.iter().filter(|drift| drift.change.actions != ["no-op"])
    }

    /// Every pair of `before` and `after`, with its resource's address or `output.NAME`.
    pub fn changes(&self) -> impl Iterator<Item = (Cow<'_, str>, &Change<'a>)> {
        let deferred = self.deferred_changes.iter().map(|deferred| &deferred.resource_change);
        let resources = self.resources().chain(&self.resource_drift).chain(deferred);
        let outputs =
            self.outputs().map(|(name, change)| (format!("output.{name}").into(), change));
        resources
            .map(|resource| (resource.address.as_ref().into(), &resource.change))
            .chain(outputs)
    }
}

#[derive(Deserialize)]
pub struct Resource<'a> {
    #[serde(borrow)]
    pub address: Cow<'a, str>,
    #[serde(borrow, default)]
    pub mode: Cow<'a, str>,
    pub previous_address: Option<String>,
    pub deposed: Option<String>,
    pub action_reason: Option<String>,
    #[serde(borrow)]
    pub change: Change<'a>,
}

impl Resource<'_> {
    pub fn does_something(&self) -> bool {
        self.mode != "ephemeral"
            && (self.change.actions != ["no-op"]
                || self.change.importing.is_some()
                || self.moved_from().is_some())
    }

    pub fn moved_from(&self) -> Option<&str> {
        self.previous_address.as_deref().filter(|from| *from != self.address)
    }
}

#[derive(Deserialize)]
pub struct Deferred<'a> {
    #[serde(borrow)]
    pub resource_change: Resource<'a>,
}

#[derive(Deserialize)]
pub struct Change<'a> {
    pub actions: Vec<String>,
    #[serde(borrow, default)]
    pub before: Lazy<'a>,
    #[serde(borrow, default)]
    pub after: Lazy<'a>,
    #[serde(borrow, default)]
    pub after_unknown: Lazy<'a>,
    #[serde(borrow, default)]
    pub before_sensitive: Lazy<'a>,
    #[serde(borrow, default)]
    pub after_sensitive: Lazy<'a>,
    #[serde(default, deserialize_with = "or_default")]
    pub replace_paths: Vec<Vec<Value>>,
    /// Its `id` can be a secret and is never marked, so it is never read.
    pub importing: Option<serde::de::IgnoredAny>,
}

impl Change<'_> {
    pub fn action(&self) -> Action {
        Action::from_engine(&self.actions.join(","))
    }

    /// Whether there is a value on both sides, and the two differ.
    pub fn is_edit(&self) -> bool {
        let [before, after] = [self.before.text(), self.after.text()];
        before != after && before != "null" && after != "null"
    }
}

#[derive(Deserialize)]
pub struct Invocation<'a> {
    #[serde(default)]
    pub address: String,
    #[serde(borrow, default)]
    pub config_values: Lazy<'a>,
    #[serde(borrow, default)]
    pub config_sensitive: Lazy<'a>,
    #[serde(borrow, default)]
    pub config_unknown: Lazy<'a>,
    pub lifecycle_action_trigger: Option<ActionTrigger>,
}

#[derive(Deserialize)]
pub struct ActionTrigger {
    pub triggering_resource_address: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PlannedValues<'a> {
    #[serde(borrow, deserialize_with = "or_default")]
    pub outputs: BTreeMap<String, Output<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RelevantAttribute {
    pub resource: String,
    #[serde(deserialize_with = "or_default")]
    pub attribute: Vec<Value>,
}

/// A checkable object, or one instance of it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Check {
    pub address: CheckAddress,
    pub status: String,
    #[serde(deserialize_with = "or_default")]
    pub instances: Vec<Check>,
    #[serde(deserialize_with = "or_default")]
    pub problems: Vec<Problem>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CheckAddress {
    pub to_display: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Problem {
    pub message: String,
}
