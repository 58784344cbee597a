//! What the repository knows about a plan's secrets that the plan itself does not.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::config::ReportSettings;
use crate::model::{Reader, ReaderKind, Unit, UnitId};
use crate::plan::address::without_keys;

/// The default suits a plan whose unit is unknown: it hides all that was read from other states.
#[derive(Clone, Default)]
pub struct KnownSecrets {
    /// Root variables that hold a secret though they are not declared sensitive.
    pub secret_variables: BTreeSet<String>,
    /// Any root variable may hold a secret.
    pub all_variables_secret: bool,
    /// By the address of a `terraform_remote_state` block without instance keys.
    pub states: BTreeMap<String, Visible>,
    /// Show what the blocks that `states` lacks have read.
    pub show_foreign_state: bool,
    /// The secret outputs of the unit's upstreams, by name, and whether the unit may read each.
    pub secret_outputs: BTreeMap<String, bool>,
    /// The values of the secret outputs that Terragrunt read for the unit.
    pub inherited: Vec<Value>,
    /// The names that some unit gives to an output, and that none gives to a secret one.
    pub public_names: BTreeSet<String>,
    /// The unit's state before the plan's refresh, in the engine's own format.
    pub stored_state: Option<String>,
}

/// Which outputs of another state may be shown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Visible {
    Only(BTreeSet<String>),
    Except(BTreeSet<String>),
}

impl Visible {
    fn shows(&self, output: &str) -> bool {
        match self {
            Self::Only(names) => names.contains(output),
            Self::Except(names) => !names.contains(output),
        }
    }

    /// What both allow.
    fn and(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Except(ours), Self::Except(theirs)) => Self::Except(ours | theirs),
            (Self::Only(names), other) | (other, Self::Only(names)) => {
                Self::Only(names.iter().filter(|name| other.shows(name)).cloned().collect())
            }
        }
    }
}

impl KnownSecrets {
    /// Hides the outputs of these names in every remote state that is known to be read.
    pub fn hide_outputs(&mut self, hidden: &BTreeSet<String>) {
        let others = Visible::Except(hidden.clone());
        self.states.values_mut().for_each(|visible| *visible = visible.and(&others));
    }

    /// Shows what `unit` reads by `terraform_remote_state` only where the upstream declares that
    /// output and does not call it sensitive. Terragrunt inputs are left to the caller.
    /// `units` are all of the repository's, sorted by id.
    pub fn for_unit(unit: &Unit, units: &[Unit], settings: &ReportSettings) -> Self {
        let mut known = Self { show_foreign_state: settings.show_foreign_state, ..Self::default() };
        let unseen = if settings.show_foreign_state {
            Visible::Except(BTreeSet::new())
        } else {
            Visible::Only(BTreeSet::new())
        };
        known.public_names = public_names(units);
        let mut declared: BTreeMap<String, BTreeMap<&str, bool>> = BTreeMap::new();
        for edge in &unit.edges {
            let Some(address) = edge.reader.as_deref().and_then(block_address) else { continue };
            let upstream = find(units, &edge.upstream);
            match upstream.and_then(|upstream| upstream.outputs.as_deref()) {
                Some(outputs) => {
                    let sensitive = declared.entry(address).or_default();
                    for (name, output) in outputs {
                        *sensitive.entry(name).or_default() |= output.sensitive;
                        if output.sensitive {
                            let is_read = known.secret_outputs.entry(name.clone()).or_default();
                            *is_read |= edge.reads().may_read(name);
                        }
                    }
                }
                None => known.restrict(address, unseen.clone()),
            }
        }
        for (address, outputs) in declared {
            let public = outputs.iter().filter(|(_, sensitive)| !**sensitive);
            known.restrict(address, Visible::Only(public.map(|(n, _)| (*n).to_owned()).collect()));
        }
        for address in unit.foreign_readers.iter().filter_map(|reader| block_address(reader)) {
            known.restrict(address, unseen.clone());
        }
        known
    }

    fn restrict(&mut self, address: String, visible: Visible) {
        self.states.entry(address).and_modify(|kept| *kept = kept.and(&visible)).or_insert(visible);
    }

    /// Whether `output`, as read by the data source at `address`, may be shown.
    pub(in crate::plan) fn shows(&self, address: &str, output: &str) -> bool {
        let visible = self.states.get(&without_keys(address));
        visible.map_or(self.show_foreign_state, |visible| visible.shows(output))
    }

    /// The same for an output in the stored state. The code may no longer have its block, and then
    /// only the output's name is left to go by.
    pub(super) fn shows_stored(&self, address: &str, output: &str) -> bool {
        let is_gone = !self.states.contains_key(&without_keys(address));
        self.shows(address, output) || (is_gone && self.public_names.contains(output))
    }
}

pub(super) fn find<'a>(units: &'a [Unit], id: &UnitId) -> Option<&'a Unit> {
    Some(&units[units.binary_search_by(|unit| unit.id.cmp(id)).ok()?])
}

fn public_names(units: &[Unit]) -> BTreeSet<String> {
    let mut is_secret: BTreeMap<&String, bool> = BTreeMap::new();
    for (name, output) in units.iter().filter_map(|unit| unit.outputs.as_deref()).flatten() {
        *is_secret.entry(name).or_default() |= output.sensitive;
    }
    is_secret.into_iter().filter(|(_, secret)| !secret).map(|(name, _)| name.clone()).collect()
}

fn block_address(reader: &Reader) -> Option<String> {
    (reader.kind == ReaderKind::RemoteState).then(|| {
        let modules: String =
            reader.calls.iter().map(|call| format!("module.{}.", call.name)).collect();
        format!("{modules}data.terraform_remote_state.{}", reader.name)
    })
}
