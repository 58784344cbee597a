//! Keeps a run from applying what a newer run has taken over.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::app::context::Context;
use crate::app::detect::{self, Snapshot};
use crate::app::ledger::{self, Book, Timeline};
use crate::app::ports::StoreKind;
use crate::fault::fault;
use crate::ledger::Newer;
use crate::model::{Unit, UnitId};
use crate::wire::ledger::Ledger;
use crate::wire::rollout::{Bar, Rollout};

/// A job can start long after its run did: when it is run again, or has waited for an approval.
pub fn against_ledger(
    cx: Context,
    book: &Book,
    timeline: &Timeline,
    rollout: &mut Rollout,
) -> Result<()> {
    let stored = book.read()?;
    if stored.kind == StoreKind::Ref && stored.ledger.is_some() && !rollout.is_opened {
        let cause = format!(
            "the ledger is in {} now, and this run has not written there",
            book.place.ref_name
        );
        return Err(fault(cause, "start the workflow again on the branch's tip"));
    }
    let ledger = ledger::ledger_from(cx, book, &stored, timeline, None)?;
    let newer = timeline.newer_in(&ledger)?;
    // The freeze may have ended since an earlier attempt closed the readers.
    let mut frozen = BTreeSet::new();
    for step in &mut rollout.steps {
        if ledger.was_excluded(&step.unit) || step.upstreams.iter().any(|id| frozen.contains(id)) {
            frozen.insert(step.unit.clone());
            continue;
        }
        // The review of a unit that another run has closed is spent.
        let was_outstanding = (rollout.is_opened && step.bar.is_none()) || !step.commits.is_empty();
        let is_here = ledger.commit_of(&step.unit) == Some(&timeline.head);
        step.is_closed =
            was_outstanding && is_here && !ledger.is_open(&step.unit) && !ledger.owes_any_of(step);
    }
    bar_steps(cx, &ledger, &newer, timeline, rollout)
}

/// Bars each step that is locked, or that a newer commit has overtaken. Fails if a whole stage is.
pub fn bar_steps(
    cx: Context,
    ledger: &Ledger,
    newer: &Newer,
    timeline: &Timeline,
    rollout: &mut Rollout,
) -> Result<()> {
    for stage in rollout.stages.iter().filter(|stage| stage.in_this_run) {
        if let Some(commit) = ledger.stages.get(&stage.name).filter(|it| newer.has(Some(it))) {
            return Err(ledger::overtaken(&timeline.head, &stage.name, commit));
        }
    }
    let mut changed_since = None;
    // A force push may have come while the run was queued. A first attempt goes on if it cannot ask.
    match timeline.tip() {
        Err(error) if !cx.run.is_repeated => {
            cx.ci.warn(format!("this run cannot tell whether it is outdated: {error:#}"));
        }
        _ => timeline.ensure_on_branch()?,
    }
    // A newer commit whose run was lost has left no trace.
    if cx.run.is_repeated && timeline.tip()? != timeline.head {
        changed_since = Some(changed_up_to_tip(cx, timeline)?);
    }
    let units_at_tip = units_at_newer_tip(cx, timeline, rollout);
    for step in &mut rollout.steps {
        let has_its_state = |unit: &Unit| {
            let state = unit.known_state().map(ToString::to_string);
            unit.id == step.unit || (state.is_some() && state == step.state)
        };
        let destroys = step.removal.is_some() && !step.is_kept();
        let is_back = destroys && units_at_tip.iter().flatten().any(has_its_state);
        let has_changed = changed_since.as_ref().is_some_and(|ids| ids.contains(&step.unit));
        // A newer commit may have given the state of a removed unit to another.
        let is_behind = changed_since.is_some() || newer.has(ledger.floor.as_ref());
        if has_changed
            || is_back
            || (is_behind && step.removal.is_some())
            || ledger.is_overtaken(&step.unit, newer)
        {
            step.bar = Some(Bar::Overtaken);
        } else if destroys && units_at_tip.is_none() {
            step.bar = Some(Bar::TipUnread);
        } else if let Some((_, holder)) = ledger.locks_on(&step.unit, step.state.as_ref()).next() {
            step.bar = Some(Bar::Locked(holder.clone()));
        }
    }
    Ok(())
}

/// A revert may have brought back a unit that the rollout destroys, and no run has seen it yet.
/// `None` when the tip cannot be read.
fn units_at_newer_tip(cx: Context, timeline: &Timeline, rollout: &Rollout) -> Option<Vec<Unit>> {
    if rollout.steps_to_run().all(|step| step.removal.is_none()) {
        return Some(Vec::new());
    }
    let tip = timeline.tip().ok()?;
    if tip == timeline.head {
        return Some(Vec::new());
    }
    Some(Snapshot::read(cx.repo().ok()?, Some(tip)).ok()?.discovery.units)
}

fn changed_up_to_tip(cx: Context, timeline: &Timeline) -> Result<Vec<UnitId>> {
    let selection = detect::between(cx.repo()?, &timeline.head, Some(timeline.tip()?))?.selection;
    let removed = selection.removed.into_iter().map(|removed| removed.id);
    Ok(selection.units.into_keys().chain(removed).collect())
}
