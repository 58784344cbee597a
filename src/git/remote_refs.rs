//! Reads and writes references of the remote through a scratch bare repository.
//!
//! Fetching one commit into the user's own clone would make that clone shallow.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use git2::{ObjectFormat, Repository};
use tempfile::TempDir;

use super::program::{Git, complaint, finish, succeeded};
use super::repo::Repo;
use crate::app::ports::{RefFile, RefWrite, Refs};

/// The clone's own settings that say how to reach and log in to a server.
const ACCESS_SETTINGS: &str =
    r"^(http|credential|protocol)\.|^core\.(sshcommand|askpass|gitproxy)$";

pub struct RemoteRefs<'a> {
    repo: Option<&'a Repo>,
    scratch: OnceLock<Scratch>,
}

struct Scratch {
    dir: TempDir,
    url: String,
    settings: Vec<(String, String)>,
}

impl<'a> RemoteRefs<'a> {
    pub fn new(repo: Option<&'a Repo>) -> Self {
        Self { repo, scratch: OnceLock::new() }
    }

    fn git(&self) -> Option<&Git> {
        self.repo.map(|repo| &repo.objects.git).filter(|git| git.remote.is_some())
    }

    fn scratch(&self) -> Result<(&Git, &Scratch)> {
        let git = self.git().context("the clone has no remote")?;
        if let Some(scratch) = self.scratch.get() {
            return Ok((git, scratch));
        }
        let remote = git.remote.as_deref().unwrap_or_default();
        let url = git.ask_lines(&["remote", "get-url", "--", remote])?.pop().unwrap_or_default();
        let asked = ["config", "--local", "--includes", "-z", "--get-regexp", ACCESS_SETTINGS];
        let listed = git.ask(&asked)?.unwrap_or_default();
        let listed = String::from_utf8_lossy(&listed);
        let settings = listed.split('\0').filter_map(|setting| setting.split_once('\n'));
        let settings = settings.map(|(key, value)| (key.to_owned(), value.to_owned())).collect();

        let dir = tempfile::tempdir().context("cannot make a temporary directory")?;
        let is_sha1 = self.repo.is_some_and(|repo| repo.objects.format == ObjectFormat::Sha1);
        let mut init = git.command(false);
        init.args(["init", "--quiet", "--bare", "--template="])
            .env("GIT_DEFAULT_REF_FORMAT", "files");
        init.env("GIT_DEFAULT_HASH", if is_sha1 { "sha1" } else { "sha256" });
        succeeded("init", finish(init.arg(dir.path()), b"")?)?;
        Ok((git, self.scratch.get_or_init(|| Scratch { dir, url, settings })))
    }

    /// The commit of each of `names` that exists.
    fn list(&self, names: &[String]) -> Result<BTreeMap<String, String>> {
        let Some(git) = self.git().filter(|_| !names.is_empty()) else {
            return Ok(BTreeMap::new());
        };
        let output = git.with_login(&[], |command| {
            command.args(["ls-remote", "--refs", "--"]).args(&git.remote).args(names);
            finish(command, b"")
        });
        let listed = String::from_utf8_lossy(&succeeded("ls-remote", output?)?).into_owned();
        let found = listed.lines().filter_map(|line| line.split_once('\t'));
        let found = found.filter(|(_, name)| names.iter().any(|wanted| wanted == name));
        Ok(found.map(|(commit, name)| (name.to_owned(), commit.to_owned())).collect())
    }
}

impl Scratch {
    fn within<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command.arg("--git-dir").arg(self.dir.path())
    }
}

