//! Tells a preview that cannot be made from a unit that is broken.

use std::sync::LazyLock;

use regex::Regex;

use super::model::Preview;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    /// It would fail in the same way after its upstreams were applied.
    Unit,
    /// It needs a value that is not known yet.
    Unknown,
    /// The message does not say. A provider that is configured by an unknown can say anything.
    Unclear,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("it is valid")
}

/// Errors that no value, known or not, would mend.
static BROKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "Error: (Unsupported (argument|block type|Terraform Core|OpenTofu Core)|Reference to undeclared\
         |Missing required argument|No value for required variable|Invalid (resource type|reference)\
         |Call to unknown function|Unknown variable|Duplicate|Unclosed|Argument or block definition\
         |Failed to (query|install|download)|Unreadable module)|does not have an attribute named",
    )
});

static NEEDS_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(until|after|during)\s+apply|must\s+be\s+known|not\s+(yet\s+)?known|unknown\s+value|static\s+context|variables\s+(not\s+allowed|may\s+not\s+be\s+used)",
    )
});

static PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"  on (\S+) line (\d+)"));

const REASON_WORDS: usize = 60;

/// `errors` is what the engine or Terragrunt printed.
pub fn blame(preview: &Preview, errors: &str) -> Blame {
    let is_ours = errors.contains("tfripple_preview") || errors.contains("tfripple_override");
    let no_state = errors.contains("Unable to find remote state") && !preview.additions.is_empty();
    if is_ours || no_state {
        Blame::Unknown
    } else if preview.unknowns.is_empty() || BROKEN.is_match(errors) {
        Blame::Unit
    } else if NEEDS_VALUE.is_match(errors) {
        Blame::Unknown
    } else {
        Blame::Unclear
    }
}

/// The first error of `errors`, on one line and without the source that it quotes.
pub fn reason(errors: &str) -> String {
    let first = errors.split("\nError: ").next().unwrap_or(errors).trim_start_matches("Error: ");
    let mut lines = first.lines();
    let mut text = lines.next().unwrap_or_default().to_owned();
    text.extend(PLACE.captures(first).map(|found| format!(" at {}:{}", &found[1], &found[2])));
    let is_context =
        |line: &&str| line.is_empty() || line.starts_with(' ') || line.starts_with("with ");
    let detail: Vec<_> = lines.skip_while(is_context).take_while(|line| !line.is_empty()).collect();
    if !detail.is_empty() {
        text = format!("{text}: {}", detail.join(" "));
    }
    let words: Vec<_> = text.split_whitespace().collect();
    let kept = words.len().min(REASON_WORDS);
    words[..kept].join(" ") + if kept < words.len() { " …" } else { "" }
}

#[cfg(test)]
mod tests {
    use super::reason;

    #[test]
    fn a_reason_names_the_place_and_quotes_no_code() {
        let errors = "Error: Invalid count argument\n\n  on main.tf line 7, in resource \"a\" \"b\":\n   7:   count = x\n\nThe \"count\" value depends\non attributes.\n\nError: Another";
        assert_eq!(
            reason(errors),
            "Invalid count argument at main.tf:7: The \"count\" value depends on attributes."
        );
    }
}
