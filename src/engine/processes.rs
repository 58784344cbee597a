//! The real engines, as the use cases see them.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::session::{Session, real_path};
use super::unit_run::UnitRun;
use super::{session_dir, signals};
use crate::app::ports::{Engine, EngineRun, EngineSession, UnitRequest, Watcher};

/// Runs the engines as child processes, in the work tree at `root`.
pub struct Processes {
    pub root: PathBuf,
}

impl Engine for Processes {
    fn open(&self) -> Result<Box<dyn EngineSession + '_>> {
        Ok(Box::new(Session::new(&self.root)?))
    }

    fn interrupted(&self) -> bool {
        signals::interrupted()
    }
}

/// Runs the engine's command `words` for one unit, and returns its exit code.
pub fn exec(root: &Path, request: UnitRequest, words: &[String], watcher: Watcher) -> Result<u8> {
    let session = Session::new(root)?;
    UnitRun::new(&session, request)?.exec(words, watcher)
}

/// Waits for the engines that killed runs have left at work. Returns the number of such runs.
pub fn wait(root: &Path) -> Result<usize> {
    Ok(session_dir::wait_for_orphans(&real_path(root)?))
}

impl EngineSession for Session {
    fn root(&self) -> String {
        self.root.display().to_string()
    }

    fn start(&self, request: UnitRequest) -> Result<Box<dyn EngineRun + '_>> {
        Ok(Box::new(UnitRun::new(self, request)?))
    }

    fn restore(&self) -> Vec<String> {
        let failures = self.work_tree().restore().into_iter();
        failures
            .map(|(path, error)| format!("cannot restore {}: {error}", path.display()))
            .collect()
    }
}
