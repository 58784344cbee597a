//! The graph for people and for drawing programs. Arrows point from upstream to dependent.

use std::collections::BTreeMap;

use super::Graph;
use crate::model::{Edge, EdgeKind};

pub fn text(graph: &Graph) -> String {
    let mut text = String::new();
    for unit in graph.units {
        let stage = unit.stage.as_ref().map(|stage| format!(", stage {stage}")).unwrap_or_default();
        text += &format!("{} ({}{stage})\n", unit.id, unit.tool());
        text.extend(unit.edges.iter().map(edge_line));
        for link in &unit.lookups {
            let kind = if link.edge.ambiguous { "may be after" } else { "after" };
            text += &format!("  {kind} {} ({})\n", link.edge.upstream, link.evidence());
        }
    }
    text
}

fn edge_line(edge: &Edge) -> String {
    let kind = match edge.kind {
        EdgeKind::Needs if edge.ambiguous => "may need",
        EdgeKind::Needs => "needs",
        EdgeKind::After => "after",
    };
    let rule = edge.source.rule_note();
    format!("  {kind} {} ({}{rule}, {})\n", edge.upstream, edge.source.name(), edge.at)
}

pub fn dot(graph: &Graph) -> String {
    let name = |unit: usize| {
        let id = graph.units[unit].id.as_str();
        format!("\"{}\"", id.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
    };
    let mut text = String::from("digraph units {\n  rankdir=LR;\n  node [shape=box];\n");
    text.extend((0..graph.units.len()).map(|unit| format!("  {};\n", name(unit))));
    for ((upstream, dependent), kind) in arrows(graph) {
        let style = if kind == EdgeKind::After { " [style=dashed]" } else { "" };
        text += &format!("  {} -> {}{style};\n", name(upstream), name(dependent));
    }
    text + "}\n"
}

pub fn mermaid(graph: &Graph) -> String {
    let escape = |c: char| match c {
        c if c.is_alphanumeric() || " /.-_".contains(c) => c.to_string(),
        c => format!("#{};", u32::from(c)),
    };
    let mut text = String::from("flowchart LR\n");
    for (index, unit) in graph.units.iter().enumerate() {
        let label: String = unit.id.as_str().chars().map(escape).collect();
        text += &format!("  u{index}[\"{label}\"]\n");
    }
    for ((upstream, dependent), kind) in arrows(graph) {
        let arrow = if kind == EdgeKind::After { "-.->" } else { "-->" };
        text += &format!("  u{upstream} {arrow} u{dependent}\n");
    }
    text
}

/// One arrow for each pair of units; `needs` says all that `after` does.
fn arrows(graph: &Graph) -> BTreeMap<(usize, usize), EdgeKind> {
    let mut arrows = BTreeMap::new();
    for link in graph.links().chain(Graph::lookups(graph.units)) {
        let kind = arrows.entry((link.upstream, link.dependent)).or_insert(link.edge.kind);
        *kind = link.edge.kind.min(*kind);
    }
    arrows
}
