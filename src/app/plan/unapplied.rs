//! Tells a pull request's plan of the merges that are not applied yet, and of the applies that are
//! not merged. Its plans rest on state, and so may fail or show changes that are not its own.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::app::context::Context;
use crate::app::detect::{self, Detection};
use crate::app::ledger::Book;
use crate::app::runner::Runner;
use crate::diagnostic::some_of;
use crate::discover::Discovery;
use crate::model::{EdgeKind, Unit, UnitId};
use crate::wire::ledger::Arrival;
use crate::wire::result::{Status, UnitResult};

#[derive(Default)]
pub struct Unapplied {
    /// The units that owe merges at the pull request's base, each with those merges' pull requests.
    owing: BTreeMap<UnitId, Vec<u64>>,
    /// The units whose states hold what a pull request has applied and not merged, and its number.
    unmerged: BTreeMap<UnitId, u64>,
    own_number: Option<u64>,
}

impl Unapplied {
    /// A plan needs no ledger, so one that cannot be read only leaves the notes out. The `runner`
    /// learns from it which outputs carry a secret.
    pub fn read(cx: Context, detection: &Detection, runner: &Runner) -> Self {
        let read = Self::try_to_read(cx, detection, runner);
        read.inspect_err(|error| tracing::debug!("no ledger: {error:#}")).unwrap_or_default()
    }

    fn try_to_read(cx: Context, detection: &Detection, runner: &Runner) -> Result<Self> {
        let base = detection.base.as_ref().and_then(|base| Some((base, base.commit.as_deref()?)));
        let Some((pull, (base, commit))) = cx.run.pull().zip(base) else {
            return Ok(Self::default());
        };
        let stored = Book::new(cx, &base.config, pull.base_branch.as_deref())?.read()?;
        let Some(ledger) = stored.ledger else { return Ok(Self::default()) };
        runner.note_ledger(&ledger);
        let (mut units, mut unmerged) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for merge in &ledger.merges {
            for id in merge.units.keys().filter(|id| merge.is_owed_by(id)) {
                match merge.arrival {
                    Arrival::Abandoned { number } => drop(unmerged.insert(id.clone(), number)),
                    _ => units.entry(id.clone()).or_default().extend(merge.told_to()),
                }
            }
        }
        for (number, record) in &ledger.unmerged {
            let changed = ledger.locked_by(*number).filter(|id| record.changed_at(id).is_some());
            unmerged.extend(changed.map(|id| (id.clone(), *number)));
        }
        let repo = cx.repo()?;
        // No run has seen the newest merges yet.
        if let Some(floor) = ledger.floor.as_deref().filter(|floor| *floor != commit)
            && repo.is_ancestor(floor, commit)?
        {
            for id in detect::between(repo, floor, Some(commit))?.selection.units.into_keys() {
                units.entry(id).or_default();
            }
        }
        units.values_mut().for_each(Vec::dedup);
        Ok(Self { owing: units, unmerged, own_number: pull.number })
    }

    /// The readers of what this pull request has applied. Their upstreams show no change any more,
    /// so they would be skipped.
    pub fn readers_of_own_apply<'a>(&'a self, head: &'a Discovery) -> impl Iterator<Item = UnitId> {
        let is_own =
            |id: &UnitId| self.unmerged.get(id).is_some_and(|it| Some(*it) == self.own_number);
        let readers = head
            .units
            .iter()
            .filter(move |unit| unit.upstreams(EdgeKind::Needs).into_iter().any(is_own));
        readers.map(|unit| unit.id.clone())
    }

    /// Adds a note on others' applies, and on merges to a result that has failed or has changes.
    pub fn explain(&self, unit: &Unit, result: &mut UnitResult) {
        let read = unit
            .upstreams(EdgeKind::Needs)
            .into_iter()
            .filter(|id| !result.basis.previews.contains(id));
        for id in [&unit.id].into_iter().chain(read) {
            if let Some(number) = self.unmerged.get(id).filter(|it| Some(**it) != self.own_number) {
                result.notes.push(format!(
                    "This plan shows an unmerged apply: pull request #{number} has applied its own \
                     code to {id}."
                ));
            }
        }
        if !result.has_changes() && !matches!(result.status, Status::Failed { .. }) {
            return;
        }
        let in_brackets = |pulls: &Vec<u64>| match some_of(pulls.iter().map(|it| format!("#{it}")))
        {
            numbers if numbers.is_empty() => numbers,
            numbers => format!(" ({numbers})"),
        };
        let upstreams = unit.upstreams(EdgeKind::Needs).into_iter();
        let behind: Vec<_> = upstreams
            .filter(|id| !result.basis.previews.contains(id))
            .filter_map(|id| Some(format!("{id}{}", in_brackets(self.owing.get(id)?))))
            .collect();
        if !behind.is_empty() {
            result.notes.push(format!(
                "Merged changes of {} are not applied yet, so this plan rests on older outputs.",
                some_of(behind)
            ));
        } else if let Some(pulls) = self.owing.get(&unit.id) {
            let pulls = in_brackets(pulls);
            result.notes.push(format!(
                "This plan includes merged changes{pulls} that are not applied yet."
            ));
        }
    }
}
