//! The files of a commit, of the work tree or of a test, behind one type.

#[cfg(any(test, fuzzing))]
mod memory;
mod resolve;
mod text;

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::model::RepoPath;

pub use text::decode_text;

/// The largest file that detection reads.
pub const MAX_FILE_BYTES: usize = 16 << 20;

/// Equal for equal contents: a git object id, padded with zeros.
pub type ContentId = [u8; 32];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Executable,
    /// Its contents are its target.
    Symlink,
    /// A submodule, whose files are not in the tree.
    Submodule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub kind: FileKind,
    pub content: ContentId,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("there is no such file")]
    Absent,
    #[error("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    /// The file exists and its contents cannot be had. The text gives the cause and the remedy.
    #[error("{0}")]
    Unavailable(String),
}

/// Where a tree's contents come from.
pub trait Contents: Send + Sync {
    fn read(&self, path: &RepoPath, entry: &Entry) -> Result<Vec<u8>, ReadError>;
}

/// What a directory directly holds, sorted.
#[derive(Debug, Default)]
pub struct Directory {
    pub files: Vec<RepoPath>,
    pub dirs: Vec<RepoPath>,
}

pub struct Tree {
    files: FxHashMap<RepoPath, Entry>,
    dirs: FxHashMap<RepoPath, Directory>,
    contents: Box<dyn Contents>,
    failure: OnceLock<String>,
}

impl Tree {
    pub fn new(mut files: Vec<(RepoPath, Entry)>, contents: Box<dyn Contents>) -> Self {
        files.sort_by(|a, b| a.0.cmp(&b.0));
        let mut dirs = FxHashMap::<RepoPath, Directory>::default();
        dirs.insert(RepoPath::root(), Directory::default());
        for (path, _) in &files {
            let name = path.ancestor_names().nth(1).unwrap_or_default();
            if !dirs.contains_key(name) {
                let new: Vec<_> =
                    path.dir().ancestors().take_while(|dir| !dirs.contains_key(dir)).collect();
                for dir in new.into_iter().rev() {
                    dirs.entry(dir.dir()).or_default().dirs.push(dir.clone());
                    dirs.insert(dir, Directory::default());
                }
            }
            if let Some(dir) = dirs.get_mut(name) {
                dir.files.push(path.clone());
            }
        }
        dirs.values_mut().for_each(|dir| dir.dirs.sort());
        Self { files: files.into_iter().collect(), dirs, contents, failure: OnceLock::new() }
    }

    /// The entry at exactly this path; symlinks are not followed.
    pub fn entry(&self, path: &RepoPath) -> Option<&Entry> {
        self.files.get(path)
    }

    /// The directory at exactly this path; symlinks are not followed.
    pub fn directory(&self, path: &RepoPath) -> Option<&Directory> {
        self.dirs.get(path)
    }

    /// The files directly in `dir`, sorted; none where it is no directory.
    pub fn files_in(&self, dir: &RepoPath) -> &[RepoPath] {
        self.dirs.get(dir).map_or(&[], |listing| &listing.files)
    }

    /// Whether a file or directory is at exactly this path.
    pub fn exists(&self, path: &RepoPath) -> bool {
        self.files.contains_key(path) || self.dirs.contains_key(path)
    }

    /// Every file, in no order.
    pub fn entries(&self) -> impl Iterator<Item = (&RepoPath, &Entry)> {
        self.files.iter()
    }

    /// Whether `path` is a submodule or lies in one, where no file can be seen.
    pub fn is_in_submodule(&self, path: &RepoPath) -> bool {
        let mut entries = path.ancestor_names().filter_map(|name| self.files.get(name));
        entries.any(|entry| entry.kind == FileKind::Submodule)
    }

    /// Every directory, in no order.
    pub fn directories(&self) -> impl Iterator<Item = (&RepoPath, &Directory)> {
        self.dirs.iter()
    }

    /// Every file at or below `dir`, in no order.
    pub fn files_below(&self, dir: &RepoPath) -> impl Iterator<Item = &RepoPath> + use<'_> {
        let mut pending: Vec<_> = self.dirs.get(dir).into_iter().collect();
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.dirs.iter().filter_map(|dir| self.dirs.get(dir)));
            Some(&next.files)
        })
        .flatten()
    }

    /// Whether `path` leads to a file, through any symlinks.
    pub fn is_file(&self, path: &RepoPath) -> bool {
        self.content_of(path).is_some()
    }

    /// The id of the file that `path` leads to, through any symlinks.
    pub fn content_of(&self, path: &RepoPath) -> Option<ContentId> {
        Some(self.entry(&self.resolve(path).path?)?.content)
    }

    /// Reads the file that `path` leads to, through any symlinks.
    pub fn read(&self, path: &RepoPath) -> Result<Vec<u8>, ReadError> {
        self.read_entry(&self.resolve(path).path.ok_or(ReadError::Absent)?)
    }

    /// As [`Tree::read`], decoded by [`decode_text`].
    pub fn read_text(&self, path: &RepoPath) -> Result<String, ReadError> {
        self.read(path).map(|bytes| decode_text(&bytes).into_owned())
    }

    fn read_entry(&self, path: &RepoPath) -> Result<Vec<u8>, ReadError> {
        let entry = self.files.get(path).filter(|entry| entry.kind != FileKind::Submodule);
        let read = self.contents.read(path, entry.ok_or(ReadError::Absent)?);
        match &read {
            Err(ReadError::Unavailable(cause)) => {
                self.failure.get_or_init(|| format!("cannot read {path}: {cause}"));
            }
            Ok(bytes) if bytes.len() > MAX_FILE_BYTES => return Err(ReadError::TooLarge),
            _ => {}
        }
        read
    }

    /// The first read that found its contents unavailable. No answer drawn from such a tree holds.
    pub fn failure(&self) -> Option<&str> {
        self.failure.get().map(String::as_str)
    }

    /// The paths that were added, deleted or modified since `base`, sorted.
    pub fn changed_since(&self, base: &Self) -> Vec<RepoPath> {
        let written = self.files.iter().filter(|(path, entry)| base.entry(path) != Some(entry));
        let deleted = base.files.iter().filter(|(path, _)| self.entry(path).is_none());
        let mut paths: Vec<_> = written.chain(deleted).map(|(path, _)| path.clone()).collect();
        paths.sort();
        paths
    }
}
