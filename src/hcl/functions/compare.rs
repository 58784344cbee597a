//! Equality of values that may be in doubt.

use std::fmt::Write;

use super::answer::{Answer, descend};
use crate::hcl::{Budget, Fields, Value, partial};

/// `a == b`; `None` when it could be either.
///
/// The engine compares types too, and values here do not carry theirs: `[]` is not equal to an
/// empty list, and a type constraint may have turned `1` into `"1"`. So those are in doubt.
pub fn equal(a: &Value, b: &Value, budget: &Budget) -> Answer<Option<bool>> {
    compare(a, b, 0, budget)
}

fn compare(a: &Value, b: &Value, depth: usize, budget: &Budget) -> Answer<Option<bool>> {
    use Value::{Bool, List, Null, Number, Object, OneOf, Open, Partial, Set, String, Unknown};
    let depth = descend(depth, budget)?;
    Ok(match (a, b) {
        (Unknown, _) | (_, Unknown) => None,
        (OneOf(options), other) | (other, OneOf(options)) => {
            let answers = options.iter().map(|option| compare(option, other, depth, budget));
            let answers = answers.collect::<Answer<Vec<_>>>()?;
            answers.into_iter().reduce(|a, b| if a == b { a } else { None }).flatten()
        }
        (Null, Null) => Some(true),
        (Bool(a), Bool(b)) => Some(a == b),
        (Number(a), Number(b)) => Some(a == b),
        (String(a), String(b)) => {
            budget.spend_on_text(a.len().min(b.len()))?;
            Some(a == b)
        }
        (String(a) | Partial(a), String(b) | Partial(b)) => {
            budget.spend_on_text(a.len() + b.len())?;
            doubt_if(partial::may_equal(a, b))
        }
        (text @ (String(_) | Partial(_)), other) | (other, text @ (String(_) | Partial(_))) => {
            let (text, other) = (text.to_text(), other.to_text());
            budget.spend_on_text(text.as_deref().map_or(0, str::len))?;
            doubt_if(text.zip(other).is_some_and(|(a, b)| partial::may_equal(&a, &b)))
        }
        (List(left), List(right)) | (Set(left), Set(right)) => {
            let is_ordered = is_settled(a, budget)? && is_settled(b, budget)?;
            let pairs = left.iter().zip(right.iter());
            doubt_if(!is_ordered || left.len() == right.len() && may_agree(pairs, depth, budget)?)
        }
        (List(_), Set(_)) | (Set(_), List(_)) => None,
        (Object(left) | Open(left), Object(right) | Open(right)) => {
            budget.spend(left.len() + right.len())?;
            let covers = |value: &Value, own: &Fields, other: &Fields| {
                matches!(value, Open(_)) || other.keys().all(|key| own.contains_key(key))
            };
            let pairs = left.iter().filter_map(|(key, value)| Some((value, right.get(key)?)));
            doubt_if(
                covers(a, left, right)
                    && covers(b, right, left)
                    && may_agree(pairs, depth, budget)?,
            )
        }
        _ => Some(false),
    })
}

fn doubt_if(may_be_equal: bool) -> Option<bool> {
    if may_be_equal { None } else { Some(false) }
}

fn may_agree<'a>(
    pairs: impl Iterator<Item = (&'a Value, &'a Value)>,
    depth: usize,
    budget: &Budget,
) -> Answer<bool> {
    for (a, b) in pairs {
        if compare(a, b, depth, budget)? == Some(false) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// False for a set whose order and size are unknown.
pub fn is_settled(value: &Value, budget: &Budget) -> Answer<bool> {
    match value {
        Value::Set(items) if items.len() > 1 => Ok(fingerprint(value, budget)?.is_some()),
        _ => Ok(true),
    }
}

/// A text that two values of one type share just when they are equal, and by which the engine
/// orders a set of collections. `None` for a value with any doubt in it.
pub fn fingerprint(value: &Value, budget: &Budget) -> Answer<Option<String>> {
    let mut text = String::new();
    Ok(write_fingerprint(value, &mut text, 0, budget)?.then_some(text))
}

fn write_fingerprint(
    value: &Value,
    out: &mut String,
    depth: usize,
    budget: &Budget,
) -> Answer<bool> {
    let depth = descend(depth, budget)?;
    let (open, children, close): (_, Vec<_>, _) = match value {
        Value::List(items) | Value::Set(items) => {
            ('[', items.iter().map(|item| ("", item)).collect(), ']')
        }
        Value::Object(fields) => ('{', fields.iter().map(|(k, v)| (&**k, v)).collect(), '}'),
        Value::String(text) => {
            budget.spend_on_text(text.len())?;
            return Ok(write!(out, "{text:?}").is_ok());
        }
        _ if value.is_uncertain() => return Ok(false),
        _ => {
            let text = value.to_text().unwrap_or_else(|| "~".into());
            budget.spend_on_text(text.len())?;
            out.push_str(&text);
            return Ok(true);
        }
    };
    budget.spend(children.len())?;
    out.push(open);
    for (key, child) in children {
        budget.spend_on_text(key.len())?;
        out.extend(key.escape_debug().chain(['"']));
        if !write_fingerprint(child, out, depth, budget)? {
            return Ok(false);
        }
        out.push(';');
    }
    out.push(close);
    Ok(true)
}
