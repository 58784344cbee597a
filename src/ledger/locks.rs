//! Unit locks. A unit has at most one holder, and nobody else applies it under any id.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::UnitId;
use crate::wire::ledger::Ledger;
use crate::wire::locks::{Holder, Waiter};

/// Units to lock, each with the address of its state where that is known.
pub type Wanted = BTreeMap<UnitId, Option<String>>;

/// The units that others hold, and who holds each.
pub type Conflicts = BTreeMap<UnitId, Holder>;

impl Ledger {
    /// The locks that bind a unit: its own, and that of another id with its `state`.
    pub fn locks_on(
        &self,
        id: &UnitId,
        state: Option<&String>,
    ) -> impl Iterator<Item = (&UnitId, &Holder)> + use<'_> {
        let twin = state.and_then(|state| self.locked_states.get(state));
        let of_twin = twin.and_then(|twin| self.locks.get_key_value(twin));
        self.locks.get_key_value(id).into_iter().chain(of_twin)
    }

    /// Takes all the locks or none.
    pub fn lock(&mut self, wanted: &Wanted, holder: &Holder) -> Result<(), Conflicts> {
        let locks = wanted.iter().flat_map(|(id, state)| self.locks_on(id, state.as_ref()));
        let foreign = locks.filter(|(_, other)| *other != holder);
        let conflicts: Conflicts = foreign.map(|(id, other)| (id.clone(), other.clone())).collect();
        if !conflicts.is_empty() {
            return Err(conflicts);
        }
        for (id, state) in wanted {
            self.locks.insert(id.clone(), holder.clone());
            if let Some(state) = state {
                self.locked_states.entry(state.clone()).or_insert_with(|| id.clone());
            }
        }
        Ok(())
    }

    pub fn unlock(&mut self, ids: &BTreeSet<UnitId>) {
        self.locks.retain(|id, _| !ids.contains(id));
        self.locked_states.retain(|_, id| !ids.contains(id));
    }

    pub fn locked_by(&self, pull: u64) -> impl Iterator<Item = &UnitId> {
        let holder = Holder::Pull { number: pull };
        self.locks.iter().filter(move |(_, own)| **own == holder).map(|(id, _)| id)
    }

    pub fn waiting_for(&self, id: &UnitId) -> Vec<u64> {
        let waiting = self.waiters.iter().filter(|(_, waiter)| waiter.units.contains(id));
        waiting.map(|(pull, _)| *pull).collect()
    }

    /// The waiters that no lock keeps any more.
    pub fn freed_waiters(&self) -> impl Iterator<Item = (u64, &Waiter)> {
        let waiters = self.waiters.iter().map(|(pull, waiter)| (*pull, waiter));
        waiters.filter(|(pull, waiter)| {
            let mut holders = waiter.units.iter().filter_map(|id| self.locks.get(id));
            holders.all(|holder| *holder == Holder::Pull { number: *pull })
        })
    }
}
