//! Whether a removed unit is destroyed, and where in the order.

use std::collections::{BTreeMap, BTreeSet};

use crate::config::{Config, RemovedPolicy};
use crate::discover::Discovery;
use crate::model::{Edge, Reads, Reason, Unit, UnitId};
use crate::select::Selection;
use crate::wire::rollout::{Removal, Step, stage_index};

pub const TAKES_DESTROY: &str = "that takes `removed: destroy` in tfripple.yaml";

/// The tree at which some units were last applied.
pub struct Base<'a> {
    pub commit: &'a str,
    pub discovery: &'a Discovery,
    pub config: &'a Config,
}

/// A removed unit that has no place in the order yet.
pub struct PendingRemoval {
    pub step: Step,
    /// The upstreams whose new code may take away an output that the unit reads. Its destroy
    /// could not be planned after that.
    goes_before: Vec<Loss>,
}

struct Loss {
    upstream: UnitId,
    /// The head's outputs of the upstream can be read, and one is missing.
    is_certain: bool,
}

impl PendingRemoval {
    /// `stage` is the position of the unit's stage among those of `base`.
    pub fn new(
        unit: &Unit,
        stage: Option<usize>,
        diff: &Selection,
        base: &Base,
        (head, config): (&Discovery, &Config),
    ) -> Self {
        let old = stage.map(|stage| &base.config.stages[stage]);
        let now = old.and_then(|old| config.stages.iter().position(|it| it.name == old.name));
        let gate = old.filter(|old| now.is_none() && (old.explicit || old.environment.is_some()));
        let removed = diff.removed.iter().find(|removed| removed.id == unit.id);
        let successor = removed.and_then(|removed| removed.successor.clone());
        let stranded = Reason::UpstreamRemoved { unit: unit.id.clone() };
        let reader = successor
            .as_ref()
            .filter(|id| diff.units.get(*id).is_some_and(|it| it.contains(&stranded)));
        let destroys = config.removed == RemovedPolicy::Destroy;
        let kept = match (reader, &successor) {
            (Some(reader), _) => Some(format!("{reader} still reads its state")),
            (None, Some(id)) => {
                Some(format!("{id} may be the same unit renamed, or use its state"))
            }
            (None, None) if !destroys => Some(TAKES_DESTROY.to_owned()),
            (None, None) => {
                gate.map(|old| format!("its stage {}, which guarded it, is gone too", old.name))
            }
        };
        let is_put_off = reader.is_some() && destroys;
        let removal = Removal { base: base.commit.to_owned(), kept, successor, is_put_off };
        Self {
            step: Step {
                state: unit.known_state().map(ToString::to_string),
                reasons: vec!["removed".to_owned()],
                removal: Some(removal),
                ..Step::new(unit.id.clone(), stage_index(now))
            },
            goes_before: unit.edges.iter().filter_map(|edge| loss(edge, base, head)).collect(),
        }
    }
}

fn loss(edge: &Edge, base: &Base, head: &Discovery) -> Option<Loss> {
    let reads = &edge.reader.as_ref()?.reads;
    let upstream = edge.upstream.clone();
    let Some(now) = &head.unit(upstream.as_str())?.outputs else {
        return Some(Loss { upstream, is_certain: false });
    };
    let is_gone = |name: &String| !now.contains_key(name);
    let loses = match reads {
        Reads::Named { required, .. } => required.keys().any(is_gone),
        Reads::Unknown => {
            base.discovery.unit(upstream.as_str())?.outputs.as_ref()?.keys().any(is_gone)
        }
    };
    loses.then_some(Loss { upstream, is_certain: true })
}

/// Adds the removed units to `steps`, which holds the surviving ones. Each goes after the units that
/// used it, with the last stage among those. It goes last, unless an upstream has to wait for it.
pub fn place(
    steps: &mut Vec<Step>,
    removed: Vec<PendingRemoval>,
    former_dependents: &BTreeMap<UnitId, BTreeSet<UnitId>>,
) {
    if removed.is_empty() {
        return;
    }
    // Each wave gets room behind it for every removed unit, and for the units that wait for those.
    let room = removed.len() + 2;
    let mut position = BTreeMap::new();
    for (index, step) in steps.iter_mut().enumerate() {
        step.wave *= room;
        position.insert(step.unit.clone(), index);
    }
    let last_wave = steps.iter().map(|step| step.wave + room).max().unwrap_or(0);
    let mut losses = Vec::new();
    for (rank, pending) in dependents_first(removed, former_dependents).into_iter().enumerate() {
        let PendingRemoval { mut step, goes_before } = pending;
        let former = former_dependents.get(&step.unit).into_iter().flatten();
        step.waits_for = former.filter(|id| position.contains_key(*id)).cloned().collect();
        let needed_until = step.waits_for.iter().map(|id| steps[position[id]].stage);
        step.stage = needed_until.fold(step.stage, usize::max);
        step.wave = last_wave + 1 + rank;
        if !step.is_kept() {
            losses.extend(goes_before.into_iter().map(|loss| (steps.len(), loss)));
        }
        position.insert(step.unit.clone(), steps.len());
        steps.push(step);
    }
    for (removed, loss) in losses {
        if let Some(&upstream) = position.get(&loss.upstream)
            && (loss.is_certain || steps[removed].stage <= steps[upstream].stage)
        {
            bring_forward(steps, &position, removed, upstream, room);
        }
    }
    let waves: BTreeSet<_> = steps.iter().map(|step| step.wave).collect();
    let numbers: BTreeMap<_, _> = waves.into_iter().zip(0..).collect();
    for step in steps {
        step.wave = numbers[&step.wave];
    }
}

/// Puts the step `removed`, and the removed steps that it waits for, just before `upstream`.
/// Nothing moves if a surviving unit has to go between the two.
fn bring_forward(
    steps: &mut [Step],
    position: &BTreeMap<UnitId, usize>,
    removed: usize,
    upstream: usize,
    room: usize,
) {
    let start = steps[upstream].wave / room * room;
    let mut moving = BTreeSet::from([removed]);
    let mut pending = vec![removed];
    while let Some(index) = pending.pop() {
        for &other in steps[index].waits_for.iter().map(|id| &position[id]) {
            let step = &steps[other];
            if step.removal.is_some() {
                if moving.insert(other) {
                    pending.push(other);
                }
            } else if other == upstream || step.wave > start || step.stage > steps[upstream].stage {
                return;
            }
        }
    }
    let first_removed = steps.partition_point(|step| step.removal.is_none());
    for index in moving {
        steps[index].wave = steps[index].wave.min(start + 1 + index - first_removed);
        steps[index].goes_early = true;
    }
    let id = steps[removed].unit.clone();
    steps[upstream].wave = start + room - 1;
    steps[upstream].waits_for.push(id);
}

fn dependents_first(
    removed: Vec<PendingRemoval>,
    former_dependents: &BTreeMap<UnitId, BTreeSet<UnitId>>,
) -> Vec<PendingRemoval> {
    let ids: Vec<_> = removed.iter().map(|pending| pending.step.unit.clone()).collect();
    let mut left: BTreeMap<_, _> = ids.iter().cloned().zip(removed).collect();
    let (mut ordered, mut path) = (Vec::new(), Vec::<PendingRemoval>::new());
    for id in &ids {
        path.extend(left.remove(id));
        while let Some(pending) = path.last() {
            let mut former = former_dependents.get(&pending.step.unit).into_iter().flatten();
            match former.find_map(|id| left.remove(id)) {
                Some(dependent) => path.push(dependent),
                None => ordered.extend(path.pop()),
            }
        }
    }
    ordered
}
