//! The real engines, as the use cases see them.

use std::path::PathBuf;

use anyhow::Result;

use super::session::Session;
use super::signals;
use super::unit_run::UnitRun;
use crate::app::ports::{Engine, EngineRun, EngineSession, UnitRequest};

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
