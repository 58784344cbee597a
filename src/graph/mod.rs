//! The units as a directed graph. Nothing here recurses, so a chain may be of any length.

mod render;

use std::collections::{BTreeSet, VecDeque};

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use crate::model::{Edge, Unit};

pub use render::{dot, mermaid, text};

/// An edge between two units, which are named by their positions in [`Graph::units`].
#[derive(Clone, Copy, Debug)]
pub struct Link<'a> {
    pub upstream: usize,
    pub dependent: usize,
    pub edge: &'a Edge,
}

impl<'a> Link<'a> {
    /// `None` when the edge's upstream is not among `units`, which are sorted by id.
    pub fn to(units: &[Unit], dependent: usize, edge: &'a Edge) -> Option<Self> {
        let upstream = units.binary_search_by(|unit| unit.id.cmp(&edge.upstream)).ok()?;
        Some(Self { upstream, dependent, edge })
    }
}

pub struct Graph<'a> {
    pub units: &'a [Unit],
    links: DiGraph<(), Link<'a>>,
}

impl<'a> Graph<'a> {
    /// Leaves out a unit's reads of its own state, and edges to units that are not given.
    pub fn new(units: &'a [Unit]) -> Self {
        let positions: FxHashMap<_, _> = units.iter().map(|unit| &unit.id).zip(0..).collect();
        let link = |dependent, edge: &'a Edge| {
            let upstream = *positions.get(&edge.upstream)?;
            let is_own_state = upstream == dependent && edge.is_inferred();
            (!is_own_state).then_some(Link { upstream, dependent, edge })
        };
        let edges = units
            .iter()
            .zip(0..)
            .flat_map(|(unit, at)| unit.edges.iter().map(move |edge| (at, edge)));
        Self::of(units, edges.filter_map(|(dependent, edge)| link(dependent, edge)))
    }

    /// The links that look-ups give, which [`Self::new`] leaves out.
    pub fn lookups(units: &'a [Unit]) -> impl Iterator<Item = Link<'a>> {
        let of_unit = move |(dependent, unit): (usize, &'a Unit)| {
            unit.lookups.iter().filter_map(move |it| Link::to(units, dependent, &it.edge))
        };
        units.iter().enumerate().flat_map(of_unit)
    }

    pub fn with(&self, more: impl Iterator<Item = Link<'a>>) -> Self {
        Self::of(self.units, self.links().chain(more))
    }

    /// Adds those of `more` that close no cycle.
    pub fn with_yielding(self, more: Vec<Link<'a>>) -> Self {
        if more.is_empty() {
            return self;
        }
        let joined = self.with(more.iter().copied());
        let mut positions = vec![0; self.units.len()];
        let order = joined.strongly_connected().into_iter().flat_map(|it| joined.sort(&self, it));
        order.zip(0..).for_each(|(unit, position)| positions[unit] = position);
        let goes_forward = |link: &Link| positions[link.upstream] < positions[link.dependent];
        self.with(more.into_iter().filter(goes_forward))
    }

    /// Orders the members of a cycle. The next waits for the fewest links of `firm`, then of all.
    fn sort(&self, firm: &Self, members: Vec<usize>) -> Vec<usize> {
        if members.len() == 1 {
            return members;
        }
        let is_inside = |link: &Link| members.binary_search(&link.upstream).is_ok();
        let waits =
            |unit| [firm, self].map(|graph| graph.upstreams(unit).filter(is_inside).count());
        let mut waiting: FxHashMap<_, _> = members.iter().map(|it| (*it, waits(*it))).collect();
        let mut queue: BTreeSet<_> = waiting.iter().map(|(unit, waits)| (*waits, *unit)).collect();
        let mut order = Vec::new();
        while let Some((_, next)) = queue.pop_first() {
            waiting.remove(&next);
            order.push(next);
            for (kind, graph) in [firm, self].into_iter().enumerate() {
                for link in graph.dependents(next) {
                    if let Some(waits) = waiting.get_mut(&link.dependent) {
                        queue.remove(&(*waits, link.dependent));
                        waits[kind] -= 1;
                        queue.insert((*waits, link.dependent));
                    }
                }
            }
        }
        order
    }

    fn of(units: &'a [Unit], links: impl Iterator<Item = Link<'a>>) -> Self {
        let mut graph = DiGraph::with_capacity(units.len(), 0);
        for _ in units {
            graph.add_node(());
        }
        for link in links {
            graph.add_edge(NodeIndex::new(link.upstream), NodeIndex::new(link.dependent), link);
        }
        Self { units, links: graph }
    }

    /// The same units with only some of the links.
    pub fn filter(&self, keep: impl Fn(&Link<'a>) -> bool) -> Self {
        Self::of(self.units, self.links().filter(keep))
    }

    pub fn links(&self) -> impl Iterator<Item = Link<'a>> {
        self.links.edge_weights().copied()
    }

    pub fn upstreams(&self, unit: usize) -> impl Iterator<Item = Link<'a>> {
        self.adjacent(unit, Direction::Incoming)
    }

    pub fn dependents(&self, unit: usize) -> impl Iterator<Item = Link<'a>> {
        self.adjacent(unit, Direction::Outgoing)
    }

    fn adjacent(&self, unit: usize, direction: Direction) -> impl Iterator<Item = Link<'a>> {
        self.links.edges_directed(NodeIndex::new(unit), direction).map(|edge| *edge.weight())
    }

    /// The largest sets of units that all reach each other, upstream sets first. A unit that is on
    /// no cycle is a set by itself.
    pub fn strongly_connected(&self) -> Vec<Vec<usize>> {
        let sorted = |members: Vec<NodeIndex>| {
            let mut members: Vec<_> = members.into_iter().map(NodeIndex::index).collect();
            members.sort_unstable();
            members
        };
        petgraph::algo::kosaraju_scc(&self.links).into_iter().rev().map(sorted).collect()
    }

    /// A shortest cycle within `members` that starts with `first` and goes on upstream.
    pub fn cycle_through(&self, first: Link<'a>, members: &[usize]) -> Vec<Link<'a>> {
        let mut reached_by = FxHashMap::from_iter([(first.upstream, first)]);
        let mut pending = VecDeque::from([first.upstream]);
        while let Some(unit) = pending.pop_front() {
            for link in self.upstreams(unit) {
                if members.binary_search(&link.upstream).is_ok()
                    && !reached_by.contains_key(&link.upstream)
                {
                    reached_by.insert(link.upstream, link);
                    pending.push_back(link.upstream);
                }
            }
        }
        let previous = |link: &&Link| {
            reached_by.get(&link.dependent).filter(|_| link.upstream != first.upstream)
        };
        let mut cycle: Vec<_> =
            std::iter::successors(reached_by.get(&first.dependent), previous).copied().collect();
        cycle.reverse();
        cycle
    }
}

/// Splits `0..size` into the sets that `pairs` connect. Sets and their members are in order.
pub fn connected(size: usize, pairs: impl Iterator<Item = (usize, usize)>) -> Vec<Vec<usize>> {
    let mut union = UnionFind::new(size);
    for (one, other) in pairs {
        union.union(one, other);
    }
    let mut positions = FxHashMap::default();
    let mut sets = Vec::new();
    for (member, label) in union.into_labeling().into_iter().enumerate() {
        let position = *positions.entry(label).or_insert_with(|| {
            sets.push(Vec::new());
            sets.len() - 1
        });
        sets[position].push(member);
    }
    sets
}
