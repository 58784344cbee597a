//! Units that a change removes or renames, and states that it moves.

use rustc_hash::FxHashMap;

use super::{Removed, Selection};
use crate::diagnostic::{Code, Diagnostic};
use crate::discover::{Discovery, MissingUnit, could_be_same};
use crate::graph::Graph;
use crate::model::{EdgeSource, Reason, StateAddress, UNKNOWN_PART, Unit, UnitId, VariantSource};

/// Sorts the base's units that the head lacks into renamed, removed and merely left out.
pub fn account_for_missing_units(base: &Discovery, head: &Discovery, selection: &mut Selection) {
    if head.missing_units.is_empty() {
        return;
    }
    let by_state: FxHashMap<&StateAddress, &Unit> =
        head.units.iter().filter_map(|unit| Some((unit.state.as_ref()?, unit))).collect();
    let is_vague = |unit: &&Unit| unit.state.as_ref().is_some_and(|state| !state.is_known());
    let vague: Vec<_> = head.units.iter().filter(is_vague).collect();
    let sharer_of = |state: &StateAddress| {
        let may_share =
            |unit: &&Unit| unit.state.as_ref().is_some_and(|it| could_be_same(it, state));
        if state.is_known() {
            vague.iter().copied().find(may_share)
        } else {
            head.units.iter().find(may_share)
        }
    };
    for old in destroy_order(base, head) {
        let Some(MissingUnit { is_deleted, probable_rename }) = head.missing_units.get(&old.id)
        else {
            continue;
        };
        let probable_rename = probable_rename.as_ref().and_then(|id| head.unit(id.as_str()));
        let heir = match &old.state {
            Some(state) if state.is_known() => by_state.get(state).copied(),
            Some(state) if !state.key.contains(UNKNOWN_PART) => {
                probable_rename.filter(|new| new.state == old.state)
            }
            _ => None,
        };
        let is_left_out = |state| head.excluded_states.contains_key(state);
        let why_not_removed = match heir {
            Some(heir) if base.unit(heir.id.as_str()).is_none() => {
                let reason = Reason::Renamed { from: old.id.clone() };
                selection.units.insert(heir.id.clone(), vec![reason]);
                continue;
            }
            Some(heir) => &format!("{} has the same state", heir.id),
            None if !is_deleted && is_split_into_variants(old, head) => continue,
            None if !is_deleted => "its configuration is still there",
            None if old.state.as_ref().is_some_and(is_left_out) => {
                "a unit that is left out has the same state"
            }
            None => {
                selection.diagnostics.extend(probable_rename.map(|new| state_moved(old, new)));
                let sharer = old.state.as_ref().and_then(sharer_of);
                let successor = probable_rename.or(sharer).map(|unit| unit.id.clone());
                selection.removed.push(Removed { id: old.id.clone(), successor });
                continue;
            }
        };
        selection.diagnostics.push(not_removed(old, why_not_removed));
    }
}

/// Whether `old` was a directory's guessed unit, which settings now replace by its real ones.
/// A known state that none of those has is left behind, and that is worth a warning.
fn is_split_into_variants(old: &Unit, head: &Discovery) -> bool {
    let is_guessed = old.state.as_ref().is_none_or(|state| !state.is_known())
        || old.doubts.workspace_use.is_some()
        || !old.doubts.unused_var_files.is_empty();
    let is_declared =
        |new: &Unit| new.dir == old.dir && new.variant_source != VariantSource::Convention;
    old.variant.is_none() && is_guessed && head.units.iter().any(is_declared)
}

fn not_removed(old: &Unit, why: &str) -> Diagnostic {
    let message =
        format!("{} is no longer a unit, but {why}, so it does not count as removed", old.id);
    let remedy = "if its infrastructure should go, destroy it yourself";
    Diagnostic::warning(Code::VanishedUnit, message)
        .in_file(&old.declared_at.path)
        .remedy(remedy)
        .about(&old.id)
}

