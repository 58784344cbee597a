//! Terragrunt has no unknown value, so it is given a text that can be recognised when it comes out.
//!
//! Where the configuration computes with outputs (`md5(id)`, `ids[0]`, `port + 1`) that is not
//! enough. It is then evaluated a second time with other stand-ins, and what differs is unknown.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::model::Upstream;
use super::value::PlannedValue;

static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)tfrippleunknown[0-9a-f]{8}|[0-9a-f]{8},b/b:b-b\.btfripple")
        .expect("it is valid")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Style {
    /// One text for each unknown, of whatever type.
    Text,
    /// Each unknown has the shape of its old value.
    Shaped,
    /// As `Shaped`, and different in every value and every length.
    Probe,
}

pub fn occurs_in(text: &str) -> bool {
    PATTERN.is_match(text)
}

pub fn replace<'a>(text: &'a str, by: &str) -> Cow<'a, str> {
    PATTERN.replace_all(text, regex::NoExpand(by))
}

impl Upstream {
    /// Changes what `output -json` printed for the upstream `id` into what is planned.
    pub fn overlay(&self, id: &str, outputs: &mut Map<String, Value>, style: Style) {
        for (name, change) in &self.changes {
            let real = outputs.remove(name).unwrap_or_default();
            if let Some(planned) = change {
                let value = value_of(planned, &real["value"], &format!("{id}.{name}"), style);
                let output = json!({ "sensitive": false, "type": type_of(&value), "value": value });
                outputs.insert(name.clone(), output);
            }
        }
    }

    /// Whether `outputs` could be what this upstream's state holds.
    pub fn could_hold(&self, outputs: &Map<String, Value>) -> bool {
        self.current.keys().eq(outputs.keys())
            && self.current.iter().all(|(name, text)| {
                text.as_ref().is_none_or(|text| outputs[name]["value"] == *text)
            })
    }
}

fn value_of(planned: &PlannedValue, real: &Value, place: &str, style: Style) -> Value {
    match planned {
        PlannedValue::Scalar(value) => value.clone(),
        PlannedValue::Kept if !real.is_null() => real.clone(),
        PlannedValue::Kept => stand_in(&Value::Null, place, style),
        PlannedValue::Unknown(shape) => stand_in(shape, place, style),
        PlannedValue::Converted(_, value) => value_of(value, real, place, style),
        PlannedValue::List(items) => {
            let items = items.iter().enumerate();
            items
                .map(|(at, item)| value_of(item, &real[at], &format!("{place}.{at}"), style))
                .collect()
        }
        PlannedValue::Object(fields) => {
            let field = |(key, field): (&String, _)| {
                (key.clone(), value_of(field, &real[key], &format!("{place}.{key}"), style))
            };
            fields.iter().map(field).collect()
        }
    }
}

fn stand_in(shape: &Value, place: &str, style: Style) -> Value {
    let inner = |key: &str, shape: &Value| stand_in(shape, &format!("{place}.{key}"), style);
    let hash = FxBuildHasher.hash_one(place) as u32;
    let probing = style == Style::Probe;
    match shape {
        _ if style == Style::Text => format!("tfrippleunknown{hash:08x}").into(),
        Value::Bool(value) => (*value != probing).into(),
        Value::Number(number) if probing => {
            number.as_i64().unwrap_or(0).saturating_mul(2).saturating_add(1_000_003).into()
        }
        Value::Number(_) => shape.clone(),
        Value::Array(items) => {
            let more = probing.then(|| items.last().unwrap_or(&Value::Null));
            items
                .iter()
                .chain(more)
                .enumerate()
                .map(|(at, item)| inner(&at.to_string(), item))
                .collect()
        }
        Value::Object(fields) => {
            let more =
                probing.then(|| ("tfripple", fields.values().next().unwrap_or(&Value::Null)));
            let fields = fields.iter().map(|(key, field)| (key.as_str(), field)).chain(more);
            fields.map(|(key, field)| (key, inner(key, field))).collect()
        }
        _ if probing => format!("{hash:08x},b/b:b-b.btfripple").into(),
        _ => format!("tfrippleunknown{hash:08x}").into(),
    }
}

fn type_of(value: &Value) -> Value {
    match value {
        Value::Null | Value::String(_) => "string".into(),
        Value::Bool(_) => "bool".into(),
        Value::Number(_) => "number".into(),
        Value::Array(items) => json!(["tuple", items.iter().map(type_of).collect::<Value>()]),
        Value::Object(fields) => {
            json!([
                "object",
                fields.iter().map(|(key, field)| (key, type_of(field))).collect::<Value>()
            ])
        }
    }
}
