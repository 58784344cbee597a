//! Seeded histories of merges, runs and faults, played against the real use cases.
//!
//! `HISTORIES=5000 FIRST_SEED=0 cargo test --lib simulation` plays more, and a failure prints its
//! seed and all that happened.

mod edits;
mod oracle;
mod play;
mod pulls;

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::app::ports::StoreKind;
use crate::wire::ledger::{Cover, Ledger};
use crate::wire::locks::Holder;
use play::{Sabotage, Simulation};

/// SplitMix64.
pub struct Dice(u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        (mixed ^ (mixed >> 31)) as usize % bound
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        (!items.is_empty()).then(|| items[self.below(items.len())].clone())
    }
}

/// The broken promise, with the story that led to it.
fn fault_in(seed: u64, store: StoreKind, sabotage: Option<Sabotage>) -> Option<String> {
    let simulation = Simulation::new(seed, store, sabotage);
    let played = catch_unwind(AssertUnwindSafe(|| simulation.play()));
    let fault = played.unwrap_or_else(|_| Err("a panic".to_owned())).err()?;
    Some(format!("{}\nseed {seed} with {store:?}: {fault}", simulation.story()))
}

fn play_all(store: StoreKind) {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first = setting("FIRST_SEED", 0);
    play(store, first..first + setting("HISTORIES", 150));
}

fn play(store: StoreKind, seeds: impl IntoIterator<Item = u64>) {
    let faults: Vec<_> = seeds.into_iter().filter_map(|seed| fault_in(seed, store, None)).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_histories_that_once_broke_a_promise_keep_it() {
    play(StoreKind::Ref, [418, 1724, 3058, 4654, 5211, 6582, 7828, 8308, 14941, 32011, 33923]);
    play(StoreKind::Deployments, [7440, 8757, 11100, 37154, 37290, 47712]);
}

#[test]
fn no_history_breaks_a_promise_with_the_ref() {
    play_all(StoreKind::Ref);
}

#[test]
fn no_history_breaks_a_promise_with_deployments() {
    play_all(StoreKind::Deployments);
}

#[track_caller]
fn is_caught(sabotage: Sabotage, complaint: &str) {
    let mut faults = (0..100).filter_map(|seed| fault_in(seed, StoreKind::Ref, Some(sabotage)));
    assert!(faults.any(|fault| fault.lines().last().unwrap().contains(complaint)));
}

#[test]
fn a_ledger_that_forgets_what_is_outstanding_is_caught() {
    is_caught(Sabotage::AfterEachJob(|ledger| ledger.units.clear()), "differs from main");
}

#[test]
fn a_ledger_that_forgets_direct_pushes_is_caught() {
    let forget = |ledger: &mut Ledger| {
        ledger.merges.retain(|merge| merge.units.values().any(|cover| *cover != Cover::Missing));
    };
    is_caught(Sabotage::AfterEachJob(forget), "unreviewed");
}

#[test]
fn a_ledger_that_forgets_newer_runs_is_caught() {
    let forget = |ledger: &mut Ledger| {
        ledger.commits_mut().for_each(|commit| *commit = "c000".to_owned());
    };
    is_caught(Sabotage::BeforeOldJobs(forget), "older code");
}

#[test]
fn a_ledger_that_forgets_its_locks_is_caught() {
    let forget = |ledger: &mut Ledger| {
        let is_running = |number| ledger.unmerged[number].running.is_some();
        let running: Vec<_> =
            ledger.unmerged.keys().filter(|it| is_running(*it)).copied().collect();
        ledger
            .locks
            .retain(|_, it| matches!(it, Holder::Pull { number } if running.contains(number)));
    };
    is_caught(Sabotage::AfterEachJob(forget), "another's lock");
}
