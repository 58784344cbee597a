//! Finds and edits the innermost values that differ between two states of an object.

use serde_json::Value;

use crate::plan::noise::means_the_same;
use crate::plan::sides::{Path, follow};
use crate::plan::value::Redacted;

/// The paths at which `after` really differs from `before`. A list that changes its length is one
/// such path, unless it is a single block that comes or goes.
pub fn differing(before: &Value, after: &Value) -> Vec<Path> {
    let mut found = Vec::new();
    walk(before, after, &mut Vec::new(), &mut found);
    found
}

fn walk(before: &Value, after: &Value, path: &mut Path, found: &mut Vec<Path>) {
    if before == after {
        return;
    }
    let steps: Vec<Value> = match (before, after) {
        (Value::Object(_) | Value::Null, Value::Object(_) | Value::Null) => {
            let keys =
                [before, after].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys());
            let mut keys: Vec<_> = keys.collect();
            keys.sort();
            keys.dedup();
            keys.into_iter().map(|key| key.as_str().into()).collect()
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            (0..old.len()).map(Value::from).collect()
        }
        (Value::Array(old), Value::Array(new))
            if old.len() + new.len() == 1 && old.iter().chain(new).all(Value::is_object) =>
        {
            vec![0.into()]
        }
        _ => {
            if !means_the_same(&Redacted::unmasked(before), &Redacted::unmasked(after)) {
                found.push(path.clone());
            }
            return;
        }
    };
    for step in steps {
        let [before, after] = [before, after].map(|side| follow(side, std::slice::from_ref(&step)));
        path.push(step);
        walk(before, after, path, found);
        path.pop();
    }
}

/// Takes the key at `path` away, or sets the item there to `null`.
pub fn erase(value: &mut Value, path: &[Value]) {
    let Some((last, way)) = path.split_last() else { return };
    let holder = way.iter().try_fold(value, step_into);
    match (holder, last) {
        (Some(Value::Object(fields)), Value::String(key)) => drop(fields.remove(key)),
        (Some(list), index) => drop(step_into(list, index).map(Value::take)),
        (None, _) => {}
    }
}

fn step_into<'a>(value: &'a mut Value, step: &Value) -> Option<&'a mut Value> {
    match step {
        Value::String(key) => value.get_mut(key),
        index => value.get_mut(usize::try_from(index.as_u64()?).ok()?),
    }
}

/// Hides the value at `path` on both sides of a planned change that leaves it alone.
pub fn hide_if_unchanged(before: &mut Redacted, after: &mut Redacted, path: &[Value]) {
    let is_forgotten = after.is_null();
    let Some(old) = reach(before, path).filter(|old| !old.is_empty()) else { return };
    match reach(after, path) {
        Some(new) if new == old => *new = Redacted::Sensitive { changed: false },
        _ if is_forgotten => {}
        _ => return,
    }
    *old = Redacted::Sensitive { changed: false };
}

fn reach<'a>(value: &'a mut Redacted, path: &[Value]) -> Option<&'a mut Redacted> {
    path.iter().try_fold(value, |value, step| match (value, step) {
        (Redacted::Object(fields), Value::String(key)) => fields.get_mut(key),
        (Redacted::List(items), _) => items.get_mut(usize::try_from(step.as_u64()?).ok()?),
        _ => None,
    })
}
