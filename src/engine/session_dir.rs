//! A run's private directory, which holds plan files and raw plan JSON.
//!
//! Two locks tell what has become of the run. Its process holds `owner`. It shares `engines` with
//! each program that it starts, as that program's empty input. So a killed run whose engines still
//! work has only `engines` held, and one that has left nothing but files has neither.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::dir_locks::{WAKE, is_held_elsewhere};
use super::overlay;

const PREFIX: &str = "tfripple-";
const OWNER: &str = "owner";
const ENGINES: &str = "engines";

pub struct SessionDir {
    engines: File,
    _owner: File,
    temp: TempDir,
}

impl SessionDir {
    /// Also removes what killed runs have left. `root` is the top of the work tree.
    pub fn new(root: &Path) -> Result<Self> {
        remove_abandoned();
        Self::create(root).with_context(|| {
            let temp = env::temp_dir();
            format!("cannot write in {}: set TMPDIR to another directory", temp.display())
        })
    }

    fn create(root: &Path) -> std::io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let temp = builder.prefix(PREFIX).tempdir()?;
        let (owner, unnamed) = (temp.path().join(OWNER), temp.path().join("unnamed"));
        fs_err::write(&owner, root.as_os_str().as_encoded_bytes())?;
        fs_err::write(&unnamed, "")?;
        let (owner, engines) = (File::open(owner)?, File::open(&unnamed)?);
        // The file gets its name once it is held, or another run would find it free and sweep.
        if owner.lock_shared().and_then(|()| engines.lock_shared()).is_ok() {
            fs::rename(unnamed, temp.path().join(ENGINES))?;
        }
        Ok(Self { engines, _owner: owner, temp })
    }

    pub fn path(&self) -> &Path {
        self.temp.path()
    }

    /// An empty input for a program, which marks the directory as in use while that program lives.
    pub fn input(&self) -> std::io::Result<File> {
        self.engines.try_clone()
    }
}

/// Waits for the engines of the killed runs in the work tree at `root`, and then removes those runs'
/// files. Returns how many runs had an engine at work.
pub fn wait_for_orphans(root: &Path) -> usize {
    let is_orphaned = |dir: &PathBuf| {
        let is_ours =
            fs::read(dir.join(OWNER)).is_ok_and(|it| it == root.as_os_str().as_encoded_bytes());
        is_ours && is_held(dir, OWNER) == Some(false) && is_held(dir, ENGINES) == Some(true)
    };
    let orphaned: Vec<_> = session_dirs().filter(is_orphaned).collect();
    while orphaned.iter().any(|dir| is_held(dir, ENGINES) == Some(true)) {
        std::thread::sleep(WAKE);
    }
    remove_abandoned();
    orphaned.len()
}

fn remove_abandoned() {
    for dir in session_dirs().filter(|dir| is_held(dir, ENGINES) == Some(false)) {
        if let Err(error) = fs::remove_dir_all(&dir) {
            tracing::debug!("cannot remove {}, which a killed run left: {error}", dir.display());
        }
    }
}

fn session_dirs() -> impl Iterator<Item = PathBuf> {
    overlay::entries(&env::temp_dir()).filter(|path| {
        path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX))
            && !path.is_symlink()
            && [OWNER, ENGINES].iter().all(|name| path.join(name).is_file())
    })
}

/// `None` when the lock `name` cannot be opened.
fn is_held(dir: &Path, name: &str) -> Option<bool> {
    File::open(dir.join(name)).ok().map(|file| is_held_elsewhere(&file))
}
