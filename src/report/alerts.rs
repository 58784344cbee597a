//! What a reviewer must not miss.

use indexmap::IndexMap;
use serde::Serialize;

use super::in_use;
use super::run::{Kind, Run};
use super::unit::{Unit, UnitStatus};
use crate::diagnostic::{Code, Severity};
use crate::discover::DOUBT_CODES;
use crate::model::UnitId;
use crate::plan::guard::Difference;
use crate::plan::{Action, OutputChange};
use crate::wire::manifest::Finding;

/// In the order in which they are shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AlertKind {
    #[default]
    Error,
    Failed,
    Missing,
    Held,
    Destroy,
    Replace,
    Removed,
    StillLookedUp,
    OutputStillRead,
    InDoubt,
    StillInUse,
    Waiting,
    Mocks,
    Check,
    UnknownAction,
    Incomplete,
    NotGiven,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Alert<'a> {
    pub kind: AlertKind,
    /// `caution` or `warning`.
    pub level: &'static str,
    /// Every unit of which the same can be said.
    pub units: Vec<&'a UnitId>,
    /// A resource's or a check's address, or an output's name.
    pub subject: Option<&'a str>,
    /// By kind: forcing attributes, readers' places, awaited outputs, mocked upstreams, a successor.
    pub names: Vec<String>,
    pub message: Option<String>,
    /// The plan that it speaks of is a preview.
    pub preview: bool,
    pub differences: &'a [Difference],
    pub command: Option<String>,
}

impl<'a> Alert<'a> {
    fn new(kind: AlertKind, units: Vec<&'a UnitId>) -> Self {
        let level = if kind <= AlertKind::OutputStillRead { "caution" } else { "warning" };
        Self { kind, level, units, ..Self::default() }
    }
}

pub fn alerts<'a>(run: &Run<'a>, units: &[Unit<'a>]) -> Vec<Alert<'a>> {
    let mut alerts = Vec::new();
    for finding in run.manifest.diagnostics.iter().filter(|f| f.severity == Severity::Error) {
        let message = Some(finding.message.clone());
        alerts.push(Alert { message, ..Alert::new(AlertKind::Error, Vec::new()) });
    }
    for unit in units {
        alerts.extend(of_status(unit));
        if run.kind == Kind::Plan {
            of_plan(unit, &mut alerts);
        }
    }
    if run.kind == Kind::Plan {
        alerts.extend(run.manifest.diagnostics.iter().filter_map(of_doubt));
        alerts.extend(run.manifest.diagnostics.iter().filter_map(of_lost_name));
        alerts.extend(in_use::find(units).into_iter().map(|found| Alert {
            subject: Some(found.address),
            names:
                [found.user.as_str()].iter().chain(&found.holders).map(|it| (*it).into()).collect(),
            message: found.output.map(str::to_owned),
            ..Alert::new(AlertKind::StillInUse, vec![found.owner])
        }));
    }
    for removed in &run.manifest.removed {
        let is_left = units
            .iter()
            .rfind(|unit| *unit.id == removed.id)
            .is_some_and(|unit| unit.status == UnitStatus::Removed);
        if is_left || run.kind == Kind::Plan {
            alerts.push(Alert {
                subject: Some(if is_left { "kept" } else { "destroyed" }),
                names: removed.successor.iter().map(UnitId::to_string).collect(),
                ..Alert::new(AlertKind::Removed, vec![&removed.id])
            });
        }
    }
    if !run.not_given.is_empty() {
        alerts.push(Alert::new(AlertKind::NotGiven, run.not_given.iter().collect()));
    }
    alerts.sort_by_key(|alert| alert.kind);
    merged(alerts)
}

/// A finding that the unit may be run with the wrong state or variables.
fn of_doubt(finding: &Finding) -> Option<Alert<'_>> {
    let is_doubt =
        DOUBT_CODES.iter().chain([&Code::MissingFile]).any(|it| it.name() == finding.code);
    is_doubt.then(|| Alert {
        subject: Some(&finding.code),
        names: finding.remedy.iter().cloned().collect(),
        message: Some(finding.message.clone()),
        ..Alert::new(AlertKind::InDoubt, finding.units.iter().collect())
    })
}

