//! Reads no more of the input than is needed.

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
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
