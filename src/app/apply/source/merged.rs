//! The rollout after a merge: all that each stage has not applied since its record.

use anyhow::{Context as _, Result};

use super::pulls;
use super::records::{self, Tip};
use crate::app::apply::handoff;
use crate::app::apply::request::{ApplyRequest, Prepared};
use crate::app::context::Context;
use crate::app::detect::{self, Detection, Snapshot};
use crate::app::ports::{Repository, Trigger};
use crate::config::{self, RemovedPolicy};
use crate::diagnostic::Diagnostic;
use crate::model::Reason;
use crate::rollout::{Base, Outstanding};
use crate::schedule::Purpose;
use crate::select::{self, Selection};
use crate::wire::rollout::{Rollout, RolloutStage, Source};
use crate::wire::stored::SCHEMA;

/// Which job of a workflow's run this is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Job {
    First,
    Applying,
    Last,
}

pub fn prepare(cx: Context, request: &ApplyRequest, branch: &str, job: Job) -> Result<Prepared> {
    let repo = cx.repo()?;
    let before = match &cx.run.trigger {
        Trigger::Push { before, .. } => before.clone(),
        _ => None,
    };
    let tip = Tip { head: repo.head()?.context("there is no commit to apply")?, before };
    let head = Snapshot::read(repo, Some(&tip.head))?;
    let mut stages = request.stages(&head.config)?;
    let mut detection = Detection { base: None, head, selection: Selection::default() };
    let invocation = cx.run.invocation(request.last_flags());
    let is_part = request.options.batch.is_some() || !request.options.units.is_empty();
    if (job == Job::Last || (job == Job::Applying && is_part))
        && let Some(rollout) = handoff::stored(cx, request, &tip.head)?
    {
        if job == Job::Applying {
            records::refuse_if_overtaken(cx, &rollout)?;
        }
        return Ok(Prepared { rollout, detection, units_narrow: true, invocation });
    }

    let ranges = records::read(cx, request, &tip, &mut stages)?;
    let origin = detection.origin(cx.run);
    let head = &detection.head;
    let mut outstanding = Outstanding::new(&head.discovery, &head.config);
    let line = if request.refresh_only { &[] } else { line_to_walk(head, &stages, &ranges) };
    let diagnostics = walk(repo, head, line, &ranges, &mut outstanding)?;
    outstanding.add(
        None,
        &requested(head, request, cx.run.is_push(), &outstanding),
        None,
        &vec![true; stages.len()],
    );

    detection.selection = Selection { diagnostics, ..outstanding.selection.clone() };
    let schedule = detection.schedule(Purpose::Apply, cx.ci)?;
    let is_fresh = |stage: &RolloutStage| {
        !stage.in_this_run || (cx.run.is_push() && stage.start == tip.before)
    };
    let mut rollout = Rollout {
        schema: SCHEMA,
        origin,
        run: cx.run.id,
        source: Source::Merged,
        refresh_only: request.refresh_only,
        stage_was_named: request.stage.is_some() && !cx.run.is_push(),
        retry: !stages.iter().all(is_fresh) || cx.run.is_repeated,
        steps: outstanding.into_steps(&schedule, &stages),
        stages,
    };
    pulls::attach(cx.forge, branch, line, &mut rollout)?;
    Ok(Prepared { rollout, detection, units_narrow: cx.run.is_push(), invocation })
}

/// Later stages are read only as far back as this run reaches, enough to call them pending. But
/// any of them may still need a unit that is to be destroyed.
fn line_to_walk<'a>(
    head: &Snapshot,
    stages: &[RolloutStage],
    ranges: &'a [Vec<String>],
) -> &'a [String] {
    let last = match head.config.removed {
        RemovedPolicy::Destroy => stages.len() - 1,
        RemovedPolicy::Report => {
            stages.iter().rposition(|stage| stage.in_this_run).unwrap_or_default()
        }
    };
    ranges[..=last].iter().max_by_key(|range| range.len()).map_or(&[], Vec::as_slice)
}

/// Adds each commit by itself: one diff over them all would lose a change that was half applied
/// and then reverted. Returns the diagnostics of the newest commit only.
fn walk(
    repo: &dyn Repository,
    head: &Snapshot,
    line: &[String],
    ranges: &[Vec<String>],
    outstanding: &mut Outstanding,
) -> Result<Vec<Diagnostic>> {
    let Some(first) = line.first() else { return Ok(Vec::new()) };
    let mut parent = repo.parents(first)?.into_iter().next();
    let mut diagnostics = Vec::new();
    for (index, commit) in line.iter().enumerate() {
        let tree = repo.tree(commit)?;
        if config::load(&tree).is_err() {
            // Nothing can have been applied at this commit, so the next one stands for both.
            detect::ensure_readable(&tree)?;
            continue;
        }
        let change = match &parent {
            Some(parent) => detect::between(repo, parent, Some(commit))?,
            None => detect::everything(repo, Some(commit))?,
        };
        let policy = change.head.config.removed;
        let base = parent.as_deref().zip(change.base.as_ref());
        let base = base.map(|(commit, it)| Base {
            commit,
            discovery: &it.discovery,
            config: &it.config,
            policy,
        });
        let due: Vec<_> = ranges.iter().map(|range| range.len() >= line.len() - index).collect();
        outstanding.add(Some(commit), &change.selection, base.as_ref(), &due);
        diagnostics = change.selection.diagnostics;
        parent = Some(commit.clone());
    }
    for base in outstanding.removal_bases() {
        let to_head = detect::between(repo, &base, head.commit.as_deref())?;
        outstanding.confirm_removals(&base, &to_head.selection.removed);
    }
    Ok(diagnostics)
}

/// The units that flags add. On a dispatch their dependents follow them.
fn requested(
    head: &Snapshot,
    request: &ApplyRequest,
    is_push: bool,
    outstanding: &Outstanding,
) -> Selection {
    if request.change.all || (request.refresh_only && request.options.units.is_empty()) {
        return select::select_all(&head.discovery);
    }
    let is_new = |id: &_| !outstanding.selection.units.contains_key(id);
    let units = request
        .options
        .units
        .iter()
        .filter(|id| is_new(*id) && head.discovery.unit(id.as_str()).is_some());
    let units = units.map(|id| (id.clone(), vec![Reason::Requested])).collect();
    let mut selection = Selection { units, ..Selection::default() };
    if !is_push {
        select::add_dependents(&head.discovery, &mut selection);
    }
    selection
}
