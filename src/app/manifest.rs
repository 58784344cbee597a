//! From a detection to the manifest of its run.

use std::collections::BTreeMap;

use super::detect::Detection;
use super::ports::RunInfo;
use crate::check;
use crate::config::RemovedPolicy;
use crate::discover::Discovery;
use crate::model::{Reads, Reason, UnitId};
use crate::rollout;
use crate::schedule::{self, Purpose};
use crate::wire::manifest::{Expected, Finding, Manifest, OutputReader, Read, RemovedUnit, Stage};
use crate::workflows::File;

/// Lists the selection in apply order. It prints nothing.
pub fn of(detection: &Detection, run: &RunInfo) -> Manifest {
    let Detection { head, selection, .. } = detection;
    let order = schedule::schedule(&head.discovery, &head.config, selection, Purpose::Apply);
    let waves = order.waves.iter().enumerate();
    let wave_of: BTreeMap<_, _> =
        waves.flat_map(|(wave, ids)| ids.iter().map(move |id| (id, wave))).collect();
    let stage_of = rollout::stage_indexes(&head.discovery, &head.config);
    let configured = |id| stage_of.get(id)?.checked_sub(1).map(|at| &head.config.stages[at]);
    let in_base = |id: &UnitId| detection.base.as_ref()?.discovery.unit(id.as_str());
    let mut readers = readers(&head.discovery);
    let units = selection.units.iter().map(|(id, reasons)| Expected {
        id: id.clone(),
        wave: wave_of.get(id).copied().unwrap_or_default(),
        stage: configured(id).map(|stage| stage.name.clone()),
        reasons: reasons.iter().map(Reason::to_string).collect(),
        dependent: reasons.iter().all(Reason::is_upstream),
        waits_for: order.waits_for.get(id).cloned().unwrap_or_default(),
        readers: readers.remove(id).unwrap_or_default(),
    });
    let removed = selection.removed.iter().map(|removed| RemovedUnit {
        id: removed.id.clone(),
        destroy: head.config.removed == RemovedPolicy::Destroy && removed.successor.is_none(),
        stage: in_base(&removed.id).and_then(|unit| unit.stage.clone()),
        successor: removed.successor.clone(),
    });
    let diagnostics = head.worth_showing([&selection.diagnostics[..], &order.diagnostics].concat());
    let stages = head.config.stages.iter();
    let mut manifest = Manifest {
        units: units.collect(),
        removed: removed.collect(),
        stages: stages.map(|s| Stage { name: s.name.clone(), explicit: s.explicit }).collect(),
        diagnostics: diagnostics.iter().map(Finding::from).collect(),
        ..Manifest::new(detection.origin(run))
    };
    if let Some(base) = &detection.base {
        manifest.comment_commands = base.tree.is_file(&File::Command.path());
        manifest.before_merge = base.config.apply.before_merge;
        manifest.provider_changes = check::provider_changes(base.side(), head.side());
        let findings = check::new_findings(base.side(), head.side());
        manifest.findings = findings.iter().map(Finding::from).collect();
    }
    manifest.sort();
    manifest
}

/// For each upstream, the units that have a block which reads its outputs.
pub fn readers(discovery: &Discovery) -> BTreeMap<UnitId, Vec<OutputReader>> {
    let mut readers: BTreeMap<UnitId, Vec<OutputReader>> = BTreeMap::new();
    for unit in &discovery.units {
        for edges in unit.edges.chunk_by(|a, b| a.upstream == b.upstream) {
            let mut named = BTreeMap::new();
            let mut reads_any = false;
            for reader in edges.iter().filter_map(|edge| edge.reader.as_ref()) {
                let Reads::Named { required, optional } = &reader.reads else {
                    reads_any = true;
                    continue;
                };
                for (name, at) in optional {
                    named.entry(name.clone()).or_insert(Read { at: at.clone(), optional: true });
                }
                for (name, at) in required {
                    named.insert(name.clone(), Read { at: at.clone(), optional: false });
                }
            }
            if reads_any || !named.is_empty() {
                let reader = OutputReader { unit: unit.id.clone(), outputs: named, reads_any };
                readers.entry(edges[0].upstream.clone()).or_default().push(reader);
            }
        }
    }
    readers
}
