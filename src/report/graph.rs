//! The small picture of which unit waits for which.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::unit::{Unit, UnitStatus};

/// A larger picture says less than the table.
const MAX_NODES: usize = 20;
const MAX_EDGES: usize = 40;

/// Mermaid source; `None` without edges, or with too many.
pub fn mermaid(units: &[Unit]) -> Option<String> {
    let numbers: BTreeMap<_, _> = units.iter().enumerate().map(|(n, unit)| (unit.id, n)).collect();
    let mut edges = Vec::new();
    for (to, unit) in units.iter().enumerate() {
        edges.extend(unit.needs.iter().filter_map(|id| Some((*numbers.get(id)?, to))));
    }
    let nodes: BTreeSet<_> = edges.iter().flat_map(|(from, to)| [*from, *to]).collect();
    if edges.is_empty() || edges.len() > MAX_EDGES || nodes.len() > MAX_NODES {
        return None;
    }
    let mut text = String::from("flowchart LR\n");
    let mut styles = String::new();
    for number in nodes {
        let unit = &units[number];
        let _ = writeln!(text, "  u{number}[\"{}\"]", label(unit.id.as_str()));
        let style = match unit.status {
            _ if unit.destroys() || unit.status.fails() => "stroke:#cf222e,stroke-width:2px",
            UnitStatus::Changed => "stroke:#bf8700,stroke-width:2px",
            _ => "stroke:#8c959f,stroke-dasharray:4",
        };
        let _ = writeln!(styles, "  style u{number} fill:none,{style}");
    }
    for (from, to) in edges {
        let _ = writeln!(text, "  u{from} --> u{to}");
    }
    Some(text + &styles)
}

fn label(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "/.-".contains(c);
    text.chars()
        .map(|c| if is_plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) })
        .collect()
}
