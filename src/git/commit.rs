//! A commit's files, and their contents.

use std::sync::{Arc, Mutex};

use anyhow::{anyhow, bail, ensure};
use git2::Oid;
use rayon::prelude::*;

use super::objects::{Listing, Objects, content_id, damaged, decode_name, lock};
use super::repo::Repo;
use crate::app::ports::Repository;
use crate::model::RepoPath;
use crate::text::short;
use crate::tree::{Contents, Entry, FileKind, ReadError};

/// The most files and directories in one commit. A few nested trees can name billions.
const MAX_ENTRIES: usize = 5_000_000;

impl Repo {
    pub(super) fn files(&self, commit: &str) -> anyhow::Result<Vec<(RepoPath, Entry)>> {
        self.ensure_commit(commit)?;
        let oid = self.objects.oid(commit)?;
        let top = self.objects.with(|repo| Ok(repo.find_commit(oid)?.tree_id()))?;
        let mut files = Vec::new();
        let mut level = vec![(RepoPath::root(), top)];
        let mut entries = 0;
        while !level.is_empty() {
            self.objects.fetch_promised(level.iter().map(|(_, oid)| *oid))?;
            let listings: Vec<_> = level
                .par_iter()
                .map(|dir| listing(&self.objects, dir))
                .collect::<Result<_, _>>()?;
            entries += listings.iter().map(|dir| dir.files.len() + dir.dirs.len()).sum::<usize>();
            ensure!(
                entries <= MAX_ENTRIES,
                "commit {} has more than the limit of {MAX_ENTRIES} files and directories",
                short(commit)
            );
            files.extend(listings.iter().flat_map(|listing| listing.files.iter().cloned()));
            level = listings.iter().flat_map(|listing| listing.dirs.iter().cloned()).collect();
        }
        Ok(files)
    }
}

fn listing(objects: &Objects, key: &(RepoPath, Oid)) -> anyhow::Result<Arc<Listing>> {
    if let Some(known) = lock(&objects.listings).get(key) {
        return Ok(known.clone());
    }
    let (dir, oid) = key;
    let read = objects.with(|repo| {
        let mut listing = Listing::default();
        for entry in &repo.find_tree(*oid)? {
            let name = decode_name(entry.name_bytes());
            if matches!(&*name, "" | "." | "..") || name.contains('/') {
                return Ok(Err(name.into_owned()));
            }
            let path = dir.child(&name);
            match file_kind(entry.filemode().unsigned_abs()) {
                Some(kind) => {
                    listing.files.push((path, Entry { kind, content: content_id(entry.id()) }));
                }
                None => listing.dirs.push((path, entry.id())),
            }
        }
        Ok(Ok(listing))
    });
    let listing = match read.map_err(|error| anyhow!("cannot list {dir}: {}", damaged(&error)))? {
        Ok(listing) => Arc::new(listing),
        Err(name) => bail!("cannot list {dir}: git allows no file to be called `{name}`"),
    };
    lock(&objects.listings).insert(key.clone(), listing.clone());
    Ok(listing)
}

/// What a git mode stands for; `None` for a directory.
pub fn file_kind(mode: u32) -> Option<FileKind> {
    match mode & 0o170_000 {
        0o040_000 => None,
        0o120_000 => Some(FileKind::Symlink),
        0o160_000 => Some(FileKind::Submodule),
        _ if mode & 0o100 != 0 => Some(FileKind::Executable),
        _ => Some(FileKind::File),
    }
}

/// Contents from the object database.
pub struct Blobs {
    objects: Arc<Objects>,
    /// In a partial clone, the files that have not been asked of the remote yet.
    unfetched: Mutex<anyhow::Result<Vec<(RepoPath, Entry)>>>,
}

impl Blobs {
    pub fn new(objects: &Arc<Objects>, files: &[(RepoPath, Entry)]) -> Self {
        let promised =
            |(_, entry): &&(_, Entry)| objects.partial && entry.kind != FileKind::Submodule;
        let unfetched = files.iter().filter(promised).cloned().collect();
        Self { objects: objects.clone(), unfetched: Mutex::new(Ok(unfetched)) }
    }

    /// Whoever reads one `.tf` file will read the others, so they come in the same request.
    fn fetch_all_like(&self, path: &RepoPath) -> Result<(), ReadError> {
        let mut unfetched = lock(&self.unfetched);
        if let Ok(files) = &mut *unfetched {
            let alike = files.extract_if(.., |(other, _)| extension(other) == extension(path));
            let oids = alike.filter_map(|(_, entry)| self.objects.oid_of(&entry.content).ok());
            if let Err(error) = self.objects.fetch_promised(oids) {
                *unfetched = Err(error);
            }
        }
        unfetched.as_ref().map(drop).map_err(|error| ReadError::Unavailable(format!("{error:#}")))
    }
}

fn extension(path: &RepoPath) -> &str {
    path.file_name().rsplit('.').next().unwrap_or_default()
}

impl Contents for Blobs {
    fn read(&self, path: &RepoPath, entry: &Entry) -> Result<Vec<u8>, ReadError> {
        match self.objects.read_blob(&entry.content) {
            Err(ReadError::Unavailable(_)) if self.objects.partial => {
                self.fetch_all_like(path)?;
                self.objects.read_blob(&entry.content)
            }
            read => read,
        }
    }
}
