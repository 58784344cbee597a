//! Compares the ledger with a commit, to find what is outstanding.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::intake;
use super::timeline::{Timeline, lost_commit};
use crate::app::context::Context;
use crate::app::detect::{self, Detection, Snapshot};
use crate::app::ports::{Repository, Trigger};
use crate::ledger::Newer;
use crate::model::{Reason, UnitId};
use crate::rollout::{Outstanding, TAKES_DESTROY};
use crate::select;
use crate::wire::ledger::Ledger;

pub struct Survey<'a> {
    /// With the new commits entered and the floor raised, unless it has seen a newer commit.
    pub ledger: Ledger,
    pub newer: Newer,
    /// Its selection's diagnostics are those of the new commits.
    pub outstanding: Outstanding<'a>,
}

pub fn survey<'a>(
    cx: Context,
    mut ledger: Ledger,
    head: &'a Snapshot,
    timeline: &Timeline,
) -> Result<Survey<'a>> {
    let repo = cx.repo()?;
    let newer = timeline.newer_in(&ledger)?;
    let is_newest = !newer.has(ledger.floor.as_ref());
    let mut outstanding = Outstanding::new(&head.discovery, &head.config);
    let mut commits: BTreeSet<_> = ledger.units.values().map(|it| it.commit.clone()).collect();
    commits.insert(ledger.floor.clone());
    commits.retain(|commit| commit.as_ref() != Some(&timeline.head) && !newer.has(commit.as_ref()));

    // The listed units that existed at their own commits.
    let mut existed = BTreeSet::new();
    // A unit that was removed, and whose state came back under a new id before its destroy.
    let mut revived = Vec::new();
    for commit in &commits {
        let diff = diff_from(repo, commit.as_deref(), &timeline.head)?;
        let is_at_commit = |id: &UnitId| ledger.commit_of(id) == commit.as_ref();
        let renames = diff.selection.renames();
        let own = renames.filter(|(from, to)| is_at_commit(from) && !is_at_commit(to));
        let own: Vec<_> = own.map(|(from, to)| (from.clone(), to.clone())).collect();
        add(&mut outstanding, &diff, |id| is_at_commit(id) || own.iter().any(|(_, to)| to == id));
        revived.extend(own);
        let units = diff.base.iter().flat_map(|base| &base.discovery.units);
        existed.extend(units.map(|unit| unit.id.clone()).filter(is_at_commit));
        if *commit == ledger.floor {
            intake::enter_new_commits(repo, &mut ledger, &timeline.head, &diff)?;
            outstanding.selection.diagnostics = diff.selection.diagnostics;
        }
    }
    for (from, to) in &revived {
        ledger.note_rename(from, to);
    }
    if ledger.may_lack_opens {
        ledger.presume_opens(&untried_commits(cx, &timeline.head)?);
    }

    let mut short_lived = BTreeMap::<String, BTreeSet<UnitId>>::new();
    for (id, entry) in ledger.units.iter().filter(|(_, entry)| entry.is_open()) {
        if newer.has(entry.commit.as_ref()) {
            continue;
        }
        if head.discovery.unit(id.as_str()).is_some() {
            outstanding.selection.units.entry(id.clone()).or_insert(vec![Reason::Unfinished]);
        } else if let Some(opened) = entry.opened.as_ref().filter(|_| !existed.contains(id)) {
            let commit = match entry.tried_at() {
                Some(tried) => tried,
                None => last_merge_with(repo, &ledger, id).unwrap_or(&opened.commit),
            };
            short_lived.entry(commit.clone()).or_default().insert(id.clone());
        }
    }
    // These were added and removed again before any run had seen them done.
    for (commit, ids) in short_lived.iter().filter(|(commit, _)| !newer.has(Some(commit))) {
        for (from, to) in add_short_lived(repo, &mut outstanding, commit, ids, &timeline.head)? {
            ledger.note_rename(&from, &to);
            let stale = ledger.serial + 1;
            ledger.entry(&to).stale.get_or_insert(stale);
        }
        for id in ids.iter().filter(|id| ledger.owes_way_back(id)) {
            outstanding.take_back(id);
        }
    }
    for (id, _) in outstanding.removed().iter().filter(|(_, is_doomed)| *is_doomed) {
        let tried = ledger.units.get(id).and_then(|entry| entry.tried_at());
        if !existed.contains(id) && tried.is_none() {
            outstanding.keep(id, "no run is known to have applied it");
        } else if !ledger.was_removed_to_destroy(id) {
            outstanding.keep(id, TAKES_DESTROY);
        }
    }
    select::add_dependents(&head.discovery, &mut outstanding.selection);
    outstanding.selection.units.retain(|id, _| !newer.has(ledger.commit_of(id)));

    if is_newest {
        for (from, to) in outstanding.selection.renames() {
            let was_tried = ledger.units.get(from).is_some_and(|it| it.tried_at().is_some());
            if existed.contains(from) || was_tried {
                ledger.inherit_state(to, &timeline.head);
            }
        }
        let removed = outstanding.removed().into_iter().map(|(id, _)| id);
        let ids = outstanding.selection.units.keys().cloned().chain(removed).collect();
        ledger.raise_floor(&timeline.head, &ids);
    }
    Ok(Survey { ledger, newer, outstanding })
}

/// Adds the units `ids`, which `commit` has and `head` lacks: each is removed, or else lives on under
/// another id. Returns the old and the new id of those.
pub fn add_short_lived(
    repo: &dyn Repository,
    outstanding: &mut Outstanding,
    commit: &str,
    ids: &BTreeSet<UnitId>,
    head: &str,
) -> Result<Vec<(UnitId, UnitId)>> {
    let diff = diff_from(repo, Some(commit), head)?;
    add(outstanding, &diff, |id| ids.contains(id));
    let mut renamed = Vec::new();
    for (from, to) in diff.selection.renames().filter(|(from, _)| ids.contains(*from)) {
        outstanding.selection.add(to, Reason::Unfinished);
        renamed.push((from.clone(), to.clone()));
    }
    Ok(renamed)
}

/// The newest merge that the unit owes, and that did not remove it.
fn last_merge_with<'l>(
    repo: &dyn Repository,
    ledger: &'l Ledger,
    id: &UnitId,
) -> Option<&'l String> {
    let owed = ledger.merges.iter().rev().filter(|merge| merge.is_owed_by(id));
    owed.map(|merge| &merge.commit).find(|commit| {
        Snapshot::read(repo, Some(commit)).is_ok_and(|it| it.discovery.unit(id.as_str()).is_some())
    })
}

/// From no commit at all, every unit is selected.
fn diff_from(repo: &dyn Repository, commit: Option<&str>, head: &str) -> Result<Detection> {
    let Some(commit) = commit else { return detect::everything(repo, Some(head)) };
    repo.ensure_commit(commit).map_err(|error| lost_commit(commit, &error))?;
    detect::between(repo, commit, Some(head))
}

fn add(outstanding: &mut Outstanding, diff: &Detection, is_meant: impl Fn(&UnitId) -> bool) {
    outstanding.add(
        &diff.selection,
        diff.base.as_ref().and_then(Snapshot::as_base).as_ref(),
        is_meant,
    );
}

/// The commits of the push that started this run, if this is the first attempt at it.
fn untried_commits(cx: Context, head: &str) -> Result<Vec<String>> {
    Ok(match &cx.run.trigger {
        Trigger::Push { before: Some(before), .. } if !cx.run.is_repeated => {
            cx.repo()?.first_parent_history(before, head).unwrap_or_default()
        }
        _ => Vec::new(),
    })
}
