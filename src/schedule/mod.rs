//! Puts selected units into waves, and waves into jobs.

mod batch;
mod cycles;
mod job;
mod listing;
mod spill;
mod stages;
#[cfg(test)]
mod tests;
mod waves;
mod work;

use std::collections::BTreeMap;

use crate::config::Config;
use crate::diagnostic::Diagnostic;
use crate::discover::Discovery;
use crate::graph::Graph;
use crate::model::{EdgeKind, Reason, UnitId};
use crate::select::Selection;

pub use batch::Batch;
pub use job::Job;
pub use listing::{as_markdown, as_text};
pub use spill::{MAX_JOBS, MAX_MATRIX_BYTES};
use stages::UnitStages;
use waves::Involvement;
pub use work::Work;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    #[default]
    Apply,
    /// Leaves out the order that only applying needs: stages, order groups and `after`.
    Plan,
}

#[derive(Clone, Debug, Default)]
pub struct Schedule {
    pub purpose: Purpose,
    /// Ids are sorted within a wave.
    pub waves: Vec<Vec<UnitId>>,
    /// For each selected unit, the nearest selected units that its edges put before it, also
    /// through units that are not selected. It has no cycle, and leaves out stages and groups.
    pub waits_for: BTreeMap<UnitId, Vec<UnitId>>,
    /// Cycles, and edges against the stage order. After an error the waves mean nothing.
    pub diagnostics: Vec<Diagnostic>,
}

/// A plan's schedule reports the faults that only an apply would meet, so that they show in review.
pub fn schedule(
    head: &Discovery,
    config: &Config,
    selection: &Selection,
    purpose: Purpose,
) -> Schedule {
    let is_upstream = |reason: &Reason| matches!(reason, Reason::Upstream { .. });
    let part = |id| match selection.units.get(id) {
        Some(reasons) if reasons.iter().all(is_upstream) => Involvement::Dependent,
        Some(_) => Involvement::Changed,
        None => Involvement::Unselected,
    };
    let parts: Vec<_> = head.units.iter().map(|unit| part(&unit.id)).collect();
    let graph = Graph::new(&head.units);
    let stages = UnitStages::new(&graph, config);
    let diagnostics = faults_among(&graph, &stages, |unit| parts[unit] != Involvement::Unselected);

    let orders = |kind| purpose == Purpose::Apply || kind == EdgeKind::Needs;
    let graph = graph.filter(|link| orders(link.edge.kind) && !stages.is_against(link));
    let (graph, order) = cycles::untangle(&graph, &parts);
    let barriers = (purpose == Purpose::Apply).then_some(&stages);
    Schedule {
        purpose,
        waves: waves::waves(&graph, &order, &parts, barriers),
        waits_for: waves::waits_for(&graph, &order, &parts),
        diagnostics,
    }
}

/// Every cycle, and every edge against the stage order.
pub fn faults(head: &Discovery, config: &Config) -> Vec<Diagnostic> {
    let graph = Graph::new(&head.units);
    faults_among(&graph, &UnitStages::new(&graph, config), |_| true)
}

/// For each unit, the position of the stage with which it is applied. For a unit in no stage that
/// is the last stage upstream of it, if there is one.
pub fn stage_of_each(head: &Discovery, config: &Config) -> Vec<Option<usize>> {
    let stages = UnitStages::new(&Graph::new(&head.units), config);
    (0..head.units.len()).map(|unit| stages.of(unit)).collect()
}

fn faults_among(
    graph: &Graph,
    stages: &UnitStages,
    matters: impl Fn(usize) -> bool,
) -> Vec<Diagnostic> {
    let mut faults = stages.faults(graph, &matters);
    faults.extend(cycles::declared(graph, &matters));
    faults.extend(cycles::inferred(&graph.filter(|link| !stages.is_against(link)), &matters));
    faults
}
