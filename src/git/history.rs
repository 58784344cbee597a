//! Searches the history of a clone that may have only some of it.

use anyhow::{Context, Result};
use rustc_hash::FxHashSet;

use super::Repo;
use super::objects::FETCH_REMEDY;
use crate::app::ports::Repository;
use crate::fault::fault;

/// How far each round of fetching reaches. The last is git's own number for "everything".
const DEPTHS: [u32; 5] = [8, 64, 512, 4096, i32::MAX as u32];

impl Repo {
    pub(super) fn is_shallow(&self) -> bool {
        self.objects.shallow_file.exists()
    }

    /// Fetches ever more of the history of `tips`, until `find` succeeds or there is no more.
    pub(super) fn deepen_until<T>(
        &self,
        tips: &[&str],
        find: impl Fn() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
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
    pub(super) fn cuts(&self, range: &[&str]) -> Result<Vec<String>> {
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

    pub(super) fn local_merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        let oids = (self.objects.oid(one)?, self.objects.oid(other)?);
        let by_library = || self.objects.with(|repo| repo.merge_base(oids.0, oids.1)).ok();
        match self.objects.opened_whole.then(by_library).flatten() {
            Some(base) => Ok(Some(base.to_string())),
            None => Ok(self.objects.git.ask_lines(&["merge-base", one, other])?.pop()),
        }
    }
}
