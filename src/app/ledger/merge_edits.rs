//! Finds what a merge commit holds beyond its pull request, such as a conflict resolved by hand.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::app::detect::{self, Snapshot};
use crate::app::ports::Repository;
use crate::ledger::PullReview;
use crate::model::{Reason, RepoPath, UnitId};
use crate::select::{self, Selection};
use crate::tree::Tree;
use crate::wire::ledger::Merge;

/// The units of `merge` whose code, or whose upstream's, was edited in the merge commit itself.
/// `head` is the last commit of its pull request.
pub fn edited_units(
    repo: &dyn Repository,
    merge: &Merge,
    head: &str,
    review: &PullReview,
) -> Result<BTreeSet<UnitId>> {
    if !has_edits(repo, &merge.commit, head)? {
        return Ok(BTreeSet::new());
    }
    // A later commit may mend a tfripple.yaml that cannot be read here.
    let Ok(merged) = Snapshot::read(repo, Some(&merge.commit)) else {
        return Ok(merge.units.keys().cloned().collect());
    };
    let mut edited = Selection::default();
    for (id, code) in select::fingerprints(&merged.tree, &merged.discovery, merge.units.keys()) {
        if review.results.get(&id).is_some_and(|result| result.code.as_ref() != Some(&code)) {
            edited.add(&id, Reason::Requested);
        }
    }
    select::add_dependents(&merged.discovery, &mut edited);
    Ok(edited.units.into_keys().filter(|id| merge.units.contains_key(id)).collect())
}

/// Only the forge squashes and rebases a pull request, but anyone may push its merge commit.
fn has_edits(repo: &dyn Repository, commit: &str, head: &str) -> Result<bool> {
    let parents = repo.parents(commit)?;
    if parents.len() < 2 || (parents[1] != head && repo.is_ancestor(commit, head)?) {
        return Ok(false);
    }
    let Some(fork) = repo.merge_base(&parents[0], head)? else { return Ok(true) };
    let sides = Sides {
        fork: repo.tree(&fork)?,
        branch: repo.tree(&parents[0])?,
        pull: repo.tree(head)?,
        merged: repo.tree(commit)?,
    };
    let paths = [sides.merged.changed_since(&sides.branch), sides.pull.changed_since(&sides.fork)];
    let has_edits = paths.iter().flatten().any(|path| !sides.is_plain_merge(path));
    for tree in [&sides.fork, &sides.branch, &sides.pull, &sides.merged] {
        detect::ensure_readable(tree)?;
    }
    Ok(has_edits)
}

struct Sides {
    fork: Tree,
    branch: Tree,
    pull: Tree,
    merged: Tree,
}

impl Sides {
    /// Whether the merged file has the changes of both sides and nothing else.
    fn is_plain_merge(&self, path: &RepoPath) -> bool {
        let [fork, branch, pull, merged] =
            [&self.fork, &self.branch, &self.pull, &self.merged].map(|tree| tree.entry(path));
        if branch == fork || branch == pull {
            return merged == pull;
        }
        if pull == fork {
            return merged == branch;
        }
        // Each line is in the merged file as often as both sides together have left it.
        let mut balance = BTreeMap::<String, i64>::new();
        for (tree, sign) in
            [(&self.branch, 1), (&self.pull, 1), (&self.fork, -1), (&self.merged, -1)]
        {
            let Ok(text) = tree.read_text(path) else { return false };
            text.lines().for_each(|line| *balance.entry(line.to_owned()).or_default() += sign);
        }
        balance.values().all(|count| *count == 0)
    }
}
