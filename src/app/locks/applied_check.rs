//! The commit status that says whether a pull request is applied, so that a branch can require it.

use anyhow::{Context as _, Result};

use crate::app::context::Context;
use crate::app::detect::Files;
use crate::app::ledger::Book;
use crate::app::ports::{Check, CheckState, ForgeErrorKind, Trigger};
use crate::wire::ledger::Setback;
use crate::wire::locks::Unmerged;
use crate::wire::result::Origin;

pub const APPLIED_CHECK: &str = "tfripple/apply";

pub fn set_applied_check(cx: Context, commit: &str, state: CheckState) -> Result<()> {
    let description = match state {
        CheckState::Passed => "Nothing is left to apply before the merge",
        CheckState::Failed => "The apply has failed: see the comment",
        CheckState::Pending | CheckState::Absent => "Not applied yet: comment /tfripple apply",
    };
    match cx.forge.set_check(commit, &Check { name: APPLIED_CHECK.to_owned(), state }, description)
    {
        Err(error) if error.kind == ForgeErrorKind::Forbidden => {
            cx.ci.notice(&format!("the status {APPLIED_CHECK} takes `statuses: write`: {error}"));
            Ok(())
        }
        set => set.with_context(|| format!("cannot set the status {APPLIED_CHECK}")),
    }
}

/// Sets the status on a pull request's head, or on a merge queue's commit. `is_quiet` says that
/// every plan of `origin` has worked, and shows no change.
pub fn check_after_plan(cx: Context, origin: &Origin, is_quiet: bool) -> Result<()> {
    let (number, head, commit) = match &cx.run.trigger {
        Trigger::PullRequest(pull) => (pull.number, pull.head.clone(), &pull.head),
        Trigger::MergeQueue { pull: Some(number), .. } => {
            (Some(*number), Some(cx.forge.pull(*number)?.head), &cx.run.commit)
        }
        _ => return Ok(()),
    };
    let (Some(number), Some(head), Some(commit), Some(base)) = (number, head, commit, &origin.base)
    else {
        return Ok(());
    };
    let repo = cx.repo()?;
    let config = Files::read(repo, Some(&repo.resolve(base)?))?.config()?;
    let ledger = Book::new(cx, &config, None)?.ledger()?;
    let record = ledger.unmerged.get(&number).cloned().unwrap_or_default();
    // What it has applied earlier shows in no plan, and may be taken back.
    let is_untouched =
        record.changed().next().is_none() && ledger.way_back_of(number).next().is_none();
    let state =
        if is_quiet && is_untouched { CheckState::Passed } else { state_at(&record, &head) };
    set_applied_check(cx, commit, state)
}

pub fn state_at(record: &Unmerged, head: &str) -> CheckState {
    let mut setbacks = record.units.values().filter_map(|entry| entry.setback.as_ref());
    if record.is_whole_at(head) {
        CheckState::Passed
    } else if record.commit == head && setbacks.any(|it| *it == Setback::Failed) {
        CheckState::Failed
    } else {
        CheckState::Pending
    }
}
