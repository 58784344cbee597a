//! `apply` and `approve` on an open pull request: check first, lock last.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, Result};

use super::errand::{Answer, Errand, Jobs, Refusal, refuse};
use super::gate;
use crate::app::ledger::Event;
use crate::app::locks;
use crate::app::unmerged::{self, Proposal};
use crate::diagnostic::some_of;
use crate::ledger::Claim;
use crate::model::UnitId;
use crate::report::answer;
use crate::rollout::{Progress, Wait};
use crate::text::{counted, short};
use crate::wire::ledger::Ledger;
use crate::wire::locks::{Unmerged, Waiter};
use crate::wire::rollout::{Rollout, Step};

/// Which of the pull request's units a command reaches.
enum Reach<'a> {
    Named {
        stage: Option<&'a str>,
        units: &'a [UnitId],
    },
    /// These held units, and what earlier comments asked for, up to the next explicit stage.
    Held(&'a [&'a UnitId]),
}

pub fn apply(errand: &Errand, stage: Option<&str>, units: &[UnitId]) -> Result<Answer> {
    begin(errand, &Reach::Named { stage, units })
}

pub fn approve(errand: &Errand, held: &[&UnitId]) -> Result<Answer> {
    begin(errand, &Reach::Held(held))
}

fn begin(errand: &Errand, reach: &Reach) -> Result<Answer> {
    let Errand { cx, number, pull, book, comment, .. } = errand;
    ensure_none(gate::of_pull(errand))?;
    let run = cx.run.id.context("this run has no id")?;
    let of_forge = [gate::of_approvals(errand)?, gate::of_checks(errand)?].concat();
    book.until_written(|stored| {
        let mut ledger = errand.settled(&stored)?;
        let had = stored.ledger.iter().flat_map(|read| read.unmerged.keys());
        let has_freed = had.into_iter().any(|pull| !ledger.unmerged.contains_key(pull));
        if let Some(other) = ledger.unmerged.get(number).and_then(|it| it.running.as_ref())
            && other.run != run
        {
            return refuse(format!("Its apply in run {} is still going.", other.run));
        }
        ledger.end_run(*number);

        let head =
            unmerged::read_head(*cx, &cx.repo()?.resolve(&pull.head)?, &errand.default.config)?;
        let mut proposal = unmerged::propose(*cx, *number, head, &ledger, errand.stages(None)?)?;
        let units = choose(errand, &mut proposal, reach, ledger.unmerged.get(number))?;
        let stages = stages_of(&proposal.rollout, &units);
        if units.is_empty() && proposal.rollout.steps.iter().any(|step| !step.is_kept()) {
            let left = proposal.rollout.steps.iter().filter(|step| !step.is_kept());
            let next = stages_of(&proposal.rollout, &left.map(|it| it.unit.clone()).collect());
            return Ok(Some(Answer::text(answer::nothing_in_reach(&next[0]))));
        }
        let missing = [
            stages.iter().filter_map(|stage| errand.not_admitted(stage)).collect(),
            gate::of_plan(errand, &proposal, &units)?,
            of_forge.clone(),
            gate::of_settings(errand, &proposal)?,
            gate::of_base(errand, &proposal)?,
        ];
        ensure_none(missing.concat())?;

        let Proposal { rollout, affected, renames, .. } = proposal;
        let steps = rollout.steps.into_iter().filter(|step| units.contains(&step.unit));
        let with_states = steps.map(|step| (step.unit, step.state)).collect();
        let commit = pull.head.clone();
        let claim = Claim { pull: *number, commit, affected, renames, run, units: with_states };
        let wanted: BTreeSet<_> = claim.to_lock().into_keys().collect();
        ensure_no_run_has(errand, &ledger, &wanted)?;
        let claimed = ledger.claim(claim);
        let event = match &claimed {
            Ok(()) => Event {
                title: format!("Lock for pull request #{number} at {}", short(&pull.head)),
                units: wanted.iter().map(|id| (id, "locked")).collect(),
                ..Event::default()
            },
            Err(conflicts) => {
                let units = wanted.iter().chain(conflicts.keys()).cloned().collect();
                let waiter = Waiter { login: comment.login.clone(), units };
                ledger.waiters.insert(*number, waiter);
                Event::titled(format!("Let pull request #{number} wait"))
            }
        };
        if !book.swap(&stored, &mut ledger, event)? {
            return Ok(None);
        }
        if has_freed {
            errand.let_the_branch_go_on();
        }
        if let Err(conflicts) = claimed {
            let mut reasons: Vec<_> =
                locks::describe(&conflicts).iter().map(|it| format!("{it}.")).collect();
            reasons.push("This pull request is told, and planned again, when all are free.".into());
            return Err(Refusal(reasons).into());
        }
        let text = match units.len() {
            0 => answer::sentence("Nothing is left to apply."),
            count => answer::applying(
                &counted(count, "unit"),
                &pull.head,
                &stages,
                cx.run.url.as_deref(),
            ),
        };
        Ok(Some(Answer { text, jobs: Some(Jobs { commit: pull.head.clone(), stages }) }))
    })
}

