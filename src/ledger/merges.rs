//! The merges that units still owe, and the reviews that came with them.

use std::collections::{BTreeMap, BTreeSet};

use super::entries::Newer;
use crate::model::UnitId;
use crate::text::short;
use crate::wire::ledger::{Absence, Arrival, Cover, Ledger, Merge, MergedPull, Opened};
use crate::wire::result::{Phase, Status, UnitResult};
use crate::wire::rollout::{Bar, Step};

/// The results of a merged pull request's final head.
#[derive(Clone, Debug)]
pub struct PullReview {
    pub results: BTreeMap<UnitId, UnitResult>,
    pub absence: Absence,
}

impl PullReview {
    /// Takes the results of the final head alone. A later one for a unit replaces an earlier.
    pub fn new(pull: &MergedPull, found: Vec<UnitResult>, absence: Absence) -> Self {
        let counts = |result: &UnitResult| {
            result.phase == Phase::Plan && result.origin.is_pull_request_at(pull.number, &pull.head)
        };
        let results = found.into_iter().filter(counts).map(|result| (result.unit.clone(), result));
        Self { results: results.collect(), absence }
    }

    /// Gives `step` its result, or a clause on why the pull request `number` has none.
    pub fn attach_to(&self, step: &mut Step, number: u64) {
        let Some(result) = self.results.get(&step.unit) else {
            step.missing_reviews.push(lacks_result(number, self.absence));
            return;
        };
        step.reviews.push(result.clone());
        // A reader may have been skipped only because its upstream was never planned.
        if result.status == Status::Skipped
            && !result.is_excluded
            && let Some(excluded) = step
                .upstreams
                .iter()
                .filter_map(|id| self.results.get(id))
                .find(|it| it.is_excluded)
        {
            step.missing_reviews
                .push(format!("pull request #{number} has no plan of {}", excluded.unit));
        }
    }

    fn cover(&self, id: &UnitId) -> Cover {
        match self.results.get(id) {
            None => Cover::Missing,
            Some(result) if result.status != Status::Planned => Cover::Unplanned,
            Some(result) if result.basis.previews.is_empty() => Cover::Planned,
            Some(_) => Cover::Previewed,
        }
    }

    /// The commit on top of which every result was planned, if there is one such commit.
    fn planned_on(&self) -> Option<String> {
        let mut bases = self.results.values().map(|result| &result.origin.base);
        let first = bases.next()?;
        first.clone().filter(|_| bases.all(|base| base == first))
    }
}

impl Cover {
    /// The unit has yet to apply the merge.
    pub fn is_owed(self) -> bool {
        self != Self::Applied
    }

    /// As [`Self::is_owed`], and the unit does not just wait for an excluded upstream.
    pub fn is_due(self) -> bool {
        self.is_owed() && self != Self::Deferred
    }

    /// The merge's own review of the unit exists, and an apply would use it.
    fn has_review(self) -> bool {
        matches!(self, Self::Planned | Self::Previewed | Self::Unplanned | Self::Deferred)
    }
}

impl Merge {
    pub fn pull(&self) -> Option<&MergedPull> {
        match &self.arrival {
            Arrival::Pull { pull, .. } => Some(pull),
            _ => None,
        }
    }

    /// The pull request whose comment tells what has become of this commit's units.
    pub fn told_to(&self) -> Option<u64> {
        match &self.arrival {
            Arrival::Pull { pull, .. } => Some(pull.number),
            Arrival::Abandoned { number } => Some(*number),
            _ => None,
        }
    }

    pub fn is_owed_by(&self, id: &UnitId) -> bool {
        self.units.get(id).is_some_and(|cover| cover.is_owed())
    }

    fn is_due_from(&self, id: &UnitId) -> bool {
        self.units.get(id).is_some_and(|cover| cover.is_due())
    }

    /// Whether an apply of the unit would look for its result among this merge's reviews.
    pub fn is_consulted_for(&self, id: &UnitId) -> bool {
        self.units.get(id).is_some_and(|cover| cover.has_review() || *cover == Cover::Missing)
    }

    /// Whether it has reviews that are still needed, and that the store does or does not keep.
    pub fn has_reviews(&self, in_store: bool) -> bool {
        matches!(self.arrival, Arrival::Pull { kept, .. } if kept == in_store)
            && self.units.values().any(|cover| cover.has_review())
    }

    /// Notes the pull request that brought the merge, and what its review says of each unit.
    pub fn came_by(&mut self, pull: MergedPull, review: &PullReview, kept: bool) {
        for (id, cover) in &mut self.units {
            if cover.is_due() && *cover != Cover::Replaced {
                *cover = review.cover(id);
            }
        }
        let (planned_on, absence) = (review.planned_on(), review.absence);
        self.arrival = Arrival::Pull { pull, planned_on, absence, kept };
    }
}

