//! As much of a layout as the limits allow: the variables of the templates.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::alerts::{Alert, AlertKind};
use super::blocks;
use super::facts::{Facts, Summary};
use super::layout::{Group, Layout, Note, OutputRow, Row, ids};
use super::run::Kind;
use super::unit::UnitStatus;
use crate::model::UnitId;
use crate::plan::Mode;
use crate::wire::manifest::{Finding, ProviderChange};

/// How much a page may show.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Limits {
    /// Of each kind.
    pub alerts: usize,
    /// Rows of a table, or items of a list.
    pub items: usize,
    /// Names in one sentence.
    pub names: usize,
    /// For all diffs together.
    pub diff_bytes: usize,
}

#[derive(Serialize)]
pub struct Page<'a> {
    #[serde(flatten)]
    verdict: &'a Summary<'a>,
    limits: Limits,
    unit_count: usize,
    wave_count: usize,
    drifted_count: usize,
    alerts: Vec<&'a Alert<'a>>,
    alerts_left_out: Vec<MoreAlerts>,
    rows: &'a [Row<'a>],
    graph: Option<&'a str>,
    outputs: &'a [OutputRow<'a>],
    provider_changes: &'a [ProviderChange],
    findings: &'a [&'a Finding],
    notes: &'a [Note<'a>],
    plans: Vec<Diff<'a>>,
    drift: Vec<Diff<'a>>,
    logs: &'a [Note<'a>],
    unchanged: Vec<&'a UnitId>,
    skipped: Vec<&'a UnitId>,
    excluded: Vec<&'a UnitId>,
    /// Phrases such as `12 resources`.
    pub left_out: Vec<String>,
}

#[derive(Serialize)]
struct MoreAlerts {
    kind: AlertKind,
    level: &'static str,
    count: usize,
}

#[derive(Serialize)]
struct Diff<'a> {
    units: Vec<&'a UnitId>,
    status: UnitStatus,
    summary: &'a str,
    mode: Mode,
    preview: bool,
    /// In drift: some of it explains a planned change.
    relevant: bool,
    count: usize,
    text: String,
    dropped: usize,
    abridged: usize,
}

impl Layout<'_> {
    pub fn page(&self, limits: Limits) -> Page<'_> {
        let Facts { verdict, units, alerts, provider_changes, findings, .. } = self.facts;
        let mut left_out = LeftOut::default();
        let (alerts, alerts_left_out) = first_alerts(alerts, limits.alerts);
        let with_status = |status| {
            let shown = units.iter().filter(|unit| verdict.kind != Kind::Apply || !unit.dependent);
            shown
                .filter(|unit| unit.status == status && !unit.is_excluded)
                .map(|unit| unit.id)
                .collect()
        };
        let rows = left_out.first(&self.rows, limits.items, "table row");
        let outputs = left_out.first(&self.outputs, limits.items, "output change");
        let provider_changes = left_out.first(provider_changes, limits.items, "provider change");
        let findings = left_out.first(findings, limits.items, "finding");
        let notes = left_out.first(&self.notes, limits.items, "note");
        let logs = left_out.first(&self.logs, limits.items / 10, "log");
        let (plans, drift) = self.diffs(limits, &mut left_out);
        Page {
            verdict,
            limits,
            unit_count: units.len(),
            wave_count: BTreeSet::from_iter(units.iter().filter_map(|unit| unit.wave)).len(),
            drifted_count: units.iter().filter(|unit| unit.has_drifted()).count(),
            alerts,
            alerts_left_out,
            rows,
            graph: self.graph.as_deref().filter(|_| limits.items >= self.rows.len()),
            outputs,
            provider_changes,
            findings,
            notes,
            plans,
            drift,
            logs,
            unchanged: with_status(UnitStatus::Unchanged),
            skipped: with_status(UnitStatus::Skipped),
            excluded: units.iter().filter(|unit| unit.is_excluded).map(|unit| unit.id).collect(),
            left_out: left_out.phrases,
        }
    }

    /// Plans that destroy have the first claim on the room, and drift has the last.
    fn diffs(&self, limits: Limits, left_out: &mut LeftOut) -> (Vec<Diff<'_>>, Vec<Diff<'_>>) {
        const FRAME_BYTES: usize = 150;
        let groups: Vec<_> = self.plans.iter().chain(&self.drift).collect();
        let mut order: Vec<_> = (0..groups.len()).collect();
        order.sort_by_cached_key(|&n| n >= self.plans.len() || !groups[n].units[0].destroys());
        let claims: Vec<_> =
            order.iter().map(|&n| FRAME_BYTES + blocks::size(&groups[n].blocks)).collect();
        let shares: BTreeMap<_, _> =
            order.into_iter().zip(blocks::shares(&claims, limits.diff_bytes)).collect();
        let (mut plans, mut drift) = (Vec::new(), Vec::new());
        let (mut dropped, mut abridged) = (0, 0);
        for (number, share) in shares {
            let Group { units, blocks } = groups[number];
            let cut = blocks::cut(blocks, share.saturating_sub(FRAME_BYTES));
            dropped += cut.dropped * units.len();
            abridged += cut.abridged * units.len();
            if cut.text.is_empty() {
                continue;
            }
            let list = if number < self.plans.len() { &mut plans } else { &mut drift };
            list.push(Diff {
                units: ids(units),
                status: units[0].status,
                summary: &units[0].summary,
                mode: units[0].mode,
                preview: !units[0].previews.is_empty(),
                relevant: units[0].drift.iter().any(|drift| drift.0.relevant),
                count: blocks.len(),
                text: cut.text,
                dropped: cut.dropped,
                abridged: cut.abridged,
            });
        }
        left_out.note("the diffs of ", dropped, "change");
        left_out.note("attributes of ", abridged, "change");
        (plans, drift)
    }
}

#[derive(Default)]
struct LeftOut {
    phrases: Vec<String>,
}

impl LeftOut {
    fn first<'a, T>(&mut self, items: &'a [T], most: usize, noun: &str) -> &'a [T] {
        let (first, rest) = items.split_at(items.len().min(most));
        self.note("", rest.len(), noun);
        first
    }

    fn note(&mut self, lead: &str, count: usize, noun: &str) {
        if count > 0 {
            self.phrases.push(format!("{lead}{}", crate::text::counted(count, noun)));
        }
    }
}

/// The first `most` of each kind. Units take turns, so that one cannot crowd another out.
fn first_alerts<'a>(alerts: &'a [Alert], most: usize) -> (Vec<&'a Alert<'a>>, Vec<MoreAlerts>) {
    let (mut shown, mut more) = (Vec::new(), Vec::new());
    for alerts in alerts.chunk_by(|a, b| a.kind == b.kind) {
        let mut turns = FxHashMap::default();
        let ranked = alerts.iter().enumerate().map(|(index, alert)| {
            (*turns.entry(alert.units.first()).and_modify(|turn| *turn += 1).or_insert(0), index)
        });
        let mut ranked: Vec<(usize, usize)> = ranked.collect();
        ranked.sort_unstable();
        let rest = ranked.split_off(most.min(alerts.len()));
        ranked.sort_unstable_by_key(|(_, index)| *index);
        shown.extend(ranked.iter().map(|(_, index)| &alerts[*index]));
        let count = rest.iter().map(|(_, index)| alerts[*index].units.len().max(1)).sum();
        if count > 0 {
            more.push(MoreAlerts { kind: alerts[0].kind, level: alerts[0].level, count });
        }
    }
    (shown, more)
}
