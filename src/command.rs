//! Reads a `/tfripple` comment. Its text is data: no word of it reaches a shell or a workflow.

use crate::config::document::nearest;
use crate::model::UnitId;

pub const PREFIX: &str = "/tfripple";
const VERBS: [&str; 6] = ["plan", "apply", "approve", "unlock", "status", "help"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    Plan,
    Apply { stage: Option<String>, units: Vec<UnitId> },
    Approve { digests: Vec<String> },
    Unlock,
    Status,
    Help,
}

/// The line that holds the command. Only a comment's first line counts, so that a quotation or an
/// example further down does nothing.
pub fn line_in(comment: &str) -> Option<&str> {
    let line = comment.trim_start().lines().next()?.trim_end();
    line.split_whitespace().next()?.eq_ignore_ascii_case(PREFIX).then_some(line)
}

/// An error is a sentence for the commenter.
pub fn parse(line: &str) -> Result<Command, String> {
    // Words after a `#` would be dropped, and the command would then reach further than was meant.
    let has_remark = line.split_whitespace().any(|word| word.starts_with('#'));
    let Some(words) = shlex::split(line).filter(|_| !has_remark) else {
        return Err("It has an open quote or a `#`. Put remarks on a line of their own.".to_owned());
    };
    let Some((verb, rest)) = words.get(1..).and_then(<[_]>::split_first) else {
        return Ok(Command::Help);
    };
    let bare = |command| match rest {
        [] => Ok(command),
        _ => Err(format!("`{verb}` takes no more words. Put remarks on a line of their own.")),
    };
    match verb.to_lowercase().as_str() {
        "apply" => apply(rest),
        "approve" => approve(rest),
        "plan" => bare(Command::Plan),
        "unlock" => bare(Command::Unlock),
        "status" => bare(Command::Status),
        "help" | "--help" | "-h" => Ok(Command::Help),
        _ => Err(match nearest(verb, VERBS) {
            Some(meant) => format!("There is no such command. Did you mean `{PREFIX} {meant}`?"),
            None => format!("There is no such command. The commands are {}.", VERBS.join(", ")),
        }),
    }
}

fn apply(words: &[String]) -> Result<Command, String> {
    let usage = format!("Write `{PREFIX} apply [STAGE] [--unit ID]`.");
    let (mut stage, mut units) = (None, Vec::new());
    let mut words = words.iter().map(String::as_str);
    while let Some(word) = words.next() {
        let (flag, joined) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
        let mut value = || {
            let value = joined.or_else(|| words.next()).filter(|value| !value.is_empty());
            value.ok_or_else(|| format!("`{flag}` lacks its value. {usage}"))
        };
        let named_stage = match flag {
            "--unit" => {
                units.push(UnitId::as_typed(value()?));
                continue;
            }
            "--stage" => value()?,
            _ if word.starts_with('-') => {
                return Err(format!("There is no flag `{flag}`. {usage}"));
            }
            _ => word,
        };
        if stage.replace(named_stage.to_owned()).is_some() {
            return Err(format!("It names more than one stage. {usage}"));
        }
    }
    Ok(Command::Apply { stage, units })
}

fn approve(words: &[String]) -> Result<Command, String> {
    let digests = words.iter().flat_map(|word| word.split(',')).filter(|word| !word.is_empty());
    let digests: Vec<_> = digests.map(str::to_lowercase).collect();
    if digests.is_empty() {
        return Err(format!("Name the held plans: `{PREFIX} approve DIGEST...`."));
    }
    Ok(Command::Approve { digests })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(comment: &str) -> Option<Result<Command, String>> {
        line_in(comment).map(parse)
    }

    #[test]
    fn a_command_is_read_as_people_type_it() {
        let prod = Command::Apply { stage: Some("prod".into()), units: vec!["live/a b".into()] };
        for comment in [
            "/tfripple apply prod --unit 'live/a b'",
            "\r\n /Tfripple Apply --unit=\"./live/a b/\" --stage prod \r\nThanks!",
        ] {
            assert_eq!(read(comment), Some(Ok(prod.clone())), "{comment}");
        }
        let digests = vec!["ab".into(), "cd".into(), "ef".into()];
        assert_eq!(read("/tfripple approve AB,cd ef"), Some(Ok(Command::Approve { digests })));
        assert_eq!(read("/tfripple"), Some(Ok(Command::Help)));
    }

    #[test]
    fn a_mention_or_a_quotation_is_no_command() {
        for comment in
            ["> /tfripple apply", "Try\n/tfripple apply", "/tfripples", "`/tfripple`", ""]
        {
            assert_eq!(read(comment), None, "{comment}");
        }
    }

    #[test]
    fn a_slip_is_refused_with_what_was_meant() {
        for (comment, says) in [
            ("/tfripple aply", "Did you mean `/tfripple apply`?"),
            ("/tfripple destroy", "The commands are plan, apply"),
            ("/tfripple apply -d prod", "no flag `-d`"),
            ("/tfripple apply dev prod", "more than one stage"),
            ("/tfripple apply --unit", "lacks its value"),
            ("/tfripple apply --unit=", "lacks its value"),
            ("/tfripple apply --unit 'a", "open quote"),
            ("/tfripple apply #12", "Put remarks"),
            ("/tfripple unlock prod/app", "takes no more words"),
            ("/tfripple approve", "Name the held plans"),
        ] {
            let refusal = read(comment).unwrap().unwrap_err();
            assert!(refusal.contains(says), "{comment}: {refusal}");
        }
    }
}