impl Ledger {
    /// The pull requests whose reviews the store must keep.
    pub fn kept_pulls(&self) -> BTreeSet<u64> {
        let kept = self.merges.iter().filter(|merge| merge.has_reviews(true));
        kept.filter_map(|merge| Some(merge.pull()?.number)).collect()
    }

    /// A unit that is renamed with its state still owes what it owed under its old id.
    pub fn note_rename(&mut self, from: &UnitId, to: &UnitId) {
        for merge in &mut self.merges {
            match merge.units.get(from) {
                None | Some(Cover::Applied) => {}
                Some(cover) if *cover == Cover::Missing || merge.edited.contains(from) => {
                    merge.units.insert(to.clone(), Cover::Missing);
                }
                Some(_) => drop(merge.units.insert(to.clone(), Cover::Replaced)),
            }
        }
    }

    /// Opens each unit that owes a merge, since a lost run may have applied it there. `untried` are
    /// the commits that no run can have seen.
    pub fn presume_opens(&mut self, untried: &[String]) {
        let merges = self.merges.iter().rev().filter(|merge| !untried.contains(&merge.commit));
        let owed: Vec<_> = merges
            .flat_map(|merge| {
                let ids = merge.units.keys().filter(|id| merge.is_due_from(id));
                ids.map(|id| (id.clone(), merge.commit.clone()))
            })
            .collect();
        for (id, commit) in owed {
            self.entry(&id).opened.get_or_insert(Opened { commit, ..Opened::default() });
        }
    }

    /// Marks the reviews that later ones replace. A plan on top of an earlier merge shows all that
    /// is left of that merge. An earlier preview stays, since the later pull request may not have
    /// planned that preview's upstream.
    pub fn replace_reviews(&mut self, mut is_ancestor: impl FnMut(&str, &str) -> bool) {
        // For each unit, the commit on top of which its newest plan was made.
        let mut seen_up_to = BTreeMap::<UnitId, String>::new();
        for merge in self.merges.iter_mut().rev() {
            for (id, cover) in &mut merge.units {
                let is_replaceable = matches!(cover, Cover::Planned | Cover::Unplanned)
                    && !merge.edited.contains(id);
                let base = seen_up_to.get(id).filter(|_| is_replaceable);
                if base.is_some_and(|base| is_ancestor(&merge.commit, base)) {
                    *cover = Cover::Replaced;
                } else if let Arrival::Pull { planned_on: Some(base), .. } = &merge.arrival
                    && matches!(cover, Cover::Planned | Cover::Previewed)
                {
                    seen_up_to.entry(id.clone()).or_insert_with(|| base.clone());
                }
            }
        }
    }

    /// Tells `step` which of the merges up to this run's commit it owes.
    pub fn attach_merges(&self, step: &mut Step, newer: &Newer) {
        step.is_caught_up = true;
        for merge in self.owed_by(&step.unit.clone(), newer) {
            step.is_caught_up &= !merge.is_due_from(&step.unit);
            step.commits.push(merge.commit.clone());
            if let Arrival::Abandoned { number } = merge.arrival {
                step.takes_back |= !self.owes_merge_of(&step.unit, number);
            }
            if let Some(pull) = merge.told_to().filter(|pull| !step.pulls.contains(pull)) {
                step.pulls.push(pull);
            }
        }
    }

    /// Gives `step` the reviews of the merges that it owes, and a clause for each that has none.
    pub fn attach_reviews(
        &self,
        step: &mut Step,
        newer: &Newer,
        reviews: &BTreeMap<u64, PullReview>,
    ) {
        let id = &step.unit.clone();
        let owed: Vec<_> = self.owed_by(id, newer).collect();
        // The review that stands for these merges is of a commit that this run does not have.
        if owed.last().is_some_and(|merge| !merge.is_consulted_for(id))
            && newer.has(self.floor.as_ref())
        {
            step.bar.get_or_insert(Bar::Overtaken);
        }
        let mut heard = BTreeSet::new();
        for merge in owed.into_iter().filter(|merge| merge.is_consulted_for(id)) {
            let commit = short(&merge.commit);
            if merge.edited.contains(id) {
                step.missing_reviews
                    .push(format!("merge commit {commit} has edits that its pull request lacked"));
            }
            let number = match &merge.arrival {
                Arrival::Pull { pull, .. } if !heard.insert(pull.number) => continue,
                Arrival::Pull { pull, .. } => Some(pull.number),
                Arrival::Unknown => None,
                Arrival::Direct => {
                    step.missing_reviews.push(format!("commit {commit} came with no pull request"));
                    continue;
                }
                // The review of its final head shows what is left to do.
                Arrival::Abandoned { number } if self.owes_merge_of(id, *number) => continue,
                Arrival::Abandoned { number } => {
                    step.missing_reviews.push(format!(
                        "it takes back what pull request #{number} applied and did not merge"
                    ));
                    continue;
                }
                Arrival::Rewrite => {
                    step.missing_reviews
                        .push(format!("a force push dropped what followed {commit}"));
                    continue;
                }
            };
            let Some((number, review)) = number.and_then(|it| reviews.get_key_value(&it)) else {
                step.bar.get_or_insert(Bar::ReviewsNotFetched);
                continue;
            };
            if merge.is_due_from(id) {
                review.attach_to(step, *number);
            } else if let Some(mut deferred) = review.results.get(id).cloned() {
                deferred.basis.previews.retain(|upstream| self.owes_merge_of(upstream, *number));
                step.deferred_reviews.push(deferred);
            }
        }
    }

