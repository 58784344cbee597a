//! The parts of `show -json` that are read. Values stay unparsed slices of the input until needed.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

/// A value that is absent, null, or not yet parsed.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Lazy<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl Lazy<'_> {
    pub fn text(&self) -> &str {
        self.0.map_or("null", RawValue::get)
    }

    pub fn parse(&self) -> serde_json::Result<Value> {
        serde_json::from_str(self.text())
    }

    /// As a mask: false only if it marks nothing.
    pub fn may_mark(&self) -> bool {
        self.text().contains("true")
    }
}

/// Go writes an empty list or map as `null`.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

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

    /// Every pair of `before` and `after` that it holds.
    pub fn changes(&self) -> impl Iterator<Item = &Change<'a>> {
        let deferred = self.deferred_changes.iter().map(|deferred| &deferred.resource_change);
        let resources = self.resources().chain(&self.resource_drift).chain(deferred);
        resources.map(|resource| &resource.change).chain(self.outputs().map(|(_, change)| change))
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
    pub lifecycle_action_trigger: Option<Trigger>,
}

#[derive(Deserialize)]
pub struct Trigger {
    pub triggering_resource_address: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PlannedValues<'a> {
    #[serde(borrow, deserialize_with = "or_default")]
    pub outputs: BTreeMap<String, Output<'a>>,
}

/// An output of a state, or a variable's value.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Output<'a> {
    pub sensitive: bool,
    #[serde(borrow)]
    pub value: Lazy<'a>,
    #[serde(borrow)]
    pub r#type: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct State<'a> {
    #[serde(borrow, deserialize_with = "or_default")]
    pub values: StateValues<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StateValues<'a> {
    #[serde(borrow, deserialize_with = "or_default")]
    pub outputs: BTreeMap<String, Output<'a>>,
    #[serde(borrow, deserialize_with = "or_default")]
    pub root_module: StateModule<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StateModule<'a> {
    #[serde(borrow, deserialize_with = "or_default")]
    pub resources: Vec<StateResource<'a>>,
    #[serde(borrow, deserialize_with = "or_default")]
    pub child_modules: Vec<StateModule<'a>>,
}

impl<'a> StateModule<'a> {
    /// The resources of this module and of all below it.
    pub fn all_resources(&self) -> Vec<&StateResource<'a>> {
        let below = self.child_modules.iter().flat_map(Self::all_resources);
        self.resources.iter().chain(below).collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StateResource<'a> {
    #[serde(borrow)]
    pub address: Cow<'a, str>,
    #[serde(borrow)]
    pub mode: Cow<'a, str>,
    #[serde(borrow)]
    pub r#type: Cow<'a, str>,
    #[serde(borrow)]
    pub values: Lazy<'a>,
    #[serde(borrow)]
    pub sensitive_values: Lazy<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Configuration<'a> {
    #[serde(borrow, deserialize_with = "or_default")]
    pub root_module: Module<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Module<'a> {
    #[serde(borrow, deserialize_with = "or_default")]
    pub variables: BTreeMap<String, Declaration<'a>>,
    #[serde(borrow, deserialize_with = "or_default")]
    pub outputs: BTreeMap<String, Declaration<'a>>,
    #[serde(borrow, deserialize_with = "or_default")]
    pub module_calls: BTreeMap<String, ModuleCall<'a>>,
    #[serde(deserialize_with = "or_default")]
    resources: Vec<Block>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block {
    address: String,
}

impl Module<'_> {
    /// Whether the code has a resource at `address`, which has no instance keys.
    pub fn declares(&self, address: &str) -> bool {
        match address.strip_prefix("module.").and_then(|rest| rest.split_once('.')) {
            Some((name, rest)) => {
                self.module_calls.get(name).is_some_and(|c| c.module.declares(rest))
            }
            None => self.resources.iter().any(|block| block.address == address),
        }
    }
}

/// A `variable` or an `output` block.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Declaration<'a> {
    pub sensitive: bool,
    #[serde(borrow)]
    pub default: Lazy<'a>,
    #[serde(borrow)]
    pub expression: Lazy<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ModuleCall<'a> {
    #[serde(borrow, deserialize_with = "or_default")]
    pub expressions: BTreeMap<String, Lazy<'a>>,
    #[serde(borrow, deserialize_with = "or_default")]
    pub module: Module<'a>,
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
