//! Plans a dependent against its upstreams' planned outputs.
//!
//! [`decide`] says whether a unit needs that, and gives a [`Preview`]. Planned outputs then reach
//! the unit in two ways. Data blocks get them by [`rewrite`]. Terragrunt gets them in place of a
//! dependency's real outputs, with a [`stand_in`] for each unknown, which [`rewrite`] turns back
//! into a real unknown where it arrives.

mod decision;
mod draft;
mod failure;
mod inputs;
mod modules;
mod readers;
pub mod stand_in;
mod terragrunt;
#[cfg(test)]
mod tests;
mod value;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use decision::{Decision, Upstreams, decide};
pub use failure::{Blame, blame, reason};
pub use inputs::{UnknownInput, unknown_input};
pub use modules::{Module, Setting, is_code, rewrite};
pub use terragrunt::computes_with_outputs;
use value::Planned;

use crate::model::UnitId;

/// Stands for the checkout's own path in every stored plan.
pub const ROOT: &str = "<root>";

/// An expression whose value, of any type, is known only after apply.
const UNKNOWN: &str = "jsondecode(timestamp())";

/// All that one unit's preview needs. It holds no secret.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Preview {
    pub upstreams: BTreeMap<UnitId, Upstream>,
    sites: Vec<Site>,
    /// The upstreams that Terragrunt must be seen to read, or the preview says nothing.
    pub dependencies: Vec<UnitId>,
    /// Terragrunt computes with the outputs, so a stand-in may arrive in disguise.
    pub probe: bool,
    /// The unknown outputs that the unit may read, as `vpc.id`.
    pub unknowns: Vec<String>,
    /// The outputs that it may read and that no state holds yet.
    pub additions: Vec<String>,
}

/// What an upstream's plan does to its outputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Upstream {
    /// `None` for an output that goes away.
    changes: BTreeMap<String, Option<Planned>>,
    /// The outputs that its state holds now, with the value of each that is a visible string.
    current: BTreeMap<String, Option<String>>,
}

/// Instances of data blocks that read one upstream.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Site {
    upstream: UnitId,
    /// `None` when the code that reads the upstream was not seen, so any block may.
    block: Option<BlockPlace>,
    /// Not every such instance is sure to read this upstream, so what it reads has to tell.
    doubtful: bool,
    /// The changed outputs that it may use.
    outputs: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct BlockPlace {
    /// The name and instance key of each module call that leads to it.
    calls: Vec<(String, Option<String>)>,
    data_type: String,
    name: String,
    key: Option<String>,
}

impl Upstream {
    /// It may have no state to read.
    fn is_new(&self) -> bool {
        self.current.is_empty()
    }
}

impl Preview {
    /// Whether the unit itself may read a planned output, and not just its upstreams.
    pub fn changes_inputs(&self) -> bool {
        !self.sites.is_empty() || !self.dependencies.is_empty()
    }

    /// Whether Terragrunt will hand the unit a stand-in.
    pub fn has_stand_ins(&self) -> bool {
        !self.dependencies.is_empty() && !self.unknowns.is_empty()
    }

    /// What must be applied before the unit can be planned.
    pub fn awaited(&self) -> Vec<String> {
        let known = [&self.unknowns, &self.additions].into_iter().find(|names| !names.is_empty());
        known.cloned().unwrap_or_else(|| self.upstreams.keys().map(UnitId::to_string).collect())
    }
}
