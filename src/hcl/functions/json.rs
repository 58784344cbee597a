use serde_json::Value as Json;

use super::arguments;
use super::arguments::{Answer, Args, INVALID, Stop, descend, is_settled, likely};
use crate::hcl::{Budget, Value};
use crate::model::UNKNOWN_PART;

pub fn jsondecode(args: &Args) -> Answer {
    let text = args.text(0)?;
    let is_known = !text.contains(UNKNOWN_PART);
    // There is at most one value for each of these.
    args.budget.spend(text.matches([',', ':', '[']).count())?;
    match serde_json::from_str(&text) {
        Ok(json) => Ok(likely(decode(json), is_known)),
        // Go takes lone surrogates and deeper nesting.
        Err(error) if error.to_string().starts_with("recursion") => Err(Stop::Doubt),
        Err(_) if !is_known || text.contains("\\ud") || text.contains("\\uD") => Err(Stop::Doubt),
        Err(_) => Err(INVALID),
    }
}

fn decode(json: Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => Value::Bool(flag),
        Json::Number(number) => {
            arguments::parse_number(number.as_str()).map_or(Value::Unknown, Value::Number)
        }
        Json::String(text) => Value::text(text),
        Json::Array(items) => Value::list(items.into_iter().map(decode)),
        Json::Object(fields) if fields.keys().any(|key| key.contains(UNKNOWN_PART)) => {
            Value::Unknown
        }
        Json::Object(fields) => Value::object(fields.into_iter().map(|(k, v)| (k, decode(v)))),
    }
}

/// JSON as Go writes it, with an unknown part for whatever is in doubt.
pub fn encode(value: &Value, budget: &Budget) -> Answer<String> {
    let mut out = String::new();
    write(value, &mut out, 0, budget)?;
    Ok(out)
}

fn write(value: &Value, out: &mut String, depth: usize, budget: &Budget) -> Answer<()> {
    let depth = descend(depth, budget)?;
    match value {
        Value::Null => out.push_str("null"),
        Value::String(text) | Value::Partial(text) => write_string(text, out, budget)?,
        Value::List(items) | Value::Set(items) if is_settled(value, budget)? => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.extend((index > 0).then_some(','));
                write(item, out, depth, budget)?;
            }
            out.push(']');
        }
        Value::Object(fields) => {
            out.push('{');
            for (index, (key, field)) in fields.iter().enumerate() {
                out.extend((index > 0).then_some(','));
                write_string(key, out, budget)?;
                out.push(':');
                write(field, out, depth, budget)?;
            }
            out.push('}');
        }
        _ => {
            let text = value.to_text().unwrap_or_else(|| UNKNOWN_PART.to_string().into());
            budget.spend_on_text(text.len())?;
            out.push_str(&text);
        }
    }
    Ok(())
}

fn write_string(text: &str, out: &mut String, budget: &Budget) -> Answer<()> {
    let is_escaped = |c| matches!(c, '<' | '>' | '&' | '\u{2028}' | '\u{2029}');
    budget.spend_on_text(text.len() + 5 * text.matches(|c| c < ' ' || is_escaped(c)).count())?;
    for c in Json::from(text).to_string().chars() {
        if is_escaped(c) {
            out.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            out.push(c);
        }
    }
    Ok(())
}
