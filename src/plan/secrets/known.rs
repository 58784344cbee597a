//! What the repository knows about a plan's secrets that the plan itself does not.

use std::collections::{BTreeMap, BTreeSet};

use crate::config::ReportSettings;
use crate::discover::Discovery;
use crate::model::{Reader, ReaderKind, Unit};
use crate::plan::address::without_keys;
use crate::plan::model::Mode;

/// The default suits a plan whose unit is unknown: it hides all that was read from other states.
#[derive(Clone, Debug, Default)]
pub struct KnownSecrets {
    /// The plan's JSON does not record it.
    pub mode: Mode,
    /// Root variables that hold a secret though they are not declared sensitive.
    pub secret_variables: BTreeSet<String>,
    /// Any root variable may hold a secret.
    pub all_variables_secret: bool,
    /// By the address of a `terraform_remote_state` block without instance keys.
    pub states: BTreeMap<String, Visible>,
    /// Show what the blocks that `states` lacks have read.
    pub show_foreign_state: bool,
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
        for visible in self.states.values_mut() {
            match visible {
                Visible::Only(names) => names.retain(|name| !hidden.contains(name)),
                Visible::Except(names) => names.extend(hidden.iter().cloned()),
            }
        }
    }

    /// Shows what `unit` reads by `terraform_remote_state` only where the upstream declares that
    /// output and does not call it sensitive. Terragrunt inputs are left to the caller.
    pub fn for_unit(unit: &Unit, discovery: &Discovery, settings: &ReportSettings) -> Self {
        let mut hints = Self { show_foreign_state: settings.show_foreign_state, ..Self::default() };
        let unseen = match settings.show_foreign_state {
            true => Visible::Except(BTreeSet::new()),
            false => Visible::Only(BTreeSet::new()),
        };
        let mut declared: BTreeMap<String, BTreeMap<&str, bool>> = BTreeMap::new();
        for edge in &unit.edges {
            let Some(address) = edge.reader.as_deref().and_then(block_address) else { continue };
            let upstream = discovery.unit(edge.upstream.as_str());
            match upstream.and_then(|upstream| upstream.outputs.as_deref()) {
                Some(outputs) => {
                    let known = declared.entry(address).or_default();
                    for (name, output) in outputs {
                        *known.entry(name).or_default() |= output.sensitive;
                    }
                }
                None => hints.restrict(address, unseen.clone()),
            }
        }
        for (address, outputs) in declared {
            let public = outputs.iter().filter(|(_, sensitive)| !**sensitive);
            hints.restrict(address, Visible::Only(public.map(|(n, _)| (*n).to_owned()).collect()));
        }
        for address in unit.foreign_readers.iter().filter_map(|reader| block_address(reader)) {
            hints.restrict(address, unseen.clone());
        }
        hints
    }

    fn restrict(&mut self, address: String, visible: Visible) {
        self.states.entry(address).and_modify(|kept| *kept = kept.and(&visible)).or_insert(visible);
    }

    /// Whether `output`, as read by the data source at `address`, may be shown.
    pub(in crate::plan) fn shows(&self, address: &str, output: &str) -> bool {
        let visible = self.states.get(&without_keys(address));
        visible.map_or(self.show_foreign_state, |visible| visible.shows(output))
    }
}

fn block_address(reader: &Reader) -> Option<String> {
    (reader.kind == ReaderKind::RemoteState).then(|| {
        let modules: String =
            reader.calls.iter().map(|call| format!("module.{}.", call.name)).collect();
        format!("{modules}data.terraform_remote_state.{}", reader.name)
    })
}
