//! From the names that people give to commits.

use anyhow::{Context, bail};

use super::Repo;
use super::program::finish;

impl Repo {
    pub(super) fn may_fetch(&self) -> bool {
        self.objects.git.remote.is_some()
            && (self.objects.git.access.ci_checkout || self.is_shallow())
    }

    pub(super) fn fetch_name(&self, name: &str) -> anyhow::Result<String> {
        let remote = format!("{}/", self.objects.git.remote.as_deref().unwrap_or_default());
        let name = name.trim_start_matches("refs/remotes/");
        let name = name.strip_prefix(&remote).unwrap_or(name);
        // Anything else could be a refspec, which would write a reference.
        if name.starts_with('+') || !git2::Reference::is_valid_name(&format!("refs/heads/{name}")) {
            bail!("no branch or tag can have that name");
        }
        // To fetch a commit that a shallow clone has would cut its history off there.
        if self.is_shallow()
            && let Some(tip) = self.remote_tip(name)
            && self.objects.has(self.objects.oid(&tip)?)
        {
            return Ok(tip);
        }
        self.fetch_tip(name)?;
        self.ask_git("FETCH_HEAD")?.context("the remote sent no commit")
    }

    /// The commit of the remote's branch `name`; `None` also when the remote does not answer.
    fn remote_tip(&self, name: &str) -> Option<String> {
        let reference = format!("refs/heads/{}", name.trim_start_matches("refs/heads/"));
        self.remote_value("--heads", &reference)
    }

    pub(super) fn remote_default_branch(&self) -> Option<String> {
        Some(self.remote_value("--symref", "HEAD")?.strip_prefix("ref: refs/heads/")?.to_owned())
    }

    /// The first thing that `ls-remote` says of `reference`.
    fn remote_value(&self, option: &str, reference: &str) -> Option<String> {
        let git = &self.objects.git;
        let list = ["ls-remote", option, "--", git.remote.as_deref()?, reference];
        let listed = git.with_login(&[], |command| finish(command.args(list), b"")).ok()?;
        let listed = String::from_utf8_lossy(&listed.stdout);
        listed
            .lines()
            .find_map(|line| Some(line.strip_suffix(&format!("\t{reference}"))?.to_owned()))
    }

    pub(super) fn fetch_tip(&self, name: &str) -> anyhow::Result<()> {
        // A depth would make a full clone shallow.
        let options: &[&str] = if self.is_shallow() { &["--depth=1"] } else { &[] };
        self.objects.git.fetch(options, &[name.to_owned()])
    }

    pub(super) fn lookup(&self, revision: &str) -> anyhow::Result<Option<String>> {
        let found =
            self.objects.with(|repo| Ok(repo.revparse_single(revision)?.peel_to_commit()?.id()));
        match found {
            Ok(commit) => Ok(Some(commit.to_string())),
            // libgit2 does not notice when a shallow clone gains history.
            Err(_) if self.objects.reftable || revision.contains(['~', '^']) => {
                self.ask_git(revision)
            }
            Err(_) => Ok(None),
        }
    }

    fn ask_git(&self, revision: &str) -> anyhow::Result<Option<String>> {
        let commit = format!("{revision}^{{commit}}");
        let args = ["rev-parse", "--quiet", "--verify", "--end-of-options", &commit];
        Ok(self.objects.git.ask_lines(&args)?.pop())
    }
}
