//! `lock` and `unlock`, from any clone that may push the ledger.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::{describe, tell_of_locks};
use crate::app::context::Context;
use crate::app::detect::Snapshot;
use crate::app::ledger::{Book, Event};
use crate::app::ports::{PullState, StoreKind, Stored};
use crate::app::status;
use crate::diagnostic::some_of;
use crate::fault::fault;
use crate::ledger::Wanted;
use crate::model::UnitId;
use crate::rollout::{Invocation, NextAction};
use crate::text::counted;
use crate::wire::ledger::Ledger;
use crate::wire::locks::Holder;

pub enum Unlock {
    Units(Vec<UnitId>),
    Pull(u64),
}

pub fn lock(cx: Context, branch: Option<&str>, units: &[UnitId], holder: &Holder) -> Result<()> {
    let (head, book) = open(cx, branch)?;
    let mut wanted = Wanted::new();
    let written = book.update(|stored| {
        let mut ledger = in_ref(stored)?;
        for id in units {
            // A removed unit may still wait for its destroy.
            match head.discovery.unit_called(id.as_str()) {
                Some(unit) => {
                    wanted.insert(unit.id.clone(), unit.known_state().map(ToString::to_string))
                }
                None if ledger.units.contains_key(id) => wanted.insert(id.clone(), None),
                None => return Err(head.no_such_unit(id.as_str())),
            };
        }
        if let Err(conflicts) = ledger.lock(&wanted, holder) {
            let cause = format!("nothing is locked, because {}", describe(&conflicts).join("; "));
            return Err(fault(cause, "wait, or free those with `tfripple unlock`"));
        }
        let title = format!("Lock {} for {holder}", some_of(wanted.keys()));
        let units = units.iter().map(|id| (id, "locked")).collect();
        Ok(Some((ledger, Event { title, units, ..Event::default() })))
    })?;
    let ledger = written.unwrap_or_default();
    let started =
        wanted.keys().filter(|id| ledger.units.get(*id).is_some_and(|it| it.is_started()));
    for id in started {
        cx.ci.warn(format!("an apply of {id} has started, and a lock stops no engine"));
    }
    cx.ci.print(&format!("Locked {}.\n", some_of(wanted.keys())))
}

pub fn unlock(cx: Context, branch: Option<&str>, what: &Unlock) -> Result<()> {
    let (head, book) = open(cx, branch)?;
    let mut freed = Vec::new();
    let written = book.update(|stored| {
        let mut ledger = in_ref(stored)?;
        freed = match what {
            Unlock::Units(ids) => free_units(&mut ledger, &head, ids)?,
            Unlock::Pull(number) => free_pull(cx, &mut ledger, *number)?,
        };
        let title = format!("Unlock {}", some_of(&freed));
        Ok(Some((ledger, Event::titled(title))))
    })?;
    let ledger = written.unwrap_or_default();
    cx.ci.print(&format!("Unlocked {}.\n", some_of(&freed)))?;
    tell_of_locks(cx, &book, &head.config, &ledger);
    let outstanding = freed.iter().filter(|id| ledger.units.contains_key(*id)).count();
    if outstanding > 0 {
        let (units, command) = (counted(outstanding, "unit"), NextAction::default());
        let command = command.spell(&Invocation::Dispatch);
        cx.ci.print(&format!("That leaves {units} outstanding. To go on: {command}\n"))?;
    }
    Ok(())
}

fn open<'a>(cx: Context<'a>, branch: Option<&str>) -> Result<(Snapshot, Book<'a>)> {
    let repo = cx.repo()?;
    let tip = repo.branch_tip(&status::branch_name(cx, branch)?)?;
    let head = Snapshot::read(repo, Some(&tip))?;
    let book = Book::new(cx, &head.config, branch)?;
    Ok((head, book))
}

/// A first write of the ref would stop the workflows that still use deployments.
fn in_ref(stored: &Stored) -> Result<Ledger> {
    let is_in_ref = stored.kind == StoreKind::Ref && stored.version.is_some();
    stored.ledger.clone().filter(|_| is_in_ref).ok_or_else(|| {
        fault(
            "unit locks are kept in the ledger's ref, and there is none yet",
            "run `tfripple init`, merge the workflows, and let the apply workflow run once",
        )
    })
}

fn free_units(ledger: &mut Ledger, head: &Snapshot, typed: &[UnitId]) -> Result<Vec<UnitId>> {
    let named = |id: &UnitId| head.discovery.unit_called(id.as_str()).map(|unit| unit.id.clone());
    let ids: BTreeSet<_> = typed.iter().map(|id| named(id).unwrap_or(id.clone())).collect();
    for id in &ids {
        match ledger.locks.get(id) {
            Some(Holder::Pull { number }) => {
                return Err(fault(
                    format!("nothing is unlocked, because pull request #{number} holds {id}"),
                    format!("take back all that it has applied: tfripple unlock --pr {number}"),
                ));
            }
            Some(_) => {}
            None => bail!("nothing is unlocked, because {id} is not locked"),
        }
    }
    ledger.unlock(&ids);
    Ok(ids.into_iter().collect())
}

/// Abandons what the pull request has applied. Returns the units that it held.
pub fn free_pull(cx: Context, ledger: &mut Ledger, number: u64) -> Result<Vec<UnitId>> {
    let locked: Vec<_> = ledger.locked_by(number).cloned().collect();
    let Some(record) = ledger.unmerged.get(&number).filter(|_| !locked.is_empty()) else {
        bail!("pull request #{number} holds no lock; `tfripple status` shows who does");
    };
    if let Some(running) = &record.running
        && cx.forge.is_going(running.run)?
    {
        let cause = format!("its apply, run {}, is still going", running.run);
        return Err(fault(cause, "wait for that run, or cancel it"));
    }
    // A clone with no token cannot ask, and the way back is held for an approval in any case.
    if cx.forge.pull(number).is_ok_and(|pull| matches!(pull.state, PullState::Merged { .. })) {
        let command = NextAction::default().spell(&Invocation::Dispatch);
        return Err(fault("it is merged, so the next apply frees its locks", command));
    }
    ledger.end_run(number);
    ledger.abandon(number);
    Ok(locked)
}
