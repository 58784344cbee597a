//! A report on plans that the user made.

use std::collections::BTreeSet;

use anyhow::{Context as _, Result};

use super::request::{Loaded, PlanFile, ReportRequest};
use crate::app::context::Context;
use crate::app::detect::{self, Detection, Snapshot};
use crate::app::manifest;
use crate::config::ReportSettings;
use crate::config::document::nearest;
use crate::model::{Unit, UnitId};
use crate::plan::{self, CodeFacts, KnownSecrets, Masker, Mode, Reading};
use crate::tree::decode_text;
use crate::wire::manifest::{Expected, Manifest};
use crate::wire::result::{Status, UnitResult};

pub fn load(cx: Context, request: &ReportRequest, settings: &ReportSettings) -> Result<Loaded> {
    let plans = &request.plans;
    let wants_units = cx.repository.is_some() && plans.iter().any(|plan| plan.is_named);
    let detection = (wants_units || request.expect).then(|| detect_or_snapshot(cx, request));
    let detection = detection.transpose()?;
    let ids: BTreeSet<_> = plans.iter().map(|plan| &plan.id).collect();

    // What one plan marks as secret may turn up unmarked in another.
    let mut shared = Masker::new(settings);
    if plans.len() > 1 {
        let marks_only = KnownSecrets { show_foreign_state: true, ..KnownSecrets::default() };
        for plan in plans {
            read(plan, |bytes| plan::learn_secrets(bytes, &marks_only, &mut shared))?;
        }
    }
    let mut manifest = match &detection {
        Some(detection) => manifest::of(detection, cx.run),
        None => Manifest::new(cx.run.origin()),
    };
    let mut results = Vec::new();
    for given in plans {
        let found =
            detection.as_ref().filter(|_| given.is_named).and_then(|d| find(cx, d, &given.id));
        let mut reading =
            Reading { ignore_drift: settings.ignore_drift.clone(), ..Reading::default() };
        reading.secrets.show_foreign_state = settings.show_foreign_state;
        if let Some((unit, Snapshot { discovery, tree, .. })) = found {
            let units = &discovery.units;
            reading.secrets =
                KnownSecrets::for_unit(unit, units, settings).with_inputs(unit, units, tree, &ids);
            reading.code =
                unit.module.as_ref().map(|dir| CodeFacts::of_tree(tree, dir)).unwrap_or_default();
        }
        if request.refresh_only {
            reading.mode = Mode::RefreshOnly;
        }
        let plan = read(given, |bytes| plan::read(bytes, &reading, &mut shared.clone()))?;
        let result = UnitResult::new(&given.id, &manifest.origin, Status::Planned);
        results.push(UnitResult { mode: plan.mode, plan: Some(plan), ..result });
    }

    let mut not_given = Vec::new();
    if !request.expect {
        let absent = manifest.units.extract_if(.., |unit| !ids.contains(&unit.id));
        not_given.extend(absent.map(|unit| unit.id));
        manifest.removed.retain(|unit| !unit.destroy || ids.contains(&unit.id));
    }
    let mut readers = detection.map(|d| manifest::readers(&d.head.discovery)).unwrap_or_default();
    let listed: BTreeSet<_> = manifest.ids().cloned().collect();
    for id in ids.into_iter().filter(|id| !listed.contains(*id)) {
        let readers = readers.remove(id).unwrap_or_default();
        manifest.units.push(Expected { readers, ..Expected::bare(id) });
    }
    manifest.sort();
    Ok(Loaded { manifest, results, not_given })
}

/// The units are needed to hide secrets. The change only adds reasons, unless it was asked for.
fn detect_or_snapshot(cx: Context, request: &ReportRequest) -> Result<Detection> {
    detect::detect(cx, &request.change, None).or_else(|error| {
        if request.expect {
            return Err(error);
        }
        Ok(Detection::of_nothing(Snapshot::read(cx.repo()?, None)?))
    })
}

fn find<'a>(
    cx: Context,
    detection: &'a Detection,
    id: &UnitId,
) -> Option<(&'a Unit, &'a Snapshot)> {
    let mut snapshots = std::iter::once(&detection.head).chain(&detection.base);
    let found =
        snapshots.find_map(|snapshot| Some((snapshot.discovery.unit(id.as_str())?, snapshot)));
    if found.is_none() {
        let ids = detection.head.discovery.units.iter().map(|unit| unit.id.as_str());
        let hint = nearest(id.as_str(), ids).map(|near| format!("; did you mean {near}?"));
        cx.ci.warn(format!("{id} is not a unit of this repository{}", hint.unwrap_or_default()));
    }
    found
}

fn read<T>(file: &PlanFile, read: impl FnOnce(&[u8]) -> Result<T, plan::ReadError>) -> Result<T> {
    let loaded = file.source.load().and_then(|bytes| Ok(read(decode_text(&bytes).as_bytes())?));
    loaded.with_context(|| format!("cannot read the plan {}", file.source.name()))
}
