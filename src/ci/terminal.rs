//! No CI at all. Data goes to stdout, and all else to stderr.

use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};

use super::meter::{DRAWN, Spinner};
use crate::app::ports::{Ci, Meter};
use crate::diagnostic::Diagnostic;

pub struct Terminal;

impl Ci for Terminal {
    /// A reader that has gone away is no error.
    fn data(&self, text: &str) -> Result<()> {
        let mut stdout = std::io::stdout().lock();
        match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => written.context("cannot write to stdout"),
        }
    }

    fn print(&self, styled: &str) -> Result<()> {
        self.data(&for_stdout(styled))
    }

    fn message(&self, text: &str) {
        // One write, so that the lines of parallel units do not mix.
        let _ = DRAWN.suspend(|| std::io::stderr().write_all(format!("{text}\n").as_bytes()));
    }

    fn notice(&self, text: &str) {
        self.message(&format!("notice: {text}"));
    }

    fn diagnostics(&self, diagnostics: &[Diagnostic]) {
        for diagnostic in diagnostics {
            self.message(&diagnostic.with_severity());
        }
    }

    fn error(&self, error: &anyhow::Error) {
        self.message(&format!("error: {error:#}"));
    }

    fn read_answer(&self) -> Result<Option<String>> {
        Ok(std::io::stdin().lines().next().transpose()?)
    }

    fn meter(&self, verb: &str, total: usize) -> Box<dyn Meter + '_> {
        Box::new(Spinner::new(self, verb, total, None))
    }

    fn summary_room(&self) -> Option<usize> {
        None
    }

    fn append_summary(&self, _markdown: &str) -> Result<()> {
        Ok(())
    }

    fn set_outputs(&self, _outputs: &[(String, String)]) -> Result<bool> {
        Ok(false)
    }
}

/// `styled` without its colours, unless stdout wants them.
pub fn for_stdout(styled: &str) -> String {
    if anstream::AutoStream::choice(&std::io::stdout()) == anstream::ColorChoice::Never {
        anstream::adapter::strip_str(styled).to_string()
    } else {
        styled.to_owned()
    }
}
