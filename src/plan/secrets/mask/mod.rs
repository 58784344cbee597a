//! Hides secrets by their value, in plans and in any other text.

mod disguises;
mod unfinished;

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::OnceLock;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use regex::Regex;
use rustc_hash::{FxBuildHasher, FxHashSet};
use serde_json::Value;

use super::exemptions::Exemptions;
use super::finder::{ANYWHERE_LENGTH, Finder, WORD_LENGTH, merged};
use super::masked::Masked;
use crate::config::ReportSettings;
use crate::plan::value::MASK;
use crate::yaml;

/// The secrets known so far. Reading a plan adds that plan's.
#[derive(Clone, Default)]
pub struct Masker {
    texts: FxHashSet<String>,
    /// Hashes of secret lists and objects, whose keys and short items must be hidden too.
    collections: FxHashSet<u64>,
    /// Some text has a space, at which it may be wrapped.
    has_phrases: bool,
    patterns: Vec<Regex>,
    pub(in crate::plan) exemptions: Exemptions,
    addresses_only: bool,
    /// The plan makes a secret whose value only the state after its apply holds.
    pub(super) awaits_state: bool,
    finder: OnceLock<Finder>,
}

impl std::fmt::Debug for Masker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Masker").finish_non_exhaustive()
    }
}

impl Masker {
    pub fn new(settings: &ReportSettings) -> Self {
        let patterns = settings.redact.iter().filter_map(|text| Regex::new(text).ok()).collect();
        let exemptions = Exemptions::new(&settings.not_secret);
        Self { patterns, exemptions, addresses_only: settings.addresses_only, ..Self::default() }
    }

    /// No value at all may be shown, so neither may the engine's own plan text.
    pub fn addresses_only(&self) -> bool {
        self.addresses_only
    }

    /// Hides `secret`, each of its lines, the strings in it if it is JSON or YAML, and its usual
    /// encodings.
    pub fn add_secret(&mut self, secret: &str) {
        if self.texts.contains(secret) {
            return;
        }
        self.add_text(secret);
        if secret.len() >= WORD_LENGTH {
            encodings(secret).iter().for_each(|encoded| self.add_text(encoded));
        }
        if secret.starts_with(['{', '['])
            && let Ok(value) = serde_json::from_str(secret)
        {
            self.add_leaves(&value);
        } else if secret.contains(": ") || secret.starts_with("- ") || secret.contains("\n- ") {
            self.add_yaml(secret);
        }
        // The engines print a text of several lines indented, line by line.
        let lines = secret.lines().map(str::trim).filter(|line| *line != secret);
        for line in lines.filter(|line| line.len() >= ANYWHERE_LENGTH || *line == secret.trim()) {
            if line.contains(char::is_alphanumeric) {
                self.add_text(line);
            }
        }
    }

    /// Hides a value and every string and number in it.
    pub fn add_value(&mut self, value: &Value) {
        if is_collection(value) {
            self.collections.insert(FxBuildHasher.hash_one(value));
        }
        self.add_leaves(value);
    }

    /// `text` with every secret and every match of the user's patterns replaced by [`MASK`].
    /// Each line of a secret counts by itself, so a log may be masked line by line. Only a secret that
    /// the engine wraps at a space, as it does in errors, needs both of its lines in one call.
    pub fn mask(&self, text: &str) -> Masked {
        Masked(self.replace(text).into_owned())
    }

