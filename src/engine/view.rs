//! An [`Overlay`] that one preview after another uses.
//!
//! A view needs a link for each sibling of the unit. Making those again for each preview would take
//! quadratic time in a flat repository, so the mirrors of wide directories stay.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use fs_err as fs;

use super::overlay::{self, Overlay};

/// With fewer entries, a mirror is quicker made again than checked.
const WIDE: usize = 64;

/// When a directory and its mirror last changed. `None` for a mirror that is known to differ.
type Stamp = Option<(SystemTime, SystemTime)>;

pub struct View {
    pub overlay: Overlay,
    /// Lists the mirrors that stay. While a view is in use it does not exist.
    index: PathBuf,
    /// The directories in which this use has replaced a file.
    edited: BTreeSet<PathBuf>,
    /// The wide directories, and their stamps from before the engine ran.
    wide: BTreeMap<PathBuf, Stamp>,
}

impl View {
    /// Takes up the view at `top`, which then shows every file as it really is.
    pub fn open(top: &Path) -> io::Result<Self> {
        let index = top.with_extension("json");
        let kept = fs::read(&index).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let kept: BTreeMap<PathBuf, Stamp> = kept.unwrap_or_default();
        overlay::unlink(&index)?;
        if kept.is_empty() || !kept.keys().all(|dir| dir.is_dir()) {
            remove(top)?;
            let overlay = Overlay::new(top.to_owned());
            return Ok(Self { overlay, index, edited: BTreeSet::new(), wide: BTreeMap::new() });
        }
        let overlay = Overlay::with_opened(top.to_owned(), kept.keys().cloned().collect());
        let mut view = Self { overlay, index, edited: BTreeSet::new(), wide: BTreeMap::new() };
        for (dir, stamp) in kept {
            let real_stamp = modified(&dir);
            if stamp.is_none() || stamp != view.stamp(&dir, real_stamp) {
                view.refresh(&dir)?;
            }
            view.wide.insert(dir.clone(), view.stamp(&dir, real_stamp));
        }
        Ok(view)
    }

    /// Replaces the file at `real` in the view.
    pub fn write(&mut self, real: &Path, contents: &[u8]) -> io::Result<()> {
        // The file may be in a directory that only the view has.
        self.edited.extend(real.ancestors().skip(1).find(|dir| dir.is_dir()).map(Path::to_owned));
        self.overlay.write(real, contents).map(drop)
    }

    /// Ends the editing, and returns the mirror of `dir`, in which the engine may run.
    pub fn enter(&mut self, dir: &Path) -> io::Result<PathBuf> {
        let mirror = self.overlay.open(dir)?;
        for dir in self.overlay.opened().clone() {
            let real_stamp = match self.wide.get(&dir) {
                Some(stamp) => stamp.map(|(real, _)| real),
                None if overlay::entries(&dir).nth(WIDE).is_some() => None,
                None => continue,
            };
            self.wide.insert(dir.clone(), self.stamp(&dir, real_stamp));
        }
        Ok(mirror)
    }

    /// Takes out all that this use has put in, and keeps the wide directories for the next.
    pub fn close(self) -> io::Result<()> {
        let stays = |dir: &Path| self.wide.keys().any(|wide| wide.starts_with(dir));
        let mut real_stamps = BTreeMap::new();
        for dir in self.overlay.opened().iter().filter(|dir| stays(dir)) {
            let before = self.wide.get(dir).copied().flatten();
            let is_untouched = !self.edited.contains(dir)
                && before.is_some_and(|(real, _)| before == self.stamp(dir, Some(real)));
            real_stamps.insert(dir, before.filter(|_| is_untouched).map(|(real, _)| real));
        }
        for dir in self.overlay.opened().iter().filter(|dir| !stays(dir)) {
            if dir.parent().is_some_and(stays) {
                remove(&self.overlay.mirror(dir))?;
                if dir.exists() {
                    overlay::link(dir, &self.overlay.mirror(dir))?;
                }
            }
        }
        let stamps = real_stamps.into_iter().map(|(dir, real)| (dir, self.stamp(dir, real)));
        fs::write(&self.index, serde_json::to_vec(&stamps.collect::<BTreeMap<_, _>>())?)
    }

    /// Makes the mirror of `dir` hold a link for each real entry and nothing else, apart from the
    /// mirrors that stay.
    fn refresh(&self, dir: &Path) -> io::Result<()> {
        let mut missing: BTreeSet<_> = overlay::entries(dir).collect();
        for entry in fs::read_dir(self.overlay.mirror(dir))? {
            let entry = entry?;
            let real = dir.join(entry.file_name());
            let is_right = entry.file_type()?.is_symlink() || self.overlay.opened().contains(&real);
            if !(is_right && missing.remove(&real)) {
                remove(&entry.path())?;
            }
        }
        missing.iter().try_for_each(|real| overlay::link(real, &self.overlay.mirror(real)))
    }

    fn stamp(&self, dir: &Path, real: Option<SystemTime>) -> Stamp {
        real.zip(modified(&self.overlay.mirror(dir)))
    }
}

fn modified(dir: &Path) -> Option<SystemTime> {
    dir.metadata().and_then(|metadata| metadata.modified()).ok()
}

/// Removes a file, a link or a directory, if it is there. It follows no link.
fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        _ => overlay::unlink(path),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn the_next_use_has_the_same_links_and_none_of_the_edits() {
        let temp = tempfile::tempdir().unwrap();
        let (repo, top) = (temp.path().canonicalize().unwrap().join("repo"), temp.path().join("v"));
        for index in 0..2 * WIDE {
            fs::create_dir_all(repo.join(format!("u{index}"))).unwrap();
            fs::write(repo.join(format!("u{index}/main.tf")), "real").unwrap();
        }
        fs::write(repo.join("shared.tf"), "real").unwrap();
        let read = |path: PathBuf| fs::read_to_string(path).ok();

        let mut view = View::open(&top).unwrap();
        view.write(&repo.join("u0/main.tf"), b"edited").unwrap();
        view.write(&repo.join("shared.tf"), b"edited").unwrap();
        let dir = view.enter(&repo.join("u0")).unwrap();
        fs::write(dir.join("../built.zip"), "stray").unwrap();
        let link = |dir: &Path| dir.with_file_name("u9").symlink_metadata().unwrap();
        let first = link(&dir);
        view.close().unwrap();

        for unit in ["u1", "u2", "u3"] {
            fs::write(repo.join(format!("{unit}.txt")), "new").unwrap();
            let mut view = View::open(&top).unwrap();
            let dir = view.enter(&repo.join(unit)).unwrap();
            assert_eq!(read(dir.join("../u0/main.tf")).unwrap(), "real");
            assert_eq!(read(dir.join("../shared.tf")).unwrap(), "real");
            assert_eq!(read(dir.join(format!("../{unit}.txt"))).unwrap(), "new");
            assert_eq!(read(dir.join("../built.zip")), None);
            assert_eq!(link(&dir).ctime_nsec(), first.ctime_nsec(), "the link was made again");
            view.close().unwrap();
            // A file system's clock moves in ticks.
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        assert_eq!(read(repo.join("u0/main.tf")).unwrap(), "real");
    }
}
