//! Keeps two runs out of one directory.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Condvar, Mutex, PoisonError};

#[derive(Default)]
pub struct DirLocks {
    held: Mutex<BTreeSet<PathBuf>>,
    released: Condvar,
}

/// Directories that are ours until this is dropped.
pub struct DirLock<'a> {
    dir_locks: &'a DirLocks,
    dirs: BTreeSet<PathBuf>,
}

impl DirLocks {
    /// Waits until all of `dirs` are free, and takes them at once.
    pub fn take(&self, dirs: BTreeSet<PathBuf>) -> DirLock<'_> {
        let held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        let free = self.released.wait_while(held, |held| !held.is_disjoint(&dirs));
        free.unwrap_or_else(PoisonError::into_inner).extend(dirs.iter().cloned());
        DirLock { dir_locks: self, dirs }
    }
}

impl Drop for DirLock<'_> {
    fn drop(&mut self) {
        let mut held = self.dir_locks.held.lock().unwrap_or_else(PoisonError::into_inner);
        held.retain(|dir| !self.dirs.contains(dir));
        self.dir_locks.released.notify_all();
    }
}
