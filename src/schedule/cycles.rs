//! Reports cycles, and finds an order in spite of them.

use std::collections::BTreeSet;

use super::waves::Involvement;
use crate::diagnostic::{Code, Diagnostic};
use crate::graph::{Graph, Link};

/// The most units that a message names.
const SHOWN: usize = 12;

pub fn declared(graph: &Graph, matters: impl Fn(usize) -> bool) -> Vec<Diagnostic> {
    let graph = graph.filter(|link| !link.edge.is_inferred());
    let describe = |cycle: &str| {
        Diagnostic::error(Code::Cycle, format!("dependency cycle: {cycle}"))
            .remedy("remove one of these dependencies; no order satisfies them all")
    };
    report(&graph, matters, |_| true, describe)
}

pub fn inferred(graph: &Graph, matters: impl Fn(usize) -> bool) -> Vec<Diagnostic> {
    let describe = |cycle: &str| {
        let message = format!("inferred cycle: {cycle}; changed units go first");
        Diagnostic::warning(Code::InferredCycle, message)
            .remedy("to fix the order, `cut` one of these edges in tfripple.yaml")
    };
    report(graph, matters, |link| link.edge.is_inferred(), describe)
}

/// Shows one cycle of each group of units that wait for each other and matter, beginning with a link that `starts` accepts.
fn report(
    graph: &Graph,
    matters: impl Fn(usize) -> bool,
    starts: impl Fn(&Link) -> bool,
    describe: impl Fn(&str) -> Diagnostic,
) -> Vec<Diagnostic> {
    let diagnose = |members: Vec<usize>| {
        let links = members.iter().flat_map(|unit| graph.upstreams(*unit));
        let inside =
            links.filter(|link| starts(link) && members.binary_search(&link.upstream).is_ok());
        let first = inside.min_by_key(|link| (link.dependent, link.upstream, &link.edge.at))?;
        let cycle = graph.cycle_through(first, &members);
        let step = |link: &Link| format!(" -> {} ({})", link.edge.upstream, link.edge.at);
        let mut text = graph.units[first.dependent].id.to_string();
        text.extend(cycle.iter().take(SHOWN).map(step));
        if cycle.len() > SHOWN {
            text += &format!(" -> and {} more, back to the first", cycle.len() - SHOWN);
        }
        let units = members.iter().map(|unit| graph.units[*unit].id.clone()).collect();
        Some(Diagnostic { units, ..describe(&text).at(&first.edge.at) })
    };
    let cycles = graph.strongly_connected().into_iter();
    cycles.filter(|members| members.iter().copied().any(&matters)).filter_map(diagnose).collect()
}

/// The graph without the links that close its cycles, and its units with upstreams first.
pub fn untangle<'a>(graph: &Graph<'a>, parts: &[Involvement]) -> (Graph<'a>, Vec<usize>) {
    let in_order = |members: Vec<usize>| {
        if members.len() > 1 { order_cycle(graph, &members, parts) } else { members }
    };
    let order: Vec<_> = graph.strongly_connected().into_iter().flat_map(in_order).collect();
    let mut positions = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(unit, position)| positions[*unit] = position);
    (graph.filter(|link| positions[link.upstream] < positions[link.dependent]), order)
}

/// What a unit of a cycle still waits for. The least goes next.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Waiting {
    /// A declared edge yields only where declared edges alone make a cycle.
    declared: usize,
    /// A unit that waits for nothing costs no edge.
    is_blocked: bool,
    part: Involvement,
    is_unreached: bool,
    inferred: usize,
    member: usize,
}

fn order_cycle(graph: &Graph, members: &[usize], parts: &[Involvement]) -> Vec<usize> {
    let member = |unit: usize| members.binary_search(&unit).ok();
    let at_first = |(position, unit): (usize, &usize)| {
        let inside = graph.upstreams(*unit).filter(|link| member(link.upstream).is_some());
        let (inferred, declared): (Vec<_>, Vec<_>) =
            inside.partition(|link| link.edge.is_inferred());
        Waiting {
            declared: declared.len(),
            is_blocked: true,
            part: parts[*unit],
            is_unreached: true,
            inferred: inferred.len(),
            member: position,
        }
    };
    let mut states: Vec<_> = members.iter().enumerate().map(at_first).collect();
    let mut queue = BTreeSet::from_iter(states.iter().copied());
    let mut order = Vec::with_capacity(members.len());
    while let Some(next) = queue.pop_first() {
        order.push(members[next.member]);
        for link in graph.dependents(members[next.member]) {
            let Some(state) = member(link.dependent).map(|position| &mut states[position]) else {
                continue;
            };
            if queue.remove(state) {
                if link.edge.is_inferred() {
                    state.inferred -= 1;
                } else {
                    state.declared -= 1;
                }
                state.is_unreached = false;
                state.is_blocked = state.inferred > 0;
                queue.insert(*state);
            }
        }
    }
    order
}
