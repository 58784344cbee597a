//! Puts selected units into waves, and waves into jobs.

mod batch;
mod cycles;
mod job;
mod listing;
mod pack;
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
use crate::graph::{Graph, Link};
use crate::model::{EdgeKind, NameChange, Reason, UnitId};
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
    /// Leaves out the order that only applying needs: stages, order groups and `after`, but not look-ups.
    Plan,
}

#[derive(Clone, Debug, Default)]
pub struct Schedule {
    pub purpose: Purpose,
    /// Ids are sorted within a wave, or where it is packed, in the order to run them.
    pub waves: Vec<Vec<UnitId>>,
    /// For each selected unit, the nearest selected units that its edges put before it, also
    /// through units that are not selected. It has no cycle, and leaves out stages and groups.
    pub waits_for: BTreeMap<UnitId, Vec<UnitId>>,
    /// Cycles, and edges against the stage order. After an error the waves mean nothing.
    pub diagnostics: Vec<Diagnostic>,
    /// How many connected units share a job; 0 when it is not packed. See [`Work::packed`].
    pub pack: usize,
}

/// A plan's schedule reports the faults that only an apply would meet, so that they show in review.
pub fn schedule(
    head: &Discovery,
    config: &Config,
    selection: &Selection,
    purpose: Purpose,
) -> Schedule {
    let part = |id| match selection.units.get(id) {
        Some(reasons) if reasons.iter().all(Reason::is_upstream) => Involvement::Dependent,
        Some(_) => Involvement::Changed,
        None => Involvement::Unselected,
    };
    let parts: Vec<_> = head.units.iter().map(|unit| part(&unit.id)).collect();
    let graph = Graph::new(&head.units);
    let stages = UnitStages::new(&graph, config);
    let diagnostics = faults_among(&graph, &stages, |unit| parts[unit] != Involvement::Unselected);

    let orders = |kind| purpose == Purpose::Apply || kind == EdgeKind::Needs;
    let graph = graph.filter(|link| orders(link.edge.kind) && !stages.is_against(link));
    let (mut graph, mut order) = cycles::untangle(&graph, &parts);
    for mut links in lookups_by_weight(head, selection, &parts) {
        links.retain(|link| !stages.is_against(link));
        if !links.is_empty() {
            graph = graph.with_yielding(links);
            order = graph.strongly_connected().concat();
        }
    }
    let barriers = (purpose == Purpose::Apply).then_some(&stages);
    Schedule {
        purpose,
        waves: waves::waves(&graph, &order, &parts, barriers),
        waits_for: waves::waits_for(&graph, &order, &parts),
        diagnostics,
        pack: 0,
    }
}

/// The look-ups between selected units: of new names, of other names that the change reaches, and
/// all. On a cycle each kind yields to those before it.
fn lookups_by_weight<'a>(
    head: &'a Discovery,
    selection: &'a Selection,
    parts: &[Involvement],
) -> [Vec<Link<'a>>; 3] {
    let (mut new, mut reached) = (Vec::new(), Vec::new());
    for (id, reasons) in &selection.units {
        for reason in reasons {
            if let Reason::Lookup { link, change } = reason {
                let reader = head.position(id.as_str());
                let links = if *change == NameChange::New { &mut new } else { &mut reached };
                links.extend(reader.and_then(|reader| Link::to(&head.units, reader, &link.edge)));
            }
        }
    }
    let is_selected = |unit: usize| parts[unit] != Involvement::Unselected;
    [new, reached, Graph::lookups(&head.units).collect()].map(|mut links| {
        links.retain(|link| is_selected(link.upstream) && is_selected(link.dependent));
        links
    })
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
