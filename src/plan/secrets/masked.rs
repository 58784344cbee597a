//! Text that may be shown.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

/// A text with no known secret in it. Results and logs take only this type, so an engine's text
/// reaches them through [`super::mask::Masker::mask`] or not at all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Masked(pub(super) String);

impl Masked {
    /// A sentence of tfripple's own, which quotes no engine and no value of a plan.
    pub fn own_words(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// A text that `edit` makes from this one, by cutting it or by adding tfripple's own words.
    pub fn edited(&self, edit: impl FnOnce(&str) -> String) -> Self {
        Self(edit(&self.0))
    }
}

impl From<&'static str> for Masked {
    fn from(text: &'static str) -> Self {
        Self::own_words(text)
    }
}

impl Deref for Masked {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Masked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