fn of_lost_name(finding: &Finding) -> Option<Alert<'_>> {
    let place = finding.path.as_ref().zip(finding.line);
    (finding.code == Code::LostName.name()).then(|| Alert {
        names: place.iter().map(|(path, line)| format!("{path}:{line}")).collect(),
        message: Some(finding.message.clone()),
        ..Alert::new(AlertKind::StillLookedUp, finding.units.iter().collect())
    })
}

fn of_status<'a>(unit: &Unit<'a>) -> Option<Alert<'a>> {
    let kind = match unit.status {
        UnitStatus::Failed => AlertKind::Failed,
        UnitStatus::Missing => AlertKind::Missing,
        UnitStatus::Held => AlertKind::Held,
        UnitStatus::Waiting => AlertKind::Waiting,
        _ => return None,
    };
    Some(Alert {
        names: unit.waiting_for.iter().map(|name| (*name).to_owned()).collect(),
        message: unit.message.clone(),
        differences: unit.differences,
        command: unit.command.clone(),
        ..Alert::new(kind, vec![unit.id])
    })
}

fn of_plan<'a>(unit: &Unit<'a>, alerts: &mut Vec<Alert<'a>>) {
    if unit.status == UnitStatus::Removed {
        return;
    }
    let about = |kind, subject| Alert {
        subject,
        preview: !unit.previews.is_empty(),
        ..Alert::new(kind, vec![unit.id])
    };
    for resource in &unit.resources {
        let (kind, message) = match &resource.0.action {
            Action::Destroy => (AlertKind::Destroy, resource.reason()),
            Action::Replace { .. } => (AlertKind::Replace, resource.reason()),
            other @ Action::Other(spelt) if other.destroys() => {
                (AlertKind::Destroy, Some(spelt.clone()))
            }
            Action::Other(spelt) => (AlertKind::UnknownAction, Some(spelt.clone())),
            _ => continue,
        };
        let names = resource.0.forced_by.clone();
        alerts.push(Alert { names, message, ..about(kind, Some(&resource.0.address)) });
    }
    // A state holds no null output, so to a reader one that becomes null is gone.
    let goes = |change: &OutputChange| {
        change.action == Action::Destroy || (change.after.is_null() && !change.before.is_null())
    };
    for output in unit.outputs.iter().filter(|output| goes(output.change)) {
        for reader in output.readers.iter().filter(|reader| reader.required) {
            let place = reader.at.iter().map(ToString::to_string);
            let names = [reader.unit.to_string()].into_iter().chain(place).collect();
            alerts.push(Alert { names, ..about(AlertKind::OutputStillRead, Some(output.name)) });
        }
    }
    for check in unit.failed_checks {
        let message = Some(check.messages.join(" ")).filter(|message| !message.is_empty());
        alerts.push(Alert { message, ..about(AlertKind::Check, Some(&check.address)) });
    }
    if !unit.mocks.is_empty() {
        alerts.push(Alert { names: unit.mocks.to_vec(), ..about(AlertKind::Mocks, None) });
    }
    if unit.plan.is_some_and(|plan| plan.incomplete) {
        alerts.push(about(AlertKind::Incomplete, None));
    }
}

/// Joins alerts that differ only in their unit.
fn merged(alerts: Vec<Alert<'_>>) -> Vec<Alert<'_>> {
    let mut units_of: IndexMap<Alert, Vec<_>> = IndexMap::new();
    for mut alert in alerts {
        let units = std::mem::take(&mut alert.units);
        let all = units_of.entry(alert).or_default();
        all.extend(units);
        all.dedup();
    }
    units_of.into_iter().map(|(alert, units)| Alert { units, ..alert }).collect()
}
