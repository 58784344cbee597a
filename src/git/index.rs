//! The tracked files, as the index lists them. The index is never written.

use std::fs::Metadata;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Context;
use git2::{IndexEntry, IndexEntryExtendedFlag, IndexTime, Repository};

use super::commit::file_kind;
use super::objects::{Objects, content_id, decode_name};
use crate::model::RepoPath;
use crate::tree::{Entry, FileKind};

/// A path from the top of the work tree, in git's bytes.
pub struct Name(pub Vec<u8>);

impl Name {
    pub fn in_repo(&self) -> RepoPath {
        RepoPath::root().child(&decode_name(&self.0))
    }

    pub fn on_disk(&self) -> PathBuf {
        #[cfg(unix)]
        return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(&self.0).into();
        #[cfg(not(unix))]
        return String::from_utf8_lossy(&self.0).into_owned().into();
    }
}

pub struct Tracked {
    pub name: Name,
    pub entry: Entry,
    /// A sparse checkout leaves it out, so its absence is no deletion.
    pub sparse: bool,
    stamp: Option<Stamp>,
}

/// How the file looked when git last hashed it.
#[derive(PartialEq)]
struct Stamp {
    modified: SystemTime,
    /// Unlike `modified`, no program can set it back.
    status_changed: Option<SystemTime>,
    size: u32,
}

impl Tracked {
    /// Whether the file on disk is known to be untouched without reading it.
    pub fn is_untouched(&self, metadata: &Metadata) -> bool {
        let stamp = metadata.modified().ok().map(|modified| Stamp {
            modified,
            status_changed: status_changed(metadata),
            size: metadata.len() as u32,
        });
        stamp.is_some() && stamp == self.stamp
    }
}

#[cfg(unix)]
fn status_changed(metadata: &Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    Some(time(IndexTime::new(metadata.ctime() as i32, metadata.ctime_nsec() as u32)))
}

#[cfg(not(unix))]
fn status_changed(_: &Metadata) -> Option<SystemTime> {
    None
}

fn time(time: IndexTime) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new((time.seconds() as u32).into(), time.nanoseconds())
}

/// Each tracked path once, in the index's order.
pub fn tracked(objects: &Objects) -> anyhow::Result<Vec<Tracked>> {
    // libgit2 reads neither a sparse nor a split index.
    let mut files = objects.with(from_library).or_else(|_| from_program(objects))?;
    // A path in conflict has up to three entries.
    files.dedup_by(|next, kept| next.name.0 == kept.name.0);
    Ok(files)
}

fn from_library(repo: &Repository) -> Result<Vec<Tracked>, git2::Error> {
    let written = std::fs::metadata(repo.path().join("index")).and_then(|index| index.modified());
    let convert = |entry: IndexEntry| {
        let flags = IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended);
        let stamp = Stamp {
            modified: time(entry.mtime),
            status_changed: cfg!(unix).then(|| time(entry.ctime)),
            size: entry.file_size,
        };
        // An edit in the instant in which the index was written would leave the stamp as it is.
        let is_safe = written.as_ref().is_ok_and(|written| stamp.modified < *written);
        Tracked {
            name: Name(entry.path),
            entry: entry_of(entry.mode, entry.id),
            sparse: flags.is_skip_worktree(),
            stamp: (is_safe && !flags.is_intent_to_add()).then_some(stamp),
        }
    };
    Ok(repo.index()?.iter().map(convert).collect())
}

fn from_program(objects: &Objects) -> anyhow::Result<Vec<Tracked>> {
    let output = objects.git.ask(&["ls-files", "-z", "-t", "--stage"])?.unwrap_or_default();
    let parse = |record: &[u8]| {
        let tab = record.iter().position(|byte| *byte == b'\t')?;
        let mut fields = std::str::from_utf8(&record[..tab]).ok()?.split(' ');
        let sparse = fields.next()? == "S";
        let mode = u32::from_str_radix(fields.next()?, 8).ok()?;
        let entry = entry_of(mode, objects.oid(fields.next()?).ok()?);
        Some(Tracked { name: Name(record[tab + 1..].to_vec()), entry, sparse, stamp: None })
    };
    records(&output).map(parse).collect::<Option<_>>().context("cannot read `git ls-files`")
}

fn entry_of(mode: u32, oid: git2::Oid) -> Entry {
    Entry { kind: file_kind(mode).unwrap_or(FileKind::Submodule), content: content_id(oid) }
}

fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

/// The tools' own caches are no part of a change, even where nobody has ignored them.
const CACHES: [&str; 4] = [".tfripple", ".terraform", ".terragrunt-cache", ".terragrunt-stack"];

/// The files that are neither tracked nor ignored.
pub fn untracked(objects: &Objects) -> anyhow::Result<Vec<Name>> {
    // Git comes first, because libgit2 misses a `!name` that undoes a parent directory's rule.
    let excludes = CACHES.map(|cache| format!("--exclude={cache}/"));
    let mut args = vec!["ls-files", "-z", "--others", "--exclude-standard"];
    args.extend(excludes.iter().map(String::as_str));
    let names = match objects.git.ask(&args) {
        Ok(output) => records(&output.unwrap_or_default()).map(<[u8]>::to_vec).collect(),
        Err(error) => objects.with(untracked_from_library).map_err(|_| error)?,
    };
    // A name that ends in a slash is another repository.
    Ok(names.into_iter().filter(|name| !name.ends_with(b"/")).map(Name).collect())
}

fn untracked_from_library(repo: &Repository) -> Result<Vec<Vec<u8>>, git2::Error> {
    repo.add_ignore_rule(&CACHES.map(|cache| format!("{cache}/\n")).concat())?;
    let mut options = git2::StatusOptions::new();
    options.show(git2::StatusShow::Workdir).include_untracked(true).recurse_untracked_dirs(true);
    let statuses = repo.statuses(Some(&mut options))?;
    let new = statuses.iter().filter(|entry| entry.status().is_wt_new());
    Ok(new.map(|entry| entry.path_bytes().to_vec()).collect())
}
