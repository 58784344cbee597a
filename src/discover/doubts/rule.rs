//! A rule for tfripple.yaml, as text to paste.

/// A longer `match` would bury the rest of a remedy.
const MAX_REMEDY_GLOBS: usize = 20;

/// The keys of a rule besides `match`, each as `key: value`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct DraftRule {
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

impl DraftRule {
    /// Such a rule speaks of the workspace or the state's key too.
    pub fn makes_variants(&self) -> bool {
        self.settings.iter().any(|setting| setting.starts_with("variants:"))
    }

    /// One sentence that holds the rule on one line.
    pub fn as_remedy(&self, globs: &[String]) -> String {
        let shown = one_or_list(&globs[..globs.len().min(MAX_REMEDY_GLOBS)]);
        let text = self.sentence(&shown);
        match globs.len().saturating_sub(MAX_REMEDY_GLOBS) {
            0 => text,
            more => format!("{text}; its `match` lacks {more} more, which `--format json` lists"),
        }
    }

    fn sentence(&self, globs: &str) -> String {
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

pub fn one_or_list(items: &[String]) -> String {
    if let [only] = items { quoted(only) } else { list(items) }
}
