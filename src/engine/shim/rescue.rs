//! Saves the state that an apply could not write to its backend.
//!
//! The engine then leaves `errored.tfstate`, which is the only record of what the apply has made.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use fs_err as fs;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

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
    let unsaved = State::of_file(&kept);
    let is_encrypted = unsaved.encrypted_data.is_some();
    record(&LastWrite::Failed { kept_at: Some(kept.display().to_string()), is_encrypted })?;
    // Variants that share a directory write the same file, so one may find another's there.
    let is_own = !call.job.shares_dir || State::of_plan(call).has_lineage_of(&unsaved);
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

/// Fails while an earlier apply's state lies in the unit's directory, and the backend lacks one of
/// its objects. Another apply raises the serial too, and a push to an empty backend makes a new lineage.
pub fn refuse_while_unsaved(call: &Call) -> Result<()> {
    for kept in places(&call.job.unsaved_state).filter(|path| path.exists()) {
        let (stored, unsaved) = (State::of_plan(call), State::of_file(&kept));
        ensure!(
            unsaved.is_readable() && stored.objects().is_superset(&unsaved.objects()),
            "{} holds a state that an earlier apply could not save, so this one would make those \
             resources again; put that state in the backend unless it has a newer one, then delete \
             the file",
            kept.display()
        );
    }
    Ok(())
}

/// As much of a state as tells which it is. One that cannot be read is empty.
#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    lineage: String,
    resources: Vec<Value>,
    encrypted_data: Option<IgnoredAny>,
}

impl State {
    fn of_file(path: &Path) -> Self {
        serde_json::from_slice(&fs::read(path).unwrap_or_default()).unwrap_or_default()
    }

    /// The one on which the unit's plan was made.
    fn of_plan(call: &Call) -> Self {
        let state = state_in(&call.job.path(JobFile::Plan), "tfstate");
        serde_json::from_slice(&state.unwrap_or_default()).unwrap_or_default()
    }

    /// The address and the id of each managed object.
    fn objects(&self) -> BTreeSet<String> {
        let mut objects = BTreeSet::new();
        for resource in self.resources.iter().filter(|it| it["mode"] == "managed") {
            let [module, kind, name] = ["module", "type", "name"].map(|field| &resource[field]);
            for instance in resource["instances"].as_array().into_iter().flatten() {
                let (key, id) = (&instance["index_key"], &instance["attributes"]["id"]);
                objects.insert(format!("{module} {kind} {name} {key} {id}"));
            }
        }
        objects
    }

    fn is_readable(&self) -> bool {
        !self.lineage.is_empty() && self.encrypted_data.is_none()
    }

    fn has_lineage_of(&self, other: &Self) -> bool {
        self.is_readable() && self.lineage == other.lineage
    }
}
