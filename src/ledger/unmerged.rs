//! An apply before a merge: from its locks, through its run, to the merge or the way back.

use std::collections::{BTreeMap, BTreeSet};

use super::locks::{Conflicts, Wanted};
use crate::model::UnitId;
use crate::rollout::Progress;
use crate::wire::ledger::{Arrival, Cover, Ledger, LedgerEntry, Merge, Opened, Setback};
use crate::wire::locks::{Holder, Release, Running, Unmerged};
use crate::wire::result::Status;
use crate::wire::rollout::{Rollout, Step};

/// What a run asks for, to apply a pull request's head.
pub struct Claim {
    pub pull: u64,
    pub commit: String,
    /// Every unit that the head affects.
    pub affected: BTreeSet<UnitId>,
    /// The ids on the branch of the units that it renames, and their new ids.
    pub renames: BTreeMap<UnitId, UnitId>,
    pub run: u64,
    /// The units that the run is to apply.
    pub units: Wanted,
}

impl Claim {
    /// The run's units, under their old ids too.
    pub fn to_lock(&self) -> Wanted {
        let renamed = self.renames.iter().filter(|(_, new)| self.units.contains_key(*new));
        let old = renamed.map(|(old, _)| (old.clone(), None));
        old.chain(self.units.clone()).collect()
    }
}

impl Unmerged {
    pub fn is_done(&self, id: &UnitId, commit: &str) -> bool {
        let is_there = |entry: &LedgerEntry| entry.commit.as_deref() == Some(commit);
        self.units.get(id).is_some_and(|entry| is_there(entry) && !entry.is_open())
    }

    /// The units that are still to be applied at the pull request's commit.
    pub fn left(&self) -> impl Iterator<Item = &UnitId> {
        self.units.keys().filter(|id| !self.is_done(id, &self.commit))
    }

    /// The units that are done for now, and that the branch applies after the merge.
    pub fn excluded(&self) -> impl Iterator<Item = &UnitId> {
        let entries = self.units.iter();
        entries.filter(|(_, entry)| entry.setback == Some(Setback::Excluded)).map(|(id, _)| id)
    }

    pub fn is_whole_at(&self, commit: &str) -> bool {
        self.commit == commit && self.left().next().is_none()
    }

    /// The units that it may have changed, each with the newest commit whose code did.
    pub fn changed(&self) -> impl Iterator<Item = (&UnitId, &String)> {
        self.units.iter().filter_map(|(id, entry)| Some((id, entry.tried_at()?)))
    }

    pub fn changed_at(&self, id: &UnitId) -> Option<&String> {
        let under = |id| self.units.get(id)?.tried_at();
        under(id).or_else(|| under(self.renames.get(id)?))
    }

    /// Notes that the run, with its write `serial`, sets out to apply `step` of the head `commit`.
    pub fn open(&mut self, step: &Step, commit: &str, serial: u64) {
        // A destroy runs the code that still has the unit.
        let code = step.removal.as_ref().map_or(commit, |removal| &removal.base);
        let opened = Opened { commit: code.to_owned(), serial: Some(serial), ..Opened::default() };
        self.units.entry(step.unit.clone()).or_default().open(opened);
    }

    /// Enters what the run has seen of the units that it opened.
    pub fn close(&mut self, rollout: &Rollout, progress: &Progress) {
        let serial = rollout.serial();
        for step in rollout.steps_to_run() {
            let result = progress.result(&step.unit);
            let mut previewed = step.reviews.iter().flat_map(|review| &review.basis.previews);
            let waits = result.is_some_and(|result| step.is_frozen(result))
                || previewed.any(|id| self.excluded().any(|excluded| excluded == id));
            let Some(entry) = self.units.get_mut(&step.unit) else { continue };
            let Some(opened) = entry.opened.clone().filter(|it| it.serial == Some(serial)) else {
                continue;
            };
            let Some(done) = result.filter(|result| result.status.is_done()) else {
                entry.note_setback(result);
                continue;
            };
            if done.status == Status::Applied && done.has_changes() {
                entry.tried = Some(opened.commit);
            }
            entry.commit.clone_from(&rollout.origin.commit);
            entry.opened = None;
            entry.setback = waits.then_some(Setback::Excluded);
        }
    }
}

impl Ledger {
    /// Locks all the units of `claim` or none, and notes its run.
    pub fn claim(&mut self, claim: Claim) -> Result<(), Conflicts> {
        let locked = claim.to_lock();
        self.lock(&locked, &Holder::Pull { number: claim.pull })?;
        for id in locked.keys() {
            self.forget_clean(id, Some(claim.pull));
        }
        self.waiters.remove(&claim.pull);
        self.released.remove(&claim.pull);
        // What it has abandoned is still in these states, and so is its own again.
        let is_own_way_back = |id: &&UnitId| self.way_back_of(claim.pull).any(|own| own == *id);
        let tried = |id: &UnitId| Some((id.clone(), self.units.get(id)?.tried_at()?.clone()));
        let taken_again: Vec<_> =
            claim.units.keys().filter(is_own_way_back).filter_map(tried).collect();
        let record = self.unmerged.entry(claim.pull).or_default();
        for (id, commit) in taken_again {
            record.units.entry(id).or_default().tried.get_or_insert(commit);
        }
        record.units.retain(|id, entry| claim.affected.contains(id) || entry.tried_at().is_some());
        // A unit that an earlier head changed, and that is gone from every tree, has no more to do.
        for (_, entry) in record.units.iter_mut().filter(|(id, _)| !claim.affected.contains(*id)) {
            let tried = entry.tried_at().cloned();
            *entry =
                LedgerEntry { commit: Some(claim.commit.clone()), tried, ..Default::default() };
        }
        for id in claim.affected {
            record.units.entry(id).or_default();
        }
        if record.commit != claim.commit {
            record.asked.clear();
        }
        record.commit = claim.commit;
        record.renames.extend(claim.renames);
        record.asked.extend(claim.units.keys().cloned());
        record.running = Some(Running { run: claim.run, units: claim.units.into_keys().collect() });
        Ok(())
    }

