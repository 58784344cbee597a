//! The choices that `init` is given, and that each workflow records for its next run.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The action has this many `wave-N` outputs.
pub const MAX_WAVES: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    pub action: ActionRef,
    pub branch: String,
    pub workflows: Vec<Workflow>,
    pub single_job: bool,
    pub max_waves: usize,
    /// How many connected units share a job. Workflows from before this choice pack none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pack: Option<u16>,
    pub runs_on: Vec<String>,
    pub schedule: String,
}

impl Settings {
    pub fn new(action: ActionRef, branch: String) -> Self {
        Self {
            action,
            branch,
            workflows: vec![Workflow::Plan, Workflow::Apply, Workflow::Drift],
            single_job: false,
            max_waves: 0,
            pack: Some(8),
            runs_on: vec!["ubuntu-latest".into()],
            // GitHub delays or drops runs that are scheduled on the hour.
            schedule: "23 5 * * *".into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Workflow {
    Plan,
    Apply,
    Drift,
    Command,
}

impl Workflow {
    pub const ALL: [Self; 4] = [Self::Plan, Self::Apply, Self::Drift, Self::Command];

    pub fn name(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::Apply => "apply",
            Self::Drift => "drift",
            Self::Command => "command",
        }
    }
}

/// What follows `uses:`: `OWNER/REPO@REF`, or `./PATH` for a copy in the repository itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ActionRef(String);

impl ActionRef {
    /// Whether it names code that cannot change without a commit here.
    pub fn is_pinned(&self) -> bool {
        let is_commit =
            |text: &str| text.len() >= 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        self.0.split_once('@').is_none_or(|(_, reference)| is_commit(reference))
    }

    pub(super) fn is_same_action(&self, other: &Self) -> bool {
        self.0.split('@').next() == other.0.split('@').next()
    }
}

impl FromStr for ActionRef {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_word = |part: &str| {
            !part.is_empty()
                && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.+".contains(&byte))
        };
        let is_path = |path: &str| path.split('/').all(is_word);
        let is_valid = match (text.strip_prefix("./"), text.split_once('@')) {
            (Some(path), _) => path.is_empty() || is_path(path),
            (None, Some((place, reference))) => {
                place.contains('/') && is_path(place) && is_path(reference)
            }
            (None, None) => false,
        };
        is_valid.then(|| Self(text.to_owned())).ok_or("expected OWNER/REPO@REF, or ./PATH")
    }
}

impl TryFrom<String> for ActionRef {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for ActionRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
