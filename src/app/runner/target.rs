use std::collections::BTreeSet;

use crate::app::detect::Snapshot;
use crate::discover::Discovery;
use crate::model::{EdgeSource, Unit, UnitId, Wrapper};
use crate::tree::Tree;

/// A unit to run, and the code to run it from.
pub struct RunTarget<'a> {
    pub unit: &'a Unit,
    /// The one that holds `unit`.
    pub discovery: &'a Discovery,
    /// For a removed unit, the files and the id of the commit that last had it.
    pub from_commit: Option<(&'a Tree, &'a str)>,
}

impl<'a> RunTarget<'a> {
    /// A unit of `head`, which is what the work tree holds.
    pub fn present(head: &'a Snapshot, id: &UnitId) -> Option<Self> {
        let discovery = &head.discovery;
        Some(Self { unit: discovery.unit(id.as_str())?, discovery, from_commit: None })
    }

    /// A unit that only the earlier commit `base` has.
    pub fn removed(base: &'a Snapshot, id: &UnitId) -> Option<Self> {
        let from_commit = Some((&base.tree, base.commit.as_deref()?));
        Some(Self { from_commit, ..Self::present(base, id)? })
    }

    /// The units whose outputs Terragrunt may read for it, nearest first. It reads a dependency's own too.
    pub fn read_by_terragrunt(&self) -> Vec<&'a Unit> {
        let mut units = vec![self.unit];
        let mut seen = BTreeSet::from([&self.unit.id]);
        let mut next = 0;
        while let Some(&unit) = units.get(next) {
            next += 1;
            if unit.wrapper == Wrapper::Terragrunt {
                let edges = unit.edges.iter().filter(|edge| edge.source == EdgeSource::Dependency);
                let new = edges.filter(|edge| seen.insert(&edge.upstream));
                units.extend(new.filter_map(|edge| self.discovery.unit(edge.upstream.as_str())));
            }
        }
        units.split_off(1)
    }
}
