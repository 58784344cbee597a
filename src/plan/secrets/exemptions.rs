//! Values that are marked sensitive and are no secret.
//!
//! The AWS provider marks the value of every SSM parameter, so a `String` parameter that holds
//! `staging` would blank that word in every name. Users name others in `report.not_secret`.

use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::plan::address::resource_type;
use crate::plan::pattern;
use crate::plan::value::path_to_key;

#[derive(Clone, Default)]
pub struct Exemptions {
    /// Patterns over `address.attribute`.
    patterns: Vec<String>,
    /// The texts that exempt attributes hold.
    texts: FxHashSet<String>,
}

impl Exemptions {
    pub fn new(patterns: &[String]) -> Self {
        Self { patterns: patterns.to_vec(), texts: FxHashSet::default() }
    }

    /// Whether the settings say that the value at `path` is no secret.
    pub fn names(&self, path: &str) -> bool {
        pattern::any_names(&self.patterns, path)
    }

    /// Takes the marks off what the settings name, so that it is shown. `path` leads to `marks`.
    pub fn unmark(&self, path: &str, marks: &mut Value) {
        if self.patterns.is_empty() {
            return;
        }
        match marks {
            _ if self.names(path) => *marks = Value::Bool(false),
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.unmark(&format!("{path}[{index}]"), item);
                }
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    self.unmark(&path_to_key(path, key), field);
                }
            }
            _ => {}
        }
    }

    /// Notes the value of an exempt attribute, whose mark spreads to all that refers to it.
    pub fn add(&mut self, value: &Value) {
        match value {
            Value::String(text) => {
                // A `StringList` parameter is used item by item.
                self.texts.extend(text.split(',').chain([text.as_str()]).map(str::to_owned));
            }
            Value::Array(items) => items.iter().for_each(|item| self.add(item)),
            Value::Object(fields) => fields.values().for_each(|field| self.add(field)),
            _ => {}
        }
    }

    /// Whether `value` holds only what exempt attributes hold.
    pub fn has(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.texts.contains(text),
            Value::Array(items) => !items.is_empty() && items.iter().all(|item| self.has(item)),
            _ => false,
        }
    }
}

/// Whether the resource at `address`, whose attributes are `values`, is an SSM parameter that AWS
/// itself does not encrypt. Its `value` stays hidden where the engine hides it, and only there.
pub fn is_plain_parameter(address: &str, values: &Value) -> bool {
    matches!(values["type"].as_str(), Some("String" | "StringList"))
        && resource_type(address).as_deref() == Some("aws_ssm_parameter")
}
