//! The texts of tfripple.yaml, each with the line that holds it.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Deserializer, de};

use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Location, RepoPath};

pub const FILE_NAME: &str = "tfripple.yaml";

/// A text and the line that holds it. As a setting, it is one line that is not empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Written {
    pub text: String,
    pub at: Location,
}

/// A text with its line, as the deserializer gives it to a type of this name.
#[derive(Deserialize)]
struct LineOfText(BTreeMap<String, u32>);

pub(super) const LINE_OF_TEXT: &str = "LineOfText";

/// A [`Written`] that may be empty or hold line breaks.
pub(super) struct AnyText(pub Written);

impl<'de> Deserialize<'de> for AnyText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (text, line) = LineOfText::deserialize(deserializer)?.0.pop_first().unwrap_or_default();
        Ok(Self(Written { text, at: Location::new(&RepoPath::root().child(FILE_NAME), line) }))
    }
}

impl<'de> Deserialize<'de> for Written {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let AnyText(written) = AnyText::deserialize(deserializer)?;
        if written.text.trim().is_empty() || written.text.contains(char::is_control) {
            let message = "this setting holds an empty text, a line break or a control character";
            return Err(written.fault(message, "give it one line of text, or leave it out"));
        }
        Ok(written)
    }
}

impl Written {
    /// An error at this text's line.
    pub(super) fn fault<E: de::Error>(&self, message: impl Into<String>, remedy: &str) -> E {
        to_serde(&Diagnostic::error(Code::InvalidConfig, message).at(&self.at).remedy(remedy))
    }
}

/// serde's errors are plain texts, so a diagnostic travels through one as JSON.
pub(super) fn to_serde<E: de::Error>(fault: &Diagnostic) -> E {
    E::custom(serde_json::json!([fault.line, fault.message, fault.remedy]))
}

/// The reverse of [`to_serde`]. Any other text becomes the message.
pub(super) fn from_serde(text: String) -> Diagnostic {
    let (line, message, remedy) = serde_json::from_str(&text).unwrap_or((None, text, None));
    Diagnostic { line, remedy, ..Diagnostic::error(Code::InvalidConfig, message) }
}

/// Refuses a name that is given twice. `what` says what the names are of.
pub(super) fn distinct<E: de::Error>(names: &[Written], what: &str) -> Result<(), E> {
    let mut seen = HashSet::new();
    match names.iter().find(|name| !seen.insert(&name.text)) {
        Some(name) => {
            Err(name.fault(format!("the {what} `{}` is given twice", name.text), "keep one"))
        }
        None => Ok(()),
    }
}

/// For `deserialize_with`: one line of text.
pub(super) fn line<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    Ok(Some(Written::deserialize(from)?.text))
}

/// For `deserialize_with`: a list whose items are each one line of text.
pub(super) fn lines<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    Ok(Vec::<Written>::deserialize(from)?.into_iter().map(|written| written.text).collect())
}

/// For `deserialize_with`: a path from the top of the repository, bare or in an `Option`.
pub(super) fn path<'de, D: Deserializer<'de>, T: From<RepoPath>>(from: D) -> Result<T, D::Error> {
    let AnyText(written) = AnyText::deserialize(from)?;
    RepoPath::new(&written.text).map(T::from).ok_or_else(|| {
        let message = format!("`{}` is outside the repository", written.text);
        written.fault(message, "give a path from the repository's root")
    })
}
