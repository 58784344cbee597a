//! Says what happened, and records it.

use std::collections::BTreeSet;

use anyhow::Result;

use super::request::{ApplyRequest, Prepared};
use super::rows::{self, Row};
use super::{approve_all, outcome, source};
use crate::app::context::Context;
use crate::app::ledger::Book;
use crate::app::locks;
use crate::app::report::{self, Style};
use crate::app::status;
use crate::model::UnitId;
use crate::rollout::Progress;
use crate::wire::rollout::Source;

/// Speaks only of the `part` that this job ran, and leaves the record to the last job.
pub fn conclude_part(
    cx: Context,
    prepared: &Prepared,
    request: &ApplyRequest,
    progress: &Progress,
    part: &BTreeSet<UnitId>,
) -> Result<bool> {
    let mut rows = rows::of_run(cx, prepared, request, progress);
    rows.retain(|row| part.contains(&row.step.unit));
    show(cx, &rows, &approve_all::commands(prepared, request, &rows))
}

/// Returns whether all went well.
pub fn conclude(
    cx: Context,
    prepared: &Prepared,
    request: &ApplyRequest,
    progress: &Progress,
) -> Result<bool> {
    let Prepared { rollout, detection, .. } = prepared;
    let rows = rows::of_run(cx, prepared, request, progress);
    let (mut manifest, results) = (rows::manifest(rollout, &rows), rows::results(&rows));
    manifest.approve_all = approve_all::commands(prepared, request, &rows);
    let went_well = show(cx, &rows, &manifest.approve_all)?;
    let used: BTreeSet<_> = results.iter().filter_map(|result| result.digest.as_ref()).collect();
    for digest in request.approvals.iter().filter(|digest| !used.contains(digest)) {
        cx.ci.message(&format!("note: no plan of this run has the digest {digest}"));
    }
    let style = || Style::configured(cx, detection.head.config.report.clone());
    let summarise = || match cx.ci.summary_room() {
        Some(_) if !rows.is_empty() => {
            report::summarise_outcome(cx, &style()?, &manifest, &results)
        }
        _ => Ok(()),
    };
    if rollout.source == Source::Local {
        results.iter().try_for_each(|result| cx.results.write(result))?;
        cx.results.write_manifest(&manifest)?;
        summarise()?;
        if let Some(pull) = rollout.origin.pull_request {
            report::post_outcome(cx, &style()?, pull, &manifest, &results)?;
        }
        return Ok(went_well);
    }
    let book = Book::new(cx, &detection.head.config, request.branch.as_deref())?;
    if let (Source::Unmerged, Some(pull)) = (rollout.source, rollout.origin.pull_request) {
        let closed = source::unmerged::close(cx, &book, prepared, progress);
        summarise()?;
        report::post_outcome(cx, &style()?, pull, &manifest, &results)?;
        return closed.map(|()| went_well);
    }
    // The comments are still worth posting when the ledger cannot be written.
    let closed = source::close(cx, &book, prepared, request, progress);
    let closed = closed.inspect_err(|error| cx.ci.error(error));
    summarise()?;
    outcome::tell(
        cx,
        &book,
        prepared,
        request,
        &rows,
        closed.as_ref().ok().and_then(Option::as_ref),
    )?;
    if let Ok(Some(ledger)) = &closed {
        locks::tell_of_locks(cx, &book, &detection.head.config, ledger);
        status::summarise(cx, request.branch.as_deref());
    }
    Ok(went_well && closed.is_ok())
}

/// Prints the rows, and returns whether none is a fault.
fn show(cx: Context, rows: &[Row], approve_all: &[String]) -> Result<bool> {
    let interrupted = cx.engine.interrupted();
    cx.ci.print(&rows::describe(rows, interrupted))?;
    for command in approve_all {
        cx.ci.print(&format!("To apply all the held plans: {command}\n"))?;
    }
    Ok(!interrupted && !rows.iter().any(Row::is_fault))
}
