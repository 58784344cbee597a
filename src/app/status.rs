//! What is applied, and what each unit is waiting for.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};

use super::context::Context;
use super::detect::Snapshot;
use super::ledger::{self, Book, Survey, Timeline};
use super::ports::StoreKind;
use crate::fault::fault;
use crate::model::UnitId;
use crate::report;
use crate::rollout::{self, Invocation, NextAction, Progress, Wait};
use crate::schedule::{self, Purpose};
use crate::wire::ledger::{Ledger, Setback};
use crate::wire::locks::Holder;
use crate::wire::rollout::{Rollout, Source, Step};
use crate::wire::status::{LockStatus, StageStatus, StatusReport, UnitState, UnitStatus};
use crate::wire::stored::SCHEMA;
use crate::workflows::File;

/// Compares the ledger with the tip of `branch`, or else of the default branch. It writes nothing.
pub fn run(cx: Context, branch: Option<&str>, as_json: bool) -> Result<()> {
    let status = gather(cx, branch)?;
    if let Some(room) = cx.ci.summary_room() {
        cx.ci.append_summary(&report::status::markdown(&status, room / 2))?;
    }
    if as_json {
        cx.ci.data(&(serde_json::to_string_pretty(&status)? + "\n"))
    } else {
        cx.ci.print(&report::status::text(&status))
    }
}

/// Adds what is still outstanding to the summary of a run that has applied what it could.
pub fn summarise(cx: Context, branch: Option<&str>) {
    let Some(room) = cx.ci.summary_room() else { return };
    let text = gather(cx, branch).map(|status| report::status::markdown(&status, room / 20));
    if let Err(error) = text.and_then(|text| cx.ci.append_summary(&text)) {
        cx.ci.warn(format!("the summary lacks what is outstanding: {error:#}"));
    }
}

/// The branch that is `named`, or else the default branch.
pub fn branch_name(cx: Context, named: Option<&str>) -> Result<String> {
    match named.map(str::to_owned).or(cx.run.default_branch.clone()) {
        Some(branch) => Ok(branch),
        None => cx.repo()?.default_branch_name()?.context("cannot tell the branch; pass --branch"),
    }
}

pub fn gather(cx: Context, named: Option<&str>) -> Result<StatusReport> {
    let (repo, branch) = (cx.repo()?, branch_name(cx, named)?);
    let timeline = Timeline::new(repo, &branch, repo.branch_tip(&branch)?);
    let head = Snapshot::read(repo, Some(&timeline.head))?;
    let book = Book::new(cx, &head.config, named)?;
    let stored = book
        .read()
        .with_context(|| format!("no ledger could be read from {}", book.place.ref_name))?;
    if stored.is_empty() {
        return Err(fault("nothing is recorded as applied yet", "let the apply workflow run once"));
    }
    let read = ledger::ledger_from(cx, &book, &stored, &timeline, None)?;
    let Survey { ledger, newer, outstanding } = ledger::survey(cx, read, &head, &timeline)?;
    let schedule =
        schedule::schedule(&head.discovery, &head.config, &outstanding.selection, Purpose::Apply);
    let mut stages = rollout::stages(&head.config, None);
    stages.iter_mut().for_each(|stage| stage.in_this_run = true);
    let mut steps = outstanding.into_steps(&schedule, &stages);
    for step in &mut steps {
        ledger.attach_merges(step, &newer);
        ledger.attach_entry(step);
        step.in_this_run &= !step.was_excluded && (step.unfinished || !step.is_caught_up);
    }
    let (source, stage_was_named) = (Source::Merged, true);
    let rollout = Rollout { source, stage_was_named, stages, steps, ..Rollout::default() };

    let invocation = if cx.run.pull_comment().is_some() {
        Invocation::Comment
    } else if head.tree.is_file(&File::Apply.path()) {
        Invocation::Dispatch
    } else {
        Invocation::Shell { before: Vec::new(), after: vec!["--yes".to_owned()] }
    };
    let progress = Progress::new(&rollout, &head.discovery, Vec::new());
    let mut units = BTreeMap::new();
    for (id, stage) in rollout::stage_indexes(&head.discovery, &head.config) {
        units.insert((stage, id.clone()), applied(&ledger, id, &rollout.stages[stage].name));
    }
    for step in &rollout.steps {
        let status = outstanding_unit(&ledger, &rollout, &progress, step, &invocation);
        units.insert((step.stage, step.unit.clone()), status);
    }
    // A pull request may hold a unit that only it has.
    for id in ledger.locks.keys() {
        if units.keys().all(|(_, listed)| listed != id) {
            let status =
                UnitStatus { commit: None, ..applied(&ledger, id, &rollout.stages[0].name) };
            units.insert((0, id.clone()), status);
        }
    }
    let stages = rollout.stages.iter().enumerate().map(|(index, stage)| StageStatus {
        name: stage.name.clone(),
        explicit: stage.explicit,
        commit: ledger.stages.get(&stage.name).cloned(),
        outstanding: rollout.steps.iter().filter(|step| step.stage == index).count(),
    });
    Ok(StatusReport {
        schema: SCHEMA,
        branch: branch.clone(),
        head: timeline.head,
        store: if stored.kind == StoreKind::Ref && stored.version.is_some() {
            "ref"
        } else {
            "deployments"
        },
        stages: stages.collect(),
        units: units.into_values().collect(),
    })
}

