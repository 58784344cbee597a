//! From the names that people give to commits.

use anyhow::{Context, bail};

use super::Repo;
use super::objects::FETCH_REMEDY;
use crate::fault::fault;
use crate::text::short;

impl Repo {
    /// The commit that `revision` names. What a shallow clone or a CI checkout lacks is fetched.
    pub fn resolve(&self, revision: &str) -> anyhow::Result<String> {
        if let Some(commit) = self.lookup(revision)? {
            return Ok(commit);
        }
        let unknown =
            format!("unknown revision `{revision}`: it names no commit of this repository");
        let (name, steps) = revision.split_at(revision.find(['~', '^']).unwrap_or(revision.len()));
        let remote = self.objects.git.remote.as_deref();
        let mut start = self.lookup(name)?;
        if let (None, Some(remote)) = (&start, remote) {
            start = self.lookup(&format!("refs/remotes/{remote}/{name}"))?;
        }
        if start.is_none() && self.may_fetch() {
            let fetched = self.fetch_name(name);
            start = Some(fetched.map_err(|error| {
                let remedy = format!("check its spelling; if it is right, {FETCH_REMEDY}");
                fault(format!("{unknown}, and {error:#}"), remedy)
            })?);
        }
        let found = match start {
            Some(start) => {
                self.deepen_until(&[&start], || self.lookup(&format!("{start}{steps}")))?
            }
            None => None,
        };
        found.ok_or_else(|| fault(unknown, "check its spelling, or fetch it first"))
    }

    /// The tip of the default branch: the remote's where that is known, else `main` or `master`.
    pub fn default_branch(&self) -> anyhow::Result<String> {
        let remote = self.objects.git.remote.as_deref();
        let configured =
            self.objects.with(|repo| repo.config()?.get_string("init.defaultbranch")).ok();
        let names = ["main", "master"].into_iter().chain(configured.as_deref()).chain(["trunk"]);
        let tracking = |name| remote.map(|remote| format!("refs/remotes/{remote}/{name}"));
        let usual = names.flat_map(|name| [tracking(name), Some(format!("refs/heads/{name}"))]);
        for reference in [tracking("HEAD")].into_iter().chain(usual).flatten() {
            if let Some(commit) = self.lookup(&reference)? {
                return Ok(commit);
            }
        }
        let advice = "cannot tell which branch is the default; name it with --base, or pass --all";
        if self.may_fetch() {
            return self.fetch_name("HEAD").context(advice);
        }
        bail!(advice)
    }

    /// The name of the remote's default branch, or else of the usual one that exists here.
    pub fn default_branch_name(&self) -> anyhow::Result<Option<String>> {
        let prefix =
            format!("refs/remotes/{}/", self.objects.git.remote.as_deref().unwrap_or("origin"));
        let target = |name: &str| self.objects.git.ask_lines(&["symbolic-ref", "--quiet", name]);
        if let Some(target) = target(&format!("{prefix}HEAD"))?.pop() {
            return Ok(target.strip_prefix(&prefix).map(str::to_owned));
        }
        for name in ["main", "master", "trunk"] {
            if self.lookup(&format!("{prefix}{name}"))?.or(self.lookup(name)?).is_some() {
                return Ok(Some(name.to_owned()));
            }
        }
        Ok(target("HEAD")?.pop().map(|name| name.trim_start_matches("refs/heads/").to_owned()))
    }

    pub fn branch_tip(&self, name: &str) -> anyhow::Result<String> {
        let reference = format!("refs/heads/{name}");
        let tip = match self.objects.git.remote {
            Some(_) => self.fetch_name(&reference).map(Some),
            None => self.lookup(&reference),
        };
        let tip = tip.and_then(|tip| tip.context("there is no such branch"));
        tip.with_context(|| format!("cannot find the tip of {name}"))
    }

    /// Makes sure that the clone has `commit`, fetching it if need be.
    pub fn ensure_commit(&self, commit: &str) -> anyhow::Result<()> {
        if self.objects.has(self.objects.oid(commit)?) {
            return Ok(());
        }
        self.fetch_tip(commit).map_err(|error| {
            let cause = format!("commit {} is not in this clone, and {error:#}", short(commit));
            fault(cause, FETCH_REMEDY)
        })
    }

    fn may_fetch(&self) -> bool {
        self.objects.git.remote.is_some()
            && (self.objects.git.access.ci_checkout || self.is_shallow())
    }

    fn fetch_name(&self, name: &str) -> anyhow::Result<String> {
        let remote = format!("{}/", self.objects.git.remote.as_deref().unwrap_or_default());
        let name = name.trim_start_matches("refs/remotes/");
        let name = name.strip_prefix(&remote).unwrap_or(name);
        // Anything else could be a refspec, which would write a reference.
        if name.starts_with('+') || !git2::Reference::is_valid_name(&format!("refs/heads/{name}")) {
            bail!("no branch or tag can have that name");
        }
        self.fetch_tip(name)?;
        self.ask_git("FETCH_HEAD")?.context("the remote sent no commit")
    }

    fn fetch_tip(&self, name: &str) -> anyhow::Result<()> {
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
