//! The files on disk as a [`Tree`]: those that `git add --all` would commit.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::Context;
use git2::{AttrCheckFlags, AttrValue, ObjectType, Oid, Repository};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Repo;
use super::commit::Blobs;
use super::index::{self, Name, Tracked};
use super::objects::{Objects, content_id};
use crate::model::RepoPath;
use crate::tree::{Contents, Entry, FileKind, MAX_FILE_BYTES, ReadError, Tree};

impl Repo {
    /// The work tree, and whether it differs from the commit `head`.
    pub(super) fn read_work_tree(&self, head: Option<&str>) -> anyhow::Result<(Tree, bool)> {
        let disk = Disk::new(&self.objects)?;
        let (untracked, (tracked, committed)) = rayon::join(
            || disk.untracked_files(),
            || (disk.tracked_files(), head.map(|commit| self.files(commit)).transpose()),
        );
        let mut edited = FxHashMap::default();
        let mut files = Vec::new();
        for Found { path, entry, edited_at } in tracked?.into_iter().chain(untracked?) {
            edited.extend(edited_at.map(|place| (path.clone(), place)));
            files.push((path, entry));
        }
        let count = files.len();
        let indexed: Vec<_> = (files.iter())
            .filter(|(path, _)| self.objects.partial && !edited.contains_key(path))
            .cloned()
            .collect();
        let contents = WorkTree { blobs: Blobs::new(&self.objects, &indexed), edited };
        let tree = Tree::new(files, Box::new(contents));
        let committed = committed?.unwrap_or_default();
        let dirty = committed.len() != count
            || committed.iter().any(|(path, entry)| tree.entry(path) != Some(entry));
        Ok((tree, dirty))
    }
}

struct Found {
    path: RepoPath,
    entry: Entry,
    /// Where to read it, when git does not have these contents.
    edited_at: Option<PathBuf>,
}

struct Disk<'a> {
    objects: &'a Objects,
    has_modes: bool,
    has_symlinks: bool,
    autocrlf: bool,
}

impl<'a> Disk<'a> {
    fn new(objects: &'a Objects) -> anyhow::Result<Self> {
        let config = objects.with(|repo| repo.config()?.snapshot())?;
        Ok(Self {
            objects,
            has_modes: cfg!(unix) && config.get_bool("core.filemode").unwrap_or(true),
            has_symlinks: config.get_bool("core.symlinks").unwrap_or(true),
            autocrlf: config.get_bool("core.autocrlf").unwrap_or(false)
                || config.get_str("core.autocrlf").is_ok_and(|value| value == "input"),
        })
    }

    fn untracked_files(&self) -> anyhow::Result<Vec<Found>> {
        let names = index::untracked(self.objects)?;
        names.par_iter().filter_map(|name| self.find(name, None).transpose()).collect()
    }

    fn tracked_files(&self) -> anyhow::Result<Vec<Found>> {
        let files = index::tracked(self.objects)?;
        let links = self.linked_directories(&files);
        let find = |file: &Tracked| {
            let is_behind_link = !links.is_empty() && parents(file).any(|dir| links.contains(dir));
            let found = if is_behind_link { None } else { self.find(&file.name, Some(file))? };
            let left_out =
                || Found { path: file.name.in_repo(), entry: file.entry, edited_at: None };
            Ok(found.or_else(|| file.sparse.then(left_out)))
        };
        files.par_iter().filter_map(|file| find(file).transpose()).collect()
    }

