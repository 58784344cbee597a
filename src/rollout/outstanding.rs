//! Adds up what several commits affect or remove.

use std::collections::{BTreeMap, BTreeSet};

use crate::config::{Config, RemovedPolicy};
use crate::discover::Discovery;
use crate::model::{Reason, Unit, UnitId};
use crate::schedule::{self, Schedule};
use crate::select::{Removed, Selection};
use crate::wire::rollout::{Removal, RolloutStage, Step};

/// The tree before a change.
pub struct Base<'a> {
    pub commit: &'a str,
    pub discovery: &'a Discovery,
    pub config: &'a Config,
    /// What the change's own tfripple.yaml, and so its review, said of removed units.
    pub policy: RemovedPolicy,
}

pub struct Outstanding<'a> {
    head: &'a Discovery,
    config: &'a Config,
    stage_of: BTreeMap<&'a UnitId, usize>,
    /// The head's units; removed ones are in the steps alone.
    pub selection: Selection,
    commits: BTreeMap<UnitId, Vec<String>>,
    /// For each unit, those that had an edge to it before an outstanding change.
    former_dependents: BTreeMap<UnitId, BTreeSet<UnitId>>,
    removed: Vec<Gone>,
}

struct Gone {
    step: Step,
    /// For each stage, whether it has yet to apply the commit that removes the unit.
    due: Vec<bool>,
}

impl<'a> Outstanding<'a> {
    pub fn new(head: &'a Discovery, config: &'a Config) -> Self {
        let stages = schedule::stage_of_each(head, config).into_iter().map(index_of);
        Self {
            head,
            config,
            stage_of: head.units.iter().map(|unit| &unit.id).zip(stages).collect(),
            selection: Selection::default(),
            commits: BTreeMap::new(),
            former_dependents: BTreeMap::new(),
            removed: Vec::new(),
        }
    }

    /// Adds one change, oldest first. `due` says for each stage whether it has yet to apply it.
    pub fn add(
        &mut self,
        commit: Option<&str>,
        change: &Selection,
        base: Option<&Base>,
        due: &[bool],
    ) {
        for (id, reasons) in &change.units {
            let stage = self.stage_of.get(id).copied();
            if stage.is_some_and(|stage| !due[stage]) {
                continue;
            }
            self.note(id, commit, base);
            if stage.is_some() {
                let known = self.selection.units.entry(id.clone()).or_default();
                for reason in reasons {
                    if !known.contains(reason) {
                        known.push(reason.clone());
                    }
                }
            }
        }
        let Some(base) = base.filter(|_| !change.removed.is_empty()) else { return };
        let phases = schedule::stage_of_each(base.discovery, base.config);
        let units = base.discovery.units.iter().zip(phases);
        let in_base: BTreeMap<_, _> = units.map(|found| (&found.0.id, found)).collect();
        for removed in &change.removed {
            let back = self.head.unit(removed.id.as_str()).is_some();
            if let Some(&(unit, phase)) = in_base.get(&removed.id).filter(|_| !back) {
                self.note(&removed.id, commit, Some(base));
                self.removed.retain(|gone| gone.step.unit != removed.id);
                let step = self.removal(unit, phase, removed, base);
                self.removed.push(Gone { step, due: due.to_vec() });
            }
        }
    }

    /// Keeps the units removed since `base` that the head, seen from there, may still use.
    pub fn confirm_removals(&mut self, base: &str, to_head: &[Removed]) {
        for Gone { step, .. } in &mut self.removed {
            let found = to_head.iter().find(|removed| removed.id == step.unit);
            let Some(removal) = step.removal.as_mut().filter(|removal| removal.base == base) else {
                continue;
            };
            match found.map(|found| &found.successor) {
                Some(None) => {}
                Some(Some(successor)) => {
                    (removal.kept, removal.successor) =
                        (Some(renamed(successor)), Some(successor.clone()));
                }
                None => removal.kept = Some("a surviving unit may use its state".to_owned()),
            }
        }
    }

    /// The commits from which units would be destroyed.
    pub fn removal_bases(&self) -> BTreeSet<String> {
        let doomed = self.removed.iter().filter(|gone| !gone.step.is_kept());
        doomed.filter_map(|gone| Some(gone.step.removal.as_ref()?.base.clone())).collect()
    }

