//! The waves and their reasons, for people.

use anstyle::Style;

use super::Schedule;
use crate::model::{Reason, UnitId};
use crate::select::Selection;
use crate::text::{counted, printable};

/// The most reasons that one unit's line gives. `why` and the JSON have them all.
const SHOWN_REASONS: usize = 3;

/// Ids longer than this do not widen the column for the others.
const MAX_COLUMN: usize = 60;

pub fn as_text(schedule: &Schedule, selection: &Selection) -> String {
    let (bold, dim) = (Style::new().bold(), Style::new().dimmed());
    let lengths = selection.units.keys().map(|id| id.as_str().chars().count());
    let width = lengths.filter(|length| *length <= MAX_COLUMN).max().unwrap_or(0);
    let mut text = String::new();
    for (number, wave) in schedule.waves.iter().enumerate() {
        text += &format!("{bold}Wave {number}{bold:#}\n");
        for id in wave {
            let (name, why) = (printable(id.as_str()), printable(&reasons(selection, id)));
            text += &format!("  {name:width$}  {dim}{why}{dim:#}\n");
        }
    }
    if !selection.removed.is_empty() {
        text += &format!("{bold}Removed, in the order to destroy them{bold:#}\n");
        text.extend(
            selection.removed.iter().map(|unit| format!("  {}\n", printable(unit.id.as_str()))),
        );
    }
    format!("{text}{}\n{}", totals(schedule, selection), savings(selection))
}

/// A table of at most `limit` bytes, which says how many units it leaves out.
pub fn as_markdown(schedule: &Schedule, selection: &Selection, limit: usize) -> String {
    let mut text = format!("### {}\n{}", totals(schedule, selection), savings(selection));
    let total = selection.units.len() + selection.removed.len();
    if total > 0 {
        text += "\n| Wave | Unit | Why |\n|---|---|---|\n";
    }
    let removed = selection
        .removed
        .iter()
        .map(|unit| ("removed".into(), &unit.id, "its configuration is deleted".into()));
    let waves = schedule.waves.iter().enumerate().flat_map(|(number, wave)| {
        wave.iter().map(move |id| (number.to_string(), id, reasons(selection, id)))
    });
    for (shown, (wave, id, why)) in waves.chain(removed).enumerate() {
        let row = format!("| {wave} | {} | {} |\n", cell(id.as_str()), cell(&why));
        let rest = format!("\nThe other {} units do not fit here.\n", total - shown);
        if text.len() + row.len() + rest.len() > limit {
            return text + &rest;
        }
        text += &row;
    }
    text
}

fn totals(schedule: &Schedule, selection: &Selection) -> String {
    let affected = format!(
        "{} affected, in {}",
        counted(selection.units.len(), "unit"),
        counted(schedule.waves.len(), "wave")
    );
    match (selection.units.len(), selection.removed.len()) {
        (0, 0) => "No unit is affected.".into(),
        (0, removed) => format!("{} removed.", counted(removed, "unit")),
        (_, 0) => format!("{affected}."),
        (_, removed) => format!("{affected}; {removed} removed."),
    }
}

/// A line on what `select: values` leaves out or would, if it is anything.
fn savings(selection: &Selection) -> String {
    let count = counted(selection.left_out.len(), "unit");
    match selection.left_out.keys().next() {
        None => String::new(),
        Some(id) if selection.units.contains_key(id) => {
            format!("`select: values` in tfripple.yaml would leave out {count}.\n")
        }
        Some(_) => format!("{count} left out by value; `tfripple why UNIT` gives the proof.\n"),
    }
}

fn reasons(selection: &Selection, id: &UnitId) -> String {
    let all = selection.units.get(id).map_or(&[][..], Vec::as_slice);
    let mut shown: Vec<_> = all.iter().take(SHOWN_REASONS).map(Reason::to_string).collect();
    if all.len() > SHOWN_REASONS {
        shown.push(format!("and {} more", all.len() - SHOWN_REASONS));
    }
    shown.join("; ")
}

fn cell(text: &str) -> String {
    let escape = |c: char| match c {
        c if c.is_alphanumeric() || " /.-,;()".contains(c) => c.to_string(),
        c => format!("&#{};", u32::from(c)),
    };
    printable(text).chars().map(escape).collect()
}
