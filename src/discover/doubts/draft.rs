//! The tfripple.yaml that `init` writes for a repository that has none.

use super::advice::Advice;
use super::rule::{Unknown, one_or_list};
use crate::diagnostic::some_of;

pub struct Draft {
    pub text: String,
    /// What only the repository's owners can tell, each with the units that it is about.
    pub unknowns: Vec<String>,
}

const HEADING: &str = "\
# Drafted by `tfripple init`.
version: 1
# Leave a unit out where a changed shared file provably makes no difference to it.
select: values
";

const BEFORE_RULES: &str = "\
# Check each rule against what your pipeline passes today.
# A setting in a comment shows only the form: give it the real values, and take the `#` away.
units:
";

/// `None` when nothing is in doubt, and units share no file. A guess at where a state is stays in
/// a comment.
pub fn draft(advice: &[Advice], shares_files: bool) -> Option<Draft> {
    let mut draft = Draft { text: HEADING.into(), unknowns: Vec::new() };
    if advice.is_empty() {
        return shares_files.then_some(draft);
    }
    draft.text += BEFORE_RULES;
    for Advice { finding, globs, rule } in advice {
        let off = if rule.settings.is_empty() { "# " } else { "" };
        let mut lines = vec![
            format!("# Found: {}.", finding.message),
            format!("{off}- match: {}", one_or_list(globs)),
        ];
        lines.extend(rule.settings.iter().map(|setting| format!("  {setting}")));
        for Unknown { what, example } in &rule.unknowns {
            draft.unknowns.push(format!("{what}, for {}", some_of(&finding.units)));
            lines.extend(match (off, example.as_str()) {
                (_, "") => vec![format!("  # Check {what}.")],
                ("", _) => vec![format!("  # Give {what}:"), format!("  # {example}")],
                _ => vec![format!("#   {example}")],
            });
        }
        for line in lines {
            // A line break in a file's name would end a comment.
            let is_break = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
            draft.text += &format!("  {}\n", line.replace(is_break, "?"));
        }
        draft.text.push('\n');
    }
    draft.text.pop();
    Some(draft)
}
