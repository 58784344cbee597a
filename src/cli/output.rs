//! What commands print besides what the use cases say.

use std::io::{self, Write};

use tracing::Level;

use crate::ci;

/// Writes `value` to stdout as JSON.
pub fn json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    ci::current().data(&(serde_json::to_string_pretty(value)? + "\n"))
}

/// Sends the verbose log to stderr, where its lines cannot command a runner.
pub fn start_verbose_log() {
    let lines = tracing_subscriber::fmt().without_time().with_level(false).with_target(false);
    let subscriber = lines.with_max_level(Level::DEBUG).with_writer(|| VerboseLine).finish();
    let _ = tracing::subscriber::set_global_default(subscriber);
}

struct VerboseLine;

impl Write for VerboseLine {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        ci::current().message(&format!("debug: {}", String::from_utf8_lossy(line).trim_end()));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
