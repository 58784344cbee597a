//! Why a unit did not finish, in words that may be shown.

use std::sync::LazyLock;

use regex::Regex;

use crate::app::ports::{LOG_CUT, LastWrite};
use crate::model::UnitId;
use crate::plan::Masked;
use crate::rollout::quoted;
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

    /// Leads with what became of the state, which matters more than why the apply failed.
    pub(super) fn after(self, last_write: &LastWrite, unit: &UnitId) -> Self {
        let lead = match last_write {
            LastWrite::Done => return self,
            LastWrite::Repeated => "the backend refused the apply's last write, and then took the \
                                    state from errored.tfstate; nothing is lost, so run again"
                .to_owned(),
            LastWrite::Failed { kept_at: Some(path), is_encrypted } => {
                let remedy = if *is_encrypted {
                    "copy it over the state's object in the backend, since `state push` cannot read an encrypted file".to_owned()
                } else {
                    let command = exec_command(unit);
                    format!(
                        "run this at the top of the repository:\n{command} state push \"$PWD\"/{}",
                        quoted(path)
                    )
                };
                format!(
                    "THE STATE WAS NOT SAVED: {path} on this machine is the only record of what the \
                     apply changed\nAnother apply would create those resources again. Keep that file, \
                     which holds secrets, and once the backend works {remedy}"
                )
            }
            LastWrite::Failed { kept_at: None, .. } => {
                "THE STATE WAS NOT SAVED, in the backend or in a \
                file\nImport what the log shows as created before you apply again."
                    .to_owned()
            }
        };
        Self { message: self.message.edited(|cause| format!("{lead}\n\n{cause}")), ..self }
    }
}

/// Each begins a part of a plan's text that shows values, or may hide such a beginning.
const PLAN_HEADINGS: [&str; 5] = [
    LOG_CUT,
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

/// Colours, the box that an engine draws around an error, and an older Terragrunt's time and level.
static DECORATION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?m)\x1b\[[0-9;]*m|^[╷╵]$\n?|^│ ?|^\d\d:\d\d:\d\d\.\d+ [A-Z]+ +";
    Regex::new(pattern).expect("it is valid")
});

/// The lines at which a cause begins, the surest first.
static CAUSES: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        r#"(?m)^(Hook "|Error running hook )"#,
        r"(?m)^Error: ",
        r"(?m)^.*(detected no outputs|is not compatible with the version constraint)",
        r"(?m)^(\d+ )?errors? occurred:\s+\* |^panic: ",
    ]
    .map(|pattern| Regex::new(pattern).expect("it is valid"))
});

/// What Terragrunt and the engines print on the way, whether or not anything is wrong.
static PROGRESS: LazyLock<Regex> = LazyLock::new(|| {
    let starts = "Downloading |Initializing |Executing hook|- (Finding|Installing|Installed|Using|Reusing) \
                  |(Terraform|OpenTofu) has been successfully initialized";
    Regex::new(&format!(r"(?m)\A(^(\[.*\] )?({starts}).*\n|^\n)+")).expect("it is valid")
});

/// `text` from its cause on.
fn from_cause(text: &str) -> String {
    if text.starts_with(POLICY_REFUSED) {
        return text.to_owned();
    }
    // Twice, since a colour may stand before the box.
    let text = DECORATION.replace_all(text, "");
    let text = DECORATION.replace_all(&text, "");
    let [hook, error, known, summary] = CAUSES.each_ref().map(|cause| cause.find(&text));
    if let Some(hook) = hook.filter(|hook| {
        error.is_none_or(|error| {
            error.start() > hook.start() || text[..error.start()].contains("Executing hook")
        })
    }) {
        return text[hook.start()..].to_owned();
    }
    match (error.or(known), summary) {
        (Some(found), _) => text[found.start()..].to_owned(),
        (None, Some(found)) if found.as_str().ends_with("* ") => text[found.end()..].to_owned(),
        (None, Some(found)) => text[found.start()..].to_owned(),
        (None, None) => PROGRESS.replace(&text, "").into_owned(),
    }
}

