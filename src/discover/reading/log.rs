use crate::diagnostic::Diagnostic;
use crate::model::Input;

/// What an evaluation looked at, and the faults that it met.
#[derive(Clone, Debug, Default)]
pub struct Log {
    pub inputs: Vec<Input>,
    pub diagnostics: Vec<Diagnostic>,
}
