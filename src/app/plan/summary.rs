//! What `plan` says about each result.

use std::collections::BTreeMap;

use crate::model::UnitId;
use crate::plan::{Counts, Mode};
use crate::wire::result::{Status, UnitResult};

pub fn table(order: &[UnitId], results: &BTreeMap<UnitId, UnitResult>) -> String {
    let width = order.iter().map(|id| id.as_str().chars().count()).max().unwrap_or(0);
    let rows = order.iter().map(|id| {
        format!("{id:width$}  {}\n", results.get(id).map_or_else(|| "not started".to_owned(), line))
    });
    rows.collect()
}

pub fn line(result: &UnitResult) -> String {
    let mut line = match (&result.status, &result.plan) {
        (Status::Failed { message, .. }, _) => {
            let first = message.lines().next().unwrap_or_default();
            format!("failed: {}", first.trim_start_matches("Error: "))
        }
        (Status::NotPlanned { upstreams }, _) => {
            format!("not planned: {} has no plan", joined(upstreams))
        }
        (Status::Waiting { on, .. }, _) => format!("waiting for {}", on.join(", ")),
        (_, Some(plan)) if plan.has_changes() => Counts::of(plan).log_line(),
        (_, Some(_)) => "no changes".to_owned(),
        _ if result.is_excluded => "excluded by its Terragrunt configuration".to_owned(),
        _ if result.notes.is_empty() => "skipped: nothing that it reads changes".to_owned(),
        _ => "skipped".to_owned(),
    };
    if result.mode == Mode::Destroy {
        line += " (removed)";
    }
    if !result.basis.previews.is_empty() {
        line += &format!(" (preview of {})", joined(&result.basis.previews));
    }
    if !result.basis.mocks.is_empty() {
        line += &format!(" (with mock_outputs for {})", result.basis.mocks.join(", "));
    }
    line
}

/// `log`, followed by what the result says that the log does not.
pub fn with_remarks(mut log: String, result: &UnitResult) -> String {
    let remark = match &result.status {
        Status::Failed { message, .. } => {
            let unsaid = message.lines().filter(|line| !log.contains(line));
            Some(unsaid.collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty())
        }
        Status::Waiting { reason, .. } => Some(format!("No preview is possible: {reason}")),
        Status::NotPlanned { .. } => {
            Some("Its upstreams must be planned first, at this commit.".to_owned())
        }
        _ => None,
    };
    let unpinned = result.unpinned.iter().map(|sentence| format!("warning: {sentence}"));
    for line in remark.into_iter().chain(result.notes.iter().cloned()).chain(unpinned) {
        log = format!("{}\n{line}", log.trim_end());
    }
    log
}

pub fn joined(ids: &[UnitId]) -> String {
    ids.iter().map(UnitId::as_str).collect::<Vec<_>>().join(", ")
}
