//! What only a drift report says.

use std::collections::{BTreeMap, BTreeSet};

use super::unit::{Unit, UnitStatus};
use crate::model::UnitId;
use crate::plan::{Mode, means_the_same};
use crate::rollout::{Invocation, NextAction};

/// Terraform offers to write the state of every unit that reads another's, on every refresh-only
/// plan, though nothing differs. That is no drift, and nor is an output whose `null` became `{}`.
pub fn ignore_state_update(unit: &mut Unit) {
    let Some(plan) = unit.plan.filter(|_| unit.status == UnitStatus::Changed) else { return };
    let refreshes = plan.mode == Mode::RefreshOnly && !plan.drift.is_empty();
    let acts = refreshes || !unit.resources.is_empty() || !plan.invocations.is_empty();
    if !acts && plan.changed_outputs().all(|it| means_the_same(&it.before, &it.after)) {
        unit.status = UnitStatus::Unchanged;
        unit.has_changes = false;
        unit.summary.clear();
        unit.outputs.clear();
    }
}

/// Says how far each unit's drift flows, and how to accept or undo it.
pub fn follow_drift<'a>(units: &mut [Unit<'a>], invocation: &Invocation) {
    let mut next: BTreeMap<&UnitId, Vec<&UnitId>> = BTreeMap::new();
    for unit in &*units {
        let readers = unit.outputs.iter().flat_map(|output| &output.readers);
        next.entry(unit.id).or_default().extend(readers.map(|reader| reader.unit));
        unit.previews.iter().for_each(|upstream| next.entry(upstream).or_default().push(unit.id));
    }
    for unit in units.iter_mut().filter(|unit| unit.has_drifted()) {
        let mut reached = BTreeSet::new();
        let mut pending = vec![unit.id];
        while let Some(id) = pending.pop() {
            pending.extend(next.get(id).into_iter().flatten().filter(|id| reached.insert(**id)));
        }
        unit.reaches = reached.into_iter().filter(|id| *id != unit.id).collect();
        if unit.previews.is_empty() {
            unit.command = Some(way_out(unit, Mode::RefreshOnly).spell(invocation));
            unit.undo_command = Some(way_out(unit, Mode::Normal).spell(invocation));
        }
    }
}

/// The apply that writes a unit's drift into its state, or the normal one that undoes the drift.
/// Only the kind of plan that the check made has a digest. The other is held, and prints its own.
fn way_out(unit: &Unit, mode: Mode) -> NextAction {
    let digest = unit.digest.filter(|_| unit.mode == mode);
    NextAction {
        stage: unit.stage.map(str::to_owned),
        must_name_stage: unit.stage.is_some(),
        units: vec![unit.id.clone()],
        approve: digest.map(str::to_owned).into_iter().collect(),
        refresh_only: mode == Mode::RefreshOnly,
        ..NextAction::default()
    }
}
