//! [`Repo`] as the use cases see it.

use anyhow::{Context, Result, anyhow, bail};

use super::Repo;
use super::commit::Blobs;
use super::objects::{FETCH_REMEDY, damaged};
use super::program::{finish, succeeded};
use crate::app::ports::Repository;
use crate::fault::fault;
use crate::model::RepoPath;
use crate::system::files;
use crate::text::short;
use crate::tree::Tree;

impl Repository for Repo {
    fn head(&self) -> Result<Option<String>> {
        self.lookup("HEAD")
    }

    /// What a shallow clone or a CI checkout lacks is fetched.
    fn resolve(&self, revision: &str) -> Result<String> {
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

    /// The remote's default branch where that is known, else `main` or `master`.
    fn default_branch(&self) -> Result<String> {
        let remote = self.objects.git.remote.as_deref();
        let tracking = |name: &str| remote.map(|remote| format!("refs/remotes/{remote}/{name}"));
        let usual = usual_default_branches(self)
            .flat_map(|name| [tracking(&name), Some(format!("refs/heads/{name}"))]);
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

    /// A checkout that was fetched and not cloned has no record of it, so the remote is asked.
    fn default_branch_name(&self) -> Result<Option<String>> {
        match self.recorded_default_branch()?.or_else(|| self.remote_default_branch()) {
            Some(name) => Ok(Some(name)),
            None => self.likely_default_branch(),
        }
    }

    fn branch_tip(&self, name: &str) -> Result<String> {
        let reference = format!("refs/heads/{name}");
        let tip = match self.objects.git.remote {
            Some(_) => self.fetch_name(&reference).map(Some),
            None => self.lookup(&reference),
        };
        let tip = tip.and_then(|tip| tip.context("there is no such branch"));
        tip.with_context(|| format!("cannot find the tip of {name}"))
    }

    fn ensure_commit(&self, commit: &str) -> Result<()> {
        if self.objects.has(self.objects.oid(commit)?) {
            return Ok(());
        }
        self.fetch_tip(commit).map_err(|error| {
            let cause = format!("commit {} is not in this clone, and {error:#}", short(commit));
            fault(cause, FETCH_REMEDY)
        })
    }

    /// The parents that `commit` records, whether or not the clone has them.
    fn parents(&self, commit: &str) -> Result<Vec<String>> {
        self.ensure_commit(commit)?;
        let oid = self.objects.oid(commit)?;
        let object = self.objects.with(|repo| Ok(repo.odb()?.read(oid)?.data().to_vec()));
        let object =
            object.map_err(|error| anyhow!("cannot read commit {commit}: {}", damaged(&error)))?;
        let text = String::from_utf8_lossy(&object);
        let parents = text.lines().skip(1).map_while(|line| line.strip_prefix("parent "));
        Ok(parents.map(str::to_owned).collect())
    }

    fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        if one == other || self.parents(other)?.iter().any(|parent| parent == one) {
            return Ok(Some(one.to_owned()));
        }
        self.ensure_commit(one)?;
        self.deepen_until(&[one, other], || {
            let Some(base) = self.local_merge_base(one, other)? else { return Ok(None) };
            // History that is cut off above this base could hide a newer one.
            let cuts = self.cuts(&[one, other, &format!("^{base}")])?;
            Ok(cuts.is_empty().then_some(base))
        })
    }

    fn first_parent_history(&self, since: &str, head: &str) -> Result<Vec<String>> {
        let Some(base) = self.merge_base(since, head)? else {
            bail!("{} and {} have no history in common", short(since), short(head));
        };
        if self.parents(head)?.first() == Some(&base) {
            return Ok(vec![head.to_owned()]);
        }
        let range = [head, &format!("^{base}")];
        let args = [&["rev-list", "--first-parent", "--reverse"], &range[..], &["--"]].concat();
        let complete = || self.cuts(&range).map(|cuts| cuts.is_empty().then_some(()));
        self.deepen_until(&[head], complete)?.context("the remote lacks part of the history")?;
        self.objects.git.ask_lines(&args)
    }

    fn is_clean_merge(&self, commit: &str, one: &str, other: &str) -> bool {
        let git = &self.objects.git;
        // With the login, since a partial clone fetches the files that it merges.
        let merge = ["merge-tree", "--write-tree", one, other];
        let merged = git.with_login(&[], |command| finish(command.args(merge), b""));
        let merged = merged.and_then(|output| succeeded("merge-tree", output));
        let tree = git.ask(&["rev-parse", &format!("{commit}^{{tree}}")]);
        matches!((merged, tree), (Ok(merged), Ok(Some(tree))) if merged == tree)
    }

    fn tree(&self, commit: &str) -> Result<Tree> {
        let files = self.files(commit)?;
        let blobs = Blobs::new(&self.objects, &files);
        Ok(Tree::new(files, Box::new(blobs)))
    }

    fn work_tree(&self, head: Option<&str>) -> Result<Option<(Tree, bool)>> {
        if self.is_bare() { Ok(None) } else { self.read_work_tree(head).map(Some) }
    }

    fn templates(&self, dir: &RepoPath) -> Result<Vec<(String, String)>> {
        let root = self.root();
        files::read_templates(&dir.on_disk(&root), Some(&fs_err::canonicalize(&root)?))
    }
}

impl Repo {
    /// The default branch's name, as far as the clone alone shows it.
    pub fn likely_default_branch(&self) -> Result<Option<String>> {
        if let Some(name) = self.recorded_default_branch()? {
            return Ok(Some(name));
        }
        for name in usual_default_branches(self) {
            if self.lookup(&self.tracking(&name))?.or(self.lookup(&name)?).is_some() {
                return Ok(Some(name));
            }
        }
        self.link_target("HEAD", "refs/heads/")
    }

    fn recorded_default_branch(&self) -> Result<Option<String>> {
        self.link_target(&self.tracking("HEAD"), &self.tracking(""))
    }

    fn tracking(&self, name: &str) -> String {
        format!("refs/remotes/{}/{name}", self.objects.git.remote.as_deref().unwrap_or("origin"))
    }

    fn link_target(&self, link: &str, prefix: &str) -> Result<Option<String>> {
        let target = self.objects.git.ask_lines(&["symbolic-ref", "--quiet", link])?.pop();
        Ok(target.and_then(|target| target.strip_prefix(prefix).map(str::to_owned)))
    }
}

fn usual_default_branches(repo: &Repo) -> impl Iterator<Item = String> + use<> {
    let configured = repo.objects.with(|repo| repo.config()?.get_string("init.defaultbranch")).ok();
    ["main".into(), "master".into()].into_iter().chain(configured).chain(["trunk".into()])
}
