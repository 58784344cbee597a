//! A redacted plan as it is stored.
//!
//! A value is plain JSON, but for `{"$unknown":true}` and `{"$sensitive":"changed"|"same"}`. A real
//! key that begins with `$` gets a second one.

use serde::ser::{Error as _, SerializeMap};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Number, Value};

use crate::plan::{Action, Redacted};

const UNKNOWN: &str = "$unknown";
const SENSITIVE: &str = "$sensitive";

impl Serialize for Redacted {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => value.serialize(serializer),
            Self::Number(text) => {
                text.parse::<Number>().map_err(S::Error::custom)?.serialize(serializer)
            }
            Self::String(text) => text.serialize(serializer),
            Self::List(items) => items.serialize(serializer),
            Self::Object(fields) => {
                let mut map = serializer.serialize_map(Some(fields.len()))?;
                for (key, value) in fields {
                    if key.starts_with('$') {
                        map.serialize_entry(&format!("${key}"), value)?;
                    } else {
                        map.serialize_entry(key, value)?;
                    }
                }
                map.end()
            }
            Self::Unknown => serializer.collect_map([(UNKNOWN, true)]),
            Self::Sensitive { changed } => {
                serializer.collect_map([(SENSITIVE, if *changed { "changed" } else { "same" })])
            }
        }
    }
}

impl<'de> Deserialize<'de> for Redacted {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(decode)
    }
}

fn decode(value: Value) -> Redacted {
    match value {
        Value::Null => Redacted::Null,
        Value::Bool(value) => Redacted::Bool(value),
        Value::Number(number) => Redacted::Number(number.as_str().to_owned()),
        Value::String(text) => Redacted::String(text),
        Value::Array(items) => Redacted::List(items.into_iter().map(decode).collect()),
        Value::Object(fields) if fields.contains_key(UNKNOWN) => Redacted::Unknown,
        Value::Object(fields) if fields.contains_key(SENSITIVE) => {
            Redacted::Sensitive { changed: fields[SENSITIVE] != "same" }
        }
        Value::Object(fields) => {
            let unescaped = |key: String| key.strip_prefix('$').map(str::to_owned).unwrap_or(key);
            let fields = fields.into_iter().map(|(key, value)| (unescaped(key), decode(value)));
            Redacted::Object(fields.collect())
        }
    }
}

impl Serialize for Action {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.engine_spelling().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Action {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|actions| Self::from_engine(&actions))
    }
}
