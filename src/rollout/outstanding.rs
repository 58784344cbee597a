//! Turns what several diffs select or remove into the steps of a rollout.

use std::collections::{BTreeMap, BTreeSet};

use super::removals::{self, Base, PendingRemoval, TAKES_DESTROY};
use crate::config::Config;
use crate::discover::Discovery;
use crate::model::{Reason, UnitId};
use crate::schedule::{self, Schedule};
use crate::select::{Removed, Selection};
use crate::wire::rollout::{RolloutStage, Step, stage_index};

pub struct Outstanding<'a> {
    head: &'a Discovery,
    config: &'a Config,
    /// The head's units; removed ones are in the steps alone.
    pub selection: Selection,
    /// For each unit, those whose applied code has an edge to it.
    former_dependents: BTreeMap<UnitId, BTreeSet<UnitId>>,
    removed: Vec<PendingRemoval>,
}

impl<'a> Outstanding<'a> {
    pub fn new(head: &'a Discovery, config: &'a Config) -> Self {
        let (selection, former_dependents, removed) = Default::default();
        Self { head, config, selection, former_dependents, removed }
    }

    /// Adds what the diff from `base` to the head says of the units that are `at_base`.
    pub fn add(
        &mut self,
        diff: &Selection,
        base: Option<&Base>,
        at_base: impl Fn(&UnitId) -> bool,
    ) {
        for (id, reasons) in diff.units.iter().filter(|(id, _)| at_base(id)) {
            self.note_edges(id, base, &diff.removed);
            for reason in reasons {
                self.selection.add(id, reason.clone());
            }
        }
        let Some(base) = base.filter(|_| !diff.removed.is_empty()) else { return };
        let stages = schedule::stage_of_each(base.discovery, base.config);
        for removed in diff.removed.iter().filter(|removed| at_base(&removed.id)) {
            let Some(position) = base.discovery.position(removed.id.as_str()) else { continue };
            self.note_edges(&removed.id, Some(base), &diff.removed);
            let (unit, stage) = (&base.discovery.units[position], stages[position]);
            let head = (self.head, self.config);
            self.removed.push(PendingRemoval::new(unit, stage, diff, base, head));
        }
    }

    /// Leaves the resources of a removed unit alone, for the reason `why`.
    pub fn keep(&mut self, id: &UnitId, why: &str) {
        let steps = self.removed.iter_mut().map(|pending| &mut pending.step);
        for removal in steps.filter(|step| step.unit == *id).filter_map(|it| it.removal.as_mut()) {
            removal.kept = Some(why.to_owned());
            removal.is_put_off = false;
        }
    }

    /// Destroys a removed unit that only a pull request ever had, whatever `removed` says. Its
    /// destroy is held for an approval.
    pub fn take_back(&mut self, id: &UnitId) {
        let steps = self.removed.iter_mut().map(|pending| &mut pending.step);
        for step in steps.filter(|step| step.unit == *id) {
            step.takes_back = true;
            if let Some(removal) = &mut step.removal {
                removal.kept.take_if(|why| why == TAKES_DESTROY);
            }
        }
    }

    pub fn is_present(&self, id: &UnitId) -> bool {
        self.head.unit(id.as_str()).is_some()
    }

    /// The removed units, and whether each would be destroyed, now or later.
    pub fn removed(&self) -> Vec<(UnitId, bool)> {
        let is_doomed = |step: &Step| {
            step.removal.as_ref().is_some_and(|it| it.kept.is_none() || it.is_put_off)
        };
        self.removed.iter().map(|it| (it.step.unit.clone(), is_doomed(&it.step))).collect()
    }

    /// `schedule` is that of the selection.
    pub fn into_steps(self, schedule: &Schedule, stages: &[RolloutStage]) -> Vec<Step> {
        let stage_of = schedule::stage_of_each(self.head, self.config);
        let mut steps = Vec::new();
        for (wave, ids) in schedule.waves.iter().enumerate() {
            for position in ids.iter().filter_map(|id| self.head.position(id.as_str())) {
                let unit = &self.head.units[position];
                let reasons = &self.selection.units[&unit.id];
                let upstreams: Vec<_> =
                    reasons.iter().filter_map(Reason::upstream).cloned().collect();
                steps.push(Step {
                    state: unit.known_state().map(ToString::to_string),
                    wave,
                    group: unit.order_group,
                    reasons: reasons.iter().map(Reason::to_string).collect(),
                    dependent: upstreams.len() == reasons.len(),
                    upstreams,
                    waits_for: schedule.waits_for.get(&unit.id).cloned().unwrap_or_default(),
                    ..Step::new(unit.id.clone(), stage_index(stage_of[position]))
                });
            }
        }
        removals::place(&mut steps, self.removed, &self.former_dependents);
        for step in &mut steps {
            step.in_this_run = stages[step.stage].in_this_run;
        }
        steps.sort_by_key(|step| (step.stage, step.wave));
        steps
    }

    fn note_edges(&mut self, id: &UnitId, base: Option<&Base>, removed: &[Removed]) {
        let Some(before) = base.and_then(|base| base.discovery.unit(id.as_str())) else { return };
        // Look-ups may form cycles, which the order of `removed` has broken already.
        let position = |id: &UnitId| removed.iter().position(|it| it.id == *id);
        let lookups = before.lookups.iter().map(|link| &link.edge);
        let lookups = lookups.filter(|edge| position(id) < position(&edge.upstream));
        for edge in before.edges.iter().chain(lookups) {
            self.former_dependents.entry(edge.upstream.clone()).or_default().insert(id.clone());
        }
    }
}