    /// Whether the unit of `step` has yet to apply any of that step's merges.
    pub fn owes_any_of(&self, step: &Step) -> bool {
        let mut merges = self.merges.iter().filter(|merge| step.commits.contains(&merge.commit));
        merges.any(|merge| merge.is_owed_by(&step.unit))
    }

    /// Whether the merge that removed the unit was reviewed as one that destroys it.
    pub fn was_removed_to_destroy(&self, id: &UnitId) -> bool {
        self.merges.iter().rfind(|merge| merge.is_owed_by(id)).is_some_and(|merge| merge.destroys)
    }

    /// Whether the unit has yet to take back what a pull request applied and did not merge.
    pub fn owes_way_back(&self, id: &UnitId) -> bool {
        let is_abandoned = |merge: &&Merge| matches!(merge.arrival, Arrival::Abandoned { .. });
        self.merges.iter().filter(is_abandoned).any(|merge| merge.is_owed_by(id))
    }

    /// Notes that the comment of `pull` shows the outcome with this `digest` for `stage`, which
    /// lists `units`.
    pub fn note_told(&mut self, pull: u64, stage: &str, digest: &str, units: &BTreeSet<UnitId>) {
        let is_of_pull = |merge: &&mut Merge| merge.told_to() == Some(pull);
        for merge in self.merges.iter_mut().filter(is_of_pull) {
            merge.told.insert(stage.to_owned(), digest.to_owned());
            merge.units.retain(|id, cover| cover.is_owed() || !units.contains(id));
        }
        self.merges.retain(|merge| !merge.units.is_empty());
    }

    /// Spends the reviews of the merges that `step` has applied. One that previewed an upstream which
    /// still owes the merge is not used up.
    pub(super) fn spend(&mut self, step: &Step) {
        let id = &step.unit;
        let deferred_pull = |review: &UnitResult| {
            let mut awaited = review.basis.previews.iter().filter(|it| step.waits_for.contains(it));
            let number = review.origin.pull_request?;
            awaited.any(|upstream| self.owes_merge_of(upstream, number)).then_some(number)
        };
        let reviews = step.reviews.iter().chain(&step.deferred_reviews);
        let deferred: Vec<_> = reviews.filter_map(deferred_pull).collect();
        let is_applied =
            |merge: &&mut Merge| merge.is_owed_by(id) && step.commits.contains(&merge.commit);
        for merge in self.merges.iter_mut().filter(is_applied) {
            let is_deferred = merge.pull().is_some_and(|pull| deferred.contains(&pull.number));
            if is_deferred && !merge.edited.contains(id) {
                merge.units.insert(id.clone(), Cover::Deferred);
            } else if merge.told_to().is_some() {
                merge.units.insert(id.clone(), Cover::Applied);
            } else {
                merge.units.remove(id);
            }
        }
        self.merges.retain(|merge| !merge.units.is_empty());
    }

    /// A unit that is not outstanding owes nothing, as when its change was reverted in time.
    pub(super) fn drop_merges_of_all_but(&mut self, outstanding: &BTreeSet<UnitId>) {
        for merge in &mut self.merges {
            merge.units.retain(|id, cover| !cover.is_owed() || outstanding.contains(id));
        }
        self.merges.retain(|merge| !merge.units.is_empty());
    }

    fn owes_merge_of(&self, id: &UnitId, pull: u64) -> bool {
        let is_of_pull = |merge: &&Merge| merge.pull().is_some_and(|it| it.number == pull);
        self.merges.iter().filter(is_of_pull).any(|merge| merge.is_owed_by(id))
    }

    fn owed_by(&self, id: &UnitId, newer: &Newer) -> impl Iterator<Item = &Merge> {
        self.merges.iter().filter(|merge| merge.is_owed_by(id) && !newer.has(Some(&merge.commit)))
    }
}

fn lacks_result(number: u64, absence: Absence) -> String {
    let why = match absence {
        Absence::Expired => "has results that have expired or are deleted",
        Absence::Unreadable => "has results that this version of tfripple cannot read",
        Absence::Late => "was planned only after it was merged",
        Absence::NoResult => "has no result for it at its final commit",
    };
    format!("pull request #{number} {why}")
}
