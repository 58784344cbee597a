//! The results directory on disk.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::app::ports::Folder;
use crate::system::files;
use crate::wire::result::Phase;
use crate::wire::stored;

const DEFAULT_DIR: &str = ".tfripple";

/// Nothing is created until something is written.
pub struct ResultsDir(PathBuf);

impl ResultsDir {
    /// The directory `given`, or else the usual one in the work tree at `root`.
    pub fn new(given: Option<&Path>, root: &Path) -> Self {
        Self(given.map_or_else(|| root.join(DEFAULT_DIR), Path::to_owned))
    }

    /// Makes git ignore the directory, unless it holds files of the user's.
    fn hide_from_git(&self) -> Result<()> {
        let ignore = self.0.join(".gitignore");
        let is_ours = |name: &String| {
            let phases = [Phase::Plan, Phase::Apply];
            phases.iter().any(|phase| *name == phase.manifest_name() || phase.is_file_name(name))
        };
        if ignore.symlink_metadata().is_err()
            && (self.0.ends_with(DEFAULT_DIR) || self.names()?.iter().all(is_ours))
        {
            files::write_whole(&ignore, b"*\n", files::mode(0o644))?;
        }
        Ok(())
    }
}

impl Folder for ResultsDir {
    fn path_of(&self, name: &str) -> String {
        self.0.join(name).components().as_path().display().to_string()
    }

    fn names(&self) -> Result<Vec<String>> {
        match fs_err::read_dir(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            entries => entries?
                .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
                .collect(),
        }
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let path = self.0.join(name);
        let metadata = match std::fs::metadata(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            metadata => metadata?,
        };
        ensure!(metadata.is_file(), "it is not a regular file");
        stored::check_size(metadata.len())?;
        Ok(Some(std::fs::read(&path)?))
    }

    fn write(&self, name: &str, contents: &[u8]) -> Result<()> {
        self.hide_from_git()?;
        // A container may write what the runner's own user must upload.
        files::write_whole(&self.0.join(name), contents, files::mode(0o644))
    }

    fn remove(&self, name: &str) -> Result<()> {
        match fs_err::remove_file(self.0.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => Ok(removed?),
        }
    }
}
