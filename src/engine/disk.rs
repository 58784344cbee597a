//! Tells a full disk, on which a program cannot even log why it failed.

use std::path::Path;

#[cfg(unix)]
pub fn is_full(path: &Path) -> bool {
    /// A failed write often takes its partial file away, and so leaves a little room.
    const LITTLE_BYTES: u64 = 256 << 10;
    // Some file systems report no sizes at all.
    rustix::fs::statvfs(path).is_ok_and(|disk| {
        disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < LITTLE_BYTES
    })
}

#[cfg(not(unix))]
pub fn is_full(_path: &Path) -> bool {
    false
}

/// A line in the form of an engine's error.
pub fn complaint(path: &Path) -> String {
    format!(
        "Error: no space is left on the disk that holds {}; free some, and run again\n",
        path.display()
    )
}
