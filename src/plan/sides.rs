//! The two sides of one change, parsed and still holding their secrets.

use serde_json::Value;

use super::json;
use super::secrets::mask::Masker;
use super::secrets::redact::{Side, marks_any};
use super::value::{Redacted, path_to_key};

/// The keys and indexes that lead to a value, as the engine writes them: `["ingress", 0]`.
pub type Path = Vec<Value>;

pub struct Sides {
    pub before: Value,
    pub after: Value,
    pub unknown: Value,
    marks: [Value; 2],
}

impl Sides {
    /// `address` is what the patterns of `report.not_secret` begin with.
    pub fn parse(
        address: &str,
        change: &json::Change,
        masker: &Masker,
    ) -> serde_json::Result<Self> {
        let (before, after) = (change.before.parse()?, change.after.parse()?);
        let mut marks = [change.before_sensitive.parse()?, change.after_sensitive.parse()?];
        for marks in &mut marks {
            masker.exemptions.unmark(address, marks);
        }
        Ok(Self { before, after, unknown: change.after_unknown.parse()?, marks })
    }

    pub fn is_marked(&self) -> bool {
        self.marks.iter().any(marks_any)
    }

    pub fn redacted_before(&self, masker: &Masker) -> Redacted {
        Side { marks: self.marks.each_ref(), ..Side::plain(&self.before) }.redact(masker)
    }

    pub fn redacted_after(&self, masker: &Masker) -> Redacted {
        let Self { before, after, unknown, marks } = self;
        Side { value: after, was: Some(before), unknown, marks: marks.each_ref() }.redact(masker)
    }

    /// Whether any of the value at `path` is known only after apply.
    pub fn is_unknown_at(&self, path: &[Value]) -> bool {
        (0..path.len()).any(|length| *follow(&self.unknown, &path[..length]) == true)
            || marks_any(follow(&self.unknown, path))
    }
}

/// The value at `path`; `null` where there is none.
pub fn follow<'a>(value: &'a Value, path: &[Value]) -> &'a Value {
    path.iter().fold(value, |value, step| match (step.as_str(), step.as_u64()) {
        (Some(key), _) => &value[key],
        (_, Some(index)) => &value[index as usize],
        _ => value,
    })
}

/// `path` with one more step: `tags` and `"Name"` give `tags.Name`.
pub fn extended(path: &str, step: &Value) -> String {
    match step {
        Value::String(key) => path_to_key(path, key),
        index => format!("{path}[{}]", index.as_u64().unwrap_or_default()),
    }
}

/// Spells a path as far as either side shows it, since a key within a hidden value is secret too.
pub fn visible_path(steps: &[Value], before: &Redacted, after: &Redacted) -> String {
    let mut path = String::new();
    let mut sides = [Some(before), Some(after)];
    for step in steps {
        sides = sides.map(|side| match step {
            Value::String(key) => side?.get(key),
            index => side?.items().get(usize::try_from(index.as_u64()?).ok()?),
        });
        if sides == [None, None] && !path.is_empty() {
            break;
        }
        path = extended(&path, step);
    }
    path
}
