//! The GitHub Actions runner: its event, outputs, annotations and summary.

mod event;
mod log;

use std::io::Write;

use anyhow::{Context, Result, ensure};

pub use event::{run_info, server_url};
pub use log::annotation;

use super::meter::Spinner;
use super::terminal::{Terminal, for_stdout};
use crate::app::ports::{Ci, Meter};
use crate::diagnostic::Diagnostic;
use crate::system::variable;

/// The runner drops a step's summary whole when it is larger.
const MAX_SUMMARY_BYTES: usize = 1 << 20;

/// The most annotations of one severity that the runner takes from a step.
const MAX_ANNOTATIONS: usize = 10;

/// Whether a runner reads this process's log.
pub fn is_active() -> bool {
    variable("GITHUB_ACTIONS").is_some_and(|value| value == "true")
        || variable("GITHUB_OUTPUT").or_else(|| variable("GITHUB_STEP_SUMMARY")).is_some()
}

/// Whether the run was started with debug logging.
pub fn wants_debug_log() -> bool {
    variable("RUNNER_DEBUG").is_some_and(|value| value == "1")
}

pub struct Actions;

impl Ci for Actions {
    fn data(&self, text: &str) -> Result<()> {
        Terminal.data(text)
    }

    fn print(&self, styled: &str) -> Result<()> {
        if styled.is_empty() {
            return Ok(());
        }
        self.data(&(log::quoted(&for_stdout(styled)) + "\n"))
    }

    fn message(&self, text: &str) {
        Terminal.message(&log::quoted(text));
    }

    fn notice(&self, text: &str) {
        Terminal.message(&log::notice(text));
    }

    fn diagnostics(&self, diagnostics: &[Diagnostic]) {
        for diagnostic in diagnostics {
            self.message(&diagnostic.with_severity());
        }
        let severities = diagnostics.chunk_by(|one, next| one.severity == next.severity);
        for diagnostic in severities.flat_map(|alike| alike.iter().take(MAX_ANNOTATIONS)) {
            Terminal.message(&annotation(diagnostic));
        }
    }

    fn error(&self, error: &anyhow::Error) {
        let text = format!("{error:#}");
        self.message(&format!("error: {text}"));
        let diagnostic = error.downcast_ref().or(error.downcast_ref::<Box<_>>().map(Box::as_ref));
        Terminal.message(&diagnostic.map_or_else(|| log::failure(&text), annotation));
    }

    fn read_answer(&self) -> Result<Option<String>> {
        Terminal.read_answer()
    }

    fn meter(&self, verb: &str, total: usize) -> Box<dyn Meter + '_> {
        let fold = |title: &str, text: &str| Terminal.message(&log::group(title, text));
        Box::new(Spinner::new(self, verb, total, Some(fold)))
    }

    fn summary_room(&self) -> Option<usize> {
        variable("GITHUB_STEP_SUMMARY").map(|_| MAX_SUMMARY_BYTES)
    }

    fn append_summary(&self, markdown: &str) -> Result<()> {
        append("GITHUB_STEP_SUMMARY", &format!("{}\n", markdown.trim_end())).map(drop)
    }

    fn set_outputs(&self, outputs: &[(String, String)]) -> Result<bool> {
        let mut text = String::new();
        for (name, value) in outputs {
            ensure!(!value.contains(['\r', '\n']), "the output `{name}` has more than one line");
            text += &format!("{name}={value}\n");
        }
        append("GITHUB_OUTPUT", &text)
    }
}

/// Adds to the file that the variable `name` names. `false` when it names none.
fn append(name: &str, text: &str) -> Result<bool> {
    let Some(path) = variable(name) else { return Ok(false) };
    let file = std::fs::File::options().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write to {path}, which {name} names"))?;
    Ok(true)
}
