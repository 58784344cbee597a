//! The first ledger: from nothing, or from the records of versions that had no ledger.

use std::collections::BTreeMap;

use anyhow::Result;

use super::book::Book;
use super::timeline::{Timeline, lost_commit};
use crate::app::context::Context;
use crate::app::detect::Snapshot;
use crate::app::ports::{Stored, Trigger};
use crate::fault::fault;
use crate::model::UnitId;
use crate::rollout;
use crate::text::short;
use crate::wire::ledger::Ledger;

/// With no record at all, `base` is taken as applied, or else what came before this push or commit.
pub fn starting_point(cx: Context, book: &Book, head: &str, base: Option<&str>) -> Result<Ledger> {
    let repo = cx.repo()?;
    let floor = match (base, &cx.run.trigger) {
        (Some(base), _) => Some(base.to_owned()),
        (None, Trigger::Push { before: Some(before), .. })
            if repo.ensure_commit(before).is_ok() =>
        {
            Some(before.clone())
        }
        (None, _) => repo.parents(head)?.into_iter().next(),
    };
    Ok(Ledger::starting_at(floor, book.place.stages.iter()))
}

/// The ledger that `stored` stands for. `base` takes the place of commits that cannot be fetched.
pub fn ledger_from(
    cx: Context,
    book: &Book,
    stored: &Stored,
    timeline: &Timeline,
    base: Option<&str>,
) -> Result<Ledger> {
    let repo = cx.repo()?;
    let mut is_lost = BTreeMap::new();
    let mut replace_if_lost = |commit: &mut String| {
        if let Some(base) = base
            && *is_lost.entry(commit.clone()).or_insert_with(|| repo.ensure_commit(commit).is_err())
        {
            *commit = base.to_owned();
        }
    };
    if let Some(mut ledger) = stored.ledger.clone() {
        ledger.commits_mut().for_each(replace_if_lost);
        return Ok(ledger);
    }
    let mut records = stored.stage_records.clone();
    records.values_mut().for_each(&mut replace_if_lost);
    if records.is_empty() {
        return starting_point(cx, book, &timeline.head, base);
    }
    from_stage_records(cx, records, timeline)
}

/// A unit is at the commit of the stage that it was in there. The rest are at the oldest record.
fn from_stage_records(
    cx: Context,
    records: BTreeMap<String, String>,
    timeline: &Timeline,
) -> Result<Ledger> {
    let (repo, head) = (cx.repo()?, &timeline.head);
    let mut by_age = Vec::new();
    for (stage, commit) in &records {
        if timeline.is_newer(commit)? {
            return Err(overtaken(head, stage, commit));
        }
        let behind =
            repo.first_parent_history(commit, head).map_err(|it| lost_commit(commit, &it))?;
        by_age.push((std::cmp::Reverse(behind.len()), commit, stage));
    }
    by_age.sort();
    let floor = by_age.first().map(|(_, commit, _)| (*commit).clone());
    let mut ledger = Ledger::starting_at(floor.clone(), [].into_iter());
    by_age.retain(|(_, commit, _)| Some(*commit) != floor.as_ref());
    if let Some(floor) = floor.filter(|_| !by_age.is_empty()) {
        let at_floor = stage_of_units(&Snapshot::read(repo, Some(&floor))?);
        for (_, commit, stage) in by_age {
            let mut stages = at_floor.clone();
            stages.extend(stage_of_units(&Snapshot::read(repo, Some(commit))?));
            for (id, _) in stages.iter().filter(|(_, own)| *own == stage) {
                ledger.entry(id).commit = Some(commit.clone());
            }
        }
    }
    Ok(Ledger { stages: records, may_lack_opens: true, ..ledger })
}

fn stage_of_units(snapshot: &Snapshot) -> BTreeMap<UnitId, String> {
    let stages = rollout::stages(&snapshot.config, None);
    let indexes = rollout::stage_indexes(&snapshot.discovery, &snapshot.config).into_iter();
    indexes.map(|(id, index)| (id.clone(), stages[index].name.clone())).collect()
}

pub fn overtaken(head: &str, stage: &str, commit: &str) -> anyhow::Error {
    let (head, commit) = (short(head), short(commit));
    fault(
        format!(
            "{head} is refused, because stage {stage} is already applied at the newer commit {commit}"
        ),
        "start the workflow on the branch's tip; to go back, merge a revert",
    )
}
