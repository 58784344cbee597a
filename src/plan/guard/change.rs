//! One value before and after, and its parts.

use std::collections::BTreeSet;

use super::cursor::Cursor;
use crate::plan::noise::{means_the_same, same};
use crate::plan::value::Redacted;

/// Without a `before`, the object is new and all of it is on show.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub before: Option<&'a Redacted>,
    pub after: &'a Redacted,
}

impl<'a> Change<'a> {
    pub fn new(before: Option<&'a Redacted>, after: &'a Redacted) -> Self {
        Self { before, after }
    }

    /// Whether the value changes in a way that counts at `cursor`.
    pub fn counts(self, cursor: &Cursor) -> bool {
        match self.before {
            None => true,
            Some(before) if cursor.ignores_noise => !means_the_same(before, self.after),
            Some(before) => !same(before, self.after),
        }
    }

    pub fn part(self, step: Step) -> Self {
        Self::new(self.before.map(|before| step.of(before)), step.of(self.after))
    }

    /// The ways to its attributes or items, with the keys that only its past or a review has.
    pub fn steps(self, reviews: &[Self]) -> Vec<Step<'a>> {
        match self.after {
            Redacted::Object(_) => {
                let values = reviews.iter().map(|review| review.after);
                let objects = values.chain(self.before).chain([self.after]);
                let keys: BTreeSet<_> = objects.flat_map(Redacted::keys).collect();
                keys.into_iter().map(Step::Key).collect()
            }
            Redacted::List(items) => (0..items.len()).map(Step::Index).collect(),
            _ => Vec::new(),
        }
    }

    /// Whether the value is left out of the comparison. That includes a map which is unknown for a
    /// volatile key: one tag that holds `timestamp()` can make all of `tags_all` unknown.
    pub fn is_volatile(self, cursor: &Cursor) -> bool {
        let has_volatile_key = |map: &Redacted| map.keys().any(|it| cursor.key(it).is_volatile());
        cursor.is_volatile()
            || (cursor.trusts_code
                && *self.after == Redacted::Unknown
                && self.before.is_some_and(has_volatile_key))
    }

    /// Visits the innermost values that change and are not volatile.
    pub fn each_leaf(self, cursor: &Cursor, visit: &mut impl FnMut(Change, &Cursor)) {
        if self.is_volatile(cursor) || !self.counts(cursor) {
            return;
        }
        let lines_up = match (self.before, self.after) {
            (None | Some(Redacted::Null), _) | (Some(Redacted::Object(_)), Redacted::Object(_)) => {
                true
            }
            (Some(Redacted::List(old)), Redacted::List(new)) => old.len() == new.len(),
            _ => false,
        };
        let steps = self.steps(&[]);
        if lines_up && steps.iter().any(|step| self.part(*step).counts(cursor)) {
            for step in steps {
                self.part(step).each_leaf(&step.after(cursor), visit);
            }
        } else {
            visit(self, cursor);
        }
    }
}

#[derive(Clone, Copy)]
pub enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

impl Step<'_> {
    /// Every part of an unknown or hidden value is unknown or hidden too.
    fn of(self, value: &Redacted) -> &Redacted {
        match (value, self) {
            (Redacted::Unknown | Redacted::Sensitive { .. }, _) => value,
            (_, Self::Key(key)) => value.field(key),
            (_, Self::Index(index)) => value.item(index),
        }
    }

    pub fn after<'c>(self, cursor: &Cursor<'c>) -> Cursor<'c> {
        match self {
            Self::Key(key) => cursor.key(key),
            Self::Index(index) => cursor.index(index),
        }
    }
}

/// The value on one line, with every key in quotes. Digests are made of this text, so it must not
/// change.
pub fn describe(value: &Redacted) -> String {
    match value {
        Redacted::List(items) => {
            format!("[{}]", items.iter().map(describe).collect::<Vec<_>>().join(", "))
        }
        Redacted::Object(entries) => {
            let entry = |(key, value): (&String, _)| {
                format!("{} = {}", serde_json::Value::from(key.as_str()), describe(value))
            };
            format!("{{{}}}", entries.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
        plain => plain.to_string(),
    }
}
