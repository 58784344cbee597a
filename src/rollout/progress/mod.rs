//! What has become of each step, and so what may go next.

mod freeze;

use std::collections::{BTreeMap, BTreeSet};

use super::inputs;
use crate::discover::Discovery;
use crate::model::{Edge, EdgeKind, LookupEdge, UnitId};
use crate::plan::Mode;
use crate::wire::result::{Status, UnitResult};
use crate::wire::rollout::{Bar, Rollout, Source, Step};

/// How many units a sentence names.
const NAMED: usize = 3;
/// How many a result lists: a whole stage for each unit of the next would be quadratic.
const LISTED: usize = 20;

/// Why a step cannot go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wait {
    /// For the explicit stage with this index, which is no failure.
    Pending(usize),
    Blocked {
        by: Vec<UnitId>,
        reason: String,
    },
}

/// The results of steps that finish while the progress is shared.
pub type Recent<'r> = &'r dyn Fn(&UnitId) -> Option<&'r UnitResult>;

pub struct Progress<'a> {
    rollout: &'a Rollout,
    head: &'a Discovery,
    steps: BTreeMap<&'a UnitId, &'a Step>,
    results: BTreeMap<UnitId, UnitResult>,
    /// Steps with no result that have nothing to apply.
    idle: BTreeSet<&'a UnitId>,
    /// The steps that were not done at the last [`Self::settle`].
    open: Vec<&'a Step>,
}

impl<'a> Progress<'a> {
    pub fn new(rollout: &'a Rollout, head: &'a Discovery, results: Vec<UnitResult>) -> Self {
        let steps = rollout.steps.iter().map(|step| (&step.unit, step)).collect();
        let results = results.into_iter().map(|result| (result.unit.clone(), result)).collect();
        let mut progress =
            Self { rollout, head, steps, results, idle: BTreeSet::new(), open: Vec::new() };
        progress.settle([]);
        progress
    }

    /// Takes in the results of a round.
    pub fn settle(&mut self, results: impl IntoIterator<Item = UnitResult>) {
        self.results.extend(results.into_iter().map(|result| (result.unit.clone(), result)));
        self.drop_outdated_results();
        self.idle.clear();
        self.open.clear();
        for step in &self.rollout.steps {
            if step.is_kept() || self.stays_excluded(step) || self.is_idle(step) {
                self.idle.insert(&step.unit);
            } else if !self.is_done(&step.unit, &|_| None) {
                self.open.push(step);
            }
        }
    }

    pub fn result(&self, unit: &UnitId) -> Option<&UnitResult> {
        self.results.get(unit)
    }

    /// Nothing is left to do in the stage with this index.
    pub fn is_complete(&self, stage: usize) -> bool {
        self.open.iter().all(|step| step.stage != stage)
    }

    pub fn is_open(&self, step: &Step) -> bool {
        !self.is_done(&step.unit, &|_| None)
    }