    pub(in crate::plan) fn replace<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut spans = self.secrets_in(text);
        spans.extend(self.wrapped_in(text));
        spans.extend(self.encoded_in(text));
        let matches = self.patterns.iter().flat_map(|pattern| pattern.find_iter(text));
        spans.extend(matches.map(|found| found.range()).filter(|span| !span.is_empty()));
        if spans.is_empty() {
            return Cow::Borrowed(text);
        }
        let mut masked = String::new();
        let mut shown_from = 0;
        for span in merged(spans) {
            masked.push_str(&text[shown_from..span.start]);
            masked.push_str(MASK);
            shown_from = span.end;
        }
        Cow::Owned(masked + &text[shown_from..])
    }

    /// Masks the instance keys of an address. Its names come from the code, and stay.
    pub(in crate::plan) fn mask_address(&self, address: &str) -> String {
        match address.split_once("[\"") {
            Some((name, keys)) => format!("{name}[\"{}", self.replace(keys)),
            None => address.to_owned(),
        }
    }

    pub(in crate::plan) fn knows_secrets(&self) -> bool {
        !self.texts.is_empty()
    }

    /// Whether all of `value` is a secret.
    pub(in crate::plan) fn hides(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.texts.contains(text),
            Value::Number(number) => self.texts.contains(number.as_str()),
            _ if self.collections.is_empty() || !is_collection(value) => false,
            _ => self.collections.contains(&FxBuildHasher.hash_one(value)),
        }
    }

    /// Whether `text` is JSON that hides a secret behind escapes, as JSON within JSON does.
    pub(in crate::plan) fn is_escaped_in(&self, text: &str) -> bool {
        let could = !self.is_idle()
            && text.contains('\\')
            && text.trim_start().starts_with(['{', '[', '"']);
        could && serde_json::from_str(text).is_ok_and(|value| self.is_in(&value))
    }

    fn is_in(&self, value: &Value) -> bool {
        let is_in = |text: &str| self.replace(text) != text || self.is_escaped_in(text);
        match value {
            Value::String(text) => is_in(text),
            Value::Array(items) => items.iter().any(|item| self.is_in(item)),
            Value::Object(fields) => {
                fields.iter().any(|(key, field)| is_in(key) || self.is_in(field))
            }
            _ => false,
        }
    }

    fn is_idle(&self) -> bool {
        self.texts.is_empty() && self.patterns.is_empty()
    }

    /// Where the known secrets lie in `text`, in order.
    pub(in crate::plan) fn secrets_in(&self, text: &str) -> Vec<Range<usize>> {
        if text.len() < WORD_LENGTH || self.texts.is_empty() {
            return Vec::new();
        }
        merged(self.finder.get_or_init(|| Finder::new(&self.texts)).find(text))
    }

    /// Hides exactly `text`.
    pub(in crate::plan) fn add_text(&mut self, text: &str) {
        // One character, or a boolean, says nothing and turns up everywhere.
        let telling = text.trim().chars().nth(1).is_some()
            && !matches!(text, "true" | "false" | "null" | "{}" | "[]");
        if telling && !self.texts.contains(text) {
            self.texts.insert(text.to_owned());
            self.has_phrases |= text.contains(' ');
            self.finder.take();
        }
    }

    /// Hides the scalars of each document in `text` that is a YAML map or list.
    fn add_yaml(&mut self, text: &str) {
        let rules = yaml::Rules { repeated_keys: true, later_documents: true };
        let documents =
            text.split("\n---").filter_map(|document| yaml::parse(document, rules).ok());
        let mut pending: Vec<_> = documents.filter(|node| node.as_str().is_none()).collect();
        while let Some(node) = pending.pop() {
            pending.extend(node.items().iter().cloned());
            pending.extend(node.entries().iter().map(|entry| entry.value.clone()));
            if let Some(scalar) = node.as_str() {
                self.add_secret(scalar);
            }
        }
    }

    fn add_leaves(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.add_secret(text),
            Value::Number(number) => self.add_text(number.as_str()),
            Value::Array(items) => items.iter().for_each(|item| self.add_leaves(item)),
            Value::Object(fields) => fields.values().for_each(|field| self.add_leaves(field)),
            Value::Null | Value::Bool(_) => {}
        }
    }
}

fn is_collection(value: &Value) -> bool {
    match value {
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        _ => false,
    }
}

/// How `jsonencode`, the engines' quoting, `urlencode` and `base64encode` spell `secret`.
fn encodings(secret: &str) -> Vec<String> {
    let quoted = Value::from(secret).to_string();
    let json = &quoted[1..quoted.len() - 1];
    let mut spellings = vec![
        json.to_owned(),
        json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026"),
        json.replace("${", "$${").replace("%{", "%%{"),
    ];
    // Longer ones are found by decoding, and would only cost memory here.
    if secret.len() <= 1024 {
        let url = crate::text::url_encoded(secret);
        spellings.extend([url.replace("%20", "+"), url]);
        spellings.extend([STANDARD.encode(secret), STANDARD_NO_PAD.encode(secret)]);
    }
    spellings
}
