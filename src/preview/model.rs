//! What a preview is made of.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::objects::PlannedObject;
use super::value::{PlannedValue, ROOT, planned};
use crate::model::UnitId;
use crate::plan::{self, Plan};

/// All that one unit's preview needs. It holds no secret.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Preview {
    pub upstreams: BTreeMap<UnitId, Upstream>,
    pub(super) sites: Vec<Site>,
    /// The upstreams that Terragrunt must be seen to read, or the preview says nothing.
    pub dependencies: Vec<UnitId>,
    /// Whether to evaluate the Terragrunt configuration twice, with different stand-ins. That finds
    /// an input such as `md5(id)`, in which the stand-in can no longer be recognised.
    pub probe: bool,
    /// It only adds to what another preview shows, so no policy judges its plan.
    pub is_aside: bool,
    /// The unknown outputs and objects that the unit may read, as `vpc.id`.
    pub unknowns: Vec<String>,
    /// Those that it may read and that do not exist yet.
    pub additions: Vec<String>,
}

/// What an upstream's plan does to its outputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Upstream {
    /// `None` for an output that goes away.
    pub(super) changes: BTreeMap<String, Option<PlannedValue>>,
    /// The outputs that its state holds now, with the value of each that is a visible string.
    pub(super) current: BTreeMap<String, Option<String>>,
}

/// Instances of data blocks that read one upstream.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Site {
    pub(super) upstream: UnitId,
    /// `None` when the code that reads the upstream was not seen, so any block may.
    pub(super) block: Option<BlockPlace>,
    /// Not every such instance is sure to read this upstream, so what it reads has to tell.
    pub(super) doubtful: bool,
    /// The changed outputs that it may use.
    pub(super) outputs: Vec<String>,
    /// For a block that looks an object up by name, and reads no outputs.
    pub(super) object: Option<PlannedObject>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct BlockPlace {
    /// The name and instance key of each module call that leads to it.
    pub(super) calls: Vec<(String, Option<String>)>,
    pub(super) data_type: String,
    pub(super) name: String,
    pub(super) key: Option<String>,
}

impl Upstream {
    /// `root` is the path of this job's checkout.
    pub(super) fn of(plan: &Plan, root: &str) -> Self {
        let changes = plan.changed_outputs().filter_map(|output| {
            let after = planned(output, root);
            (after != Some(PlannedValue::Kept)).then(|| (output.name.clone(), after))
        });
        let current = plan.outputs.iter().filter(|output| !output.before.is_null()).map(|output| {
            let text = output.before.visible_text().filter(|text| !text.contains(ROOT));
            (output.name.clone(), text.map(str::to_owned))
        });
        Self { changes: changes.collect(), current: current.collect() }
    }

    /// Whether the upstream has no outputs yet, and so perhaps no state.
    pub(super) fn is_new(&self) -> bool {
        self.current.is_empty()
    }
}

impl Preview {
    /// Whether the unit itself may read a planned output, and not just its upstreams.
    pub fn changes_inputs(&self) -> bool {
        !self.sites.is_empty() || !self.dependencies.is_empty()
    }

    /// The same preview with no unknown: each keeps its present value, or is a text if it is new.
    pub fn with_present_outputs(&self) -> Self {
        let mut aside = Self { is_aside: true, probe: false, unknowns: Vec::new(), ..self.clone() };
        let placeholder = PlannedValue::Scalar(plan::UNKNOWN.into());
        for Upstream { changes, current } in aside.upstreams.values_mut() {
            for (name, value) in changes {
                let known =
                    if current.contains_key(name) { &PlannedValue::Kept } else { &placeholder };
                if let Some(value) = value {
                    value.fill_unknowns(known);
                }
            }
        }
        let objects = aside.sites.iter_mut().flat_map(|site| &mut site.object);
        objects.for_each(PlannedObject::drop_unknowns);
        aside
    }

    /// Whether Terragrunt will hand the unit a stand-in.
    pub fn has_stand_ins(&self) -> bool {
        !self.dependencies.is_empty() && !self.unknowns.is_empty()
    }

    /// What must be applied before the unit can be planned.
    pub fn awaited(&self) -> Vec<String> {
        let known = [&self.unknowns, &self.additions].into_iter().find(|names| !names.is_empty());
        known.cloned().unwrap_or_else(|| {
            let all = self.upstreams.keys().chain(self.sites.iter().map(|site| &site.upstream));
            all.collect::<BTreeSet<_>>().into_iter().map(UnitId::to_string).collect()
        })
    }
}
