//! What a plan's JSON tells of the code.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::lazy::{Lazy, or_default};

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
    #[serde(borrow, deserialize_with = "or_default")]
    resources: Vec<Block<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Block<'a> {
    address: String,
    /// By argument, its `constant_value` or its `references`.
    #[serde(borrow)]
    pub expressions: Lazy<'a>,
}

impl<'a> Module<'a> {
    /// The code of the resource at `address`, which has no instance keys.
    pub fn resource(&self, address: &str) -> Option<&Block<'a>> {
        match address.strip_prefix("module.").and_then(|rest| rest.split_once('.')) {
            Some((name, rest)) => self.module_calls.get(name)?.module.resource(rest),
            None => self.resources.iter().find(|block| block.address == address),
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
