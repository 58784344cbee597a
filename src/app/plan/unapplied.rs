//! Tells a pull request's plan of the merges that are not applied yet. Its plans rest on state, and
//! so may fail or show changes that are not the pull request's own.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::app::context::Context;
use crate::app::detect::{self, Detection};
use crate::app::ledger::Book;
use crate::app::runner::Runner;
use crate::diagnostic::some_of;
use crate::model::{EdgeKind, Unit, UnitId};
use crate::wire::result::{Status, UnitResult};

/// The units that owe merges at the pull request's base, each with those merges' pull requests.
#[derive(Default)]
pub struct Unapplied(BTreeMap<UnitId, Vec<u64>>);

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
        let mut units = BTreeMap::<_, Vec<_>>::new();
        for merge in &ledger.merges {
            for id in merge.units.keys().filter(|id| merge.is_owed_by(id)) {
                units.entry(id.clone()).or_default().extend(merge.pull().map(|pull| pull.number));
            }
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
        Ok(Self(units))
    }

    /// Adds a note to a result that has failed or has changes.
    pub fn explain(&self, unit: &Unit, result: &mut UnitResult) {
        let has_changes = result.plan.as_ref().is_some_and(|plan| plan.has_changes());
        if !has_changes && !matches!(result.status, Status::Failed { .. }) {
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
            .filter_map(|id| Some(format!("{id}{}", in_brackets(self.0.get(id)?))))
            .collect();
        if !behind.is_empty() {
            result.notes.push(format!(
                "Merged changes of {} are not applied yet, so this plan rests on older outputs.",
                some_of(behind)
            ));
        } else if let Some(pulls) = self.0.get(&unit.id) {
            let pulls = in_brackets(pulls);
            result.notes.push(format!(
                "This plan includes merged changes{pulls} that are not applied yet."
            ));
        }
    }
}
