//! Takes a unit's directory for the length of its run.

use std::fs::File;
use std::time::Instant;

use anyhow::Context;

use super::UnitRun;
use crate::app::ports::{Event, Stop, Watcher};
use crate::engine::dir_locks::{Access, WAKE, is_held_elsewhere};
use crate::engine::restore::SetAside;
use crate::engine::signals;

impl UnitRun<'_> {
    /// Waits for the directory's other variants, and for other processes. The run holds nothing
    /// while it waits, and its time limit starts afterwards.
    pub(super) fn claim(&mut self, watcher: Watcher) -> Result<(), Stop> {
        // A remote module's `path.module` is below the data directory and can reach a resource, so
        // such a unit needs the usual name. Any other gets a private one and may share its directory.
        let in_place = self.terragrunt.is_none() && self.unit.has_unseen_code;
        let dir = &self.job.own.dir;
        // One variant's `setup` may write files that another's must not replace meanwhile.
        if in_place || self.terragrunt.is_some() || !self.unit.setup.is_empty() {
            let claim = self.session.claims.take([(dir.clone(), Access::Write)].into());
            self.claim = Some(claim.ok_or(Stop::Interrupted)?);
            // Windows cannot open a directory as a file.
            let handle = File::open(dir).ok();
            let began = Instant::now();
            let is_taken = || handle.as_ref().is_some_and(is_held_elsewhere);
            if is_taken() {
                watcher(Event::Notice("waiting for another run of tfripple in its directory"));
            }
            while is_taken() {
                if signals::interrupted() {
                    return Err(Stop::Interrupted);
                }
                if began.elapsed() > self.time_limit {
                    return Err(Stop::TimedOut);
                }
                std::thread::sleep(WAKE);
            }
            self.claim_among_processes = handle;
        }
        if in_place {
            let moved = SetAside::new(dir);
            self.set_aside =
                Some(moved.with_context(|| format!("cannot move {}/.terraform", self.unit.dir))?);
        }
        self.deadline = Instant::now().checked_add(self.time_limit);
        Ok(())
    }
}