impl Refs for RemoteRefs<'_> {
    fn read(&self, names: &[String], file: &str) -> Result<BTreeMap<String, RefFile>> {
        let names: Vec<_> = self.list(names)?.into_keys().collect();
        if names.is_empty() {
            return Ok(BTreeMap::new());
        }
        let (git, scratch) = self.scratch()?;
        let specs: String = names.iter().map(|name| format!("+{name}:{name}\n")).collect();
        let output = git.with_login(&scratch.settings, |command| {
            let fetch =
                ["fetch", "--quiet", "--no-tags", "--no-auto-gc", "--depth=1", "--stdin", "--"];
            finish(scratch.within(command).args(fetch).arg(&scratch.url), specs.as_bytes())
        });
        succeeded("fetch", output?)?;
        let repo = Repository::open_bare(scratch.dir.path())?;
        let read = |name: String| {
            let commit = repo.find_reference(&name)?.peel_to_commit()?;
            let contents = match commit.tree()?.get_name(file) {
                Some(entry) => Some(repo.find_blob(entry.id())?.content().to_vec()),
                None => None,
            };
            Ok((name, RefFile { commit: commit.id().to_string(), contents }))
        };
        names.into_iter().map(read).collect()
    }

    fn push(&self, expected: Option<&str>, message: &str, writes: &[RefWrite]) -> Result<bool> {
        let (git, scratch) = self.scratch()?;
        let name = &writes.first().context("there is nothing to write")?.name;
        // Git takes a push of the commit that a reference already has as done, whatever the lease.
        let nonce = RandomState::new().hash_one(message);
        let message = format!("{}\nNonce: {nonce:016x}\n", message.trim_end());
        let mut import = git.command(false);
        scratch.within(&mut import).args([
            "fast-import",
            "--quiet",
            "--force",
            "--date-format=now",
        ]);
        succeeded("fast-import", finish(&mut import, &commits(expected, &message, writes)?)?)?;

        let lease = format!("--force-with-lease={name}:{}", expected.unwrap_or_default());
        let specs = writes.iter().enumerate().map(|(index, write)| match write.contents {
            None => format!(":{}", write.name),
            Some(_) if index == 0 => format!("refs/new/{index}:{}", write.name),
            Some(_) => format!("+refs/new/{index}:{}", write.name),
        });
        let specs: Vec<_> = specs.collect();
        let output = git.with_login(&scratch.settings, |command| {
            let push =
                ["push", "--quiet", "--atomic", "--no-signed", "--no-follow-tags", &lease, "--"];
            finish(scratch.within(command).args(push).arg(&scratch.url).args(&specs), b"")
        })?;
        if output.status.success() {
            return Ok(true);
        }
        // A lost race, a refusal and a lost answer all look alike. The reference tells them apart.
        let own = Repository::open_bare(scratch.dir.path())?.refname_to_id("refs/new/0")?;
        let now = self.list(std::slice::from_ref(name))?.remove(name);
        // Writers that collided must not try again at the same moment.
        std::thread::sleep(Duration::from_millis(nonce % 400));
        let is_contended = complaint(&output).contains("cannot lock ref");
        match now.as_deref() {
            Some(now) if now == own.to_string() => Ok(true),
            now if now != expected || is_contended => Ok(false),
            _ => Err(anyhow!("`git push` failed: {}", complaint(&output))),
        }
    }
}

/// The input of `git fast-import` that makes `refs/new/N` for each write. The first commit follows
/// `parent`, and keeps that commit's other files.
fn commits(parent: Option<&str>, message: &str, writes: &[RefWrite]) -> Result<Vec<u8>> {
    let mut input = Vec::new();
    for (index, write) in writes.iter().enumerate() {
        let Some(contents) = &write.contents else { continue };
        let message = if index == 0 { message } else { "Keep the reviews until they are spent\n" };
        writeln!(input, "commit refs/new/{index}\ncommitter tfripple <tfripple@invalid> now")?;
        writeln!(input, "data {}\n{message}", message.len())?;
        if let Some(parent) = parent.filter(|_| index == 0) {
            writeln!(input, "from {parent}")?;
        }
        writeln!(input, "M 100644 inline {}\ndata {}", write.file, contents.len() + 1)?;
        input.extend_from_slice(contents);
        input.extend_from_slice(b"\n\n");
    }
    Ok(input)
}