    /// `schedule` is that of the selection.
    pub fn into_steps(mut self, schedule: &Schedule, stages: &[RolloutStage]) -> Vec<Step> {
        let mut steps = Vec::new();
        for (wave, ids) in schedule.waves.iter().enumerate() {
            steps.extend(ids.iter().map(|id| Step { wave, ..self.survivor(id, schedule) }));
        }
        let mut placed: BTreeMap<_, _> =
            steps.iter().map(|step| (step.unit.clone(), step.stage)).collect();
        for Gone { mut step, due } in self.dependents_first() {
            let former = self.former_dependents.remove(&step.unit).unwrap_or_default();
            step.waits_for = former.into_iter().filter(|id| placed.contains_key(id)).collect();
            // It goes with the last stage that still needs it.
            let needed_until = step.waits_for.iter().map(|id| placed[id]);
            step.stage = needed_until.fold(step.stage, usize::max);
            step.wave = steps.len();
            if due[step.stage] {
                placed.insert(step.unit.clone(), step.stage);
                steps.push(step);
            }
        }
        for step in &mut steps {
            step.in_this_run = stages[step.stage].in_this_run;
            step.commits = self.commits.remove(&step.unit).unwrap_or_default();
        }
        steps.sort_by_key(|step| step.stage);
        steps
    }

    fn note(&mut self, id: &UnitId, commit: Option<&str>, base: Option<&Base>) {
        self.commits.entry(id.clone()).or_default().extend(commit.map(str::to_owned));
        let before = base.and_then(|base| base.discovery.unit(id.as_str()));
        for edge in before.iter().flat_map(|unit| &unit.edges) {
            self.former_dependents.entry(edge.upstream.clone()).or_default().insert(id.clone());
        }
    }

    fn survivor(&self, id: &UnitId, schedule: &Schedule) -> Step {
        let reasons = &self.selection.units[id];
        let upstream = |reason: &Reason| match reason {
            Reason::Upstream { unit } => Some(unit.clone()),
            _ => None,
        };
        let upstreams: Vec<_> = reasons.iter().filter_map(upstream).collect();
        Step {
            group: self.head.unit(id.as_str()).and_then(|unit| unit.order_group),
            reasons: reasons.iter().map(Reason::to_string).collect(),
            dependent: upstreams.len() == reasons.len(),
            upstreams,
            waits_for: schedule.waits_for.get(id).cloned().unwrap_or_default(),
            ..Step::new(id.clone(), self.stage_of[id])
        }
    }

    fn removal(&self, unit: &Unit, phase: Option<usize>, removed: &Removed, base: &Base) -> Step {
        let old = phase.map(|phase| &base.config.stages[phase]);
        let now = old.and_then(|old| self.config.stages.iter().position(|it| it.name == old.name));
        let gated = old.filter(|old| now.is_none() && (old.explicit || old.environment.is_some()));
        let kept = if let Some(successor) = &removed.successor {
            Some(renamed(successor))
        } else if [self.config.removed, base.policy].contains(&RemovedPolicy::Report) {
            Some("that takes `removed: destroy` in tfripple.yaml".to_owned())
        } else {
            gated.map(|old| format!("its stage {}, which guarded it, is gone too", old.name))
        };
        let successor = removed.successor.clone();
        Step {
            reasons: vec!["removed".to_owned()],
            removal: Some(Removal { base: base.commit.to_owned(), kept, successor }),
            ..Step::new(unit.id.clone(), index_of(now))
        }
    }

    /// Each commit lists its own in that order already; this orders them across commits.
    fn dependents_first(&mut self) -> Vec<Gone> {
        let ids: Vec<_> = self.removed.iter().map(|gone| gone.step.unit.clone()).collect();
        let mut left: BTreeMap<_, _> = ids.iter().cloned().zip(self.removed.drain(..)).collect();
        let (mut ordered, mut path) = (Vec::new(), Vec::<Gone>::new());
        for id in &ids {
            path.extend(left.remove(id));
            while let Some(gone) = path.last() {
                let mut former = self.former_dependents.get(&gone.step.unit).into_iter().flatten();
                match former.find_map(|id| left.remove(id)) {
                    Some(dependent) => path.push(dependent),
                    None => ordered.extend(path.pop()),
                }
            }
        }
        ordered
    }
}

/// The default stage comes before the configured ones.
fn index_of(phase: Option<usize>) -> usize {
    phase.map_or(0, |phase| phase + 1)
}

fn renamed(successor: &UnitId) -> String {
    format!("{successor} may be the same unit renamed, or use its state")
}
