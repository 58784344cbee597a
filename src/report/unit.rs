//! What a report says of one unit. The field names are a contract: docs/templates.md lists them.

use std::collections::BTreeMap;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use crate::model::{Location, UnitId};
use crate::plan::guard::Difference;
use crate::plan::{
    Action, AttributeChange, Counts, FailedCheck, Mode, OutputChange, Plan, Redacted,
    ResourceChange,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum UnitStatus {
    Changed,
    Unchanged,
    Skipped,
    Waiting,
    NotPlanned,
    Failed,
    Missing,
    /// Deleted from the repository, and its resources are left as they are.
    Removed,
    Applied,
    Held,
    Pending,
    Blocked,
}

impl UnitStatus {
    pub const ALL: [Self; 12] = [
        Self::Changed,
        Self::Unchanged,
        Self::Skipped,
        Self::Waiting,
        Self::NotPlanned,
        Self::Failed,
        Self::Missing,
        Self::Removed,
        Self::Applied,
        Self::Held,
        Self::Pending,
        Self::Blocked,
    ];

    pub fn fails(self) -> bool {
        matches!(self, Self::NotPlanned | Self::Failed | Self::Missing | Self::Held | Self::Blocked)
    }

    /// Whether the unit's plan counts towards the totals.
    pub fn acts(self) -> bool {
        matches!(self, Self::Changed | Self::Applied)
    }

    pub fn is_quiet(self) -> bool {
        matches!(self, Self::Unchanged | Self::Skipped)
    }
}

#[derive(Debug, Serialize)]
pub struct Unit<'a> {
    pub id: &'a UnitId,
    /// Counted from 0; `None` for a removed unit.
    pub wave: Option<usize>,
    pub stage: Option<&'a str>,
    pub reasons: &'a [String],
    pub dependent: bool,
    pub needs: &'a [UnitId],
    pub status: UnitStatus,
    /// It is skipped because Terragrunt excludes it.
    #[serde(skip)]
    pub is_excluded: bool,
    pub mode: Mode,
    pub has_changes: bool,
    pub counts: Counts,
    pub summary: String,
    pub previews: &'a [UnitId],
    pub mocks: &'a [String],
    /// The outputs or units that keep it from being planned or applied.
    pub waiting_for: Vec<&'a str>,
    /// Why it has its status.
    pub message: Option<String>,
    pub log: Option<&'a str>,
    pub resources: Vec<Resource<'a>>,
    pub outputs: Vec<Output<'a>>,
    /// What explains a planned change comes first.
    pub drift: Vec<Resource<'a>>,
    pub invocations: Vec<&'a str>,
    pub failed_checks: &'a [FailedCheck],
    pub notes: Vec<&'a str>,
    pub differences: &'a [Difference],
    pub digest: Option<&'a str>,
    /// What approves a held plan, starts a pending stage or accepts drift.
    pub command: Option<String>,
    /// In a drift report, what applies the code again.
    pub undo_command: Option<String>,
    /// After an apply, every output's value.
    pub final_outputs: BTreeMap<&'a str, String>,
    /// In a drift report, the units to which its changed outputs flow.
    pub reaches: Vec<&'a UnitId>,
    #[serde(skip)]
    pub plan: Option<&'a Plan>,
}

impl Unit<'_> {
    /// Whether the unit differs from its code, and not just because an upstream has drifted.
    pub fn has_drifted(&self) -> bool {
        !self.drift.is_empty() || (self.status == UnitStatus::Changed && self.previews.is_empty())
    }

    pub fn destroys(&self) -> bool {
        self.status.acts() && self.resources.iter().any(|resource| resource.0.action.destroys())
    }
}

#[derive(Debug, Serialize)]
pub struct Output<'a> {
    pub name: &'a str,
    pub action: &'a str,
    /// As HCL on one line; `None` where the output does not exist.
    pub before: Option<String>,
    pub after: Option<String>,
    pub sensitive: bool,
    pub readers: Vec<Reader<'a>>,
    #[serde(skip)]
    pub change: &'a OutputChange,
    /// The planned value, or after an apply the final one.
    #[serde(skip)]
    pub value: &'a Redacted,
}

#[derive(Clone, Debug, Serialize)]
pub struct Reader<'a> {
    pub unit: &'a UnitId,
    /// `None` when the unit may read any output.
    pub at: Option<&'a Location>,
    /// It would fail without the output.
    pub required: bool,
}

/// A resource's change. The diff is worked out only when it is wanted, since a plan can be huge.
#[derive(Clone, Copy, Debug)]
pub struct Resource<'a>(pub &'a ResourceChange);

impl<'a> Resource<'a> {
    pub fn action(self) -> &'a str {
        match &self.0.action {
            Action::NoOp if self.0.imported => "import",
            Action::NoOp => "move",
            action => action.name(),
        }
    }

    pub fn attributes(self) -> Vec<AttributeChange> {
        match self.0.action {
            Action::NoOp | Action::Forget => Vec::new(),
            _ => self.0.attribute_changes(),
        }
    }

    /// The engine's reason in words. `None` where `forced_by` says it, or there is none.
    pub fn reason(self) -> Option<String> {
        if self.0.deposed.is_some() {
            return Some("left over from a replacement that failed".into());
        }
        let reason = match self.0.reason.as_deref()? {
            _ if self.0.action == Action::Forget => return None,
            "replace_because_cannot_update" if !self.0.forced_by.is_empty() => return None,
            "replace_because_cannot_update" => "it cannot be updated in place",
            "replace_because_tainted" => "it is tainted",
            "replace_by_request" => "asked for with -replace",
            "replace_by_triggers" => "set off by replace_triggered_by",
            "delete_because_no_resource_config" => "no longer in the configuration",
            "delete_because_no_module" => "its module is no longer in the configuration",
            "delete_because_wrong_repetition" => "count or for_each was added or removed",
            "delete_because_count_index" => "its index is beyond count",
            "delete_because_each_key" => "its key is no longer in for_each",
            "delete_because_no_move_target" => {
                "moved to an address that is not in the configuration"
            }
            "read_because_config_unknown" => "its arguments are not known yet",
            "read_because_dependency_pending" => "it depends on a pending change",
            other => return Some(other.replace('_', " ")),
        };
        Some(reason.into())
    }
}

impl Serialize for Resource<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Resource", 12)?;
        fields.serialize_field("address", &self.0.address)?;
        fields.serialize_field("deposed", &self.0.deposed)?;
        fields.serialize_field("action", self.action())?;
        fields.serialize_field("reason", &self.reason())?;
        fields.serialize_field("forced_by", &self.0.forced_by)?;
        fields.serialize_field("moved_from", &self.0.moved_from)?;
        fields.serialize_field("imported", &self.0.imported)?;
        fields.serialize_field("relevant", &self.0.relevant)?;
        fields.serialize_field("causes", &self.0.causes)?;
        fields.serialize_field("unshown", &self.0.unshown)?;
        fields.serialize_field("attributes", &self.attributes())?;
        fields.serialize_field("own_edit", &self.0.own_edit_changes())?;
        fields.end()
    }
}
