//! A text with placeholders, such as `environments/{variant}.tfvars`, that each unit fills in.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Deserializer, de};

use super::document::suggest;
use super::written::Written;
use crate::model::{Location, RepoPath};

const PLACEHOLDERS: [&str; 6] = ["dir", "name", "dir.N", "variant", "workspace", "stage"];

/// `{{word}}`, `{word}` or `${word}`. Braces around anything else are text, as in JSON or `{a,b}`.
static BRACED_WORD: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let word = "[A-Za-z_][A-Za-z0-9_.-]*";
    Regex::new(&format!(r"\{{(\{{{word}\}})\}}|(\$)?\{{({word})\}}")).ok()
});

/// A placeholder's name that touches a brace, such as `{ variant }`, `{variant` or `variant}`.
static NAME_AT_BRACE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let name = r"\b(?:dir(?:\.-?\d+)?|name|variant|workspace|stage)\b";
    Regex::new(&format!(r"\{{\s*{name}\s*\}}|\{{{name}|{name}\}}")).ok()
});

#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    /// As it is written.
    pub text: String,
    pub at: Location,
    pieces: Vec<Piece>,
}

#[derive(Clone, Debug, PartialEq)]
enum Piece {
    Text(String),
    Placeholder(Placeholder),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placeholder {
    Dir,
    /// One part of the directory, from 0. A negative number counts from the end.
    DirPart(isize),
    Variant,
    Workspace,
    Stage,
}

/// What the placeholders stand for in one unit.
#[derive(Clone, Copy)]
pub struct UnitNames<'a> {
    pub dir: &'a RepoPath,
    pub variant: &'a str,
    pub workspace: &'a str,
    pub stage: &'a str,
}

impl Placeholder {
    fn named(word: &str) -> Option<Self> {
        Some(match word {
            "dir" => Self::Dir,
            "name" => Self::DirPart(-1),
            "variant" => Self::Variant,
            "workspace" => Self::Workspace,
            "stage" => Self::Stage,
            _ => Self::DirPart(word.strip_prefix("dir.")?.parse().ok()?),
        })
    }

    fn value<'a>(self, names: UnitNames<'a>) -> Option<&'a str> {
        match self {
            Self::Dir if names.dir.is_root() => Some("."),
            Self::Dir => Some(names.dir.as_str()),
            Self::DirPart(index) if index < 0 => {
                let position = names.dir.parts().count().checked_sub(index.unsigned_abs())?;
                names.dir.parts().nth(position)
            }
            Self::DirPart(index) => names.dir.parts().nth(index.unsigned_abs()),
            Self::Variant => Some(names.variant),
            Self::Workspace => Some(names.workspace),
            Self::Stage => Some(names.stage),
        }
    }
}

impl Template {
    /// With `is_for_shell`, `${HOME}` is text. Elsewhere it is an error, since nothing expands it.
    pub(super) fn parse<E: de::Error>(written: Written, is_for_shell: bool) -> Result<Self, E> {
        let text = &written.text;
        if !is_for_shell && let Some(typed) = mistyped_placeholder(text) {
            let name = typed.trim_matches(|c: char| "{}".contains(c) || c.is_whitespace());
            let remedy = format!("write `{{{name}}}`, with one pair of braces and no spaces");
            return Err(written.fault(format!("`{typed}` is no placeholder"), &remedy));
        }
        let (mut pieces, mut copied) = (Vec::new(), 0);
        let pattern = if text.contains('{') { BRACED_WORD.as_ref() } else { None };
        for found in pattern.into_iter().flat_map(|pattern| pattern.captures_iter(text)) {
            let whole = found.get_match();
            let word = found.get(3).map_or("", |word| word.as_str());
            let has_dollar = found.get(2).is_some();
            let piece = match (found.get(1), Placeholder::named(word)) {
                (Some(escaped), _) => Piece::Text(escaped.as_str().into()),
                (None, Some(placeholder)) if !has_dollar => Piece::Placeholder(placeholder),
                (None, None) if has_dollar && is_for_shell => continue,
                _ => return Err(unknown_placeholder(&written, word, has_dollar)),
            };
            pieces.extend([Piece::Text(text[copied..whole.start()].into()), piece]);
            copied = whole.end();
        }
        pieces.push(Piece::Text(text[copied..].into()));
        Ok(Self { text: written.text, at: written.at, pieces })
    }

