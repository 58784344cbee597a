use anyhow::Result;

use crate::diagnostic::Diagnostic;
use crate::model::UnitId;
use crate::plan::Masked;

/// Where a run speaks: a terminal, or a CI job. No text given here can command a runner.
pub trait Ci: Sync {
    /// Writes data to stdout, as it is.
    fn data(&self, text: &str) -> Result<()>;

    /// Writes lines for a person to stdout, in colour where that is wanted.
    fn print(&self, styled: &str) -> Result<()>;

    /// Writes a line for a person to the log.
    fn message(&self, text: &str);

    fn warn(&self, text: String) {
        self.message(&format!("warning: {text}"));
    }

    /// As [`Ci::message`], and shown on the run's page.
    fn notice(&self, text: &str);

    /// Logs diagnostics, and shows them beside the code.
    fn diagnostics(&self, diagnostics: &[Diagnostic]);

    fn error(&self, error: &anyhow::Error);

    /// Reads a person's answer; `None` when nobody is there.
    fn read_answer(&self) -> Result<Option<String>>;

    /// Starts to show the progress of `total` units. `verb` is such as `planning`.
    fn meter(&self, verb: &str, total: usize) -> Box<dyn Meter + '_>;

    /// How many bytes of Markdown the job's summary takes; `None` where there is no summary.
    fn summary_room(&self) -> Option<usize>;

    fn append_summary(&self, markdown: &str) -> Result<()>;

    /// Hands values of one line each to later jobs. `false` when there is no runner to take them.
    fn set_outputs(&self, outputs: &[(String, String)]) -> Result<bool>;
}

pub trait Meter {
    fn started(&mut self, id: &UnitId);

    fn finished(&mut self, id: &UnitId, log: &UnitLog);
}

/// What is shown of a unit that has finished.
#[derive(Default)]
pub struct UnitLog {
    /// One line, such as `1 to create`.
    pub summary: String,
    /// The engine's text.
    pub text: Masked,
    pub failed: bool,
}
