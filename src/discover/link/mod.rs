//! Decides which candidates are units, and matches what each names to the others.

mod classify;
mod declared;
mod environments;
mod left_out;
mod linker;
mod lookups;
mod readers;
mod secrets;
mod settings;
mod var_files;

use std::sync::Arc;

use rayon::prelude::*;

use super::candidate::Candidate;
use super::doubts::StrayVarFile;
use super::reading::{Probe, TreeContext};
use super::terramate;
use crate::diagnostic::Diagnostic;
use crate::hcl::Budget;
use crate::model::Unit;
use linker::{Linker, Links};
use lookups::Makers;
use readers::States;

pub use classify::units_among;

pub struct Linked {
    /// The candidates that no setting leaves out, in their order.
    pub units: Vec<Unit>,
    pub diagnostics: Vec<Diagnostic>,
    pub stray_var_files: Vec<StrayVarFile>,
}

/// `all` is sorted by id.
pub fn link<'a>(context: &'a TreeContext<'a>, all: &'a [Arc<Candidate>]) -> Linked {
    let (linker, states) = (Linker::new(context, all), States::of(all));
    let order = terramate::order(&Probe::new(context, &Budget::default(), &[]));
    let makers = Makers::of(&linker);
    let link_one = |position| link_one(&linker, &states, &makers, &order, position);
    let (mut units, found): (Vec<_>, Vec<_>) = (0..all.len()).into_par_iter().map(link_one).unzip();
    secrets::spread_sensitivity(all, &mut units);
    let kept = found.into_iter().zip(all).filter(|(_, own)| !own.is_excluded);
    let mut diagnostics: Vec<_> = kept.flat_map(|(found, _)| found).collect();
    diagnostics.extend(settings::drop_undeclared_vars(&linker, &mut units));
    diagnostics.extend(settings::refuse_variants_of_one_state(&linker, &mut units));
    let stray_var_files = var_files::find_unused(&linker, &mut units);
    Linked { units: left_out::remove(all, units), diagnostics, stray_var_files }
}

fn link_one<'a>(
    linker: &'a Linker<'a>,
    states: &States,
    makers: &Makers,
    terramate_order: &terramate::Order,
    position: usize,
) -> (Unit, Vec<Diagnostic>) {
    let own = &linker.all[position];
    let mut links = Links {
        linker,
        own,
        edges: Vec::new(),
        foreign_readers: Vec::new(),
        diagnostics: own.diagnostics.clone(),
    };
    links.add_dependencies();
    links.add_readers(states);
    links.add_from_atlantis();
    links.add_from_config();
    links.add_from_terramate(terramate_order);
    let lookups = links.lookups(makers, position);
    let Links { mut edges, foreign_readers, diagnostics, .. } = links;
    edges.sort_by(|a, b| (&a.upstream, a.kind, &a.at).cmp(&(&b.upstream, b.kind, &b.at)));
    edges.dedup();
    edges.shrink_to_fit();
    let projects = &own.variant.projects;
    let unit = Unit {
        edges,
        lookups,
        foreign_readers,
        stage: linker.context.config.stage_of(&own.unit).map(|stage| stage.name.clone()),
        // Atlantis puts a project with no group in group 0.
        order_group: projects.iter().map(|project| project.order_group.unwrap_or(0)).max(),
        ..own.unit.clone()
    };
    (unit, diagnostics)
}