fn applied(ledger: &Ledger, id: &UnitId, stage: &str) -> UnitStatus {
    UnitStatus {
        id: id.clone(),
        stage: stage.to_owned(),
        commit: ledger.commit_of(id).cloned(),
        state: UnitState::Applied,
        outstanding: false,
        reasons: Vec::new(),
        pull_requests: Vec::new(),
        waits_for: Vec::new(),
        command: None,
        lock: lock_status(ledger, id),
    }
}

fn lock_status(ledger: &Ledger, id: &UnitId) -> Option<LockStatus> {
    Some(LockStatus {
        holder: ledger.locks.get(id)?.clone(),
        commit: ledger.unmerged.values().find_map(|record| record.changed_at(id)).cloned(),
        waiting: ledger.waiting_for(id),
    })
}

fn outstanding_unit(
    ledger: &Ledger,
    rollout: &Rollout,
    progress: &Progress,
    step: &Step,
    invocation: &Invocation,
) -> UnitStatus {
    let stage = rollout.stage_of(step);
    let entry = ledger.units.get(&step.unit).cloned().unwrap_or_default();
    let mut next = NextAction {
        stage: Some(stage.name.clone()),
        must_name_stage: true,
        has_pull: !step.pulls.is_empty() && !step.takes_back,
        ..NextAction::default()
    };
    let state = match &entry.setback {
        Some(Setback::Held { digest }) => {
            next.approve.extend(digest.clone());
            next.has_pull |= digest.is_some();
            UnitState::Held
        }
        Some(Setback::Failed | Setback::Missing) => UnitState::Failed,
        Some(Setback::Blocked) => UnitState::Blocked,
        Some(Setback::Excluded) => UnitState::Excluded,
        None if entry.opened.is_some_and(|opened| opened.serial.is_some()) => UnitState::Started,
        None => UnitState::Pending,
    };
    let mut reasons = step.reasons.clone();
    if step.takes_back {
        reasons.insert(0, "it takes back an apply that was not merged".to_owned());
    }
    if let Some(why) = step.removal.as_ref().and_then(|removal| removal.kept.as_ref()) {
        reasons.push(format!("not to be destroyed: {why}"));
    }
    let waits_for = match progress.wait(step, &|_| None) {
        Some(Wait::Blocked { by, .. }) => by,
        _ => step.upstreams.iter().filter(|id| ledger.was_excluded(id)).cloned().collect(),
    };
    let lock = ledger.locks_on(&step.unit, step.state.as_ref()).next();
    UnitStatus {
        state,
        outstanding: true,
        reasons,
        pull_requests: step.pulls.clone(),
        waits_for,
        lock: lock.and_then(|(id, _)| lock_status(ledger, id)),
        command: Some(match lock {
            Some((_, Holder::Pull { number })) => format!("tfripple unlock --pr {number}"),
            Some((id, _)) => format!("tfripple unlock {}", rollout::quoted(id.as_str())),
            None => next.spell(invocation),
        }),
        ..applied(ledger, &step.unit, &stage.name)
    }
}
