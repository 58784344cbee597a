//! A scratch view of the file system, made of links, in which chosen files can be replaced.
//!
//! It mirrors absolute paths, so a relative path that climbs out of the repository still leads
//! where it did. Only the directories on the way to a replaced file are real, so its cost does not
//! grow with what lies below the others.

use std::collections::BTreeSet;
use std::io;
use std::path::{Component, Path, PathBuf};

use fs_err as fs;

pub struct Overlay {
    top: PathBuf,
    opened: BTreeSet<PathBuf>,
}

impl Overlay {
    /// `top` must not exist yet.
    pub fn new(top: PathBuf) -> Self {
        Self::with_opened(top, BTreeSet::new())
    }

    /// `top` already has a true directory for each of `opened`.
    pub fn with_opened(top: PathBuf, opened: BTreeSet<PathBuf>) -> Self {
        Self { top, opened }
    }

    /// The real paths whose mirrors are true directories.
    pub fn opened(&self) -> &BTreeSet<PathBuf> {
        &self.opened
    }

    pub fn mirror(&self, real: &Path) -> PathBuf {
        let names = real.components().filter(|part| matches!(part, Component::Normal(_)));
        self.top.join(names.collect::<PathBuf>())
    }

    /// Makes the mirror of `real` a true directory of links to its entries, and returns it.
    pub fn open(&mut self, real: &Path) -> io::Result<PathBuf> {
        let closed = real.ancestors().take_while(|dir| !self.opened.contains(*dir));
        for dir in closed.collect::<Vec<_>>().into_iter().rev() {
            let mirror = self.mirror(dir);
            unlink(&mirror)?;
            fs_err::create_dir(&mirror)?;
            for entry in entries(dir) {
                link(&entry, &self.mirror(&entry))?;
            }
            self.opened.insert(dir.to_owned());
        }
        Ok(self.mirror(real))
    }

    /// Takes the file at `real` out of the view, and returns the free path.
    pub fn vacate(&mut self, real: &Path) -> io::Result<PathBuf> {
        self.open(real.parent().unwrap_or(real))?;
        let mirror = self.mirror(real);
        unlink(&mirror).map(|()| mirror)
    }

    /// Replaces the file at `real` in the view. It never writes through a link.
    pub fn write(&mut self, real: &Path, contents: &[u8]) -> io::Result<PathBuf> {
        let mirror = self.vacate(real)?;
        io::Write::write_all(&mut fs::File::create_new(&mirror)?, contents).map(|()| mirror)
    }
}

/// What `dir` holds; nothing if it cannot be listed.
pub fn entries(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Removes a link or a file, if it is there.
pub fn unlink(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(_) if cfg!(windows) => fs::remove_dir(path),
        removed => removed,
    }
}

#[cfg(unix)]
pub fn link(target: &Path, path: &Path) -> io::Result<()> {
    fs::os::unix::fs::symlink(target, path)
}

#[cfg(windows)]
pub fn link(target: &Path, path: &Path) -> io::Result<()> {
    use fs::os::windows::fs::{symlink_dir, symlink_file};
    let is_dir = path.parent().is_some_and(|dir| dir.join(target).is_dir());
    if is_dir { symlink_dir(target, path) } else { symlink_file(target, path) }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn replaces_a_linked_file_and_leaves_the_original() {
        let temp = tempfile::tempdir().unwrap();
        let real = temp.path().canonicalize().unwrap().join("repo");
        fs::create_dir_all(real.join("unit")).unwrap();
        fs::create_dir_all(real.join("large/deep")).unwrap();
        fs::write(real.join("shared.tf"), "old").unwrap();
        link(Path::new("../shared.tf"), &real.join("unit/shared.tf")).unwrap();

        let mut overlay = Overlay::new(temp.path().join("scratch"));
        overlay.write(&real.join("unit/shared.tf"), b"new").unwrap();

        let unit = overlay.mirror(&real.join("unit"));
        assert_eq!(fs::read_to_string(unit.join("shared.tf")).unwrap(), "new");
        assert_eq!(fs::read_to_string(unit.join("../shared.tf")).unwrap(), "old");
        assert_eq!(fs::read_to_string(real.join("unit/shared.tf")).unwrap(), "old");
        assert!(unit.join("../large").is_symlink(), "a sibling costs one link");
    }
}
