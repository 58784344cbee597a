//! Which of an upstream's outputs carry a secret. The engines drop the mark on the way to a reader.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use super::target::RunTarget;
use crate::app::ports::Dependency;
use crate::config::ReportSettings;
use crate::model::UnitId;
use crate::plan::{KnownSecrets, Plan, Redacted};

/// The outputs that are not declared sensitive, and in which a run found a secret all the same.
#[derive(Default)]
pub struct SecretOutputs(Mutex<BTreeMap<UnitId, BTreeSet<String>>>);

impl SecretOutputs {
    pub fn record_plan(&self, unit: &UnitId, plan: &Plan) {
        self.add(unit, plan.unmarked_secret_outputs());
    }

    /// An output that was unknown in the plan shows its secret only once it is applied.
    pub fn record_applied(&self, unit: &UnitId, outputs: &BTreeMap<String, Redacted>) {
        self.add(unit, outputs.iter().filter(|(_, value)| value.is_masked()).map(|(name, _)| name));
    }

    /// What may be shown of the states that `target` reads. Terragrunt read its `dependencies`.
    pub fn known_to(
        &self,
        target: &RunTarget,
        dependencies: &[Dependency],
        settings: &ReportSettings,
    ) -> KnownSecrets {
        let mut known = KnownSecrets::for_unit(target.unit, &target.discovery.units, settings);
        let upstreams = target.unit.edges.iter().map(|edge| &edge.upstream);
        known.hide_outputs(&upstreams.flat_map(|id| self.of(id)).collect());
        for dependency in dependencies {
            let unit = dependency.unit.as_ref().and_then(|id| target.discovery.unit(id.as_str()));
            let carrying = unit.map(|unit| self.of(&unit.id)).unwrap_or_default();
            for (name, output) in &dependency.real {
                // The state does not yet know of a `sensitive` that this change adds.
                let declared = unit.and_then(|unit| unit.outputs.as_ref()?.get(name));
                if output.sensitive
                    || declared.is_some_and(|it| it.sensitive)
                    || carrying.contains(name)
                {
                    known.inherited.push(output.value.clone());
                }
            }
        }
        known
    }

    pub fn add<'a>(&self, unit: &UnitId, names: impl Iterator<Item = &'a String>) {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(unit.clone()).or_default().extend(names.cloned());
    }

    fn of(&self, unit: &UnitId) -> BTreeSet<String> {
        let known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.get(unit).cloned().unwrap_or_default()
    }
}
