//! Seeded random graphs, checked against a slow and plain statement of the rules.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config as Runs, RngSeed};

use super::*;

const UNITS: usize = 14;

/// A number for its id, and whether it is selected, in a stage, and outside the order groups.
type Traits = (u8, bool, bool, bool);

/// Without `faulty`, edges agree with the stages and the order groups, and form no cycle.
fn case(faulty: bool) -> impl Strategy<Value = (Vec<Traits>, Vec<(usize, Tie, usize)>)> {
    let ties = if faulty {
        &[Tie::Needs, Tie::After, Tie::Reads, Tie::MayRead][..]
    } else {
        &[Tie::Needs, Tie::After, Tie::Reads]
    };
    let tie = (0..UNITS, select(ties), 0..UNITS)
        .prop_map(move |(a, tie, b)| if faulty { (a, tie, b) } else { (a.max(b), tie, a.min(b)) });
    let ties =
        prop::collection::vec(tie.prop_filter("a loop", move |(a, _, b)| faulty || a != b), 0..24);
    let unit = (
        any::<u8>(),
        prop::bool::weighted(0.7),
        prop::bool::weighted(0.6),
        prop::bool::weighted(0.3),
    );
    (prop::collection::vec(unit, UNITS), ties)
}

/// A repository has stages or order groups. Both rise with a unit's position; its id does not.
fn build(units: &[Traits], ties: &[(usize, Tie, usize)], with_groups: bool) -> Case {
    let id = |(position, (name, _, staged, _)): (usize, &Traits)| {
        let stage = if *staged && !with_groups { STAGES[position * 3 / UNITS] } else { "" };
        format!("{stage}{name:03}-{position}")
    };
    let ids: Vec<_> = units.iter().enumerate().map(id).collect();
    let mut case = Case::new(&ids, ties);
    for (position, (id, (_, selected, _, ungrouped))) in ids.iter().zip(units).enumerate() {
        let unit = case.head.units.iter_mut().find(|unit| unit.id.as_str() == id).unwrap();
        unit.order_group = (with_groups && !ungrouped).then_some(position as i64 / 4 - 1);
        if !selected {
            case.selection.units.remove(id.as_str());
        }
    }
    case
}

/// The selected units that must be done before `unit`.
fn predecessors<'a>(case: &'a Case, unit: &'a Unit, purpose: Purpose) -> BTreeSet<&'a UnitId> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![unit]);
    while let Some(next) = pending.pop() {
        let edges = next
            .edges
            .iter()
            .filter(|edge| purpose == Purpose::Apply || edge.kind == EdgeKind::Needs);
        let new = edges.filter(|edge| found.insert(&edge.upstream));
        pending.extend(new.map(|edge| case.head.unit(edge.upstream.as_str()).unwrap()));
    }
    let stage = |unit: &Unit| STAGES.iter().position(|stage| Some(*stage) == unit.stage.as_deref());
    let is_earlier = |other: &&Unit| {
        (stage(other).is_some() && stage(other) < stage(unit))
            || (other.order_group.is_some() && other.order_group < unit.order_group)
    };
    found.extend(
        case.head
            .units
            .iter()
            .filter(|other| purpose == Purpose::Apply && is_earlier(other))
            .map(|other| &other.id),
    );
    found.retain(|id| case.selection.units.contains_key(*id));
    found
}

fn wave_numbers(schedule: &Schedule) -> BTreeMap<&UnitId, usize> {
    schedule
        .waves
        .iter()
        .zip(0..)
        .flat_map(|(ids, wave)| ids.iter().map(move |id| (id, wave)))
        .collect()
}

fn purposes() -> impl Strategy<Value = Purpose> {
    select(&[Purpose::Apply, Purpose::Plan][..])
}

