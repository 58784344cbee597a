//! Arranges the facts for the templates, with identical things joined.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::blocks::{self, Block, CELL_CHARS};
use super::excerpt::first_edit;
use super::facts::Facts;
use super::graph::mermaid;
use super::run::Kind;
use super::unit::{Unit, UnitStatus};
use crate::model::UnitId;
use crate::plan::{Counts, Mode, UNKNOWN};

const LOG_LINES: usize = 40;

/// Units of one wave that have the same status and plan.
#[derive(Serialize)]
pub struct Row<'a> {
    units: Vec<&'a UnitId>,
    wave: Option<usize>,
    stage: Option<&'a str>,
    status: UnitStatus,
    destroys: bool,
    counts: Counts,
    summary: &'a str,
    mode: Mode,
    reasons: Vec<&'a str>,
    previews: Vec<&'a str>,
    mocks: &'a [String],
    waiting_for: Vec<&'a str>,
    message: Option<&'a str>,
    command: Option<&'a str>,
    undo_command: Option<&'a str>,
    reaches: &'a [&'a UnitId],
}

#[derive(Serialize)]
pub struct OutputRow<'a> {
    units: Vec<&'a UnitId>,
    name: &'a str,
    before: Option<String>,
    after: Option<String>,
    readers: Vec<&'a str>,
    /// Units that may read any output.
    possible_readers: Vec<&'a str>,
}

#[derive(Serialize)]
pub struct Note<'a> {
    units: Vec<&'a UnitId>,
    text: String,
}

pub struct Group<'a> {
    pub units: Vec<&'a Unit<'a>>,
    pub blocks: Vec<Block>,
}

pub struct Layout<'a> {
    pub facts: &'a Facts<'a>,
    pub rows: Vec<Row<'a>>,
    pub graph: Option<String>,
    pub outputs: Vec<OutputRow<'a>>,
    pub notes: Vec<Note<'a>>,
    pub logs: Vec<Note<'a>>,
    pub plans: Vec<Group<'a>>,
    pub drift: Vec<Group<'a>>,
}

/// Groups `items` by `key`, in the order of first appearance.
fn grouped<T, K: Hash + Eq>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut groups: IndexMap<K, Vec<T>> = IndexMap::new();
    for item in items {
        groups.entry(key(&item)).or_default().push(item);
    }
    groups.into_values().collect()
}

fn distinct<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    texts.collect::<IndexSet<_>>().into_iter().collect()
}

pub fn ids<'a>(units: &[&'a Unit]) -> Vec<&'a UnitId> {
    units.iter().map(|unit| unit.id).collect()
}

/// Joins the units whose diffs read the same. None keeps more attributes than fit in `bytes`.
fn groups<'a, I: Iterator<Item = Block>>(
    units: &'a [Unit<'a>],
    bytes: usize,
    blocks_of: impl Fn(&'a Unit<'a>) -> I,
) -> Vec<Group<'a>> {
    let mut groups = IndexMap::new();
    // The hash is keyed at random, so that no plan can be crafted to pass for another.
    let keys = RandomState::new();
    for unit in units {
        let mut hasher = keys.build_hasher();
        let blocks =
            blocks::collect(blocks_of(unit).inspect(|block| block.hash(&mut hasher)), bytes);
        if !blocks.is_empty() {
            let key =
                (hasher.finish(), unit.status, unit.mode, unit.previews.is_empty(), &unit.summary);
            groups.entry(key).or_insert(Group { units: Vec::new(), blocks }).units.push(unit);
        }
    }
    groups.into_values().collect()
}

impl<'a> Layout<'a> {
    pub fn new(facts: &'a Facts<'a>, bytes: usize) -> Self {
        let units = &facts.units;
        let plans = groups(units, bytes, blocks::changes);
        let mut drift = groups(units, bytes, blocks::drift);
        drift.sort_by_key(|group| !group.units[0].drift[0].0.relevant);
        let notes = units.iter().flat_map(|unit| unit.notes.iter().map(move |note| (unit, *note)));
        let logs = units.iter().filter_map(|unit| Some((unit, unit.log?)));
        Self {
            facts,
            rows: rows(facts, &plans),
            graph: mermaid(units),
            outputs: output_rows(units),
            notes: notes_of(notes, str::to_owned),
            logs: notes_of(logs, log_tail),
            plans,
            drift,
        }
    }
}