    /// The tracked directories that are symlinks now. What lies behind them is not in the tree.
    fn linked_directories<'f>(&self, files: &'f [Tracked]) -> FxHashSet<&'f [u8]> {
        let mut dirs = FxHashSet::default();
        for file in files {
            parents(file).find(|dir| !dirs.insert(*dir));
        }
        let is_link = |dir: &&[u8]| self.place(&Name(dir.to_vec())).is_symlink();
        dirs.into_par_iter().filter(is_link).collect()
    }

    fn place(&self, name: &Name) -> PathBuf {
        self.objects.git.root.join(name.on_disk())
    }

    fn find(&self, name: &Name, tracked: Option<&Tracked>) -> anyhow::Result<Option<Found>> {
        let (path, place) = (name.in_repo(), self.place(name));
        let indexed = tracked.map(|file| file.entry);
        let metadata = match fs::symlink_metadata(&place) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            metadata => metadata.with_context(|| format!("cannot read {path}"))?,
        };
        let Some(kind) = self.kind(&metadata, indexed.map(|entry| entry.kind)) else {
            return Ok(None);
        };
        let content = match indexed {
            Some(entry) if kind == FileKind::Submodule => {
                let head = Repository::open(&place).and_then(|repo| repo.refname_to_id("HEAD"));
                head.map_or(entry.content, content_id)
            }
            Some(entry) if tracked.is_some_and(|file| file.is_untouched(&metadata)) => {
                entry.content
            }
            _ => {
                let oid = self.hash(name, &metadata, indexed);
                content_id(oid.with_context(|| format!("cannot read {path}"))?)
            }
        };
        // An empty file may be one that `git add --intent-to-add` has not stored.
        let is_stored = indexed.is_some_and(|entry| entry.content == content) && metadata.len() > 0;
        Ok(Some(Found {
            path,
            entry: Entry { kind, content },
            edited_at: (!is_stored).then_some(place),
        }))
    }

    /// `None` for what git does not keep, such as a pipe.
    fn kind(&self, metadata: &Metadata, indexed: Option<FileKind>) -> Option<FileKind> {
        match indexed {
            _ if metadata.is_symlink() => Some(FileKind::Symlink),
            Some(FileKind::Submodule) if metadata.is_dir() => indexed,
            _ if !metadata.is_file() => None,
            Some(FileKind::Symlink) if !self.has_symlinks => indexed,
            Some(FileKind::Executable) if !self.has_modes => indexed,
            _ if self.has_modes && is_executable(metadata) => Some(FileKind::Executable),
            _ => Some(FileKind::File),
        }
    }

    /// Of git's filters only the line ends are undone: any other would run a program.
    fn hash(
        &self,
        name: &Name,
        metadata: &Metadata,
        indexed: Option<Entry>,
    ) -> anyhow::Result<Oid> {
        let (place, format) = (self.place(name), self.objects.format);
        if metadata.len() > MAX_FILE_BYTES as u64 {
            return Ok(Oid::hash_file_ext(ObjectType::Blob, place, format)?);
        }
        let bytes = read(&place, metadata)?;
        let raw = Oid::hash_object_ext(ObjectType::Blob, &bytes, format)?;
        let is_indexed = indexed.is_some_and(|entry| entry.content == content_id(raw));
        if is_indexed || !bytes.contains(&b'\r') || !self.converts_line_ends(name)? {
            return Ok(raw);
        }
        let kept = |index: &usize| !bytes[*index..].starts_with(b"\r\n");
        let converted: Vec<_> = (0..bytes.len()).filter(kept).map(|index| bytes[index]).collect();
        Ok(Oid::hash_object_ext(ObjectType::Blob, &converted, format)?)
    }

    fn converts_line_ends(&self, name: &Name) -> Result<bool, git2::Error> {
        self.objects.with(|repo| {
            let attribute = |key| {
                let value = repo.get_attr_bytes(&name.on_disk(), key, AttrCheckFlags::default());
                value.map(AttrValue::from_bytes)
            };
            Ok(match attribute("text")? {
                AttrValue::False => false,
                AttrValue::Unspecified => {
                    self.autocrlf || attribute("eol")? != AttrValue::Unspecified
                }
                _ => true,
            })
        })
    }
}

/// The directories above a file, nearest first.
fn parents(file: &Tracked) -> impl Iterator<Item = &[u8]> {
    let name = &file.name.0;
    (0..name.len()).rev().filter(|end| name[*end] == b'/').map(|end| &name[..end])
}

#[cfg(unix)]
fn is_executable(metadata: &Metadata) -> bool {
    std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &Metadata) -> bool {
    false
}

/// A file's bytes, or a symlink's target.
fn read(place: &Path, metadata: &Metadata) -> io::Result<Vec<u8>> {
    if metadata.is_symlink() {
        return Ok(fs::read_link(place)?.into_os_string().into_encoded_bytes());
    }
    fs::read(place)
}

/// Unedited files come from git, so that they read the same as in any commit that has them.
struct WorkTree {
    blobs: Blobs,
    edited: FxHashMap<RepoPath, PathBuf>,
}

impl Contents for WorkTree {
    fn read(&self, path: &RepoPath, entry: &Entry) -> Result<Vec<u8>, ReadError> {
        let Some(place) = self.edited.get(path) else { return self.blobs.read(path, entry) };
        let unavailable = |error: io::Error| ReadError::Unavailable(error.to_string());
        let metadata = fs::symlink_metadata(place).map_err(unavailable)?;
        if metadata.len() > MAX_FILE_BYTES as u64 {
            return Err(ReadError::TooLarge);
        }
        read(place, &metadata).map_err(unavailable)
    }
}
