//! Decides, from its upstreams' results, whether and how a unit is planned.

use std::collections::{BTreeMap, BTreeSet};

use super::model::{BlockPlace, Preview, Site, Upstream};
use super::objects::{Fate, PlannedObject, fate};
use crate::config::PlanSettings;
use crate::model::{
    Edge, EdgeKind, EdgeSource, LookupEdge, NameChange, Reader, ReaderKind, Reads, Unit, UnitId,
};
use crate::plan::Masked;
use crate::wire::result::{Status, UnitResult};

pub struct Upstreams<'a> {
    /// The selected units that come before this one, each with its result if it left one.
    pub results: BTreeMap<&'a UnitId, Option<&'a UnitResult>>,
    /// The results of the units whose outputs Terragrunt reads on the way to this unit's own.
    pub indirect: Vec<&'a UnitResult>,
    /// The unit's look-ups whose makers the change reaches; `None` when there is no base to tell.
    pub reached: Option<Vec<(&'a LookupEdge, NameChange)>>,
    /// The path of this job's checkout.
    pub root: &'a str,
}

impl Upstreams<'_> {
    fn change_to(&self, link: &LookupEdge) -> Option<NameChange> {
        self.reached.iter().flatten().find(|(other, _)| *other == link).map(|(_, change)| *change)
    }

    /// Whether `unit` follows `id` only by look-ups that the change is not known to reach.
    fn is_only_before(&self, unit: &Unit, id: &UnitId) -> bool {
        unit.lookups.iter().any(|link| link.edge.upstream == *id)
            && unit.edges.iter().all(|edge| edge.upstream != *id)
            && self.reached.iter().flatten().all(|(link, _)| link.edge.upstream != *id)
    }
}

#[derive(Debug)]
pub enum Decision {
    /// It is not run, and this is its status.
    DoNotRun(Status),
    /// Nothing that it reads is known to change.
    PlanAsIs,
    /// Something that it may read changes, in the upstreams named.
    PlanAfterUpstreams { changed: Vec<UnitId>, preview: Option<Preview> },
}

/// `may_skip` says that only units among `upstreams` selected it.
pub fn decide(
    unit: &Unit,
    may_skip: bool,
    upstreams: &Upstreams,
    settings: &PlanSettings,
) -> Decision {
    let unplanned = upstreams.results.iter().filter(|(_, result)| {
        result.is_none_or(|result| {
            matches!(result.status, Status::Failed { .. } | Status::NotPlanned { .. })
        })
    });
    let mut unplanned: Vec<_> = unplanned.map(|(id, _)| (*id).clone()).collect();
    unplanned.retain(|id| !upstreams.is_only_before(unit, id));
    if !unplanned.is_empty() {
        return Decision::DoNotRun(Status::NotPlanned { upstreams: unplanned });
    }

    let (mut preview, mut changed, mut waiting) =
        (Preview::default(), BTreeSet::new(), BTreeSet::new());
    for edge in &unit.edges {
        let Some(Some(result)) = upstreams.results.get(&edge.upstream) else { continue };
        if edge.kind == EdgeKind::After && edge.reader.is_none() {
            continue;
        }
        let takes_outputs = takes_outputs(unit, edge);
        if matches!(result.status, Status::Waiting { .. }) {
            if takes_outputs {
                waiting.insert(edge.upstream.to_string());
            } else if *edge.reads() == Reads::Unknown {
                changed.insert(&edge.upstream);
            }
        }
        let Some(plan) = &result.plan else { continue };
        let upstream = Upstream::of(plan, upstreams.root);
        let outputs: Vec<_> =
            upstream.changes.keys().filter(|name| edge.reads().may_read(name)).cloned().collect();
        if !outputs.is_empty() || (*edge.reads() == Reads::Unknown && plan.has_changes()) {
            changed.insert(&edge.upstream);
        }
        if takes_outputs && !outputs.is_empty() {
            preview.add(edge, upstream, outputs);
        } else if takes_outputs && upstream.is_new() && plan.has_changes() {
            // It reads no output that will exist, and yet reading no state at all would fail.
            preview.add(edge, upstream, Vec::new());
        }
    }
    let lost = upstreams.reached.iter().flatten().filter(|(_, it)| *it == NameChange::Lost);
    for link in unit.lookups.iter().chain(lost.map(|(link, _)| *link)) {
        match outlook(link, upstreams) {
            Outlook::Stays => continue,
            Outlook::Waits => drop(waiting.insert(link.edge.upstream.to_string())),
            Outlook::Goes => {
                let reason = format!("it looks up {}, which is destroyed or renamed", link.lookup);
                let (on, reason) =
                    (vec![link.edge.upstream.to_string()], Masked::own_words(reason));
                return Decision::DoNotRun(Status::Waiting { on, reason });
            }
            Outlook::Becomes(object) => preview.add_object(link, object),
        }
        changed.insert(&link.edge.upstream);
    }
    if !waiting.is_empty() {
        let reason = "what it reads is itself waiting for an upstream to be applied".into();
        return Decision::DoNotRun(Status::Waiting { on: waiting.into_iter().collect(), reason });
    }
    if changed.is_empty() && may_skip && settings.skip_unaffected {
        return Decision::DoNotRun(Status::Skipped);
    }
    preview.add_indirect(upstreams);
    let changed: Vec<_> = changed.into_iter().cloned().collect();
    if !settings.previews && !preview.additions.is_empty() {
        let reason =
            "it reads an output or an object that does not exist yet, and previews are off".into();
        return Decision::DoNotRun(Status::Waiting { on: preview.additions, reason });
    }
    let looks_up = preview.sites.iter().any(|site| site.object.is_some());
    if !settings.previews && looks_up {
        let reason = "what it looks up is about to change, and previews are off".into();
        return Decision::DoNotRun(Status::Waiting { on: preview.awaited(), reason });
    }
    match (settings.previews && (looks_up || !preview.upstreams.is_empty())).then_some(preview) {
        None if changed.is_empty() => Decision::PlanAsIs,
        preview => Decision::PlanAfterUpstreams { changed, preview },
    }
}