proptest! {
    #![proptest_config(Runs { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Runs::default() })]

    #[test]
    fn each_unit_is_in_the_earliest_wave_that_it_may_be_in(
        (units, ties) in case(false), with_groups: bool, purpose in purposes(),
    ) {
        let case = build(&units, &ties, with_groups);
        let schedule = case.schedule(purpose);
        let waves = wave_numbers(&schedule);
        prop_assert!(schedule.diagnostics.is_empty() && schedule.waves.iter().all(|ids| ids.is_sorted()));
        prop_assert!(waves.keys().copied().eq(case.selection.units.keys()));
        prop_assert_eq!(schedule.waves.concat().len(), waves.len());
        for (id, wave) in &waves {
            let before = predecessors(&case, case.head.unit(id.as_str()).unwrap(), purpose);
            prop_assert_eq!(*wave, before.iter().map(|id| waves[id] + 1).max().unwrap_or(0), "{}", id);
        }
    }

    #[test]
    fn any_graph_gets_an_order_that_keeps_its_declared_edges_or_an_error(
        (units, ties) in case(true), with_groups: bool,
    ) {
        let case = build(&units, &ties, with_groups);
        let schedule = case.schedule(Purpose::Apply);
        let waves = wave_numbers(&schedule);
        prop_assert_eq!(schedule.waves.concat().len(), case.selection.units.len());
        for (id, upstreams) in &schedule.waits_for {
            prop_assert!(upstreams.iter().all(|upstream| waves[upstream] < waves[id]));
            let declared = case.head.unit(id.as_str()).unwrap().edges.iter().filter(|edge| !edge.is_inferred());
            let holds = declared.filter_map(|edge| waves.get(&edge.upstream)).all(|wave| *wave < waves[id]);
            prop_assert!(holds || schedule.diagnostics.iter().any(Diagnostic::is_error));
        }
    }

    #[test]
    fn packing_folding_and_batching_drop_no_unit_and_break_no_order(
        (units, ties) in case(false), with_groups: bool, purpose in purposes(), limit in 1..6usize, max_jobs in 1..6usize,
        on_own_runner in prop::collection::btree_set(0..UNITS, 0..4), pack in 0..6usize,
    ) {
        let mut case = build(&units, &ties, with_groups);
        for unit in on_own_runner {
            case.head.units[unit].job.runs_on = vec!["own".into()];
        }
        let schedule = case.schedule(purpose);
        let unpacked = Work { head: &case.head, schedule: &schedule, removed: Vec::new() };
        let schedule = if pack > 0 { unpacked.packed(pack) } else { schedule.clone() };
        prop_assert!(schedule.waves.len() <= unpacked.schedule.waves.len());
        let work = Work { head: &case.head, schedule: &schedule, removed: Vec::new() };
        let mut each_alone = (0..schedule.waves.len()).flat_map(|wave| work.jobs(wave..wave + 1, MAX_JOBS));
        prop_assert!(each_alone.all(|job| job.units.len() <= pack.max(1)));
        let limit = work.fold(limit).err().unwrap_or(limit);
        let spans = work.fold(limit).unwrap();
        prop_assert_eq!(spans.len(), limit.min(schedule.waves.len()));

        let (mut places, mut slugs) = (BTreeMap::new(), BTreeSet::new());
        for (matrix, waves) in spans.into_iter().enumerate() {
            let jobs = work.jobs(waves, max_jobs);
            prop_assert!(jobs.len() <= max_jobs.max(BTreeSet::from_iter(jobs.iter().map(|job| (job.stage(), job.settings()))).len()));
            for (number, job) in jobs.iter().enumerate() {
                let expanded = unpacked.expand(&job.batch.to_string().parse().unwrap()).unwrap();
                prop_assert!(expanded.iter().map(|unit| &unit.id).eq(job.units.iter().map(|unit| &unit.id)));
                prop_assert!(slugs.insert(job.slug()));
                for (position, unit) in expanded.into_iter().enumerate() {
                    prop_assert_eq!((unit.stage.as_deref(), &unit.job), (job.stage(), job.settings()));
                    prop_assert!(places.insert(&unit.id, (matrix, number, position)).is_none());
                }
            }
        }
        prop_assert!(places.keys().copied().eq(case.selection.units.keys()));
        for (id, (matrix, job, position)) in &places {
            for earlier in predecessors(&case, case.head.unit(id.as_str()).unwrap(), purpose) {
                let (its_matrix, its_job, its_position) = &places[earlier];
                prop_assert!(its_matrix < matrix || ((its_matrix, its_job) == (matrix, job) && its_position < position));
            }
        }
    }
}
