//! The verbose log of one unit. It goes to a file first, since only the unit's plan can mask it.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use tracing::subscriber::DefaultGuard;

/// Until the guard is dropped, this thread's verbose log is added to `file`.
pub fn to_file(file: &Path) -> Option<DefaultGuard> {
    let file = Arc::new(std::fs::File::options().create(true).append(true).open(file).ok()?);
    let lines = tracing_subscriber::fmt().without_time().with_level(false).with_target(false);
    let subscriber = lines.with_max_level(tracing::Level::DEBUG).with_writer(file).finish();
    Some(tracing::subscriber::set_default(subscriber))
}

/// Logs a program and its arguments. In `-var=password=x` the value is hidden, since a plan that
/// fails early never tells which values are secret.
pub fn command(command: &Command) {
    let mut line = command.get_program().display().to_string();
    for arg in command.get_args().map(|arg| arg.to_string_lossy()) {
        let name_starts =
            if arg.starts_with('-') { arg.find('=').map(|at| at + 1) } else { Some(0) };
        let value_at = name_starts.and_then(|start| Some(start + arg[start..].find('=')?));
        match value_at {
            Some(at) => line += &format!(" {}=(hidden)", &arg[..at]),
            None => line += &format!(" {arg}"),
        }
    }
    tracing::debug!("running {line}");
}
