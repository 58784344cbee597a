//! Keeps runs out of one another's directories.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::signals;

/// How long a wait may overlook a signal.
pub const WAKE: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Others may read too.
    Read,
    Write,
}

#[derive(Default)]
pub struct DirLocks {
    dirs: Mutex<BTreeMap<PathBuf, Holders>>,
    released: Condvar,
}

#[derive(Default)]
struct Holders {
    count: usize,
    is_written: bool,
    /// How often the directory has been taken for writing.
    writes: u64,
}

/// Directories that are ours until this is dropped.
pub struct DirLock<'a> {
    dir_locks: &'a DirLocks,
    dirs: Vec<PathBuf>,
}

impl DirLocks {
    /// Waits until all of `wanted` are free, and takes them at once, so that no two callers can
    /// wait for each other. Returns `None` after a signal.
    pub fn take(&self, wanted: BTreeMap<PathBuf, Access>) -> Option<DirLock<'_>> {
        let mut dirs = self.dirs();
        let is_free = |holders: &Holders, access: Access| {
            holders.count == 0 || (access == Access::Read && !holders.is_written)
        };
        while !wanted
            .iter()
            .all(|(dir, access)| dirs.get(dir).is_none_or(|it| is_free(it, *access)))
        {
            if signals::interrupted() {
                return None;
            }
            dirs = self.released.wait_timeout(dirs, WAKE).unwrap_or_else(PoisonError::into_inner).0;
        }
        for (dir, access) in &wanted {
            let holders = dirs.entry(dir.clone()).or_default();
            holders.count += 1;
            holders.is_written = *access == Access::Write;
            holders.writes += u64::from(holders.is_written);
        }
        Some(DirLock { dir_locks: self, dirs: wanted.into_keys().collect() })
    }

    /// How often `dir` has been taken for writing.
    pub fn writes(&self, dir: &Path) -> u64 {
        self.dirs().get(dir).map_or(0, |holders| holders.writes)
    }

    fn dirs(&self) -> MutexGuard<'_, BTreeMap<PathBuf, Holders>> {
        self.dirs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl DirLock<'_> {
    /// Releases each directory for which `keeps` is false.
    pub fn retain(&mut self, keeps: impl Fn(&Path) -> bool) {
        let mut dirs = self.dir_locks.dirs();
        for dir in self.dirs.extract_if(.., |dir| !keeps(dir)) {
            dirs.entry(dir).and_modify(|holders| holders.count -= 1);
        }
        self.dir_locks.released.notify_all();
    }
}

impl Drop for DirLock<'_> {
    fn drop(&mut self) {
        self.retain(|_| false);
    }
}

/// Whether another process holds `file`; if none does, it is ours until it is closed. A file system
/// without locks counts as free.
pub fn is_held_elsewhere(file: &File) -> bool {
    matches!(file.try_lock(), Err(TryLockError::WouldBlock))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn readers_share_a_directory_and_a_writer_waits_for_them_all() {
        let (locks, dir) = (DirLocks::default(), PathBuf::from("vpc"));
        let take = |access| locks.take([(dir.clone(), access)].into()).unwrap();
        let readers = [take(Access::Read), take(Access::Read)];
        std::thread::scope(|scope| {
            let writer = scope.spawn(|| drop(take(Access::Write)));
            for reader in readers {
                std::thread::sleep(WAKE);
                assert_eq!(locks.writes(&dir), 0);
                drop(reader);
            }
            writer.join().unwrap();
        });
        assert_eq!(locks.writes(&dir), 1);
    }
}
