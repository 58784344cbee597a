//! Finds what a merge commit holds beyond its pull request, such as a conflict resolved by hand.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::app::detect::Snapshot;
use crate::app::ports::Repository;
use crate::ledger::PullReview;
use crate::model::{Reason, RepoPath, UnitId};
use crate::select::{self, Selection};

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
        if review.results.get(&id).is_none_or(|result| result.code.as_ref() != Some(&code)) {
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
    let (fork, branch) = (repo.tree(&fork)?, repo.tree(&parents[0])?);
    let (pull, merged) = (repo.tree(head)?, repo.tree(commit)?);
    let is_from_the_side_that_changed = |path: &RepoPath| {
        let [fork, branch, pull, merged] =
            [&fork, &branch, &pull, &merged].map(|it| it.entry(path));
        (merged == pull && (branch == fork || branch == pull)) || (merged == branch && pull == fork)
    };
    let paths = [merged.changed_since(&branch), pull.changed_since(&fork)];
    let is_plain = paths.iter().flatten().all(is_from_the_side_that_changed);
    Ok(!is_plain && !repo.is_clean_merge(commit, &parents[0], head))
}
