//! The rollout of one change, checked against the results that `plan` left.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use crate::app::apply::request::{ApplyRequest, Prepared, check_units, earlier_results};
use crate::app::behind::Behind;
use crate::app::context::Context;
use crate::app::detect::{self, Change, Detection, Snapshot};
use crate::app::unfinished;
use crate::model::{Reason, UnitId};
use crate::plan::Mode;
use crate::rollout::{self, Invocation, Outstanding, Progress};
use crate::schedule::Purpose;
use crate::select;
use crate::text::short;
use crate::wire::manifest::Manifest;
use crate::wire::result::{Status, UnitResult};
use crate::wire::rollout::{Rollout, Step};
use crate::wire::stored::SCHEMA;

pub fn prepare(cx: Context, request: &ApplyRequest) -> Result<Prepared> {
    ensure!(
        request.forget.is_empty(),
        "--forget is for a run after a merge: one machine keeps no ledger"
    );
    let mut detection = detect_change(cx, request)?;
    if request.refresh_only {
        detection.selection.removed.clear();
    }
    let schedule = detection.schedule(Purpose::Apply, cx.ci)?;
    let Detection { head, base, selection, .. } = &detection;
    let stages = request.stages(&head.config)?;

    let mut outstanding = Outstanding::new(&head.discovery, &head.config);
    outstanding.add(selection, base.as_ref().and_then(Snapshot::as_base).as_ref(), |_| true);
    let mut rollout = Rollout {
        schema: SCHEMA,
        origin: detection.origin(cx.run),
        refresh_only: request.refresh_only,
        stage_was_named: request.stage.is_some(),
        steps: outstanding.into_steps(&schedule, &stages),
        stages,
        ..Rollout::default()
    };
    rollout::want_default_upstreams(&mut rollout);
    let failed = |result: &UnitResult| matches!(result.status, Status::Failed { .. });
    rollout.retry = earlier_results(cx, &rollout)?.iter().any(failed);
    let planned = cx.results.read_all(detection.unit_ids(), &rollout.origin, cx.ci)?;
    attach_reviews(cx, &mut rollout, planned)?;
    note_changed_code(&mut rollout, head);
    check_units(&rollout, head, request)?;

    let unfinished = unfinished::read(cx.results)?;
    for step in rollout.steps.iter_mut().filter(|step| unfinished.contains(&step.unit)) {
        step.unfinished = true;
    }

    let planned_base = planned_here(cx, request)?.and_then(|plan| plan.base_revision);
    let behind =
        Behind::find(cx, request.change.base.clone().or(planned_base).as_deref(), &detection)?;
    Ok(Prepared { rollout, detection, units_narrow: true, invocation: invocation(request), behind })
}

/// Another apply must be told of the same change, units and results.
fn invocation(request: &ApplyRequest) -> Invocation {
    let mut before = Vec::new();
    if request.local {
        before.push("--local");
    }
    if let Some(base) = &request.change.base {
        before.extend(["--base", base]);
    }
    if request.change.all {
        before.push("--all");
    }
    before.extend(request.options.units.iter().flat_map(|id| ["--unit", id.as_str()]));
    if let Some(dir) = &request.results_flag {
        before.extend(["--results", dir]);
    }
    let before = before.into_iter().map(str::to_owned).collect();
    Invocation::Shell { before, after: request.last_flags() }
}

/// With no flag to say otherwise, the change is the one that was planned at this commit.
fn planned_here(cx: Context, request: &ApplyRequest) -> Result<Option<Manifest>> {
    let is_open = !request.change.is_given();
    let head = cx.repo()?.head()?;
    Ok(cx.results.read_manifest()?.filter(|plan| is_open && plan.origin.commit == head))
}

