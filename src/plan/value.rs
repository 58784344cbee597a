//! The values in a plan.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

/// What stands in for a secret within a text.
pub const MASK: &str = "(sensitive)";

/// A value with its secrets taken out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Redacted {
    #[default]
    Null,
    Bool(bool),
    /// As the engine wrote it, since numbers exceed every machine type.
    Number(String),
    /// Any secret within it is replaced by [`MASK`].
    String(String),
    List(Vec<Redacted>),
    Object(BTreeMap<String, Redacted>),
    /// Known after apply.
    Unknown,
    /// Hidden. In an `after`, `changed` says whether it differs from the `before`.
    Sensitive {
        changed: bool,
    },
}

impl Redacted {
    pub fn is_null(&self) -> bool {
        *self == Self::Null
    }

    /// Whether all of this value is hidden.
    pub fn is_sensitive(&self) -> bool {
        matches!(self, Self::Sensitive { .. })
    }

    /// Whether this is `null`, `""`, `[]` or `{}`.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Null => true,
            Self::String(text) => text.is_empty(),
            Self::List(items) => items.is_empty(),
            Self::Object(fields) => fields.is_empty(),
            _ => false,
        }
    }

    /// The text of a string of which no part is hidden.
    pub fn visible_text(&self) -> Option<&str> {
        match self {
            Self::String(text) if !text.contains(MASK) => Some(text),
            _ => None,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Object(fields) => fields.get(key),
            _ => None,
        }
    }

    /// The value of an object's key; `null` where there is none.
    pub fn field(&self, key: &str) -> &Self {
        self.get(key).unwrap_or(&Self::Null)
    }

    /// The keys of an object; none for any other value.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        static NONE: BTreeMap<String, Redacted> = BTreeMap::new();
        let fields = if let Self::Object(fields) = self { fields } else { &NONE };
        fields.keys().map(String::as_str)
    }

    /// The items of a list; none for any other value.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    /// A list's item; `null` where there is none.
    pub fn item(&self, index: usize) -> &Self {
        self.items().get(index).unwrap_or(&Self::Null)
    }

    /// Whether this value, or any value within it, passes `test`.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::List(items) => items.iter().any(|item| item.any(test)),
                Self::Object(fields) => fields.values().any(|field| field.any(test)),
                _ => false,
            }
    }

    pub fn has_unknown(&self) -> bool {
        self.any(&|part| *part == Self::Unknown)
    }

    /// The structure of a text that is a JSON object or list.
    pub fn decoded(&self) -> Option<Self> {
        let Self::String(text) = self else { return None };
        let text = Some(text.trim_start()).filter(|text| text.starts_with(['{', '[']))?;
        Some(Self::unmasked(&serde_json::from_str(text).ok()?))
    }

    /// `value` as it is, for a value that is masked already or that is only compared.
    pub(super) fn unmasked(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(value) => Self::Bool(*value),
            Value::Number(number) => Self::Number(number.as_str().to_owned()),
            Value::String(text) => Self::String(text.clone()),
            Value::Array(items) => Self::List(items.iter().map(Self::unmasked).collect()),
            Value::Object(fields) => Self::Object(
                fields.iter().map(|(key, field)| (key.clone(), Self::unmasked(field))).collect(),
            ),
        }
    }

    /// Whether some part is hidden, so that this is not the real value.
    pub fn is_masked(&self) -> bool {
        self.any(&|part| part.is_sensitive() || part.has_masked_text())
    }

    /// Whether a mask has altered this string, or a key of this object.
    pub fn has_masked_text(&self) -> bool {
        match self {
            Self::String(text) => text.contains(MASK),
            other => other.keys().any(|key| key.contains(MASK)),
        }
    }
}

/// What stands in for a value that is not known yet.
pub const UNKNOWN: &str = "(known after apply)";

/// As HCL, on one line.
impl fmt::Display for Redacted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |text: &str| serde_json::Value::from(text);
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => value.fmt(f),
            Self::Number(text) => f.write_str(text),
            Self::String(text) => quoted(text).fmt(f),
            Self::List(items) => {
                let items: Vec<_> = items.iter().map(Self::to_string).collect();
                write!(f, "[{}]", items.join(", "))
            }
            Self::Object(fields) => {
                let fields = fields.iter().map(|(key, value)| {
                    let key = if is_plain_key(key) { key.clone() } else { quoted(key).to_string() };
                    format!("{key} = {value}")
                });
                write!(f, "{{{}}}", fields.collect::<Vec<_>>().join(", "))
            }
            Self::Unknown => f.write_str(UNKNOWN),
            Self::Sensitive { .. } => f.write_str(MASK),
        }
    }
}

/// The path of `key` within the value at `path`: `tags.Name`, or `tags["a b"]`.
pub fn path_to_key(path: &str, key: &str) -> String {
    match (is_plain_key(key), path) {
        (true, "") => key.to_owned(),
        (true, _) => format!("{path}.{key}"),
        (false, _) => format!("{path}[{}]", serde_json::Value::from(key)),
    }
}

/// Whether HCL lets `key` stand without quotes.
fn is_plain_key(key: &str) -> bool {
    key.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
}
