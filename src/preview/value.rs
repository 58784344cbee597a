//! A planned output, from its redacted form to an expression.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::hcl::rewrite::quote;
use crate::plan::{Action, OutputChange, Redacted};

/// Stands for the checkout's own path in every stored plan.
pub const ROOT: &str = "<root>";

/// An expression whose value, of any type, is known only after apply.
pub const UNKNOWN: &str = "jsondecode(timestamp())";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PlannedValue {
    Scalar(Value),
    /// Known after apply, or a secret that changes. It holds the old value, without its texts.
    Unknown(Value),
    /// A secret that stays as it is, and so is taken from the real state.
    Kept,
    List(Vec<PlannedValue>),
    Object(BTreeMap<String, PlannedValue>),
    /// `toset`, `tolist` or `tomap` of a value, for a type that JSON does not have.
    Converted(String, Box<PlannedValue>),
}

/// A state holds no null output, so a reader finds none.
pub fn planned(output: &OutputChange, root: &str) -> Option<PlannedValue> {
    let value_type = output.value_type.as_ref().and_then(|text| serde_json::from_str(text).ok());
    (output.action != Action::Destroy && !output.after.is_null()).then(|| {
        PlannedValue::of(&output.after, &output.before, &value_type.unwrap_or_default(), root)
    })
}

impl PlannedValue {
    pub(super) fn of(after: &Redacted, before: &Redacted, value_type: &Value, root: &str) -> Self {
        let kind = value_type[0].as_str().unwrap_or_default();
        let is_collection = matches!(kind, "set" | "list" | "map");
        let inner = &value_type[1];
        let value = match after {
            Redacted::Sensitive { changed: false } => Self::Kept,
            Redacted::Unknown | Redacted::Sensitive { .. } => Self::Unknown(shape(before)),
            _ if after.has_masked_text() && after == before => Self::Kept,
            _ if after.has_masked_text() => Self::Unknown(shape(before)),
            Redacted::Null => return Self::Scalar(Value::Null),
            Redacted::Bool(value) => Self::Scalar((*value).into()),
            Redacted::Number(text) => Self::Scalar(text.parse().unwrap_or_default()),
            Redacted::String(text) => Self::Scalar(text.replace(ROOT, root).into()),
            Redacted::List(items) => {
                let items = items.iter().enumerate().map(|(index, item)| {
                    let item_type = if is_collection { inner } else { &inner[index] };
                    Self::of(item, before.item(index), item_type, root)
                });
                Self::List(items.collect())
            }
            Redacted::Object(fields) => {
                let fields = fields.iter().map(|(key, field)| {
                    let field_type = if is_collection { inner } else { &inner[key] };
                    (key.clone(), Self::of(field, before.field(key), field_type, root))
                });
                Self::Object(fields.collect())
            }
        };
        if is_collection { Self::Converted(format!("to{kind}"), Box::new(value)) } else { value }
    }

    pub fn has_unknown(&self) -> bool {
        match self {
            Self::Unknown(_) => true,
            Self::Scalar(_) | Self::Kept => false,
            Self::List(items) => items.iter().any(Self::has_unknown),
            Self::Object(fields) => fields.values().any(Self::has_unknown),
            Self::Converted(_, value) => value.has_unknown(),
        }
    }

    /// Puts `known` in the place of each unknown.
    pub fn fill_unknowns(&mut self, known: &Self) {
        match self {
            Self::Unknown(_) => *self = known.clone(),
            Self::Scalar(_) | Self::Kept => {}
            Self::List(items) => items.iter_mut().for_each(|item| item.fill_unknowns(known)),
            Self::Object(fields) => fields.values_mut().for_each(|it| it.fill_unknowns(known)),
            Self::Converted(_, value) => value.fill_unknowns(known),
        }
    }

    /// `real` is an expression for the value that the state holds in this place.
    pub fn expression(&self, real: &str) -> String {
        match self {
            Self::Scalar(Value::String(text)) => quote(text),
            Self::Scalar(value) => value.to_string(),
            Self::Unknown(_) => UNKNOWN.to_owned(),
            Self::Kept => format!("try({real}, {UNKNOWN})"),
            Self::List(items) => {
                let items = items.iter().enumerate();
                list(items.map(|(index, item)| item.expression(&format!("{real}[{index}]"))))
            }
            Self::Object(fields) => object(fields.iter().map(|(key, field)| {
                (key.as_str(), field.expression(&format!("{real}[{}]", quote(key))))
            })),
            Self::Converted(function, value) => format!("{function}({})", value.expression(real)),
        }
    }
}

fn shape(value: &Redacted) -> Value {
    match value {
        Redacted::Bool(value) => (*value).into(),
        Redacted::Number(text) => text.parse().unwrap_or_default(),
        Redacted::List(items) => items.iter().map(shape).collect(),
        Redacted::Object(fields) => {
            fields.iter().map(|(key, field)| (key.clone(), shape(field))).collect()
        }
        _ => Value::Null,
    }
}

pub fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

pub fn object<'a>(fields: impl Iterator<Item = (&'a str, String)>) -> String {
    let fields: Vec<_> = fields.map(|(key, value)| format!("{} = {value}", quote(key))).collect();
    format!("{{ {} }}", fields.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expression(before: Redacted, after: Redacted, value_type: Option<&str>) -> String {
        let value_type = value_type.map(str::to_owned);
        let output = OutputChange {
            action: Action::Update,
            before,
            after,
            value_type,
            ..OutputChange::default()
        };
        planned(&output, "/here").unwrap().expression("real")
    }

    fn text(text: &str) -> Redacted {
        Redacted::String(text.into())
    }

    #[test]
    fn a_masked_text_is_never_taken_for_the_value() {
        let (old, new) = (text("db://a:(sensitive)@old"), text("db://a:(sensitive)@new"));
        let before =
            Redacted::List(vec![old.clone(), old.clone(), Redacted::Sensitive { changed: false }]);
        let after = Redacted::List(vec![old, new, Redacted::Sensitive { changed: true }]);
        assert_eq!(
            expression(before, after, None),
            format!("[try(real[0], {UNKNOWN}), {UNKNOWN}, {UNKNOWN}]")
        );
    }

    #[test]
    fn a_set_stays_a_set_and_a_path_follows_the_checkout() {
        let after = Redacted::List(vec![text("<root>/${a}")]);
        assert_eq!(
            expression(Redacted::Null, after, Some(r#"["set","string"]"#)),
            r#"toset(["/here/$${a}"])"#
        );
    }
}
