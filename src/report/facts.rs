//! All that a run has to say. The field names are a contract: docs/templates.md lists them.

use std::collections::BTreeMap;

use serde::Serialize;

use super::alerts::{Alert, AlertKind};
use super::run::Kind;
use super::unit::{Unit, UnitStatus};
use crate::plan::Counts;
use crate::wire::manifest::{Finding, ProviderChange};

#[derive(Debug, Serialize)]
pub struct Facts<'a> {
    pub schema: u32,
    #[serde(flatten)]
    pub verdict: Summary<'a>,
    pub alerts: Vec<Alert<'a>>,
    /// In apply order, with removed units last.
    pub units: Vec<Unit<'a>>,
    pub provider_changes: &'a [ProviderChange],
    pub findings: Vec<&'a Finding>,
}

impl Facts<'_> {
    /// Whether there is nothing to tell a pull request.
    pub fn is_empty(&self) -> bool {
        self.units.is_empty() && self.alerts.is_empty() && self.findings.is_empty()
    }

    /// Whether every unit is known to have nothing to apply.
    pub fn is_quiet(&self) -> bool {
        let Summary { has_changes, failed, statuses, .. } = &self.verdict;
        !has_changes && !failed && statuses[&UnitStatus::Waiting] == 0
    }

    /// Whether no unit has been tried yet.
    pub fn is_pending(&self) -> bool {
        self.units.iter().all(|unit| unit.status == UnitStatus::Pending)
    }

    /// One line on why the report fails.
    pub fn failure(&self) -> String {
        const NAMED: usize = 5;
        let failed: Vec<_> = self.units.iter().filter(|unit| unit.status.fails()).collect();
        let named = failed.iter().take(NAMED).map(|unit| match unit.status {
            UnitStatus::Missing => format!("the result of {} is missing", unit.id),
            UnitStatus::NotPlanned => format!("{} was not planned", unit.id),
            UnitStatus::Held => format!("{} is held", unit.id),
            UnitStatus::Blocked => format!("{} is blocked", unit.id),
            _ => format!("{} failed", unit.id),
        });
        let errors = self.alerts.iter().filter(|alert| alert.kind == AlertKind::Error);
        let mut causes: Vec<_> =
            errors.filter_map(|alert| alert.message.clone()).chain(named).collect();
        if failed.len() > NAMED {
            causes.push(format!("and {} more", failed.len() - NAMED));
        }
        causes.join("; ")
    }
}

#[derive(Debug, Serialize)]
pub struct Summary<'a> {
    pub kind: Kind,
    pub commit: Option<&'a str>,
    pub dirty: bool,
    pub run_url: Option<&'a str>,
    pub has_changes: bool,
    pub destroys: bool,
    pub failed: bool,
    pub totals: Counts,
    /// `totals` in words; empty without changes.
    pub summary: String,
    /// Every plan with changes only updates the state.
    pub refresh_only: bool,
    /// How many units have each status.
    pub statuses: BTreeMap<UnitStatus, usize>,
    /// The plans were made by the user, so nothing is known of how they will be applied.
    pub given_plans: bool,
    /// The stages of these units, in order.
    pub stages: Vec<&'a str>,
    /// Those of them that apply only when named.
    pub explicit_stages: Vec<&'a str>,
    /// The command that approves all of several held plans.
    pub approve_all: &'a [String],
    /// The base has the workflow for `/tfripple` comments.
    pub comment_commands: bool,
    /// The base's settings let a comment apply a pull request before its merge.
    pub before_merge: bool,
}
