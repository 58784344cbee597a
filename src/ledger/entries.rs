//! What the ledger knows of each unit.

use std::collections::BTreeSet;

use crate::model::UnitId;
use crate::wire::ledger::{Ledger, LedgerEntry, Opened, Setback};
use crate::wire::result::{Status, UnitResult};
use crate::wire::rollout::Step;
use crate::wire::stored::SCHEMA;

/// The commits in a ledger that are newer than the commit of this run.
#[derive(Debug, Default)]
pub struct Newer(pub BTreeSet<String>);

impl Newer {
    pub fn has(&self, commit: Option<&String>) -> bool {
        commit.is_some_and(|commit| self.0.contains(commit))
    }
}

impl LedgerEntry {
    pub fn is_open(&self) -> bool {
        self.opened.is_some() || self.stale.is_some()
    }

    /// A run has opened the unit and not reported back: it is still going, or was lost.
    pub fn is_started(&self) -> bool {
        self.opened.as_ref().is_some_and(|opened| opened.serial.is_some()) && self.setback.is_none()
    }

    /// The newest commit at which an apply may have begun and not ended. A run that has started
    /// counts as such an apply.
    pub fn tried_at(&self) -> Option<&String> {
        match &self.opened {
            Some(opened) if self.is_started() && !opened.destroys => Some(&opened.commit),
            _ => self.tried.as_ref(),
        }
    }

    pub(super) fn open(&mut self, opened: Opened) {
        self.tried = self.tried_at().cloned();
        self.opened = Some(opened);
        self.setback = None;
    }

    /// Notes the `result` of an open unit that is not done. Returns whether its apply may have begun.
    pub(super) fn note_setback(&mut self, result: Option<&UnitResult>) -> bool {
        let setback = match result.map(|result| (&result.status, &result.digest)) {
            None => Setback::Missing,
            Some(_) if result.is_some_and(|result| result.is_excluded) => Setback::Excluded,
            Some((Status::Held { command, .. }, digest)) => {
                Setback::Held { digest: digest.clone().filter(|_| command.is_some()) }
            }
            Some((Status::Failed { .. }, _)) => Setback::Failed,
            Some(_) => Setback::Blocked,
        };
        let may_have_begun = match setback {
            Setback::Missing => true,
            Setback::Failed => result.is_some_and(|result| result.plan.is_some()),
            Setback::Held { .. } | Setback::Blocked | Setback::Excluded => false,
        };
        if let Some(opened) = self.opened.as_ref().filter(|it| may_have_begun && !it.destroys) {
            self.tried = Some(opened.commit.clone());
        }
        self.setback = Some(setback);
        may_have_begun
    }
}

impl Ledger {
    /// A ledger that takes everything as applied at `floor`.
    pub fn starting_at<'a>(
        floor: Option<String>,
        stages: impl Iterator<Item = &'a String>,
    ) -> Self {
        let stages = stages.filter_map(|stage| Some((stage.clone(), floor.clone()?))).collect();
        Self { schema: SCHEMA, floor, stages, ..Self::default() }
    }

    pub fn commit_of(&self, id: &UnitId) -> Option<&String> {
        self.units.get(id).map_or(self.floor.as_ref(), |entry| entry.commit.as_ref())
    }

    pub fn is_open(&self, id: &UnitId) -> bool {
        self.units.get(id).is_some_and(LedgerEntry::is_open)
    }

    pub fn was_excluded(&self, id: &UnitId) -> bool {
        self.units.get(id).is_some_and(|entry| entry.setback == Some(Setback::Excluded))
    }

    /// Tells `step` what earlier runs have left of its unit.
    pub fn attach_entry(&self, step: &mut Step) {
        step.unfinished = self.is_open(&step.unit);
        step.was_excluded = self.was_excluded(&step.unit);
    }

    /// An excluded unit has new work, so later stages wait for it again until a run has tried that.
    pub fn end_exclusion(&mut self, id: &UnitId) {
        let entry = self.units.get_mut(id).filter(|it| it.setback == Some(Setback::Excluded));
        if let Some(LedgerEntry { setback, opened: Some(opened), .. }) = entry {
            (*setback, opened.serial) = (None, None);
        }
    }

    /// The unit's entry, which is made at the floor if the unit has none.
    pub fn entry(&mut self, id: &UnitId) -> &mut LedgerEntry {
        let at_floor = || LedgerEntry { commit: self.floor.clone(), ..LedgerEntry::default() };
        self.units.entry(id.clone()).or_insert_with(at_floor)
    }

    /// Whether the unit is applied at a newer commit, or a run at a newer commit has opened it.
    pub fn is_overtaken(&self, id: &UnitId, newer: &Newer) -> bool {
        let opened = self.units.get(id).and_then(|entry| entry.opened.as_ref());
        newer.has(self.commit_of(id)) || newer.has(opened.map(|opened| &opened.commit))
    }

    /// Notes that the unit has a state at `head`, which was applied under its old id. The ledger drops
    /// that id, and the unit may be removed before any run applies it under the new one.
    pub fn inherit_state(&mut self, id: &UnitId, head: &str) {
        let entry = self.entry(id);
        entry.opened.get_or_insert(Opened { commit: head.to_owned(), ..Opened::default() });
        entry.tried.get_or_insert(head.to_owned());
    }

    /// Moves every unit to `head`, but for the `outstanding` ones, which keep their commits.
    pub fn raise_floor(&mut self, head: &str, outstanding: &BTreeSet<UnitId>) {
        for id in outstanding {
            self.entry(id);
        }
        self.units.retain(|id, _| outstanding.contains(id));
        self.floor = Some(head.to_owned());
        self.drop_merges_of_all_but(outstanding);
    }

    /// Every commit that the ledger names, each as often as it does.
    pub fn commits_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let of_units = self.units.values_mut().flat_map(|entry| {
            let opened = entry.opened.as_mut().map(|opened| &mut opened.commit);
            [entry.commit.as_mut(), entry.tried.as_mut(), opened].into_iter().flatten()
        });
        let of_merges = self.merges.iter_mut().map(|merge| &mut merge.commit);
        self.floor.iter_mut().chain(self.stages.values_mut()).chain(of_units).chain(of_merges)
    }
}