    /// Ends the pull request's run, and frees the units that no run has changed. Returns those.
    pub fn end_run(&mut self, pull: u64) -> BTreeSet<UnitId> {
        let locked: Vec<_> = self.locked_by(pull).cloned().collect();
        let Some(record) = self.unmerged.get_mut(&pull) else { return BTreeSet::new() };
        record.running = None;
        for entry in record.units.values_mut().filter(|entry| entry.is_started()) {
            entry.note_setback(None);
        }
        let freed = locked.into_iter().filter(|id| record.changed_at(id).is_none()).collect();
        self.unlock(&freed);
        freed
    }

    /// Frees the pull request's units. Those that it has changed become outstanding, and their way
    /// back to the branch takes an approval.
    pub fn abandon(&mut self, pull: u64) {
        let record = self.release(pull, false);
        self.reopen(pull, &record, record.changed(), None);
    }

    /// The units that have yet to take back what the pull request applied and did not merge.
    pub fn way_back_of(&self, pull: u64) -> impl Iterator<Item = &UnitId> {
        let abandoned = Arrival::Abandoned { number: pull };
        let merges = self.merges.iter().filter(move |merge| merge.arrival == abandoned);
        merges.flat_map(|merge| merge.units.keys().filter(|id| merge.is_owed_by(id)))
    }

    /// Frees the units of a pull request whose merge `head` holds. `is_same(id, commit)` says that
    /// `head` has the unit as that commit had it: then a unit that was done there is done.
    pub fn adopt_merged(&mut self, pull: u64, head: &str, is_same: impl Fn(&UnitId, &str) -> bool) {
        let record = self.release(pull, true);
        let mut adopted = BTreeSet::new();
        for (id, entry) in record.units.iter().filter(|(_, entry)| !entry.is_open()) {
            // A unit that is listed owes something else too, and goes the usual way.
            if !self.units.contains_key(id)
                && entry.setback.is_none()
                && entry.commit.as_ref().is_some_and(|it| is_same(id, it))
            {
                self.entry(id).commit = Some(head.to_owned());
                adopted.insert(id);
            }
        }
        let left = record.changed().filter(|(id, _)| !adopted.contains(id));
        self.reopen(pull, &record, left, Some(head));
    }

    /// Somebody else sets out to apply the unit, so no pull request's finding that it is clean holds.
    pub(super) fn forget_clean(&mut self, id: &UnitId, except: Option<u64>) {
        for (_, record) in self.unmerged.iter_mut().filter(|(pull, _)| Some(**pull) != except) {
            if let Some(entry) = record.units.get_mut(id).filter(|it| it.tried_at().is_none()) {
                *entry = LedgerEntry::default();
            }
        }
    }

    /// The digests of the held plans: those of `pull`'s own apply, or else those of the branch.
    pub fn held_plans(&self, pull: Option<u64>) -> BTreeMap<&String, Vec<&UnitId>> {
        let entries = match pull {
            Some(pull) => self.unmerged.get(&pull).map(|record| &record.units),
            None => Some(&self.units),
        };
        let mut held = BTreeMap::<_, Vec<_>>::new();
        for (id, entry) in entries.into_iter().flatten() {
            if let Some(Setback::Held { digest: Some(digest) }) = &entry.setback {
                held.entry(digest).or_default().push(id);
            }
        }
        held
    }

    fn release(&mut self, pull: u64, is_merged: bool) -> Unmerged {
        self.unlock(&self.locked_by(pull).cloned().collect());
        self.waiters.remove(&pull);
        let record = self.unmerged.remove(&pull).unwrap_or_default();
        if record.changed().next().is_some() {
            self.released.insert(pull, Release { commit: record.commit.clone(), is_merged });
        }
        record
    }

    /// `merged_at` keeps the runs of older commits from these units.
    fn reopen<'a>(
        &mut self,
        pull: u64,
        record: &Unmerged,
        changed: impl Iterator<Item = (&'a UnitId, &'a String)>,
        merged_at: Option<&str>,
    ) {
        let stale = Some(self.serial + 1);
        let mut merge = Merge {
            commit: record.commit.clone(),
            arrival: Arrival::Abandoned { number: pull },
            destroys: true,
            ..Merge::default()
        };
        for (id, tried) in changed {
            let entry = self.entry(id);
            let commit = merged_at.unwrap_or(tried).to_owned();
            entry.opened = Some(Opened { commit, ..Opened::default() });
            entry.tried = Some(tried.clone());
            entry.stale = stale;
            entry.setback = None;
            merge.units.insert(id.clone(), Cover::Missing);
        }
        if !merge.units.is_empty() {
            self.merges.push(merge);
        }
    }
}
