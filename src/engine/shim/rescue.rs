//! Saves the state that an apply could not write to its backend.
//!
//! The engine then leaves `errored.tfstate`, which is the only record of what the apply has made.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use fs_err as fs;
use serde_json::Value;

use super::call::{Call, echo_error};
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
    let is_encrypted = field_of(&kept, "encrypted_data").is_some();
    record(&LastWrite::Failed { kept_at: Some(kept.display().to_string()), is_encrypted })?;
    if is_encrypted || !is_own(call, &kept) {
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
    let numbered = (2..).map(|number| wanted.with_extension(format!("{number}.tfstate")));
    let free = std::iter::once(wanted.to_owned()).chain(numbered).find(|path| !path.exists());
    let free = free.unwrap_or_else(|| wanted.to_owned());
    write_whole(&free, &fs::read(written)?, None)?;
    fs::remove_file(written)?;
    Ok(free)
}

/// Variants that share a directory write the same file, so one may find another's there.
fn is_own(call: &Call, kept: &Path) -> bool {
    !call.job.shares_dir || is_same_lineage(&call.job.path(JobFile::StoredState), kept)
}

/// Fails while an earlier apply's state lies in the unit's directory, and the backend is behind it.
pub fn refuse_while_unsaved(call: &Call) -> Result<()> {
    let (kept, stored) = (&call.job.unsaved_state, &call.job.path(JobFile::StoredState));
    let serial = |path| field_of(path, "serial").and_then(|serial| serial.as_u64());
    ensure!(
        !kept.exists() || (is_same_lineage(stored, kept) && serial(stored) >= serial(kept)),
        "{} holds a state that an earlier apply could not save, so this one would make those \
         resources again; put that state in the backend, then delete the file",
        kept.display()
    );
    Ok(())
}

fn is_same_lineage(one: &Path, other: &Path) -> bool {
    let lineage = field_of(one, "lineage").filter(|lineage| lineage != "");
    lineage.is_some() && lineage == field_of(other, "lineage")
}

fn field_of(state: &Path, name: &str) -> Option<Value> {
    serde_json::from_slice::<Value>(&fs::read(state).ok()?).ok()?.get(name).cloned()
}
