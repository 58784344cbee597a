//! The last job's write: closes the units that the run has seen done.

use anyhow::{Context as _, Result};

use crate::app::apply::handoff;
use crate::app::apply::request::{ApplyRequest, Prepared};
use crate::app::context::Context;
use crate::app::ledger::{self, Book, Event, Timeline};
use crate::app::ports::StoreKind;
use crate::rollout::Progress;
use crate::text::{counted, short};
use crate::wire::ledger::{Arrival, Ledger, Merge};
use crate::wire::result::{Status, UnitResult};
use crate::wire::rollout::Step;

/// Returns the ledger as it is afterwards; `None` where none is kept.
pub fn close(
    cx: Context,
    book: &Book,
    prepared: &Prepared,
    request: &ApplyRequest,
    progress: &Progress,
) -> Result<Option<Ledger>> {
    let Prepared { rollout, detection, .. } = prepared;
    let head = rollout.origin.commit.as_ref().context("the rollout names no commit")?;
    let branch = cx.run.branch.as_deref().unwrap_or_default();
    let timeline = Timeline::new(cx.repo()?, branch, head.clone());
    let base = request.change.base.as_deref().map(|base| cx.repo()?.resolve(base)).transpose()?;
    let serial = rollout.serial();
    let written = book.update(|stored| {
        if rollout.refresh_only && stored.is_empty() {
            return Ok(None);
        }
        let mut ledger = ledger::ledger_from(cx, book, stored, &timeline, base.as_deref())?;
        if !rollout.is_opened {
            // No job of this run has written yet, so the first job's part is done here.
            ledger.may_lack_opens |= stored.kind == StoreKind::Deployments;
            ledger = ledger::survey(cx, ledger, &detection.head, &timeline)?.ledger;
            if let Some(first) = &rollout.ledger {
                adopt_lookups(&mut ledger, first);
            }
        }
        let newer = timeline.newer_in(&ledger)?;
        if !rollout.is_opened {
            for id in handoff::unbarred(rollout, progress) {
                ledger.open(&id, rollout, serial, &newer);
            }
        }
        let closed = ledger.close(rollout, progress, serial, &newer);
        let steps = rollout.steps.iter().filter(|step| step.in_this_run);
        let event = Event {
            title: format!("Close {} at {}", counted(closed.len(), "unit"), short(head)),
            units: steps.map(|step| (&step.unit, word_for(step, progress))).collect(),
            approvals: &request.approvals,
            ..Event::default()
        };
        Ok(Some((ledger, event)))
    })?;
    for stage in rollout.stages.iter().filter(|stage| stage.recorded.as_ref() != Some(head)) {
        if stage.in_this_run
            && written.as_ref().is_some_and(|it| it.stages.get(&stage.name) == Some(head))
        {
            cx.ci.message(&format!(
                "stage {} is recorded as applied at {}",
                stage.name,
                short(head)
            ));
        }
    }
    Ok(written)
}

/// Takes over what the run's `first` job learnt from the forge, and could not write.
fn adopt_lookups(ledger: &mut Ledger, first: &Ledger) {
    for merge in &mut ledger.merges {
        let is_same =
            |other: &&Merge| other.commit == merge.commit && other.arrival != Arrival::Rewrite;
        let Some(known) = first.merges.iter().find(is_same) else { continue };
        let is_settled =
            matches!(merge.arrival, Arrival::Rewrite | Arrival::Pull { kept: true, .. });
        if is_settled
            || known.arrival == Arrival::Unknown
            || (merge.pull().is_some() && known.pull().is_none())
        {
            continue;
        }
        merge.arrival = known.arrival.clone();
        // This write brings no copy of the reviews.
        if let Arrival::Pull { kept, .. } = &mut merge.arrival {
            *kept = false;
        }
        for (id, cover) in merge.units.iter_mut().filter(|(_, cover)| cover.is_due()) {
            *cover = known.units.get(id).copied().filter(|known| known.is_owed()).unwrap_or(*cover);
        }
    }
}

pub(super) fn word_for(step: &Step, progress: &Progress) -> &'static str {
    let result = progress.result(&step.unit);
    let has_changes = result.is_some_and(UnitResult::has_changes);
    match result.map(|result| &result.status) {
        _ if step.is_kept() => "left alone",
        Some(Status::Applied) if !has_changes => "clean",
        Some(Status::Applied) if step.removal.is_some() => "destroyed",
        Some(Status::Applied) => "applied",
        Some(Status::Skipped) => "skipped",
        Some(Status::Held { .. }) => "held",
        Some(Status::Failed { .. }) => "failed",
        Some(_) => "blocked",
        None => "not done",
    }
}
