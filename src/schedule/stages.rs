//! Where stages put each unit, and the edges that contradict them.

use crate::config::Config;
use crate::diagnostic::{Code, Diagnostic};
use crate::graph::{Graph, Link};
use crate::model::EdgeSource;

/// For each unit, the stage with which it is applied.
pub struct UnitStages(Vec<Option<Placement>>);

#[derive(Clone, Copy)]
struct Placement {
    stage: usize,
    /// The unit itself, or the member of that stage that holds it back.
    member: usize,
}

impl UnitStages {
    pub fn new(graph: &Graph, config: &Config) -> Self {
        let own = |member: usize| {
            let name = graph.units[member].stage.as_ref()?;
            let stage = config.stages.iter().position(|stage| stage.name == *name)?;
            Some(Placement { stage, member })
        };
        let mut placed: Vec<_> = (0..graph.units.len()).map(own).collect();
        let mut pending: Vec<_> =
            placed.iter().flatten().map(|place| (*place, place.member)).collect();
        let graph = &graph.with(Graph::lookups(graph.units));
        let latest = latest_stages(graph, &placed);
        // The last stage is on top, so it reaches the units in no stage first.
        pending.sort_by_key(|(place, _)| place.stage);
        while let Some((place, unit)) = pending.pop() {
            for link in graph.dependents(unit) {
                let yields = link.edge.source == EdgeSource::Lookup
                    && latest[link.dependent].is_some_and(|latest| latest < place.stage);
                if placed[link.dependent].is_none() && !yields {
                    placed[link.dependent] = Some(place);
                    pending.push((place, link.dependent));
                }
            }
        }
        Self(placed)
    }

    pub fn of(&self, unit: usize) -> Option<usize> {
        self.0[unit].map(|place| place.stage)
    }

    /// Whether the unit is in a stage itself.
    pub fn is_member(&self, unit: usize) -> bool {
        self.0[unit].is_some_and(|place| place.member == unit)
    }

    pub fn is_against(&self, link: &Link) -> bool {
        self.of(link.upstream) > self.of(link.dependent)
    }

    /// An ambiguous reader's candidate in a later stage is just the wrong candidate, and no fault.
    /// Nor is Terramate's `tag:vpc`, which names every environment's stack.
    pub fn faults(&self, graph: &Graph, matters: impl Fn(usize) -> bool) -> Vec<Diagnostic> {
        let fault = |link: Link| {
            let late = self.0[link.upstream]?.member;
            if ![link.dependent, link.upstream, late].into_iter().any(&matters) {
                return None;
            }
            let (early, late) = (&graph.units[link.dependent], &graph.units[late]);
            let upstream = &link.edge.upstream;
            let through =
                if late.id == *upstream { String::new() } else { format!(", through {upstream},") };
            let (first, second) = (early.stage.as_ref()?, late.stage.as_ref()?);
            let message = format!(
                "{} (stage {first}) waits{through} for {} (stage {second}), but {first} is applied before {second}",
                early.id, late.id
            );
            let remedy = "in tfripple.yaml, move one of them to another stage, reorder the stages, or `cut` the edge";
            let error = Diagnostic::error(Code::StageOrder, message).at(&link.edge.at);
            Some(error.remedy(remedy).about(&early.id))
        };
        graph
            .links()
            .filter(|link| self.is_against(link) && !link.edge.ambiguous)
            .filter(|link| link.edge.source != EdgeSource::Terramate)
            .filter_map(fault)
            .collect()
    }
}

/// For each unit in no stage, the first stage that waits for it. A look-up holds it back no further.
fn latest_stages(graph: &Graph, members: &[Option<Placement>]) -> Vec<Option<usize>> {
    let mut latest: Vec<_> = members.iter().map(|place| place.map(|place| place.stage)).collect();
    let mut pending: Vec<_> = members.iter().flatten().map(|it| (it.stage, it.member)).collect();
    pending.sort_by_key(|(stage, _)| std::cmp::Reverse(*stage));
    while let Some((stage, unit)) = pending.pop() {
        for link in graph.upstreams(unit) {
            if latest[link.upstream].is_none() {
                latest[link.upstream] = Some(stage);
                pending.push((stage, link.upstream));
            }
        }
    }
    latest
}