    pub fn has(&self, placeholder: Placeholder) -> bool {
        self.pieces.contains(&Piece::Placeholder(placeholder))
    }

    /// Whether the text around the placeholders is a glob.
    pub fn is_glob(&self) -> bool {
        self.pieces.iter().any(|piece| match piece {
            Piece::Text(text) => text.contains(['*', '?', '[', '{', '\\']),
            Piece::Placeholder(_) => false,
        })
    }

    /// `None` when a placeholder names a part that the unit's directory lacks.
    pub fn fill(&self, names: UnitNames) -> Option<String> {
        self.fill_with(|placeholder| placeholder.value(names).map(Into::into))
    }

    /// As [`Self::fill`], but the values match only themselves: `[a]` in a name is no class.
    pub fn fill_glob(&self, names: UnitNames) -> Option<String> {
        self.fill_with(|placeholder| placeholder.value(names).map(globset::escape))
    }

    /// A glob that covers whatever any unit fills in.
    pub fn as_glob(&self) -> Written {
        let any =
            |placeholder| Some(if placeholder == Placeholder::Dir { "**" } else { "*" }.into());
        Written { text: self.fill_with(any).unwrap_or_default(), at: self.at.clone() }
    }

    fn fill_with(&self, value: impl Fn(Placeholder) -> Option<String>) -> Option<String> {
        let texts = self.pieces.iter().map(|piece| match piece {
            Piece::Text(text) => Some(text.clone()),
            Piece::Placeholder(placeholder) => value(*placeholder),
        });
        texts.collect()
    }

    pub(super) fn fault<E: de::Error>(&self, message: impl Into<String>, remedy: &str) -> E {
        Written { text: String::new(), at: self.at.clone() }.fault(message, remedy)
    }
}

/// A placeholder with spaces in its braces, or with a brace missing. As text it would name a wrong state.
fn mistyped_placeholder(text: &str) -> Option<&str> {
    if !text.contains(['{', '}']) {
        return None;
    }
    let lacks_brace = text.matches('{').count() != text.matches('}').count();
    NAME_AT_BRACE.as_ref()?.find_iter(text).map(|found| found.as_str()).find(|typed| {
        let is_closed = typed.starts_with('{') && typed.ends_with('}');
        if is_closed { typed.contains(char::is_whitespace) } else { lacks_brace }
    })
}

fn unknown_placeholder<E: de::Error>(written: &Written, word: &str, has_dollar: bool) -> E {
    let remedy =
        format!("{}. For the braces as text, write `{{{{{word}}}}}`", suggest(word, &PLACEHOLDERS));
    if has_dollar {
        let message = format!("nothing expands `${{{word}}}`: a placeholder has no `$`");
        return written.fault(message, &remedy);
    }
    written.fault(format!("unknown placeholder `{{{word}}}`"), &remedy)
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(Written::deserialize(deserializer)?, false)
    }
}

#[cfg(test)]
mod tests {
    use serde::de::value::Error;

    use super::*;

    fn fill(text: &str, is_for_shell: bool) -> Result<Option<String>, Error> {
        let dir = &RepoPath::root().child("live/eu/app");
        let written = Written { text: text.into(), at: Location::new(dir, 1) };
        let names = UnitNames { dir, variant: "blue", workspace: "app-blue", stage: "prod" };
        Ok(Template::parse::<Error>(written, is_for_shell)?.fill(names))
    }

    #[test]
    fn placeholders_are_filled_and_other_braces_stay() {
        for (text, expected) in [
            ("{dir}/{variant}.tfstate", Some("live/eu/app/blue.tfstate")),
            ("{name} {dir.0} {dir.-2} {workspace} {stage}", Some("app live eu app-blue prod")),
            (r#"{"a": {"b": "{name}"}}"#, Some(r#"{"a": {"b": "app"}}"#)),
            ("{dev,{variant}}/{{name}}", Some("{dev,blue}/{name}")),
            ("{stage/**,a/name}", Some("{stage/**,a/name}")),
            ("{ name = 1 }", Some("{ name = 1 }")),
            ("{dir.3}", None),
            ("{dir.-4}", None),
        ] {
            assert_eq!(fill(text, false).unwrap().as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn only_a_shell_may_be_given_its_own_variables() {
        assert_eq!(fill("${HOME}/{name}", true).unwrap().unwrap(), "${HOME}/app");
        assert!(fill("${HOME}", false).is_err() && fill("${variant}", true).is_err());
    }
}
