use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Deserializer};

use super::written::{Written, to_serde};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Location, Unit, tidy_path};

const MAX_GLOB_BYTES: usize = 1024;

/// A list of globs in which `*` stays within one path segment. One that starts with `!` takes
/// matches away, and the last that matches decides.
#[derive(Clone, Debug, Default)]
pub struct Globs {
    pub patterns: Vec<Written>,
    set: GlobSet,
    /// For each glob of the set, whether it adds matches.
    adds: Vec<bool>,
}

impl Globs {
    pub fn new(patterns: Vec<Written>) -> Result<Self, Box<Diagnostic>> {
        let (mut set, mut adds) = (GlobSetBuilder::new(), Vec::new());
        for pattern in &patterns {
            if pattern.text.len() > MAX_GLOB_BYTES {
                return Err(invalid(&pattern.at, format!("over {MAX_GLOB_BYTES} bytes long")));
            }
            let negated = pattern.text.strip_prefix('!');
            let text = normalise(negated.unwrap_or(&pattern.text));
            for text in spellings(&text) {
                let glob =
                    GlobBuilder::new(&text).literal_separator(true).backslash_escape(true).build();
                set.add(glob.map_err(|error| {
                    invalid(&pattern.at, format!("`{}`: {}", pattern.text, error.kind()))
                })?);
                adds.push(negated.is_none());
            }
        }
        let Some(first) = patterns.first() else { return Ok(Self::default()) };
        let set = set.build().map_err(|_| invalid(&first.at, "too complex".into()))?;
        Ok(Self { patterns, set, adds })
    }

    /// Globs that all come from one place.
    pub fn parse(
        texts: impl IntoIterator<Item = impl Into<String>>,
        at: &Location,
    ) -> Result<Self, Box<Diagnostic>> {
        let written = |text: String| Written { text, at: at.clone() };
        Self::new(texts.into_iter().map(Into::into).map(written).collect())
    }

    /// `dir/**` matches `dir` itself too. The root is `.` or the empty text.
    pub fn matches(&self, text: &str) -> bool {
        self.last_match(text).is_some_and(|index| self.adds[index])
    }

    /// Whether the unit's id, its directory or `directory:variant` matches.
    pub fn matches_unit(&self, unit: &Unit) -> bool {
        let last = self.last_match(unit.id.as_str()).max(self.last_match(unit.dir.as_str()));
        let last = last.max(unit.alias().and_then(|alias| self.last_match(alias.as_str())));
        last.is_some_and(|index| self.adds[index])
    }

    fn last_match(&self, text: &str) -> Option<usize> {
        self.set.matches(if text.is_empty() { "." } else { text }).pop()
    }
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        // Globs that have moved to another line are the same.
        self.patterns.iter().map(|it| &it.text).eq(other.patterns.iter().map(|it| &it.text))
    }
}

impl<'de> Deserialize<'de> for Globs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(Vec::deserialize(deserializer)?).map_err(|fault| to_serde(&fault))
    }
}

/// The plain globs that one of ours stands for. `**` also covers the directory above it, so
/// `shop/**` takes `shop`, and `shop/**:prod` takes `shop:prod`.
pub fn spellings(glob: &str) -> Vec<String> {
    let mut all = vec![glob.replace("**:", "**/*:")];
    if let Some(dir) = glob.strip_suffix("/**") {
        all.push(dir.into());
    } else if glob.contains("/**:") {
        all.push(glob.replace("/**:", ":"));
    }
    all
}

/// `./a/`, `/a` and `a` are one pattern.
fn normalise(text: &str) -> String {
    let path = tidy_path(text);
    if path.is_empty() { ".".into() } else { path }
}

fn invalid(at: &Location, cause: String) -> Box<Diagnostic> {
    let error = Diagnostic::error(Code::InvalidConfig, format!("invalid glob: {cause}"));
    Box::new(
        error.at(at).remedy("correct it, or put `\\` before a character that is meant as text"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::RepoPath;

    fn globs(texts: &[&str]) -> Globs {
        Globs::parse(texts.iter().copied(), &Location::new(&RepoPath::root(), 1)).unwrap()
    }

    #[test]
    fn matches_by_segment() {
        let table: &[(&[&str], &str, bool)] = &[
            (&["live/*"], "live/a", true),
            (&["live/*"], "live/a/b", false),
            (&["live/**"], "live", true),
            (&["live/**"], "live-old/a", false),
            (&["**/examples/**"], "m/examples", true),
            (&["./live/a/"], "live/a", true),
            (&["{dev,prod}/db"], "prod/db", true),
            (&["."], "", true),
            (&["**"], ".", true),
            (&["a/**", "!a/b"], "a/b", false),
            (&["!a/b", "a/**"], "a/b", true),
            (&[], "a", false),
            (&["shop/**:prod"], "shop:prod", true),
            (&["shop/**:prod"], "shop/a/b:prod", true),
            (&["shop/**:prod"], "shop-old:prod", false),
            (&["**:prod"], "a/b:prod", true),
            (&["**:prod"], ".:prod", true),
            (&["**:prod"], "a/b:preprod", false),
        ];
        for (patterns, text, expected) in table {
            assert_eq!(globs(patterns).matches(text), *expected, "{patterns:?} on {text}");
        }
    }

    #[test]
    fn a_variant_can_be_taken_out_of_its_directory() {
        let unit = |variant| Unit::new(RepoPath::root().child("app"), Some(variant));
        let globs = globs(&["app", "!app:blue"]);
        assert!(globs.matches_unit(&unit("green")));
        assert!(!globs.matches_unit(&unit("blue")));
    }
}
