//! Finds the secrets that a reader still holds from before its upstream changed them.
//!
//! They lost their mark on the way, and the upstream no longer has them.

use serde_json::{Result, Value};

use super::mask::Masker;
use crate::plan::json;

/// The texts that stand, on the other side of a change, where an unmarked secret does.
pub fn replaced(plan: &json::Plan, masker: &Masker) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for (_, change) in plan.changes().filter(|(_, change)| change.is_edit()) {
        counterparts(&change.before.parse()?, &change.after.parse()?, masker, &mut found);
    }
    Ok(found)
}

fn counterparts(before: &Value, after: &Value, masker: &Masker, found: &mut Vec<String>) {
    match (before, after) {
        (Value::String(before), Value::String(after)) if before != after => {
            found.extend(counterpart(before, after, masker));
            found.extend(counterpart(after, before, masker));
        }
        (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
            before.iter().zip(after).for_each(|(a, b)| counterparts(a, b, masker, found));
        }
        (Value::Object(before), Value::Object(after)) => {
            before.iter().for_each(|(key, a)| {
                counterparts(a, after.get(key).unwrap_or(&Value::Null), masker, found)
            });
        }
        _ => {}
    }
}

/// The part of `other` that takes the place of the secrets in `text`; all of it, if unsure.
fn counterpart(text: &str, other: &str, masker: &Masker) -> Option<String> {
    let spans = masker.secrets_in(text);
    let (first, last) = (spans.first()?, spans.last()?);
    if masker.secrets_in(other).len() >= spans.len() {
        return None;
    }
    let part = other.strip_prefix(&text[..first.start]);
    let part = part.and_then(|rest| rest.strip_suffix(&text[last.end..]));
    Some(part.unwrap_or(other).to_owned())
}
