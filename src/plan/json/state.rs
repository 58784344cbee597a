//! A state, as `show -json` writes it alone or within a plan.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::lazy::{Lazy, or_default};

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
