//! Workflow commands, as text for the log.

use std::hash::{BuildHasher, RandomState};

use crate::diagnostic::{Diagnostic, Severity};

/// The command that shows `diagnostic` on the run's page and beside the pull request's diff.
pub fn annotation(diagnostic: &Diagnostic) -> String {
    let level = match diagnostic.severity {
        Severity::Note => "notice",
        severity => severity.name(),
    };
    let mut properties = format!("title={}", diagnostic.code.name());
    if let Some(path) = &diagnostic.path {
        properties += &format!(",file={}", property(&path.to_string()));
        properties.extend(diagnostic.line.map(|line| format!(",line={line}")));
    }
    let mut message = diagnostic.message.clone();
    message.extend(diagnostic.remedy.iter().map(|remedy| format!("\nRemedy: {remedy}")));
    format!("::{level} {properties}::{}", data(&message))
}

/// The command that shows on the run's page why the step failed.
pub fn failure(message: &str) -> String {
    format!("::error title=tfripple::{}", data(message))
}

/// The command that shows a remark on the run's page.
pub fn notice(message: &str) -> String {
    format!("::notice title=tfripple::{}", data(message))
}

/// `text`, [`quoted`], folded under `title`.
pub fn group(title: &str, text: &str) -> String {
    format!("::group::{}\n{}\n::endgroup::", data(title), quoted(text))
}

/// `text` such that the runner finds no command in it. There is no final line end.
pub fn quoted(text: &str) -> String {
    let text = text.strip_suffix('\n').unwrap_or(text);
    let could_command = |line: &str| line.trim_start().starts_with("::") || line.contains("##[");
    if !text.split(['\n', '\r']).any(could_command) {
        return text.to_owned();
    }
    let random = || RandomState::new().hash_one(text.len());
    let token = format!("{:016x}{:016x}", random(), random());
    format!("::stop-commands::{token}\n{text}\n::{token}::")
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Code;
    use crate::model::{Location, RepoPath};

    #[test]
    fn an_annotation_is_one_line_whatever_it_holds() {
        let at = Location::new(&RepoPath::new("a,b::c\n.tf").unwrap(), 3);
        let diagnostic = Diagnostic::note(Code::Cycle, "100%\n::error::x").at(&at).remedy("cut");
        assert_eq!(
            annotation(&diagnostic),
            "::notice title=cycle,file=a%2Cb%3A%3Ac%0A.tf,line=3::100%25%0A::error::x%0ARemedy: cut"
        );
    }

    #[test]
    fn text_that_could_be_a_command_is_fenced_by_a_fresh_token() {
        assert_eq!(quoted("a::b\n"), "a::b");
        for text in ["a\n  ::error::x", "a\r::error::x", "a ##[error]x"] {
            let fenced = quoted(text);
            let token = &fenced["::stop-commands::".len()..][..32];
            assert_eq!(fenced, format!("::stop-commands::{token}\n{text}\n::{token}::"));
            assert_ne!(fenced, quoted(text));
        }
    }
}
