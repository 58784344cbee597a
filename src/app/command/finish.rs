//! The last job of a comment's run: frees what the run has not changed, and says where things stand.

use anyhow::Result;

use super::errand::{Answer, Errand};
use crate::app::ledger::Event;
use crate::app::ports::PullState;
use crate::app::{locks, status, unmerged};
use crate::report::answer;
use crate::rollout;
use crate::wire::ledger::Ledger;
use crate::wire::locks::Unmerged;

pub fn run(errand: &Errand) -> Result<Answer> {
    let Errand { cx, number, book, .. } = errand;
    let mut freed = None;
    let written = book.amend(|ledger| {
        ledger.unmerged.get(number)?.running.as_ref().filter(|it| Some(it.run) == cx.run.id)?;
        freed = Some(ledger.end_run(*number));
        Some(Event::titled(format!("End the run of pull request #{number}")))
    })?;
    let ledger = written.unwrap_or_default();
    locks::tell_of_locks(*cx, book, &errand.default.config, &ledger);
    let Some((freed, record)) = freed.zip(ledger.unmerged.get(number)) else {
        let status = status::gather(*cx, errand.named_branch)?;
        let left: Vec<_> =
            status.units.iter().filter(|it| it.pull_requests.contains(number)).collect();
        return Ok(Answer::text(answer::finished_on_branch(&left)));
    };
    // The branch's run may have come while this one held the locks.
    if errand.pull.state != PullState::Open || freed.iter().any(|id| ledger.units.contains_key(id))
    {
        errand.let_the_branch_go_on();
    }
    locks::set_applied_check(*cx, &record.commit, locks::state_at(record, &record.commit))?;
    standing(errand, &ledger, record)
}

fn standing(errand: &Errand, ledger: &Ledger, record: &Unmerged) -> Result<Answer> {
    let cx = errand.cx;
    let head =
        unmerged::read_head(cx, &cx.repo()?.resolve(&record.commit)?, &errand.default.config)?;
    let stages = errand.stages(None)?;
    let stage_of = rollout::stage_indexes(&head.discovery, &head.config);
    let left: Vec<_> = record.left().collect();
    let next = left.iter().filter_map(|id| stage_of.get(id)).min();
    let progress = answer::BeforeMerge {
        commit: &record.commit,
        is_head: record.commit == errand.pull.head,
        left,
        excluded: record.excluded().collect(),
        next_stage: next.map(|index| stages[*index].name.as_str()),
        held: ledger.held_plans(Some(errand.number)).into_keys().collect(),
        locked: ledger.locked_by(errand.number).collect(),
    };
    Ok(Answer::text(answer::finished_before_merge(&progress)))
}