fn detect_change(cx: Context, request: &ApplyRequest) -> Result<Detection> {
    let planned = planned_here(cx, request)?;
    let change = planned.as_ref().map_or(request.change.clone(), |plan| Change {
        base: plan.origin.base.clone(),
        all: plan.origin.base.is_none(),
    });
    let mut detection = detect::detect(cx, &change, None)?;
    let planned = planned.into_iter().flat_map(|plan| plan.units).map(|unit| unit.id);
    let requested: Vec<UnitId> = planned.chain(request.options.units.clone()).collect();
    for id in
        requested.into_iter().filter(|id| detection.head.discovery.unit(id.as_str()).is_some())
    {
        detection.selection.units.entry(id).or_insert(vec![Reason::Requested]);
    }
    Ok(detection)
}

/// A plan of an earlier commit still shows what its reader agreed to; one of another branch does not.
fn attach_reviews(cx: Context, rollout: &mut Rollout, found: Vec<UnitResult>) -> Result<()> {
    let repo = cx.repo()?;
    let is_refresh = found.iter().any(|result| result.mode == Mode::RefreshOnly);
    let mut found: BTreeMap<_, _> = found.into_iter().map(|it| (it.unit.clone(), it)).collect();
    let head = rollout.origin.commit.clone();
    let mut leads_here = BTreeMap::from([(head.clone(), true)]);
    let mut check = |commit: &Option<String>| {
        *leads_here.entry(commit.clone()).or_insert_with(|| {
            let Some((commit, head)) = commit.as_deref().zip(head.as_deref()) else { return false };
            let is_earlier = repo.is_ancestor(commit, head).unwrap_or(false);
            if is_earlier {
                cx.ci.message(&format!("note: the review is the plan made at {}", short(commit)));
            }
            is_earlier
        })
    };
    let refresh_only = rollout.refresh_only;
    for Step { unit, reviews, missing_reviews, .. } in &mut rollout.steps {
        let gap = match found.remove(unit) {
            None => "`tfripple plan` left no result for it",
            Some(_) if refresh_only && !is_refresh => "it was not planned with --refresh-only",
            Some(result) if result.origin.is_merge_queue() => {
                "nobody reviews the plan of a merge group"
            }
            Some(result) if !check(&result.origin.commit) => {
                "it was planned at a commit that does not lead to this one"
            }
            Some(result) => {
                reviews.push(result);
                continue;
            }
        };
        missing_reviews.push(gap.to_owned());
    }
    Ok(())
}

/// Notes each unit whose code, or whose upstream's code, is not what its review was made from.
fn note_changed_code(rollout: &mut Rollout, head: &Snapshot) {
    let ids = rollout.steps.iter().map(|step| &step.unit);
    let now = select::fingerprints(&head.tree, &head.discovery, ids);
    let mut unreviewed = BTreeSet::new();
    for step in rollout.steps.iter_mut().filter(|step| step.removal.is_none()) {
        let is_same = |review: &UnitResult| match &review.code {
            Some(code) => now.get(&step.unit) == Some(code),
            // Earlier versions noted only the commit.
            None => review.origin.commit == head.commit && !review.origin.dirty && !head.dirty,
        };
        if !step.reviews.iter().all(is_same) {
            step.missing_reviews.push("its code has changed since it was planned".to_owned());
        } else if let Some(id) = step.upstreams.iter().find(|id| unreviewed.contains(*id)) {
            step.missing_reviews.push(format!("the code of {id}, which it reads, is unreviewed"));
        }
        if !step.missing_reviews.is_empty() {
            unreviewed.insert(step.unit.clone());
        }
    }
}

/// Marks the review of each unit that this run has changed, so that it passes no second plan.
pub fn spend_reviews(cx: Context, rollout: &Rollout, progress: &Progress) -> Result<()> {
    for step in &rollout.steps {
        let result = progress.result(&step.unit).filter(|result| result.status == Status::Applied);
        let has_changed = result.is_some_and(UnitResult::has_changes);
        for review in step.reviews.iter().filter(|review| has_changed && !review.spent) {
            cx.results.write(&UnitResult { spent: true, ..review.clone() })?;
        }
    }
    Ok(())
}
