//! Asks the forge what has become of the pull requests that hold locks. No close event is trusted.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::timeline::Timeline;
use crate::app::context::Context;
use crate::app::detect;
use crate::app::ports::{ForgeError, Pull, PullState};
use crate::model::UnitId;
use crate::wire::ledger::Ledger;

/// Frees the locks of runs that were lost, and of pull requests that are merged or closed. A holder
/// that the forge says nothing of keeps its locks. The ledger must be surveyed before it is written.
pub fn settle_holders(cx: Context, ledger: &mut Ledger, timeline: &Timeline) -> Result<()> {
    if ledger.unmerged.is_empty() || timeline.newer_in(ledger)?.has(ledger.floor.as_ref()) {
        return Ok(());
    }
    for number in ledger.unmerged.keys().copied().collect::<Vec<_>>() {
        let pull = match once_idle(cx, ledger, number) {
            Ok(Some(pull)) => pull,
            Ok(None) => continue,
            Err(error) => {
                cx.ci.warn(format!("pull request #{number} keeps its locks: {error}"));
                continue;
            }
        };
        match pull.state {
            PullState::Open => {}
            PullState::Merged { commit } if pull.base_branch == timeline.branch => {
                if holds_merge(cx, timeline, commit.as_deref())? {
                    adopt(cx, ledger, number, &timeline.head)?;
                }
            }
            PullState::Merged { .. } | PullState::Closed => ledger.abandon(number),
        }
    }
    Ok(())
}

/// The pull request, unless its apply is still going: to free its units then would let a second in.
fn once_idle(cx: Context, ledger: &mut Ledger, number: u64) -> Result<Option<Pull>, ForgeError> {
    if let Some(running) = &ledger.unmerged[&number].running {
        if cx.forge.is_going(running.run)? {
            return Ok(None);
        }
        ledger.end_run(number);
    }
    cx.forge.pull(number).map(Some)
}

/// Whether this run's commit comes after the merge. The tip does, since it is asked for later.
fn holds_merge(cx: Context, timeline: &Timeline, merge: Option<&str>) -> Result<bool> {
    let repo = cx.repo()?;
    let is_ancestor = |merge| repo.is_ancestor(merge, &timeline.head).unwrap_or(false);
    Ok(merge.is_some_and(is_ancestor) || repo.branch_tip(timeline.branch)? == timeline.head)
}

fn adopt(cx: Context, ledger: &mut Ledger, number: u64, head: &str) -> Result<()> {
    let entries = ledger.unmerged[&number].units.values();
    let commits: BTreeSet<_> = entries.filter_map(|entry| entry.commit.clone()).collect();
    let mut changed_since = BTreeMap::<String, BTreeSet<UnitId>>::new();
    for commit in commits {
        // Its units are planned again if the commit cannot be read any more.
        if let Ok(diff) = detect::between(cx.repo()?, &commit, Some(head)) {
            changed_since.insert(commit, diff.selection.touched_ids().cloned().collect());
        }
    }
    ledger.adopt_merged(number, head, |id, commit| {
        changed_since.get(commit).is_some_and(|changed| !changed.contains(id))
    });
    Ok(())
}