/// Says who holds the state lock and how to free it, if that is why the engine failed.
pub fn state_lock(errors: &str, unit: &UnitId) -> Option<String> {
    let info = errors.split_once("Error acquiring the state lock")?.1.split_once("Lock Info:")?.1;
    let field = |name: &str| {
        let mut lines = info.lines().take(10).map(|line| line.trim_start_matches(['│', ' ']));
        lines.find_map(|line| line.strip_prefix(name)).map(str::trim).filter(|it| !it.is_empty())
    };
    let since = field("Created:").filter(|time| !time.starts_with("0001"));
    Some(format!(
        "its state is locked by {}{}\nIf that run has ended, free the lock with:\n{} force-unlock {}",
        field("Who:").unwrap_or("another run"),
        since.map(|time| format!(", since {time}")).unwrap_or_default(),
        exec_command(unit),
        quoted(field("ID:")?)
    ))
}

fn exec_command(unit: &UnitId) -> String {
    format!("tfripple exec {} --", quoted(unit.as_str()))
}

/// The part of what a failed program printed that gives the cause.
pub fn explain(text: &str, engine: &str, addresses_only: bool) -> String {
    let text = from_cause(text);
    // After this tip Terragrunt says it all again, or else for the first time.
    let text = match text.split_once("TIP (debugging-docs)") {
        Some((before, after)) if before.trim().is_empty() => {
            after.split_once('\n').unwrap_or_default().1
        }
        Some((before, _)) => before,
        None => &text,
    };
    let text = text.trim();
    if addresses_only {
        return text.lines().next().unwrap_or_default().to_owned();
    }
    let end = (0..=MESSAGE_BYTES).rev().find(|end| text.is_char_boundary(*end));
    let mut message = text[..end.unwrap_or(0)].to_owned();
    if message.is_empty() {
        message = "it failed and printed no cause".into();
    } else if message.contains("Unsupported") && message.contains("Core version") {
        message += &format!("\n\nPut a {engine} that meets `required_version` first on PATH.");
    } else if message.contains("Saving a generated plan is currently not supported") {
        message += "\n\ntfripple supports only local execution: set the workspace to that.";
    }
    message
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_is_the_cause() {
        for (printed, headline) in [
            ("\x1b[31m╷\x1b[0m\n\x1b[31m│\x1b[0m Error: Bad\n│ why\n╵\n", "Error: Bad"),
            ("Executing hook: a\nError: x\nHook \"a\" exited:\nError: x\n", "Hook \"a\" exited:"),
            ("Error: Bad\nExecuting hook: a\nHook \"a\" exited:\n", "Error: Bad"),
            ("no\n09:54:55.579 ERROR  Error running hook a: 1\n", "Error running hook a: 1"),
            ("Downloading a\n\nerror occurred:\n\n* no such source\n", "no such source"),
            ("Downloading a\nTIP (debugging-docs): see\nUnit is protected\n", "Unit is protected"),
            ("Downloading a into b\nInitializing c\nkilled\n", "killed"),
        ] {
            assert_eq!(explain(printed, "tofu", false).lines().next(), Some(headline), "{printed}");
        }
    }

    #[test]
    fn a_held_lock_gives_a_command_that_a_shell_takes_as_text() {
        let printed =
            "Error: Error acquiring the state lock\n\nLock Info:\n  ID:  1; rm x\n  Who:  a@b\n";
        let said = state_lock(printed, &"my app".into()).unwrap();
        assert!(said.starts_with("its state is locked by a@b\n"), "{said}");
        assert!(said.ends_with("tfripple exec 'my app' -- force-unlock '1; rm x'"), "{said}");
    }

    #[test]
    fn what_follows_a_cut_may_be_the_plan() {
        assert!(!without_plan(format!("init\n{LOG_CUT}\npassword = x\n")).contains("password"));
    }
}
