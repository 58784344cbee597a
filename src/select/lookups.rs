//! Selects the units that look up a name, where the change reaches the block that makes it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::dependents::Dependents;
use super::selection::Selection;
use super::touched::Matcher;
use super::values::Touch;
use crate::diagnostic::{Code, Diagnostic};
use crate::discover::names::Identity;
use crate::discover::{Comparison, Difference, Discovery};
use crate::model::{EdgeKind, Lookup, LookupEdge, Maker, NameChange, Reason, Unit, UnitId};

/// Adds the readers of what the selection makes, and all that is downstream of those.
pub fn add_readers(comparison: &Comparison, matcher: &Matcher, selection: &mut Selection) {
    let (base, head) = (comparison.base.discovery, comparison.head.discovery);
    let mut readers = FxHashMap::<&UnitId, Vec<(&Unit, &LookupEdge)>>::default();
    for unit in &head.units {
        for link in &unit.lookups {
            readers.entry(&link.edge.upstream).or_default().push((unit, link));
        }
    }
    let dependents = Dependents::of(head);
    let mut differences = BTreeMap::new();
    // The units that have gained a reason since they were last looked at.
    let mut pending: Vec<_> = selection.units.keys().cloned().collect();
    while !pending.is_empty() {
        let mut makers: BTreeSet<_> =
            dependents.add(pending.clone(), selection).into_iter().collect();
        makers.extend(pending.drain(..));
        makers.retain(|id| readers.contains_key(id));
        let new = makers.iter().filter(|id| !differences.contains_key(*id));
        let touches = new.filter_map(|id| Touch::of(id, comparison, matcher));
        let files: Vec<_> = touches.map(|touch| touch.changed_files()).collect();
        let found = comparison.of(&files);
        differences.extend(files.iter().map(|(id, _)| (*id).clone()).zip(found));
        for id in &makers {
            let Some(unit) = head.unit(id.as_str()) else { continue };
            let difference = differences.get(id).and_then(Option::as_ref);
            let reasons = selection.units[id].clone();
            let maker = SelectedMaker { unit, base, head, reasons, difference };
            for (reader, link) in &readers[id] {
                let Some(change) = maker.change_to(link) else { continue };
                let reason = Reason::Lookup { link: Box::new((*link).clone()), change };
                if selection.add(&reader.id, reason) {
                    pending.push(reader.id.clone());
                }
            }
        }
    }
}

struct SelectedMaker<'a> {
    unit: &'a Unit,
    base: &'a Discovery,
    head: &'a Discovery,
    reasons: Vec<Reason>,
    difference: Option<&'a Difference>,
}

impl SelectedMaker<'_> {
    fn change_to(&self, link: &LookupEdge) -> Option<NameChange> {
        let id = &self.unit.id;
        let renamed = self.reasons.iter().find_map(|reason| match reason {
            Reason::Renamed { from } => Some(from),
            _ => None,
        });
        let mut now = self.head.names_of(id)?.made.iter();
        let (identity, _) = now.find(|(_, maker)| Arc::ptr_eq(maker, &link.maker))?;
        let earlier = self.base.names_of(renamed.unwrap_or(id));
        if earlier.is_none_or(|names| names.made.iter().all(|(old, _)| old.key != identity.key)) {
            return Some(NameChange::New);
        }
        let (Some(difference), Some(old)) = (self.difference, self.base.unit(id.as_str())) else {
            return Some(NameChange::Reached);
        };
        let address = &link.maker.address;
        let flows_in = |reason: &Reason| match reason {
            Reason::Lookup { link, .. } => difference.draws_on(address, Some(&link.lookup.label)),
            Reason::Upstream { unit } => {
                let edges = self.unit.edges.iter().filter(|edge| edge.kind == EdgeKind::Needs);
                edges.filter(|edge| edge.upstream == *unit).any(|edge| {
                    difference.draws_on(address, edge.reader.as_ref().map(|it| it.name.as_str()))
                })
            }
            _ => false,
        };
        let is_reached = difference.reaches(address)
            || old.state != self.unit.state
            || earlier.is_some_and(|names| names.made.iter().all(|(old, _)| old != identity))
            || self.reasons.iter().any(flows_in);
        is_reached.then_some(NameChange::Reached)
    }
}

/// Selects each unit that still looks up a name which the change takes away, and warns of it.
pub fn account_for_lost_names(base: &Discovery, head: &Discovery, selection: &mut Selection) {
    for old in base.units.iter().filter(|unit| !unit.lookups.is_empty()) {
        let Some(new) = head.unit(old.id.as_str()) else { continue };
        for link in &old.lookups {
            let upstream = &link.edge.upstream;
            let is_removed = selection.removed.iter().any(|removed| removed.id == *upstream);
            if !is_removed && !selection.units.contains_key(upstream) {
                continue;
            }
            let Some(lookup) = still_wanted(base, head, new, link) else { continue };
            let mut link = LookupEdge { lookup: lookup.clone(), ..link.clone() };
            link.edge.at = lookup.at.clone();
            let (reader, address) = (&new.id, &link.maker.address);
            let cause = match (is_removed, address.as_str()) {
                (true, _) => format!("{upstream}, which makes it, is removed"),
                (false, "") => format!("{upstream} no longer makes it"),
                (false, _) => format!("{address} in {upstream} no longer makes it"),
            };
            let message = format!("{reader} still looks up {lookup}, but {cause}");
            let warning = Diagnostic::warning(Code::LostName, message).at(&lookup.at).about(reader);
            let remedy = "keep the name until nothing looks it up, or change the look-up too";
            selection.diagnostics.push(warning.remedy(remedy));
            selection
                .add(reader, Reason::Lookup { link: Box::new(link), change: NameChange::Lost });
        }
    }
}

/// The look-up that `reader` has in place of the base's `link`, if nothing makes its object any more.
fn still_wanted<'a>(
    base: &Discovery,
    head: &'a Discovery,
    reader: &Unit,
    link: &LookupEdge,
) -> Option<&'a Arc<Lookup>> {
    let mut earlier = base.names_of(&reader.id)?.looked_up.iter();
    let (wanted, _) = earlier.find(|(_, lookup)| *lookup == link.lookup)?;
    let own = head.names_of(&reader.id)?;
    let (_, lookup) = own.looked_up.iter().find(|(identity, _)| identity == wanted)?;
    let is_found =
        |(made, _): &&(Identity, Arc<Maker>)| made.key == wanted.key && wanted.finds(made);
    let blocks = |side: &Discovery, unit: &UnitId| -> Vec<String> {
        let made = side.names_of(unit).into_iter().flat_map(|names| &names.made);
        made.filter(is_found).map(|(_, maker)| maker.address.clone()).collect()
    };
    let (upstream, address) = (&link.edge.upstream, &link.maker.address);
    // An edge that a setting drops, or a name that is no longer known, is no loss.
    let is_kept = blocks(head, upstream).contains(address)
        || head.names_of(upstream).is_some_and(|names| names.unknown.contains(address));
    // A namesake that was there before is another object, so only a new block can take over.
    let linked = reader.lookups.iter().filter(|it| it.lookup == *lookup);
    let is_moved = linked.map(|it| &it.edge.upstream).chain([upstream, &reader.id]).any(|unit| {
        let earlier = blocks(base, unit);
        blocks(head, unit).iter().any(|block| !earlier.contains(block))
    });
    (!is_kept && !is_moved).then_some(lookup)
}
