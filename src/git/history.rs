//! How commits are related, also in a clone that has only some of them.

use anyhow::{Context, anyhow, bail};
use rustc_hash::FxHashSet;

use super::Repo;
use super::objects::{FETCH_REMEDY, damaged};
use crate::fault::fault;
use crate::text::short;

/// How far each round of fetching reaches. The last is git's own number for "everything".
const DEPTHS: [u32; 5] = [8, 64, 512, 4096, i32::MAX as u32];

impl Repo {
    /// The parents that `commit` records, whether or not the clone has them.
    pub fn parents(&self, commit: &str) -> anyhow::Result<Vec<String>> {
        self.ensure_commit(commit)?;
        let oid = self.objects.oid(commit)?;
        let object = self.objects.with(|repo| Ok(repo.odb()?.read(oid)?.data().to_vec()));
        let object =
            object.map_err(|error| anyhow!("cannot read commit {commit}: {}", damaged(&error)))?;
        let text = String::from_utf8_lossy(&object);
        let parents = text.lines().skip(1).map_while(|line| line.strip_prefix("parent "));
        Ok(parents.map(str::to_owned).collect())
    }

    /// The newest commit that both descend from; `None` when their histories are unrelated.
    pub fn merge_base(&self, one: &str, other: &str) -> anyhow::Result<Option<String>> {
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

    /// The commits on the first-parent line of `head` that `since` does not hold, oldest first.
    pub fn first_parent_history(&self, since: &str, head: &str) -> anyhow::Result<Vec<String>> {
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

    pub(super) fn is_shallow(&self) -> bool {
        self.objects.shallow_file.exists()
    }

    /// Fetches ever more of the history of `tips`, until `find` succeeds or there is no more.
    pub(super) fn deepen_until<T>(
        &self,
        tips: &[&str],
        find: impl Fn() -> anyhow::Result<Option<T>>,
    ) -> anyhow::Result<Option<T>> {
        for depth in DEPTHS {
            if let Some(found) = find()? {
                return Ok(Some(found));
            }
            // The remote is sure to have these, which it need not have of a tip.
            let cuts = self.cuts(tips)?;
            if cuts.is_empty() {
                return Ok(None);
            }
            self.objects.git.fetch(&[&format!("--depth={depth}")], &cuts).map_err(|error| {
                fault(format!("this shallow clone lacks the history, and {error:#}"), FETCH_REMEDY)
            })?;
        }
        find()
    }

    /// The commits in `range` at which a shallow clone's history is cut off.
    fn cuts(&self, range: &[&str]) -> anyhow::Result<Vec<String>> {
        if !self.is_shallow() {
            return Ok(Vec::new());
        }
        let listed = std::fs::read_to_string(&self.objects.shallow_file)
            .with_context(|| format!("cannot read {}", self.objects.shallow_file.display()))?;
        let shallow: FxHashSet<_> = listed.lines().collect();
        let mut cuts = Vec::new();
        for commit in self.objects.git.ask_lines(&[&["rev-list"], range, &["--"]].concat())? {
            if shallow.contains(commit.as_str()) && !self.parents(&commit)?.is_empty() {
                cuts.push(commit);
            }
        }
        Ok(cuts)
    }

    fn local_merge_base(&self, one: &str, other: &str) -> anyhow::Result<Option<String>> {
        let oids = (self.objects.oid(one)?, self.objects.oid(other)?);
        let by_library = || self.objects.with(|repo| repo.merge_base(oids.0, oids.1)).ok();
        match self.objects.opened_whole.then(by_library).flatten() {
            Some(base) => Ok(Some(base.to_string())),
            None => Ok(self.objects.git.ask_lines(&["merge-base", one, other])?.pop()),
        }
    }
}
