//! An error that the user can mend. One that has a place in the repository is a `Diagnostic`.

use std::fmt;

#[derive(Debug, thiserror::Error)]
#[error("{cause}{}", Remedy(remedy))]
pub struct Fault {
    pub cause: String,
    pub remedy: String,
}

pub fn fault(cause: impl Into<String>, remedy: impl Into<String>) -> anyhow::Error {
    Fault { cause: cause.into(), remedy: remedy.into() }.into()
}

/// Shows a remedy on a line of its own, below its cause.
pub struct Remedy<'a>(pub &'a str);

impl fmt::Display for Remedy<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n  remedy: {}", self.0)
    }
}