fn rows<'a>(facts: &'a Facts, plans: &[Group<'a>]) -> Vec<Row<'a>> {
    // With at most this many units, each has a row of its own.
    const FEW: usize = 12;
    let numbered = plans.iter().enumerate();
    let plan_of: BTreeMap<_, _> =
        numbered.flat_map(|(n, group)| group.units.iter().map(move |unit| (unit.id, n))).collect();
    let is_shown = |unit: &&Unit| {
        !unit.status.is_quiet() || (facts.verdict.kind == Kind::Drift && unit.has_drifted())
    };
    let units: Vec<_> = facts.units.iter().filter(is_shown).collect();
    let is_few = units.len() <= FEW;
    let same = grouped(units.into_iter(), |unit| {
        let own = (is_few || !unit.reaches.is_empty()).then_some(unit.id);
        let state = (unit.status, &unit.message, &unit.command, unit.mocks, &unit.summary);
        (own, unit.wave, unit.stage, plan_of.get(unit.id), state)
    });
    let rows = same.iter().map(|units| Row {
        units: ids(units),
        wave: units[0].wave,
        stage: units[0].stage,
        status: units[0].status,
        destroys: units[0].destroys(),
        counts: units[0].counts,
        summary: &units[0].summary,
        mode: units[0].mode,
        reasons: distinct(units.iter().flat_map(|unit| unit.reasons).map(String::as_str)),
        previews: distinct(units.iter().flat_map(|unit| unit.previews).map(UnitId::as_str)),
        mocks: units[0].mocks,
        waiting_for: distinct(units.iter().flat_map(|unit| &unit.waiting_for).copied()),
        message: units[0].message.as_deref(),
        command: units[0].command.as_deref(),
        undo_command: units[0].undo_command.as_deref(),
        reaches: &units[0].reaches,
    });
    rows.collect()
}

fn output_rows<'a>(units: &'a [Unit]) -> Vec<OutputRow<'a>> {
    let acting = units.iter().filter(|unit| unit.status.acts());
    let outputs = acting.flat_map(|unit| unit.outputs.iter().map(move |output| (unit.id, output)));
    let same = grouped(outputs, |(_, output)| (output.name, &output.before, &output.after));
    let rows = same.iter().map(|same| {
        let output = same[0].1;
        let readers = |by_name| {
            let readers = same.iter().flat_map(|(_, output)| &output.readers);
            distinct(readers.filter(|r| r.at.is_some() == by_name).map(|r| r.unit.as_str()))
        };
        let [before, after] =
            [&output.before, &output.after].map(|v| v.as_deref().unwrap_or(UNKNOWN));
        let [before, after] = first_edit(before, after, CELL_CHARS);
        OutputRow {
            units: same.iter().map(|(unit, _)| *unit).collect(),
            name: output.name,
            before: output.before.as_ref().map(|_| before),
            after: output.after.as_ref().map(|_| after),
            readers: readers(true),
            possible_readers: readers(false),
        }
    });
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|row| row.readers.is_empty() && row.possible_readers.is_empty());
    rows
}

fn notes_of<'a>(
    texts: impl Iterator<Item = (&'a Unit<'a>, &'a str)>,
    shown: fn(&str) -> String,
) -> Vec<Note<'a>> {
    let same = grouped(texts, |(_, text)| *text);
    let notes = same.iter().map(|same| Note {
        units: same.iter().map(|(unit, _)| unit.id).collect(),
        text: shown(same[0].1),
    });
    notes.collect()
}

fn log_tail(log: &str) -> String {
    let lines: Vec<_> = log.lines().map(|line| super::markdown::clip(line, 300)).collect();
    lines[lines.len().saturating_sub(LOG_LINES)..].join("\n")
}
