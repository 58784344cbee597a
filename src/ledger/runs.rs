//! What a run's first and last job write.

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
        for step in rollout.steps.iter().filter(|step| step.in_this_run && step.bar.is_none()) {
            let result = progress.result(&step.unit);
            if let Some(result) = result {
                self.note_secret_outputs(result);
            }
            if step.removal.as_ref().is_some_and(|removal| removal.is_put_off) {
                continue;
            }
            let is_done = |result: &UnitResult| result.status.is_done() && !step.is_frozen(result);
            if !step.is_kept() && !result.is_some_and(is_done) {
                self.note_setback(rollout, step, result, serial);
                continue;
            }
            if result.is_some_and(|result| result.mode == Mode::RefreshOnly) {
                self.unopen(step, serial);
            } else if !newer.has(self.commit_of(&step.unit)) {
                self.note_done(step, head, serial, newer);
                closed.push(step.unit.clone());
            }
        }
        let stale = Some(self.serial + 1);
        for id in progress.readers_left_behind() {
            self.entry(id).stale = stale;
            if progress.result(id).is_none() {
                self.end_exclusion(id);
            }
        }
        let floor = &self.floor;
        self.units.retain(|_, entry| entry.is_open() || entry.commit != *floor);
        if !rollout.refresh_only {
            self.move_stages(rollout, progress, head, newer);
        }
        closed
    }

    fn note_done(&mut self, step: &Step, head: &str, serial: u64, newer: &Newer) {
        let entry = self.entry(&step.unit);
        entry.commit = Some(head.to_owned());
        entry.tried = None;
        // Where only a last job writes, runs at different commits can have one serial.
        let is_own = |it: &Opened| it.serial <= Some(serial) && !newer.has(Some(&it.commit));
        if entry.opened.as_ref().is_none_or(is_own) {
            entry.opened = None;
            entry.setback = None;
        }
        entry.stale = entry.stale.filter(|stale| *stale > serial);
        self.spend(step);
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