/// What is about to happen to an object that a unit looks up.
enum Outlook {
    Stays,
    /// Its maker has no plan yet.
    Waits,
    Goes,
    Becomes(PlannedObject),
}

fn outlook(link: &LookupEdge, upstreams: &Upstreams) -> Outlook {
    let change = upstreams.change_to(link);
    let Some(Some(result)) = upstreams.results.get(&link.edge.upstream) else {
        // A cycle or a stage has put the maker later.
        return match change {
            None | Some(NameChange::Lost) => Outlook::Stays,
            Some(it) => Outlook::Becomes(PlannedObject::unknown(link, it == NameChange::New)),
        };
    };
    if matches!(result.status, Status::Waiting { .. }) {
        let may_move = change.is_some() || upstreams.reached.is_none();
        return if may_move { Outlook::Waits } else { Outlook::Stays };
    }
    match result.plan.as_ref().map(|plan| fate(link, plan)) {
        None | Some(Fate::Untouched) => Outlook::Stays,
        Some(Fate::Lost) => Outlook::Goes,
        Some(Fate::Changed(changes)) => {
            Outlook::Becomes(PlannedObject::of(link, &changes, upstreams.root))
        }
    }
}

/// Whether outputs may travel along `edge`.
fn takes_outputs(unit: &Unit, edge: &Edge) -> bool {
    match edge.reader.as_deref() {
        Some(Reader { reads: Reads::Named { required, optional }, .. }) => {
            !required.is_empty() || !optional.is_empty()
        }
        Some(_) => true,
        None => unit.has_unseen_code || !unit.foreign_readers.is_empty(),
    }
}

impl Preview {
    fn add(&mut self, edge: &Edge, upstream: Upstream, outputs: Vec<String>) {
        for name in &outputs {
            let Some(Some(value)) = upstream.changes.get(name) else { continue };
            let label = format!("{}.{name}", edge.upstream);
            if value.has_unknown() && !self.unknowns.contains(&label) {
                self.unknowns.push(label.clone());
            }
            if !upstream.current.contains_key(name) && !self.additions.contains(&label) {
                self.additions.push(label);
            }
        }
        let id = edge.upstream.clone();
        match edge.reader.as_ref().map(|reader| (reader, &reader.kind)) {
            Some((_, ReaderKind::Dependency(mocks))) => {
                if !mocks.skip_outputs && !edge.ambiguous && edge.source == EdgeSource::Dependency {
                    self.dependencies.push(id.clone());
                }
            }
            reader => self.sites.push(Site {
                upstream: id.clone(),
                block: reader.map(|(reader, _)| BlockPlace::of(reader)),
                doubtful: edge.ambiguous || reader.is_none(),
                outputs,
                object: None,
            }),
        }
        self.upstreams.insert(id, upstream);
    }

    fn add_object(
        &mut self,
        LookupEdge { edge, lookup, maker }: &LookupEdge,
        object: PlannedObject,
    ) {
        let label = format!("{}.{}", edge.upstream, maker.address).trim_end_matches('.').to_owned();
        if object.has_unknown() && !self.unknowns.contains(&label) {
            self.unknowns.push(label.clone());
        }
        if object.is_new && !self.additions.contains(&label) {
            self.additions.push(label);
        }
        self.sites.push(Site {
            upstream: edge.upstream.clone(),
            block: Some(BlockPlace {
                calls: lookup.calls.iter().map(|it| (it.name.clone(), it.key.clone())).collect(),
                data_type: lookup.data_type.clone(),
                name: lookup.label.clone(),
                key: lookup.key.clone(),
            }),
            doubtful: false,
            outputs: Vec::new(),
            object: Some(object),
        });
    }

    /// Terragrunt evaluates a dependency's configuration to read its outputs, and that fails on an
    /// output that is not there yet.
    fn add_indirect(&mut self, upstreams: &Upstreams) {
        for result in &upstreams.indirect {
            let Some(plan) = &result.plan else { continue };
            let mut upstream = Upstream::of(plan, upstreams.root);
            upstream.changes.retain(|name, _| !upstream.current.contains_key(name));
            if !upstream.changes.is_empty() {
                self.upstreams.entry(result.unit.clone()).or_insert(upstream);
            }
        }
    }
}

impl BlockPlace {
    fn of(reader: &Reader) -> Self {
        let is_tfe = reader.kind == ReaderKind::TfeOutputs;
        Self {
            calls: reader.calls.iter().map(|call| (call.name.clone(), call.key.clone())).collect(),
            data_type: if is_tfe { super::readers::TFE } else { super::readers::REMOTE_STATE }
                .into(),
            name: reader.name.clone(),
            key: reader.key.clone(),
        }
    }
}
