//! Hides in a stored plan the secrets that have become known since it was made.
//!
//! A preview cannot see a secret that its upstream has yet to write, so it shows a value such as a
//! port or a user name that the fresh plan, which knows that secret, hides.

use serde_json::Value;

use super::mask::Masker;
use super::redact::{Names, Side};
use crate::plan::value::MASK;
use crate::plan::{Plan, Redacted};

impl Plan {
    /// The plan as `masker` would have redacted it. A changed value that was on show and is now
    /// hidden whole becomes the text [`MASK`], which the guard matches only with a hidden value.
    pub fn masked_again(&self, masker: &Masker) -> Self {
        let mut plan = self.clone();
        if !masker.knows_secrets() {
            return plan;
        }
        let sides = |before: &mut Redacted, after: &mut Redacted| {
            *after = again(after, Some(before), masker);
            *before = again(before, None, masker);
        };
        for changes in [&mut plan.resources, &mut plan.drift] {
            let mut names = Names::default();
            for change in changes {
                change.address = names.distinct(masker.mask_address(&change.address));
                change.moved_from = change.moved_from.as_ref().map(|it| masker.mask_address(it));
                sides(&mut change.before, &mut change.after);
            }
        }
        for output in &mut plan.outputs {
            sides(&mut output.before, &mut output.after);
        }
        for invocation in &mut plan.invocations {
            invocation.address = masker.mask_address(&invocation.address);
            invocation.trigger = invocation.trigger.as_ref().map(|it| masker.mask_address(it));
            invocation.config = again(&invocation.config, Some(&Redacted::Null), masker);
        }
        plan
    }
}

/// For an `after`, `was` is the `before`.
fn again(value: &Redacted, was: Option<&Redacted>, masker: &Masker) -> Redacted {
    let hidden = || {
        if was.is_some_and(|was| was != value) {
            return Redacted::String(MASK.to_owned());
        }
        Redacted::Sensitive { changed: false }
    };
    let json = to_json(value);
    match (value, &json) {
        (Redacted::String(_) | Redacted::Number(_), Some(json)) => {
            let old = was.and_then(to_json);
            match (Side { was: old.as_ref(), ..Side::plain(json) }).redact(masker) {
                Redacted::Sensitive { .. } => hidden(),
                shown => shown,
            }
        }
        (_, Some(json)) if masker.hides(json) => hidden(),
        (Redacted::List(items), _) => {
            let items = items.iter().enumerate();
            let items = items.map(|(at, item)| again(item, was.map(|was| was.item(at)), masker));
            Redacted::List(items.collect())
        }
        (Redacted::Object(fields), _) => {
            let mut names = Names::default();
            let fields = fields.iter().map(|(key, field)| {
                let was = was.map(|was| was.field(key));
                (names.distinct(masker.replace(key).into_owned()), again(field, was, masker))
            });
            Redacted::Object(fields.collect())
        }
        _ => value.clone(),
    }
}

/// `None` if any part of it is unknown or hidden.
fn to_json(value: &Redacted) -> Option<Value> {
    Some(match value {
        Redacted::Null => Value::Null,
        Redacted::Bool(value) => Value::Bool(*value),
        Redacted::Number(digits) => Value::Number(digits.parse().ok()?),
        Redacted::String(text) => Value::String(text.clone()),
        Redacted::List(items) => Value::Array(items.iter().map(to_json).collect::<Option<_>>()?),
        Redacted::Object(fields) => {
            let fields = fields.iter().map(|(key, field)| Some((key.clone(), to_json(field)?)));
            Value::Object(fields.collect::<Option<_>>()?)
        }
        Redacted::Unknown | Redacted::Sensitive { .. } => return None,
    })
}
