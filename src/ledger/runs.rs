//! What a run's first and last job write.

use std::collections::BTreeSet;

use super::entries::Newer;
use crate::model::UnitId;
use crate::plan::Mode;
use crate::rollout::Progress;
use crate::wire::ledger::{Ledger, Opened};
use crate::wire::result::UnitResult;
use crate::wire::rollout::{Rollout, Step};

impl Ledger {
    /// Notes that the run of `rollout`, whose first write has `serial`, sets out to apply the unit.
    /// A later run's mark stays.
    pub fn open(&mut self, id: &UnitId, rollout: &Rollout, serial: u64, newer: &Newer) {
        if self.is_overtaken(id, newer) {
            return;
        }
        let entry = self.entry(id);
        if entry.opened.as_ref().is_none_or(|opened| opened.serial <= Some(serial)) {
            let commit = rollout.origin.commit.clone().unwrap_or_default();
            let destroys =
                rollout.steps.iter().any(|step| step.removal.is_some() && step.unit == *id);
            entry.open(Opened { commit, serial: Some(serial), run: rollout.run, destroys });
        }
        self.forget_clean(id, None);
    }

    /// Enters what the run has seen. `serial` is that of the ledger which its first job left: a
    /// mark that was made after that is another run's, and stays. Returns the units that it closed.
    pub fn close(
        &mut self,
        rollout: &Rollout,
        progress: &Progress,
        serial: u64,
        newer: &Newer,
    ) -> Vec<UnitId> {
        let Some(head) = &rollout.origin.commit else { return Vec::new() };
        let mut closed = Vec::new();
        let left_frozen =
            rollout.steps.iter().filter(|step| step.was_excluded && !step.in_this_run);
        let mut frozen: BTreeSet<_> = left_frozen.clone().map(|step| &step.unit).collect();
        for step in rollout.steps.iter().filter(|step| step.in_this_run && step.bar.is_none()) {
            let result = progress.result(&step.unit);
            if let Some(result) = result {
                self.note_secret_outputs(result);
            }
            if step.removal.as_ref().is_some_and(|removal| removal.is_put_off) {
                continue;
            }
            if let Some(result) = result.filter(|result| waits_out_freeze(step, result, &frozen)) {
                frozen.insert(&step.unit);
                let excluded = UnitResult { is_excluded: true, ..result.clone() };
                self.note_setback(rollout, step, Some(&excluded), serial);
                continue;
            }
            if !step.is_kept() && !result.is_some_and(|result| result.status.is_done()) {
                self.note_setback(rollout, step, result, serial);
                continue;
            }
            if result.is_some_and(|result| result.mode == Mode::RefreshOnly) {
                self.unopen(step, serial);
            } else if !newer.has(self.commit_of(&step.unit)) {
                self.note_done(step, head, serial);
                closed.push(step.unit.clone());
            }
        }
        for step in left_frozen.filter(|step| step.upstreams.iter().any(|id| closed.contains(id))) {
            self.end_exclusion(&step.unit);
        }
        self.mark_stale(progress.readers_left_behind(&frozen));
        let floor = &self.floor;
        self.units.retain(|_, entry| entry.is_open() || entry.commit != *floor);
        if !rollout.refresh_only {
            self.move_stages(rollout, progress, head, newer);
        }
        closed
    }

    /// The units with no changes, though the run has changed an upstream that is listed as excluded.
    pub fn idle_readers_of_excluded<'a>(
        &self,
        rollout: &'a Rollout,
        progress: &Progress,
    ) -> Vec<&'a UnitId> {
        let has_changes = |id: &UnitId| progress.result(id).is_some_and(UnitResult::has_changes);
        let readers = rollout.steps_to_run().filter(|step| {
            step.upstreams.iter().any(|id| self.was_excluded(id) && has_changes(id))
        });
        readers.map(|step| &step.unit).filter(|id| !has_changes(id)).collect()
    }

    /// Notes that what these units read may have changed since they were applied.
    pub fn mark_stale(&mut self, ids: Vec<&UnitId>) {
        let stale = Some(self.serial + 1);
        for id in ids {
            self.entry(id).stale = stale;
        }
    }

    fn note_done(&mut self, step: &Step, head: &str, serial: u64) {
        let entry = self.entry(&step.unit);
        entry.commit = Some(head.to_owned());
        entry.tried = None;
        if entry.opened.as_ref().is_none_or(|opened| opened.serial <= Some(serial)) {
            entry.opened = None;
            entry.setback = None;
        }
        entry.stale = entry.stale.filter(|stale| *stale > serial);
        self.spend(&step.unit, &step.commits);
    }

    fn note_setback(
        &mut self,
        rollout: &Rollout,
        step: &Step,
        result: Option<&UnitResult>,
        serial: u64,
    ) {
        let Some(entry) = self.units.get_mut(&step.unit) else { return };
        if entry.opened.as_ref().is_none_or(|opened| opened.serial != Some(serial)) {
            return;
        }
        let may_have_begun = entry.note_setback(result);
        // Drift that nobody accepted is no work that the unit owes.
        if rollout.refresh_only && !may_have_begun {
            self.unopen(step, serial);
        }
    }

    /// Takes this run's mark back, from a unit that was not open before.
    fn unopen(&mut self, step: &Step, serial: u64) {
        let entry = self.entry(&step.unit);
        let is_own = entry.opened.as_ref().is_some_and(|opened| opened.serial == Some(serial));
        if is_own && !step.unfinished {
            entry.opened = None;
            entry.setback = None;
        }
    }

    /// Notes `head` for each stage of the run that has nothing outstanding.
    pub fn move_stages(
        &mut self,
        rollout: &Rollout,
        progress: &Progress,
        head: &str,
        newer: &Newer,
    ) {
        for (index, stage) in rollout.stages.iter().enumerate() {
            let moves = stage.in_this_run && progress.is_complete(index);
            if moves && !newer.has(self.stages.get(&stage.name)) {
                self.stages.insert(stage.name.clone(), head.to_owned());
            }
        }
    }
}

/// Whether Terragrunt has excluded a unit that still owes a change afterwards. A reader that was
/// previewed against a `frozen` unit waits with it, so that its review is not spent.
pub(super) fn waits_out_freeze(
    step: &Step,
    result: &UnitResult,
    frozen: &BTreeSet<&UnitId>,
) -> bool {
    if result.is_excluded {
        let was_never_planned = !step.reviews.is_empty()
            && step.missing_reviews.is_empty()
            && step.reviews.iter().all(|review| review.is_excluded);
        return !was_never_planned;
    }
    let mut previewed = step.reviews.iter().flat_map(|review| &review.basis.previews);
    result.status.is_done() && previewed.any(|id| frozen.contains(id))
}
