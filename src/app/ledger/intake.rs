//! Enters each new commit in the ledger, once, with the units that it affects.
//!
//! This decides nothing about what is outstanding. It tells whose reviews a unit's apply rests on,
//! and whether any change came with none.

use anyhow::Result;

use crate::app::detect::{self, Detection, Files};
use crate::app::ports::Repository;
use crate::config::{self, RemovedPolicy};
use crate::wire::ledger::{Arrival, Cover, Ledger, Merge};

/// Enters the commits between the ledger's floor and `head`. `whole` is the diff over them all.
pub fn enter_new_commits(
    repo: &dyn Repository,
    ledger: &mut Ledger,
    head: &str,
    whole: &Detection,
) -> Result<()> {
    let Some(floor) = ledger.floor.clone() else {
        enter(ledger, head, Arrival::Unknown, whole, &[]);
        return Ok(());
    };
    let Some(fork) = repo.merge_base(&floor, head)? else {
        enter(ledger, head, Arrival::Rewrite, whole, &[]);
        return Ok(());
    };
    let line = if fork == head { Vec::new() } else { repo.first_parent_history(&fork, head)? };
    // The floor may be a second parent, so the line starts at its own first commit's parent.
    let mut parent = match line.first() {
        Some(first) => repo.parents(first)?.into_iter().next().unwrap_or(fork),
        None => fork,
    };
    if parent != floor {
        let dropped = if is_usable(repo, &parent)? {
            Some(detect::between(repo, &floor, Some(&parent))?)
        } else {
            None
        };
        enter(ledger, &parent, Arrival::Rewrite, dropped.as_ref().unwrap_or(whole), &[]);
    }
    // A commit whose tfripple.yaml is broken cannot be compared, so it shares the next one's units.
    let mut first_broken = None;
    for (index, commit) in line.iter().enumerate() {
        if !is_usable(repo, commit)? {
            first_broken.get_or_insert(index);
            continue;
        }
        let is_whole = parent == floor && commit == head;
        let own = if is_whole { None } else { Some(detect::between(repo, &parent, Some(commit))?) };
        for at in first_broken.take().unwrap_or(index)..=index {
            enter(ledger, &line[at], Arrival::Unknown, own.as_ref().unwrap_or(whole), &line[at..]);
        }
        parent.clone_from(commit);
    }
    Ok(())
}

fn is_usable(repo: &dyn Repository, commit: &str) -> Result<bool> {
    let tree = Files::read(repo, Some(commit))?.tree;
    let is_usable = config::load(&tree).is_ok();
    detect::ensure_readable(&tree)?;
    Ok(is_usable)
}

/// A unit that is at one of the commits `from_here_on` has applied the merge already.
fn enter(
    ledger: &mut Ledger,
    commit: &str,
    arrival: Arrival,
    diff: &Detection,
    from_here_on: &[String],
) {
    let selection = &diff.selection;
    for (from, to) in selection.renames() {
        ledger.note_rename(from, to);
    }
    let ids = selection.units.keys().chain(selection.removed.iter().map(|removed| &removed.id));
    let owing = ids.filter(|id| ledger.commit_of(id).is_none_or(|own| !from_here_on.contains(own)));
    let merge = Merge {
        commit: commit.to_owned(),
        arrival,
        units: owing.map(|id| (id.clone(), Cover::Missing)).collect(),
        destroys: diff.head.config.removed == RemovedPolicy::Destroy,
        ..Merge::default()
    };
    merge.units.keys().for_each(|id| ledger.end_exclusion(id));
    if !merge.units.is_empty() {
        ledger.merges.push(merge);
    }
}
