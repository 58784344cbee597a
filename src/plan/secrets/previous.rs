//! Finds the secrets that a reader still holds from before its upstream changed them.
//!
//! They lost their mark on the way, and the upstream no longer has them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Result, Value};

use super::finder::ANYWHERE_LENGTH;
use super::known::KnownSecrets;
use super::mask::Masker;
use crate::plan::json;
use crate::plan::value::path_to_key;

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredState<'a> {
    #[serde(borrow)]
    resources: Vec<StoredResource<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredResource<'a> {
    module: Option<String>,
    r#type: String,
    name: String,
    #[serde(borrow)]
    instances: json::Lazy<'a>,
}

/// The secrets that each `terraform_remote_state` had read when the unit was last applied.
pub fn in_stored_state(known: &KnownSecrets) -> Vec<Value> {
    let text = known.stored_state.as_deref().filter(|it| it.contains("terraform_remote_state"));
    let state: StoredState = text.and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
    let mut secrets = Vec::new();
    for reader in state.resources.iter().filter(|it| it.r#type == "terraform_remote_state") {
        let module = reader.module.as_ref().map(|path| format!("{path}.")).unwrap_or_default();
        let address = format!("{module}data.terraform_remote_state.{}", reader.name);
        for instance in
            reader.instances.parse().unwrap_or_default().as_array().into_iter().flatten()
        {
            let outputs =
                instance["attributes"]["outputs"]["value"].as_object().into_iter().flatten();
            let hidden = outputs.filter(|(name, _)| !known.shows_stored(&address, name));
            secrets.extend(hidden.map(|(_, value)| value.clone()));
        }
    }
    secrets
}

/// Whether one of an upstream's `secrets` is in none of the unit's resources, which may then still
/// hold an older value of it.
pub fn may_lag(plan: &json::Plan, secrets: &[Value]) -> bool {
    let resources = plan.prior_state.values.root_module.all_resources();
    secrets.iter().any(|secret| {
        let mut alone = Masker::default();
        alone.add_value(secret);
        let mut managed = resources.iter().filter(|resource| resource.mode != "data");
        alone.knows_secrets() && managed.all(|it| alone.secrets_in(it.values.text()).is_empty())
    })
}

/// The texts that the plan takes away with nothing in their place, and that could be a secret.
pub fn dropped(plan: &json::Plan, masker: &Masker) -> Result<Vec<String>> {
    let mut finder = Dropped { masker, texts: BTreeSet::new() };
    for (address, change) in plan.changes().filter(|(_, it)| it.before.text() != it.after.text()) {
        let (before, after) = (change.before.parse()?, change.after.parse()?);
        finder.walk(&address, &before, &after, &change.after_unknown.parse()?);
    }
    // A text that the unit still uses is no old value.
    let texts = Vec::from_iter(finder.texts);
    let Ok(search) = AhoCorasick::new(&texts) else { return Ok(texts) };
    let afters = plan.resources().map(|resource| resource.change.after.text());
    let found = afters.flat_map(|after| search.find_overlapping_iter(after));
    let in_use: BTreeSet<_> = found.map(|found| found.pattern().as_usize()).collect();
    let texts = texts.into_iter().enumerate().filter(|(index, _)| !in_use.contains(index));
    Ok(texts.map(|(_, text)| text).collect())
}

/// Attributes that say what an object is, and values that name or address one.
static NO_SECRET_KEY: LazyLock<Regex> = LazyLock::new(|| {
    let names = "id|ids|arn|arns|name|type|region|description|tags|tags_all|protocol|effect|action";
    Regex::new(&format!("(?i)(^|_)({names})$")).expect("it is valid")
});
static NO_SECRET_VALUE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^arn:|^[0-9a-f.:]+/\d{1,3}$").expect("it is valid"));

struct Dropped<'a> {
    masker: &'a Masker,
    texts: BTreeSet<String>,
}

impl Dropped<'_> {
    fn walk(&mut self, path: &str, before: &Value, after: &Value, unknown: &Value) {
        if before == after || *unknown == true || self.masker.exemptions.names(path) {
            return;
        }
        let decoded = |side: &Value| {
            serde_json::from_str(side.as_str().filter(|text| text.starts_with(['{', '[']))?).ok()
        };
        match before {
            Value::Object(fields) => {
                for (key, field) in fields.iter().filter(|(key, _)| !NO_SECRET_KEY.is_match(key)) {
                    self.walk(&path_to_key(path, key), field, &after[key], &unknown[key]);
                }
            }
            Value::Array(items) => {
                let lines_up = after.as_array().is_some_and(|it| it.len() == items.len());
                for (index, item) in items.iter().enumerate() {
                    let after = if lines_up { &after[index] } else { &Value::Null };
                    self.walk(&format!("{path}[{index}]"), item, after, &unknown[index]);
                }
            }
            Value::String(text) => {
                if let Some(inner) = decoded(before) {
                    self.walk(path, &inner, &decoded(after).unwrap_or_default(), &Value::Null);
                } else if after.is_null()
                    && text.len() >= ANYWHERE_LENGTH
                    && !NO_SECRET_VALUE.is_match(text)
                {
                    self.texts.insert(text.clone());
                }
            }
            _ => {}
        }
    }
}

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