    /// What keeps `step` from going: an upstream, an earlier stage or a lower order group.
    pub fn wait<'r>(&'r self, step: &Step, recent: Recent<'r>) -> Option<Wait> {
        if let Some(bar) = &step.bar {
            return Some(Wait::Blocked { by: Vec::new(), reason: explain(bar) });
        }
        let upstreams = step.waits_for.iter().filter_map(|id| self.steps.get(id).copied());
        let in_lower_group = |other: &Step| {
            let is_lower = other.group.zip(step.group).is_some_and(|(theirs, own)| theirs < own);
            is_lower && other.stage == step.stage && other.wave < step.wave
        };
        let earlier = self
            .open
            .iter()
            .copied()
            .take_while(|other| !step.goes_early && other.stage <= step.stage);
        let barriers =
            earlier.filter(|other| (1..step.stage).contains(&other.stage) || in_lower_group(other));
        self.wait_for(step, upstreams.chain(barriers), recent)
    }

    /// As [`Self::wait`], but only for the earlier stages that this run leaves out.
    pub fn stage_wait(&self, step: &Step) -> Option<Wait> {
        let earlier = self
            .open
            .iter()
            .copied()
            .take_while(|other| !step.goes_early && other.stage < step.stage);
        self.wait_for(step, earlier.filter(|other| other.stage > 0 && !other.in_this_run), &|_| {
            None
        })
    }

    /// Whether `step` needs no plan: the review skipped it, and nothing that it reads has changed.
    pub fn may_skip<'r>(&'r self, step: &Step, recent: Recent<'r>) -> bool {
        let was_skipped = step.reviews.iter().all(|review| review.status == Status::Skipped);
        let is_covered = self.rollout.refresh_only
            || (step.missing_reviews.is_empty() && !step.reviews.is_empty());
        step.dependent
            && !step.unfinished
            && was_skipped
            && is_covered
            && !self.inputs_changed(step, recent, |_| true)
    }

    /// In a refresh-only run, a unit that an output change reaches gets a normal plan.
    pub fn mode<'r>(&'r self, step: &Step, recent: Recent<'r>) -> Mode {
        let reviewed = step.reviews.iter().find_map(|review| review.plan.as_ref());
        match reviewed {
            _ if step.removal.is_some() => Mode::Destroy,
            _ if !self.rollout.refresh_only || step.dependent => Mode::Normal,
            Some(plan) => plan.mode,
            None if self.inputs_changed(step, recent, inputs::did_something) => Mode::Normal,
            None => Mode::RefreshOnly,
        }
    }

    /// The units that this run has not finished, and that read an output which it may have changed.
    /// What earlier runs did to a frozen unit counts once that is done.
    pub fn readers_left_behind(&self) -> impl Iterator<Item = &'a UnitId> {
        let finished = |id: &UnitId| {
            let step = *self.steps.get(id).filter(|step| step.in_this_run)?;
            Some((step, self.results.get(id).filter(|result| result.status.is_done())?))
        };
        let has_changed = move |edge: &Edge| {
            let Some((upstream, result)) = finished(&edge.upstream) else { return false };
            let did_nothing = self.rollout.refresh_only && !inputs::did_something(result);
            !upstream.is_frozen(result)
                && (upstream.unfinished
                    || (!did_nothing
                        && inputs::may_have_changed(self.rollout, upstream, result, edge.reads())))
        };
        let readers = self.head.units.iter().filter(move |unit| {
            let mut needs = unit.edges.iter().filter(|edge| edge.kind == EdgeKind::Needs);
            let own = finished(&unit.id);
            // On a cycle, a reader may have finished before the maker of what it looks up.
            let has_moved = |link: &LookupEdge| {
                own.is_none_or(|(step, _)| !step.waits_for.contains(&link.edge.upstream))
                    && finished(&link.edge.upstream).is_some_and(|(upstream, result)| {
                        inputs::object_may_have_changed(upstream, result, link)
                    })
            };
            (own.is_none() && needs.any(has_changed)) || unit.lookups.iter().any(has_moved)
        });
        readers.map(|unit| &unit.id)
    }

    /// Only the upstreams whose results `counts` accepts are looked at.
    fn inputs_changed<'r>(
        &'r self,
        step: &Step,
        recent: Recent<'r>,
        counts: fn(&UnitResult) -> bool,
    ) -> bool {
        let Some(unit) = self.head.unit(step.unit.as_str()) else { return false };
        let has_moved = |link: &LookupEdge| {
            let id = &link.edge.upstream;
            match (self.steps.get(id), self.latest(id, recent)) {
                (Some(upstream), Some(result)) => {
                    let may_have_begun = upstream.unfinished || self.rollout.retry;
                    counts(result)
                        && ((may_have_begun && step.upstreams.contains(id))
                            || inputs::object_may_have_changed(upstream, result, link))
                }
                _ => step.upstreams.contains(id) && !self.idle.contains(id),
            }
        };
        let mut needs = unit.edges.iter().filter(|edge| edge.kind == EdgeKind::Needs);
        unit.lookups.iter().any(has_moved)
            || needs.any(|edge| {
                let id = &edge.upstream;
                match (self.steps.get(id), self.latest(id, recent)) {
                    (Some(upstream), Some(result)) => {
                        counts(result)
                            && !(upstream.was_excluded && result.is_excluded)
                            && (upstream.unfinished
                                || inputs::may_have_changed(
                                    self.rollout,
                                    upstream,
                                    result,
                                    edge.reads(),
                                ))
                    }
                    (Some(_), None) => !self.idle.contains(id) && step.dependent,
                    // An earlier run applied it, and what that did is not known here.
                    (None, _) => step.upstreams.contains(id),
                }
            })
    }

    /// Whether `step` has nothing to apply though it has no result: its review at this commit shows
    /// no change. After a merge that is never assumed, since its job may have held it and been lost.
    fn is_idle(&self, step: &Step) -> bool {
        let origin = &self.rollout.origin;
        let is_empty = |review: &UnitResult| {
            let no_changes = review.plan.as_ref().is_some_and(|plan| !plan.has_changes());
            (review.origin.commit == origin.commit && review.origin.dirty == origin.dirty)
                && ((review.status == Status::Skipped && !step.unfinished)
                    || (review.status == Status::Planned && no_changes))
        };
        self.rollout.source == Source::Local
            && !self.results.contains_key(&step.unit)
            && !step.reviews.is_empty()
            && step.missing_reviews.is_empty()
            && step.reviews.iter().all(is_empty)
            && step.waits_for.iter().all(|id| self.is_done(id, &|_| None))
            && !self.inputs_changed(step, &|_| None, |_| true)
    }

    fn latest<'r>(&'r self, id: &UnitId, recent: Recent<'r>) -> Option<&'r UnitResult> {
        recent(id).or(self.results.get(id))
    }

    fn is_done<'r>(&'r self, id: &UnitId, recent: Recent<'r>) -> bool {
        match self.latest(id, recent) {
            Some(result) => result.status.is_done(),
            None => self.idle.contains(id),
        }
    }

    fn wait_for<'r>(
        &'r self,
        step: &Step,
        others: impl Iterator<Item = &'a Step>,
        recent: Recent<'r>,
    ) -> Option<Wait> {
        let mut open: Vec<_> =
            others.filter(|other| !self.is_done(&other.unit, recent)).take(LISTED).collect();
        open.sort_by_key(|other| (other.stage, other.wave, &other.unit));
        open.dedup_by_key(|other| &other.unit);
        let status = |other: &Step| self.latest(&other.unit, recent).map(|it| &it.status);
        let fault = |other: &Step| match status(other) {
            Some(Status::Held { .. }) => Some("is held"),
            Some(Status::Failed { .. }) => Some("failed"),
            Some(Status::Blocked { .. }) => Some("is blocked"),
            _ => None,
        };
        let first = *open.first()?;
        if first.stage > step.stage {
            let (removed, stage) = (&first.unit, &self.rollout.stage_of(first).name);
            let reason = format!(
                "it takes away an output that the removed unit {removed} reads, so stage {stage} \
                 must destroy that unit first"
            );
            return Some(Wait::Blocked { by: vec![removed.clone()], reason });
        }
        let explicit = self.open.iter().find(|other| {
            other.stage < step.stage && !other.in_this_run && self.rollout.stage_of(other).explicit
        });
        if let Some(explicit) =
            explicit.filter(|it| !self.rollout.stage_was_named && it.stage <= first.stage)
        {
            return Some(Wait::Pending(explicit.stage));
        }
        let describe =
            |other: &&Step| format!("{} {}", other.unit, fault(other).unwrap_or("has no result"));
        let mut reason = open.iter().take(NAMED).map(describe).collect::<Vec<_>>().join(", ");
        if open.len() > NAMED {
            reason += ", and more are not applied";
        }
        if first.stage != step.stage {
            let stage = &self.rollout.stage_of(first).name;
            reason = format!("stage {stage} is not applied at this commit: {reason}");
        }
        Some(Wait::Blocked { by: open.iter().map(|other| other.unit.clone()).collect(), reason })
    }
}

fn explain(bar: &Bar) -> String {
    match bar {
        Bar::Overtaken => "a newer commit has taken it over, and only that commit's run applies it",
        Bar::ReviewsNotFetched => "its reviews are not all fetched yet; the next run goes on",
        Bar::TipUnread => {
            "the branch's tip, which may have it again, cannot be read; the next run goes on"
        }
        Bar::Locked(holder) => return format!("it is locked by {holder}"),
        Bar::NotClaimed => "this run does not hold it any more; comment `/tfripple apply` again",
        Bar::PullMoved => "the pull request has been closed or pushed to since the comment",
    }
    .to_owned()
}