fn ensure_none(missing: Vec<String>) -> Result<()> {
    if missing.is_empty() { Ok(()) } else { Err(Refusal(missing).into()) }
}

/// A job of the branch looks at the locks once, before its engines start.
fn ensure_no_run_has(errand: &Errand, ledger: &Ledger, units: &BTreeSet<UnitId>) -> Result<()> {
    let mut by_run = BTreeMap::<u64, Vec<_>>::new();
    for id in units {
        if let Some(run) = ledger.units.get(id).and_then(|entry| entry.opened.as_ref()?.run) {
            by_run.entry(run).or_default().push(id);
        }
    }
    for (run, ids) in by_run {
        if errand.cx.forge.is_going(run)? {
            let units = some_of(ids);
            return refuse(format!(
                "Run {run} is applying merged changes to {units}. Wait for it."
            ));
        }
    }
    Ok(())
}

/// The units that this run is to apply. Refuses if one of them has to wait for a unit that is not.
fn choose(
    errand: &Errand,
    proposal: &mut Proposal,
    reach: &Reach,
    record: Option<&Unmerged>,
) -> Result<BTreeSet<UnitId>> {
    let Proposal { rollout, detection, affected, .. } = proposal;
    let mut named = BTreeSet::new();
    match reach {
        Reach::Named { stage, units } => {
            rollout.stages = errand.stages(*stage)?;
            rollout.stage_was_named = stage.is_some() || !units.is_empty();
            for typed in *units {
                let id =
                    detection.head.discovery.unit_called(typed.as_str()).map_or(typed, |it| &it.id);
                if !affected.contains(id) {
                    return refuse(format!(
                        "It affects no unit `{id}`, but {}.",
                        some_of(&*affected)
                    ));
                }
                named.insert(id.clone());
            }
        }
        Reach::Held(held) => {
            let steps = rollout.steps.iter().filter(|step| held.contains(&&step.unit));
            let first = steps.map(|step| step.stage).collect();
            errand.take_with_followers(&mut rollout.stages, &first);
            let asked = record.iter().flat_map(|record| &record.asked).chain(held.iter().copied());
            let is_in_reach = |id: &&UnitId| {
                rollout.steps.iter().any(|it| it.unit == **id && rollout.stage_of(it).in_this_run)
            };
            named.extend(asked.filter(is_in_reach).cloned());
        }
    }
    for step in &mut rollout.steps {
        let stage = &rollout.stages[step.stage];
        if named.contains(&step.unit) && !stage.in_this_run {
            let (id, name) = (&step.unit, &stage.name);
            return refuse(format!(
                "{id} goes with its stage: `/tfripple apply {name} --unit {id}`."
            ));
        }
        step.in_this_run = stage.in_this_run && (named.is_empty() || named.contains(&step.unit));
    }
    let progress = Progress::new(rollout, &detection.head.discovery, Vec::new());
    let is_left_out = |id: &&UnitId| {
        rollout.steps.iter().any(|it| it.unit == **id && !it.in_this_run && !it.is_kept())
    };
    let mut units = BTreeSet::new();
    for step in rollout.steps_to_run() {
        let first = match progress.stage_wait(step) {
            Some(Wait::Pending(_)) => continue,
            Some(Wait::Blocked { by, .. }) => some_of(by),
            None => some_of(step.waits_for.iter().filter(is_left_out)),
        };
        if !first.is_empty() {
            return refuse(format!("{} comes after {first}, which is not applied yet.", step.unit));
        }
        units.insert(step.unit.clone());
    }
    Ok(units)
}

/// The names of the stages of `units`, in their order.
fn stages_of(rollout: &Rollout, units: &BTreeSet<UnitId>) -> Vec<String> {
    let steps = rollout.steps.iter().filter(|step| units.contains(&step.unit));
    let mut names: Vec<_> = steps.map(|step: &Step| rollout.stage_of(step).name.clone()).collect();
    names.dedup();
    names
}
