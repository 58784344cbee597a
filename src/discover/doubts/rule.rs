//! A rule for tfripple.yaml, as text to paste.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::model::{RepoPath, Unit};

/// The keys of a rule besides `match`, each as `key: value`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rule {
    /// What the repository shows.
    pub settings: Vec<String>,
    pub unknowns: Vec<Unknown>,
}

/// A setting that only the repository's owners can give.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unknown {
    /// Completes "tfripple cannot know ...".
    pub what: String,
    /// A `key: value` that shows the form. Empty where the rule already holds a likely value.
    pub example: String,
}

impl Rule {
    /// One sentence that holds the rule on one line.
    pub fn as_remedy(&self, globs: &str) -> String {
        let line = |keys: &[&str]| format!("`- {{match: {globs}, {}}}`", keys.join(", "));
        let examples = self.unknowns.iter().map(|unknown| unknown.example.as_str());
        let settings: Vec<_> = self.settings.iter().map(String::as_str).collect();
        let open = self.unknowns.iter().map(|unknown| &*unknown.what).collect::<Vec<_>>();
        if settings.is_empty() {
            let rule = line(&examples.collect::<Vec<_>>());
            return format!(
                "under `units` in tfripple.yaml, give {}, as in {rule}",
                open.join(" and ")
            );
        }
        let mut text = format!("under `units` in tfripple.yaml, add {}", line(&settings));
        for Unknown { what, example } in &self.unknowns {
            text += &match example.as_str() {
                "" => format!(", and check {what}"),
                _ => format!(", with {what}, as in `{example}`"),
            };
        }
        text
    }
}

/// `text` as a YAML string.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| quoted(item.as_ref())).collect();
    format!("[{}]", items.join(", "))
}

/// The value of a `match` that covers `chosen` and no other of `all`: `live/**` where it can be.
pub fn match_for(chosen: &[&Unit], all: &[Unit]) -> String {
    let ids: FxHashSet<_> = chosen.iter().map(|unit| &unit.id).collect();
    let others = all.iter().filter(|unit| !ids.contains(&unit.id));
    let shared_dirs: FxHashSet<_> = others.clone().map(|unit| unit.dir.as_str()).collect();
    let above_others: FxHashSet<_> = others.flat_map(|unit| unit.dir.ancestor_names()).collect();
    let top_of = |dir: &RepoPath| {
        let free = dir.ancestors().take_while(|above| !above_others.contains(above.as_str()));
        free.filter(|above| !above.is_root()).last()
    };
    let tops: Vec<_> = chosen.iter().map(|unit| top_of(&unit.dir)).collect();
    let glob = |(unit, top): (&&Unit, &Option<RepoPath>)| {
        let shares_top = |(other, its_top): (&&Unit, _)| its_top == top && other.dir != unit.dir;
        match top {
            Some(top) if chosen.iter().zip(&tops).any(shares_top) => {
                format!("{}/**", globset::escape(top.as_str()))
            }
            _ if shared_dirs.contains(unit.dir.as_str()) => globset::escape(unit.id.as_str()),
            _ => globset::escape(&unit.dir.to_string()),
        }
    };
    let globs: BTreeSet<_> = chosen.iter().zip(&tops).map(glob).collect();
    match globs.first() {
        Some(only) if globs.len() == 1 => quoted(only),
        _ => list(globs),
    }
}
