//! Tells each merged pull request what has become of its units.
//!
//! The ledger notes what each comment shows. So an unchanged outcome costs no request, and one that
//! could not be posted is posted by the next run.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use sha2::{Digest, Sha256};

use super::approve_all;
use super::request::{ApplyRequest, Prepared};
use super::rows::{self, Row};
use crate::app::context::Context;
use crate::app::ledger::{Book, Event};
use crate::app::ports::ForgeErrorKind;
use crate::app::report::{self, Style};
use crate::model::{UnitId, hex};
use crate::rollout;
use crate::text::counted;
use crate::wire::ledger::{Cover, Ledger};
use crate::wire::result::{Status, UnitResult};
use crate::wire::rollout::Step;

/// One stage's piece of one comment.
struct Piece {
    pull: u64,
    stage: String,
    digest: String,
    units: BTreeSet<UnitId>,
}

/// `ledger` is the one that the run has just written, if it could.
pub fn tell(
    cx: Context,
    book: &Book,
    prepared: &Prepared,
    request: &ApplyRequest,
    rows: &[Row],
    ledger: Option<&Ledger>,
) -> Result<()> {
    let rollout = &prepared.rollout;
    let untold = ledger.map(|ledger| untold_steps(prepared, ledger)).unwrap_or_default();
    let untold = untold.iter().map(|step| {
        let notes = vec!["An earlier run applied it, and could not say so here.".to_owned()];
        let result = UnitResult { notes, ..rollout.result_of(step, Status::Applied) };
        Row { step, result: Some(result) }
    });
    let untold: Vec<_> = untold.collect();
    let mut by_pull = BTreeMap::<u64, Vec<Row>>::new();
    for row in rows.iter().chain(&untold) {
        for pull in &row.step.pulls {
            let rows = by_pull.entry(*pull).or_default();
            if rows.iter().all(|other| other.step.unit != row.step.unit) {
                rows.push(row.clone());
            }
        }
    }
    if by_pull.is_empty() {
        return Ok(());
    }

    let style = Style::configured(cx, prepared.detection.head.config.report.clone())?;
    let (mut told, mut failure) = (Vec::new(), None);
    for (pull, mut rows) in by_pull.into_iter().rev() {
        let (shown, new): (Vec<_>, Vec<_>) =
            pieces(prepared, pull, &rows).into_iter().partition(|it| is_shown(ledger, it));
        told.extend(shown);
        rows.retain(|row| new.iter().any(|piece| piece.units.contains(&row.step.unit)));
        if rows.is_empty() {
            continue;
        }
        let mut manifest = rows::manifest(rollout, &rows);
        manifest.approve_all = approve_all::commands(prepared, request, &rows);
        let Err(error) = report::post_outcome(cx, &style, pull, &manifest, &rows::results(&rows))
        else {
            told.extend(new);
            continue;
        };
        // Trying again would not bring a deleted pull request back.
        if matches!(
            ForgeErrorKind::of(&error),
            Some(ForgeErrorKind::NotFound | ForgeErrorKind::Rejected)
        ) {
            cx.ci.warn(format!("{error:#}"));
            told.extend(new);
        } else {
            failure = Some(error.context("the next run posts what this one could not"));
            break;
        }
    }
    let noted = if ledger.is_some() && !told.is_empty() { note_told(book, &told) } else { Ok(()) };
    failure.map_or(noted, Err)
}

/// A step for each unit that an earlier run has applied, and whose pull requests have not heard.
fn untold_steps(prepared: &Prepared, ledger: &Ledger) -> Vec<Step> {
    let mut pulls = BTreeMap::<&UnitId, Vec<u64>>::new();
    // What became untold after the first job is being told by another run.
    let at_first = prepared.rollout.ledger.iter().flat_map(|first| &first.merges);
    for merge in at_first {
        let now =
            ledger.merges.iter().find(|now| now.commit == merge.commit && now.told_to().is_some());
        let Some((now, pull)) = now.zip(merge.told_to()) else { continue };
        for (id, _) in merge.units.iter().filter(|(_, cover)| **cover == Cover::Applied) {
            if now.units.get(id) == Some(&Cover::Applied) {
                pulls.entry(id).or_default().push(pull);
            }
        }
    }
    if pulls.is_empty() {
        return Vec::new();
    }
    let head = &prepared.detection.head;
    let stages = rollout::stage_indexes(&head.discovery, &head.config);
    let step = |(id, pulls): (&UnitId, _)| Step {
        pulls,
        ..Step::new(id.clone(), stages.get(id).copied().unwrap_or_default())
    };
    pulls.into_iter().map(step).collect()
}

fn pieces(prepared: &Prepared, pull: u64, rows: &[Row]) -> Vec<Piece> {
    let mut by_stage = BTreeMap::<usize, Vec<&Row>>::new();
    for row in rows {
        by_stage.entry(row.step.stage).or_default().push(row);
    }
    let piece = |(stage, rows): (usize, Vec<&Row>)| {
        let mut digest = Sha256::new();
        for row in &rows {
            let result = row.result.as_ref();
            let said = result.map(|it| (super::wording::summary(it), &it.digest));
            digest.update(format!("{} {said:?}\n", row.step.unit));
        }
        Piece {
            pull,
            stage: prepared.rollout.stages[stage].name.clone(),
            digest: hex(&digest.finalize()[..6]),
            units: rows.iter().map(|row| row.step.unit.clone()).collect(),
        }
    };
    by_stage.into_iter().map(piece).collect()
}

fn is_shown(ledger: Option<&Ledger>, piece: &Piece) -> bool {
    let mut merges = ledger.iter().flat_map(|ledger| &ledger.merges);
    merges.any(|merge| {
        merge.told_to() == Some(piece.pull) && merge.told.get(&piece.stage) == Some(&piece.digest)
    })
}

fn note_told(book: &Book, told: &[Piece]) -> Result<()> {
    let pulls: BTreeSet<_> = told.iter().map(|piece| piece.pull).collect();
    let title = format!("Tell {} the outcome", counted(pulls.len(), "pull request"));
    let written = book.amend(|ledger| {
        for piece in told {
            ledger.note_told(piece.pull, &piece.stage, &piece.digest, &piece.units);
        }
        Some(Event::titled(title.clone()))
    });
    written.map(drop)
}
