//! The object database, shared between threads.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

use anyhow::Context;
use git2::{ObjectFormat, Oid, Repository, RepositoryOpenFlags};
use rustc_hash::FxHashMap;

use super::program::{Access, Git};
use crate::fault::fault;
use crate::model::RepoPath;
use crate::tree::{ContentId, Entry, MAX_FILE_BYTES, ReadError};

/// The remedy for every object that a clone lacks and cannot fetch.
pub const FETCH_REMEDY: &str = "give the step a GITHUB_TOKEN with `contents: read`, or \
    check out with `fetch-depth: 0` and without `filter` or `sparse-checkout`; outside Actions, \
    run `git fetch --unshallow`, or clone without `--filter`";

/// What one directory directly holds.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<(RepoPath, Entry)>,
    pub dirs: Vec<(RepoPath, Oid)>,
}

pub struct Objects {
    pub git: Git,
    pub format: ObjectFormat,
    pub bare: bool,
    /// Objects may be missing on purpose, and the remote has promised them.
    pub partial: bool,
    pub reftable: bool,
    /// It was not shallow when opened, so libgit2 knows its history.
    pub opened_whole: bool,
    /// The file that lists the commits whose parents were not fetched.
    pub shallow_file: PathBuf,
    /// Commits share most of their directories.
    pub listings: Mutex<FxHashMap<(RepoPath, Oid), Arc<Listing>>>,
    git_dir: PathBuf,
    /// A handle reads one object at a time, so each thread takes its own.
    idle: Mutex<Vec<Repository>>,
}

impl Objects {
    pub fn open(dir: &Path, access: Access) -> Result<Self, git2::Error> {
        configure_library();
        let ceilings = std::env::var_os("GIT_CEILING_DIRECTORIES").unwrap_or_default();
        let ceilings = std::env::split_paths(&ceilings);
        let repo = Repository::open_ext(dir, RepositoryOpenFlags::CROSS_FS, ceilings)?;
        let config = repo.config()?.snapshot()?;
        let remotes = repo.remotes()?;
        let names: Vec<_> = remotes.iter_bytes().map(String::from_utf8_lossy).collect();
        let remote = names.iter().find(|name| *name == "origin").or(names.first());
        let promised =
            |name: &_| config.get_bool(&format!("remote.{name}.promisor")).unwrap_or(false);
        Ok(Self {
            git: Git {
                root: repo.workdir().unwrap_or(repo.path()).components().collect(),
                access,
                remote: remote.map(|name| name.to_string()),
                fetching: Mutex::default(),
            },
            format: repo.object_format(),
            bare: repo.is_bare(),
            partial: remote.is_some_and(promised)
                || config.get_str("extensions.partialclone").is_ok(),
            reftable: config.get_str("extensions.refstorage").is_ok_and(|kind| kind != "files"),
            opened_whole: !repo.commondir().join("shallow").exists(),
            shallow_file: repo.commondir().join("shallow"),
            listings: Mutex::default(),
            git_dir: repo.path().to_owned(),
            idle: Mutex::new(vec![repo]),
        })
    }

    /// Lends `work` a handle that no other thread has.
    pub fn with<T>(
        &self,
        work: impl FnOnce(&Repository) -> Result<T, git2::Error>,
    ) -> Result<T, git2::Error> {
        let idle = lock(&self.idle).pop();
        let repo = idle.map_or_else(|| Repository::open(&self.git_dir), Ok)?;
        let result = work(&repo);
        lock(&self.idle).push(repo);
        result
    }

    pub fn oid(&self, commit: &str) -> anyhow::Result<Oid> {
        let oid = Oid::from_str_ext(commit, self.format).ok();
        oid.filter(|oid| oid.as_bytes().len() * 2 == commit.len())
            .with_context(|| format!("`{commit}` is not the full id of a commit"))
    }

    pub fn oid_of(&self, content: &ContentId) -> Result<Oid, git2::Error> {
        Oid::from_bytes(&content[..if self.format == ObjectFormat::Sha1 { 20 } else { 32 }])
    }

    pub fn has(&self, oid: Oid) -> bool {
        self.with(|repo| Ok(repo.odb()?.exists(oid))).unwrap_or(false)
    }

    /// In a partial clone, fetches those of `oids` that are missing, in one request.
    pub fn fetch_promised(&self, oids: impl Iterator<Item = Oid>) -> anyhow::Result<()> {
        if !self.partial {
            return Ok(());
        }
        let missing = self.with(|repo| {
            let odb = repo.odb()?;
            odb.refresh()?;
            let missing =
                oids.filter(|oid| !odb.exists_ext(*oid, git2::OdbLookupFlags::NO_REFRESH));
            Ok(missing.map(|oid| oid.to_string()).collect::<Vec<_>>())
        })?;
        if missing.is_empty() {
            return Ok(());
        }
        self.git.fetch(&["--filter=blob:none", "--no-write-fetch-head"], &missing).map_err(
            |error| fault(format!("this partial clone lacks objects, and {error:#}"), FETCH_REMEDY),
        )
    }

    /// A blob of at most [`MAX_FILE_BYTES`]. A larger one is not loaded.
    pub fn read_blob(&self, content: &ContentId) -> Result<Vec<u8>, ReadError> {
        let read = self.with(|repo| {
            let (odb, oid) = (repo.odb()?, self.oid_of(content)?);
            if odb.read_header(oid)?.0 > MAX_FILE_BYTES {
                return Ok(Err(ReadError::TooLarge));
            }
            Ok(Ok(odb.read(oid)?.data().to_vec()))
        });
        read.map_err(|error| ReadError::Unavailable(damaged(&error)))?
    }
}

/// Describes an object that should be in the clone and cannot be read.
pub fn damaged(error: &git2::Error) -> String {
    fault(error.message(), "the clone is incomplete or damaged; clone again").to_string()
}

pub fn content_id(oid: Oid) -> ContentId {
    let mut content = ContentId::default();
    content[..oid.as_bytes().len()].copy_from_slice(oid.as_bytes());
    content
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn configure_library() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        git2::opts::enable_caching(false);
        // Git does not hash an object again to read it, either.
        git2::opts::strict_hash_verification(false);
        // SAFETY: these set libgit2's globals, and `ONCE` runs before any other use of it. Should
        // one fail, opening a repository that needs it reports the cause.
        unsafe {
            let _ =
                git2::opts::set_extensions(&["refstorage", "partialclone", "relativeworktrees"]);
            // The owner check guards against commands in a repository's configuration, and
            // libgit2 runs none.
            let _ = git2::opts::set_verify_owner_validation(false);
        }
    });
}

/// A file name as text. Bytes that are not UTF-8 are spelled out, so that names stay distinct.
pub fn decode_name(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    let spell = |chunk: std::str::Utf8Chunk<'_>| {
        format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())
    };
    match std::str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => bytes.utf8_chunks().map(spell).collect::<String>().into(),
    }
}
