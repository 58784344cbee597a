//! What a unit's run has left to be read.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::UnitRun;
use crate::engine::job::JobFile;
use crate::engine::overlay;
use crate::model::{Unit, UnitId};

/// A state whose outputs Terragrunt read.
#[derive(Debug, Deserialize)]
pub struct Dependency {
    /// `None` when it is not known to be a unit's.
    pub unit: Option<UnitId>,
    pub real: BTreeMap<String, StateOutput>,
    /// The names of the outputs that Terragrunt was given, which in a preview are the planned ones.
    pub given: BTreeSet<String>,
}

#[derive(Debug, Deserialize)]
pub struct StateOutput {
    #[serde(default)]
    pub sensitive: bool,
    #[serde(default)]
    pub value: serde_json::Value,
}

impl UnitRun<'_> {
    /// The file that holds the plan's JSON, secrets and all.
    pub fn plan_json(&self) -> Option<PathBuf> {
        Some(self.job.path(JobFile::PlanJson)).filter(|path| path.exists())
    }

    /// All that was printed, secrets and all.
    pub fn log(&self) -> String {
        read_text(&self.job.private.join("log"))
    }

    /// The lock file as `init` left it.
    pub fn lock_after_init(&self) -> String {
        read_text(&self.job.path(JobFile::LockAfterInit))
    }

    /// The lock file that should govern: `effective`, or the one that came with a remote source.
    pub fn lock_before_init(&self, unit: &Unit) -> String {
        match &unit.locks.effective {
            Some(path) => {
                let lock = self.session.work_tree().original_lock(&path.on_disk(&self.root));
                String::from_utf8_lossy(&lock.unwrap_or_default()).into_owned()
            }
            None if unit.module.is_none() => {
                let before = self.job.path(JobFile::LockBeforeInit);
                if before.exists() { read_text(&before) } else { self.lock_after_init() }
            }
            None => String::new(),
        }
    }

    pub fn dependencies(&self) -> Vec<Dependency> {
        let records = overlay::entries(&self.job.path(JobFile::Dependencies));
        records.filter_map(|path| serde_json::from_str(&read_text(&path)).ok()).collect()
    }

    /// Has `file`, which a data source wrote, removed at the end if this run created it.
    pub fn discard_later(&self, file: &str) {
        let file = self.job.own.dir.join(file).canonicalize().unwrap_or_default();
        if file.starts_with(&self.root) {
            self.session.work_tree().watch_generated_file(file);
        }
    }

    /// The upstreams whose planned outputs the unit was given.
    pub fn previewed(&self) -> BTreeSet<UnitId> {
        read_text(&self.job.path(JobFile::Previewed)).lines().map(UnitId::from).collect()
    }

    /// What `output -json` printed after the apply, secrets and all.
    pub fn outputs_after_apply(&self) -> Option<String> {
        read_json(&self.job.path(JobFile::OutputsAfterApply))
    }

    /// What a preview's scratch copy puts before absolute paths.
    pub fn scratch_dir(&self) -> PathBuf {
        self.job.path(JobFile::View)
    }
}

pub fn read_text(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// The engine may print a warning about its own configuration first.
fn read_json(path: &Path) -> Option<String> {
    let mut text = read_text(path);
    text.find('{').map(|start| text.split_off(start))
}
