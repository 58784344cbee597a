//! An output that passes on another unit's sensitive output counts as sensitive too.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::discover::candidate::Candidate;
use crate::model::Unit;

/// `units` are those of `all`, in its order.
pub fn spread_sensitivity(all: &[Arc<Candidate>], units: &mut [Unit]) {
    let mut relays_of = FxHashMap::<usize, Vec<(usize, String)>>::default();
    for (position, unit) in units.iter().enumerate().filter(|(at, _)| !all[*at].relays.is_empty()) {
        for edge in &unit.edges {
            if let Some(reader) = &edge.reader
                && let Ok(upstream) = units.binary_search_by(|unit| unit.id.cmp(&edge.upstream))
            {
                relays_of.entry(upstream).or_default().push((position, reader.name.clone()));
            }
        }
    }
    let sensitive = |unit: usize| {
        let outputs = units[unit].outputs.iter().flat_map(|outputs| outputs.iter());
        outputs.filter(|(_, output)| output.sensitive).map(move |(name, _)| (unit, name.clone()))
    };
    let mut pending: Vec<_> = relays_of.keys().copied().flat_map(sensitive).collect();
    while let Some((upstream, secret)) = pending.pop() {
        for (dependent, block) in relays_of.get(&upstream).into_iter().flatten() {
            let relays = all[*dependent].relays.iter();
            for (name, _) in relays.filter(|(_, used)| used.may_be_of(block, &secret)) {
                let outputs = units[*dependent].outputs.as_mut();
                let output = outputs.and_then(|it| Arc::make_mut(it).get_mut(name.as_str()));
                if output.is_some_and(|output| !std::mem::replace(&mut output.sensitive, true)) {
                    pending.push((*dependent, name.to_string()));
                }
            }
        }
    }
}