fn state_moved(old: &Unit, new: &Unit) -> Diagnostic {
    let address = |unit: &Unit| {
        unit.state.as_ref().map_or_else(|| "an unknown place".to_owned(), ToString::to_string)
    };
    let subject = if old.id == new.id {
        format!("the state of {}", old.id)
    } else {
        format!("{} looks renamed to {}, and its state", old.id, new.id)
    };
    let message = format!("{subject} moves from {} to {}", address(old), address(new));
    let remedy =
        "keep the old key or migrate the state before applying, or every resource is created again";
    Diagnostic::warning(Code::StateMoved, message)
        .at(&new.declared_at)
        .remedy(remedy)
        .about(&new.id)
}

/// Warns of each state that moves, and selects the readers that are left reading the old one.
pub fn account_for_lost_states(base: &Discovery, head: &Discovery, selection: &mut Selection) {
    let ids = selection.removed.iter().map(|removed| removed.id.clone());
    let removed: FxHashMap<UnitId, usize> = ids.zip(0..).collect();
    for new in &head.units {
        let Some(old) = base.unit(new.id.as_str()) else { continue };
        if let (Some(then), Some(now)) = (&old.state, &new.state)
            && !could_be_same(then, now)
        {
            selection.diagnostics.push(state_moved(old, new));
        }
        for edge in
            old.edges.iter().filter(|edge| matches!(edge.source, EdgeSource::RemoteState(_)))
        {
            let Some(reader) = &edge.reader else { continue };
            let is_stranded = new.foreign_readers.iter().any(|now| {
                (&now.name, &now.calls, &now.key) == (&reader.name, &reader.calls, &reader.key)
            });
            let upstream = edge.upstream.clone();
            let has_moved = || {
                head.unit(upstream.as_str()).is_some_and(|now| {
                    base.unit(upstream.as_str()).is_some_and(|then| then.state != now.state)
                })
            };
            let (reason, what) = match removed.get(&upstream) {
                Some(position) if is_stranded => {
                    selection.removed[*position].successor.get_or_insert_with(|| new.id.clone());
                    (Reason::UpstreamRemoved { unit: upstream }, "is removed")
                }
                None if is_stranded && has_moved() => {
                    (Reason::Upstream { unit: upstream }, "now writes elsewhere")
                }
                _ => continue,
            };
            selection.add(&new.id, reason);
            let message =
                format!("`{}` read the state of {}, which {what}", reader.name, edge.upstream);
            let remedy = "point it at a state that a unit writes, or remove it";
            let warning = Diagnostic::warning(Code::DanglingDependency, message).at(&reader.at);
            selection.diagnostics.push(warning.remedy(remedy).about(&new.id));
        }
    }
}

/// Dependents before their upstreams, then by id. Units in a cycle come last.
fn destroy_order<'a>(base: &'a Discovery, head: &Discovery) -> Vec<&'a Unit> {
    let is_missing = |unit: usize| head.missing_units.contains_key(&base.units[unit].id);
    let lookups = Graph::lookups(&base.units);
    let lookups = lookups.filter(|link| is_missing(link.dependent) && is_missing(link.upstream));
    let graph = Graph::new(&base.units).with_yielding(lookups.collect());
    let upstreams = |unit: usize| graph.upstreams(unit).map(|link| link.upstream);
    let mut dependents = vec![0usize; base.units.len()];
    (0..base.units.len()).flat_map(upstreams).for_each(|upstream| dependents[upstream] += 1);
    let mut order: Vec<usize> = Vec::new();
    let mut ready: Vec<usize> =
        (0..base.units.len()).filter(|unit| dependents[*unit] == 0).collect();
    while !ready.is_empty() {
        let mut next = Vec::new();
        for upstream in ready.iter().flat_map(|unit| upstreams(*unit)) {
            dependents[upstream] -= 1;
            if dependents[upstream] == 0 {
                next.push(upstream);
            }
        }
        next.sort_unstable();
        order.extend(std::mem::replace(&mut ready, next));
    }
    order.extend((0..base.units.len()).filter(|unit| dependents[*unit] > 0));
    order.into_iter().map(|unit| &base.units[unit]).collect()
}
