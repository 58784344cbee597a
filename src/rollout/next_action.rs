//! What a person can do next, and the one place that spells it as a command.

use crate::model::UnitId;
use crate::wire::rollout::DEFAULT_STAGE;

/// The apply workflow that `init` writes.
pub const APPLY_WORKFLOW: &str = "tfripple-apply.yml";

/// An apply that takes something further.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NextAction {
    /// `None` for the default stage.
    pub stage: Option<String>,
    /// An apply that names no stage would not reach this one, or would reach too far.
    pub must_name_stage: bool,
    /// Units that no change would bring into the apply.
    pub units: Vec<UnitId>,
    /// The digests of the held plans to accept.
    pub approve: Vec<String>,
    pub refresh_only: bool,
    /// Removed units to take off the ledger, and not to destroy.
    pub forget: Vec<UnitId>,
    /// A pull request's comment shows the action.
    pub has_pull: bool,
}

/// How a person starts an apply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Invocation {
    /// By dispatching the generated workflow.
    Dispatch,
    /// By a `/tfripple` comment where there is one for the action, and else by a dispatch.
    Comment,
    /// By `tfripple apply`, with these words before and after the action's own.
    Shell { before: Vec<String>, after: Vec<String> },
}

impl NextAction {
    /// The command, as a POSIX shell reads it.
    pub fn spell(&self, invocation: &Invocation) -> String {
        let stage = self.stage.as_deref().unwrap_or(DEFAULT_STAGE);
        let units: Vec<_> = self.units.iter().map(UnitId::as_str).collect();
        let forget: Vec<_> = self.forget.iter().map(UnitId::as_str).collect();
        let fits_a_comment =
            self.has_pull && units.is_empty() && forget.is_empty() && !self.refresh_only;
        match invocation {
            Invocation::Comment if fits_a_comment && self.approve.is_empty() => {
                format!("/tfripple apply {stage}")
            }
            Invocation::Comment if fits_a_comment => {
                format!("/tfripple approve {}", self.approve.join(" "))
            }
            Invocation::Dispatch | Invocation::Comment => {
                let refresh_only = if self.refresh_only { "true" } else { "" };
                let inputs = [
                    ("stage", stage),
                    ("unit", &units.join(",")),
                    ("approve", &self.approve.join(",")),
                    ("refresh-only", refresh_only),
                    ("forget", &forget.join(",")),
                ];
                let mut command = format!("gh workflow run {APPLY_WORKFLOW}");
                for (name, value) in inputs.iter().filter(|(_, value)| !value.is_empty()) {
                    command += &format!(" -f {}", quoted(&format!("{name}={value}")));
                }
                command
            }
            Invocation::Shell { before, after } => {
                let mut words = vec!["tfripple", "apply"];
                words.extend(before.iter().map(String::as_str));
                words.extend(units.iter().flat_map(|unit| ["--unit", unit]));
                if self.must_name_stage {
                    words.extend(["--stage", stage]);
                }
                if self.refresh_only {
                    words.push("--refresh-only");
                }
                words.extend(self.approve.iter().flat_map(|digest| ["--approve", digest]));
                words.extend(forget.iter().flat_map(|unit| ["--forget", unit]));
                words.extend(after.iter().map(String::as_str));
                words.into_iter().map(quoted).collect::<Vec<_>>().join(" ")
            }
        }
    }
}

/// `word` as a shell reads it back. An argument such as `stage=prod` needs no quotes.
pub fn quoted(word: &str) -> String {
    let quote = |word: &str| shlex::Quoter::new().allow_nul(true).quote(word).map(String::from);
    let unsigned = word.replace(['=', ','], "-");
    match quote(&unsigned) {
        Ok(quoted) if quoted == unsigned => word.to_owned(),
        _ => quote(word).unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use super::quoted;

    #[test]
    fn a_word_stays_one_word_in_a_shell() {
        assert_eq!(quoted("unit=live/app:blue"), "unit=live/app:blue");
        for word in ["it's $(here)", "a=b c", "", "~", "{a,b}"] {
            assert_ne!(quoted(word), word);
            assert_eq!(shlex::split(&quoted(word)), Some(vec![word.to_owned()]));
        }
    }
}
