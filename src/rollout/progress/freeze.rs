//! What a unit that Terragrunt excludes for a while means for its readers and for later stages.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::{Progress, Recent};
use crate::model::UnitId;
use crate::wire::result::{Status, UnitResult};
use crate::wire::rollout::Step;

impl Progress<'_> {
    /// Whether `step` is here only because an upstream is excluded, and has nothing to do until that ends.
    pub fn waits_out_freeze<'r>(&'r self, step: &Step, recent: Recent<'r>) -> bool {
        step.dependent
            && step.is_caught_up
            && !step.unfinished
            && step.upstreams.iter().all(|id| self.is_untouched(id, recent))
            && !self.inputs_changed(step, recent, |_| true)
    }

    /// `step`, with each deferred review whose upstreams are applied by now.
    pub fn with_thawed_reviews<'r, 's>(
        &'r self,
        step: &'s Step,
        recent: Recent<'r>,
    ) -> Cow<'s, Step> {
        let is_thawed = |review: &&UnitResult| {
            !review.basis.previews.iter().any(|id| self.is_untouched(id, recent))
        };
        let mut thawed = Cow::Borrowed(step);
        for (at, review) in step.deferred_reviews.iter().filter(is_thawed).enumerate() {
            thawed.to_mut().reviews.insert(at, review.clone());
        }
        thawed
    }

    /// The units that this run has found excluded, and that `step` reads, also through others.
    pub fn excluded_upstreams<'r>(&'r self, step: &Step, recent: Recent<'r>) -> Vec<UnitId> {
        let mut excluded = BTreeSet::new();
        for result in step.upstreams.iter().filter_map(|id| self.latest(id, recent)) {
            excluded.extend(result.is_excluded.then_some(&result.unit));
            excluded.extend(&result.excluded_upstreams);
        }
        excluded.into_iter().cloned().collect()
    }

    /// An earlier attempt's result says nothing once a unit that was excluded then is applied.
    pub(super) fn drop_outdated_results(&mut self) {
        let is_applied = |id| self.result(id).is_some_and(|it| it.status == Status::Applied);
        let outdated =
            self.results.values().filter(|it| it.excluded_upstreams.iter().any(is_applied));
        for id in outdated.map(|result| result.unit.clone()).collect::<Vec<_>>() {
            self.results.remove(&id);
        }
    }

    /// Whether a freeze keeps `step` from going, which this run neither tries nor gives new inputs.
    pub(super) fn stays_excluded(&self, step: &Step) -> bool {
        let has_changed = |id| self.result(id).is_some_and(UnitResult::has_changes);
        let is_frozen = step.was_excluded && !step.upstreams.iter().any(has_changed);
        !step.in_this_run && (is_frozen || self.waits_out_freeze(step, &|_| None))
    }

    fn is_untouched<'r>(&'r self, id: &UnitId, recent: Recent<'r>) -> bool {
        match self.latest(id, recent) {
            Some(result) => result.status == Status::Skipped,
            None => self.idle.contains(id),
        }
    }
}
