//! Why a unit did not finish, in words that may be shown.

use crate::plan::Masked;
use crate::wire::result::Status;

/// The longest message that a result keeps.
const MESSAGE_BYTES: usize = 4000;

/// How much of the engine's log a result keeps.
const LOG_LINES: usize = 60;

/// How the message begins when the user's policy tool fails.
pub const POLICY_REFUSED: &str = "refused by the policy";

#[derive(Debug)]
pub struct Failure {
    pub cause: Cause,
    pub message: Masked,
    pub log: Masked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The engine or Terragrunt gave an error.
    Error,
    /// tfripple found that the preview is impossible.
    NoPreview,
    /// A missing program, a policy, the time limit or a signal.
    Other,
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self {
            cause: Cause::Other,
            message: Masked::own_words(format!("{error:#}")),
            log: Masked::default(),
        }
    }
}

impl Failure {
    pub fn status(&self) -> Status {
        let log = self.log.edited(|log| {
            let lines: Vec<_> = log.trim_end().lines().collect();
            lines[lines.len().saturating_sub(LOG_LINES)..].join("\n")
        });
        Status::Failed { message: self.message.clone(), log }
    }
}

/// Each begins a part of a plan's text that shows values.
const PLAN_HEADINGS: [&str; 4] = [
    "Objects have changed outside of",
    "used the selected providers to generate",
    "the following actions",
    "Changes to Outputs:",
];

/// Cuts a log where the plan begins. Only the plan's JSON says which values in it are secret.
pub fn without_plan(mut log: String) -> String {
    if let Some(heading) = PLAN_HEADINGS.iter().filter_map(|heading| log.find(heading)).min() {
        log.truncate(log[..heading].rfind('\n').map_or(0, |end| end + 1));
        log += "The plan is left out, since the run stopped before its secrets were known.\n";
    }
    log
}

/// The part of what a failed program printed that gives the cause.
pub fn explain(text: &str, engine: &str, addresses_only: bool) -> String {
    let from_error = text.starts_with(POLICY_REFUSED).then_some(0).or_else(|| {
        text.lines().find(|line| line.starts_with("Error: ")).and_then(|line| text.find(line))
    });
    // After this tip Terragrunt says it all again.
    let text = text[from_error.unwrap_or(0)..].split("\nTIP (debugging-docs)").next();
    let text = text.unwrap_or_default().trim();
    if addresses_only {
        return text.lines().next().unwrap_or_default().to_owned();
    }
    let end = (0..=MESSAGE_BYTES).rev().find(|end| text.is_char_boundary(*end));
    let mut message = text[..end.unwrap_or(0)].to_owned();
    if message.is_empty() {
        message = "it failed and printed no cause".into();
    } else if message.contains("Unsupported") && message.contains("Core version") {
        message += &format!("\n\nPut a {engine} that meets `required_version` first on PATH.");
    }
    message
}
