//! Shares provider downloads between units that run at the same time.
//!
//! The engines' own cache is not safe for that: when a lock file does not vouch for a cached
//! package, `init` unpacks it again over the copy that another unit is running. So each `init` gets
//! a cache of its own, with links to only those shared packages that it will accept, and what it
//! downloads is then moved into the shared store whole. A stored package is never written again.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use base64::Engine as _;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::dir_locks::is_held_elsewhere;
use super::{hex_digest, overlay, signals};
use crate::model::hex;

/// Where packages are kept from one run to the next.
pub fn store() -> Option<PathBuf> {
    let var = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let caches = || {
        let conventional = var("XDG_CACHE_HOME").or_else(|| var("LOCALAPPDATA"));
        conventional.or_else(|| Some(var("HOME")?.join(".cache")))
    };
    let store =
        var("TF_PLUGIN_CACHE_DIR").or_else(|| Some(caches()?.join("tfripple/providers")))?;
    fs::create_dir_all(&store).ok()?;
    std::path::absolute(store).ok()
}

/// The cache of one `init`.
pub struct PrivateCache {
    store: PathBuf,
    dir: TempDir,
    /// Held by the first `init` with some set of providers, so that the rest find them stored.
    first: Option<File>,
}

impl PrivateCache {
    /// `lock` is the text of the unit's lock file, and `session` a directory that the run shares.
    pub fn new(store: &Path, lock: &str, session: &Path) -> io::Result<Self> {
        let first = wait_for_first(lock, session)?;
        let dir = tempfile::Builder::new().prefix(".tfripple-").tempdir_in(store)?;
        for package in packages(store) {
            let stored = store.join(&package);
            if is_acceptable(&package, &stored, lock) {
                let link = dir.path().join(&package);
                fs_err::create_dir_all(link.parent().unwrap_or(&link))?;
                overlay::link(&stored, &link)?;
            }
        }
        Ok(Self { store: store.to_owned(), dir, first })
    }

    pub fn lend_to(&self, command: &mut Command) {
        command.env("TF_PLUGIN_CACHE_DIR", self.dir.path());
        // Lets a provider that is not locked come from the cache. The lock that this would leave
        // short of hashes is thrown away.
        command.env("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", "true");
    }

    /// Stores what a successful `init` downloaded, and points its `data_dir` at the store.
    pub fn publish(mut self, data_dir: &Path) -> io::Result<()> {
        let installed = data_dir.join("providers");
        for package in packages(&installed) {
            let (link, cached) = (installed.join(&package), self.dir.path().join(&package));
            if !link.is_symlink() || !cached.exists() {
                continue;
            }
            let target = if cached.is_symlink() {
                cached.canonicalize()?
            } else {
                self.keep(&package, &cached)?
            };
            overlay::unlink(&link)?;
            overlay::link(&target, &link)?;
        }
        // A byte in the file tells later units that these providers are stored.
        match self.first.take() {
            Some(first) => first.set_len(1),
            None => Ok(()),
        }
    }

    fn keep(&mut self, package: &Path, downloaded: &Path) -> io::Result<PathBuf> {
        let stored = self.store.join(package);
        fs_err::create_dir_all(stored.parent().unwrap_or(&stored))?;
        if fs::rename(downloaded, &stored).is_ok() || hash(downloaded)? == stored_hash(&stored)? {
            return Ok(stored);
        }
        // Two sources gave different packages under one name. This unit keeps its own.
        self.dir.disable_cleanup(true);
        Ok(downloaded.to_owned())
    }
}

/// Returns a locked file, unless an `init` with the same locked providers has succeeded.
fn wait_for_first(lock: &str, session: &Path) -> io::Result<Option<File>> {
    let names_package = |line: &&str| line.starts_with("provider") || line.contains("version ");
    let key: String = lock.lines().filter(names_package).collect();
    let path = session.join(format!("init-{}", hex_digest(key.as_bytes())));
    let file =
        fs_err::File::options().create(true).write(true).truncate(false).open(path)?.into_file();
    while is_held_elsewhere(&file) && !signals::interrupted() {
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok((file.metadata()?.len() == 0).then_some(file))
}

/// Each `host/namespace/name/version/platform` below `dir`.
fn packages(dir: &Path) -> Vec<PathBuf> {
    let is_hidden = |path: &Path| path.file_name().is_some_and(|n| n.as_encoded_bytes()[0] == b'.');
    let mut found = vec![dir.to_owned()];
    for _ in 0..5 {
        let below = found.iter().flat_map(|dir| overlay::entries(dir));
        found = below.filter(|path| path.is_dir() && !is_hidden(path)).collect();
    }
    found.iter().filter_map(|path| Some(path.strip_prefix(dir).ok()?.to_owned())).collect()
}

fn is_acceptable(package: &Path, stored: &Path, lock: &str) -> bool {
    let parts: Vec<_> = package.iter().map(|part| part.to_string_lossy()).collect();
    let Some((_, rest)) = lock.split_once(&format!("\"{}\"", parts[..3].join("/"))) else {
        return true;
    };
    let entry = rest.split('}').next().unwrap_or_default();
    entry.contains(&format!("\"{}\"", parts[3]))
        && stored_hash(stored).is_ok_and(|hash| entry.contains(&hash))
}

/// Hashing a large provider takes a second, so the hash is kept beside it.
fn stored_hash(stored: &Path) -> io::Result<String> {
    let note = stored.with_extension("h1");
    let kept = fs::read_to_string(&note).ok().filter(|hash| hash.ends_with('='));
    kept.map_or_else(|| hash(stored).inspect(|hash| drop(fs::write(&note, hash))), Ok)
}

/// The `h1:` hash of lock files: a digest of the sorted list of files and their digests.
fn hash(package: &Path) -> io::Result<String> {
    let (mut files, mut pending) = (Vec::new(), vec![(String::new(), package.to_owned())]);
    while let Some((prefix, dir)) = pending.pop() {
        for path in overlay::entries(&dir) {
            let name = format!("{prefix}{}", path.file_name().unwrap_or_default().display());
            if path.is_dir() {
                pending.push((format!("{name}/"), path));
            } else {
                files.push((name, path));
            }
        }
    }
    files.sort();
    let (mut list, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    for (name, path) in files {
        let (mut file, mut digest) = (fs_err::File::open(path)?, Sha256::new());
        while let count @ 1.. = file.read(&mut buffer)? {
            digest.update(&buffer[..count]);
        }
        list.update(format!("{}  {name}\n", hex(&digest.finalize())));
    }
    Ok(format!("h1:{}", base64::engine::general_purpose::STANDARD.encode(list.finalize())))
}
