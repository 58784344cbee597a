//! Saves the state that an apply could not write to its backend.
//!
//! The engine then leaves `errored.tfstate`, which is the only record of what the apply has made.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use fs_err as fs;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::call::{Call, echo_error};
use super::planning::state_in;
use crate::app::ports::LastWrite;
use crate::engine::job::JobFile;
use crate::engine::{log, trace};
use crate::system::files::write_whole;

const FILE_NAME: &str = "errored.tfstate";

/// The pause before each try.
const PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_secs(2), Duration::from_secs(6)];

/// Does nothing unless the engine says that its last write failed.
pub fn save_state(call: &Call, variables: &[String]) -> Result<()> {
    let errors = log::read(&call.job.path(JobFile::Errors), 0);
    if !errors.contains(FILE_NAME) && !errors.contains("Failed to persist state") {
        return Ok(());
    }
    let record = |fate: &LastWrite| {
        anyhow::Ok(fs::write(call.job.path(JobFile::LastWrite), serde_json::to_vec(fate)?)?)
    };
    let written = call.dir.join(FILE_NAME);
    if !errors.contains(FILE_NAME) || !written.is_file() {
        return record(&LastWrite::Failed { kept_at: None, is_encrypted: false });
    }
    let kept = keep(&written, &call.job.unsaved_state)?;
    let header = Header::of_file(&kept);
    let is_encrypted = header.encrypted_data.is_some();
    record(&LastWrite::Failed { kept_at: Some(kept.display().to_string()), is_encrypted })?;
    // Variants that share a directory write the same file, so one may find another's there.
    let is_own = !call.job.shares_dir || Header::of_plan(call).has_lineage_of(&header);
    if is_encrypted || !is_own {
        return Ok(());
    }
    let mut failure = Vec::new();
    for pause in PAUSES {
        std::thread::sleep(pause);
        // This goes on after a signal. The engine checks the lineage and the serial.
        let mut push = call.engine(&["state", "push", "-lock=true"]);
        push.args(variables).arg(&kept);
        trace::command(&push);
        let pushed = push.output()?;
        if pushed.status.success() {
            fs::remove_file(&kept)?;
            return record(&LastWrite::Repeated);
        }
        failure = pushed.stderr;
    }
    echo_error(&failure);
    Ok(())
}

/// Moves the file out of a cache or a scratch copy, to `wanted` or the next free name.
fn keep(written: &Path, wanted: &Path) -> Result<PathBuf> {
    if written == wanted {
        return Ok(wanted.to_owned());
    }
    let free = places(wanted).find(|path| !path.exists());
    let free = free.unwrap_or_else(|| wanted.to_owned());
    write_whole(&free, &fs::read(written)?, None)?;
    fs::remove_file(written)?;
    Ok(free)
}

/// `errored.tfstate`, `errored.2.tfstate`, and so on.
fn places(first: &Path) -> impl Iterator<Item = PathBuf> {
    let numbered = (2..100).map(|number| first.with_extension(format!("{number}.tfstate")));
    std::iter::once(first.to_owned()).chain(numbered)
}

/// Fails while an earlier apply's state lies in the unit's directory, and the backend is behind it.
pub fn refuse_while_unsaved(call: &Call) -> Result<()> {
    for kept in places(&call.job.unsaved_state).filter(|path| path.exists()) {
        let (stored, unsaved) = (Header::of_plan(call), Header::of_file(&kept));

        ensure!(
            stored.has_lineage_of(&unsaved) && stored.serial >= unsaved.serial,
            "{} holds a state that an earlier apply could not save, so this one would make those \
             resources again; put that state in the backend, then delete the file",
            kept.display()
        );
    }
    Ok(())
}

/// The fields of a state that tell which it is. One that cannot be read has none.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Header {
    lineage: String,
    serial: u64,
    encrypted_data: Option<IgnoredAny>,
}

impl Header {
    fn of_file(path: &Path) -> Self {
        serde_json::from_slice(&fs::read(path).unwrap_or_default()).unwrap_or_default()
    }

    /// That of the state on which the unit's plan was made.
    fn of_plan(call: &Call) -> Self {
        let state = state_in(&call.job.path(JobFile::Plan), "tfstate");
        serde_json::from_slice(&state.unwrap_or_default()).unwrap_or_default()
    }

    fn has_lineage_of(&self, other: &Self) -> bool {
        !self.lineage.is_empty() && self.lineage == other.lineage
    }
}
