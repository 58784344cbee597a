//! Turns one side of a change into a [`Redacted`].

use std::collections::BTreeMap;

use serde_json::Value;

use super::mask::Masker;
use crate::plan::Redacted;
use crate::plan::value::MASK;

/// One side of a change at some path, with all that bears on it there.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub value: &'a Value,
    /// For an `after`, the `before`.
    pub was: Option<&'a Value>,
    pub unknown: &'a Value,
    /// The marks of both sides, since either one hides a value.
    pub marks: [&'a Value; 2],
}

impl<'a> Side<'a> {
    /// A value that has no marks and is no part of a change.
    pub fn plain(value: &'a Value) -> Self {
        Self { value, was: None, unknown: &Value::Null, marks: [&Value::Null; 2] }
    }

    fn at(self, index: impl serde_json::value::Index + Copy) -> Self {
        Self {
            value: &self.value[index],
            was: self.was.map(|was| &was[index]),
            unknown: &self.unknown[index],
            marks: self.marks.map(|marks| &marks[index]),
        }
    }

    fn hidden(self) -> Redacted {
        let changed = self.was.is_some_and(|was| was != self.value || marks_any(self.unknown));
        Redacted::Sensitive { changed }
    }

    /// A mark inside the other side's value that has no place in this one, whose type differs.
    fn has_stray_mark(self) -> bool {
        self.marks.iter().any(|marks| match (marks, self.value) {
            (Value::Array(_), Value::Array(_)) | (Value::Object(_), Value::Object(_)) => false,
            _ => marks_any(marks),
        })
    }

    pub fn redact(self, masker: &Masker) -> Redacted {
        if *self.unknown == true || (self.value.is_null() && marks_any(self.unknown)) {
            return Redacted::Unknown;
        }
        match self.value {
            Value::Null => Redacted::Null,
            value if self.has_stray_mark() || masker.hides(value) => self.hidden(),
            Value::Array(items) => {
                let length = items.len().max(self.unknown.as_array().map_or(0, Vec::len));
                Redacted::List((0..length).map(|index| self.at(index).redact(masker)).collect())
            }
            Value::Object(fields) => {
                let unknown = self.unknown.as_object().into_iter().flatten();
                let absent =
                    unknown.filter(|(key, mask)| marks_any(mask) && !fields.contains_key(*key));
                let keys = fields.keys().chain(absent.map(|(key, _)| key));
                let mut names = Names::default();
                let fields = keys.map(|key| {
                    (names.distinct(masker.replace(key).into_owned()), self.at(key).redact(masker))
                });
                Redacted::Object(fields.collect())
            }
            _ if masker.addresses_only() => self.hidden(),
            Value::Bool(value) => Redacted::Bool(*value),
            Value::Number(number) if masker.replace(number.as_str()) != number.as_str() => {
                self.hidden()
            }
            Value::Number(number) => Redacted::Number(number.as_str().to_owned()),
            Value::String(text) => self.redact_text(text, masker),
        }
    }

    fn redact_text(self, text: &str, masker: &Masker) -> Redacted {
        let masked = masker.replace(text);
        if masker.is_escaped_in(&masked) {
            return self.hidden();
        }
        if masked == text {
            return Redacted::String(masked.into_owned());
        }
        // Masking must not make a change look like none.
        let was = self.was.and_then(Value::as_str);
        let hides_change = was.is_some_and(|was| was != text && masker.replace(was) == masked);
        if masked == MASK || hides_change {
            return self.hidden();
        }
        Redacted::String(masked.into_owned())
    }
}

pub fn marks_any(mask: &Value) -> bool {
    match mask {
        Value::Bool(marked) => *marked,
        Value::Array(masks) => masks.iter().any(marks_any),
        Value::Object(masks) => masks.values().any(marks_any),
        _ => false,
    }
}

/// Keeps keys and addresses apart that masking has made the same.
#[derive(Default)]
pub struct Names(BTreeMap<String, usize>);

impl Names {
    pub fn distinct(&mut self, name: String) -> String {
        if !name.contains(MASK) {
            return name;
        }
        let count = self.0.entry(name.clone()).or_default();
        *count += 1;
        if *count == 1 { name } else { format!("{name} #{count}") }
    }
}
