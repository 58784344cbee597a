mod properties;

use super::*;
use crate::config::Stage;
use crate::diagnostic::Code;
use crate::model::{Edge, EdgeSource, Location, MatchRule, RepoPath, Unit};
use crate::wire::matrix;

const STAGES: [&str; 3] = ["dev", "staging", "prod"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Tie {
    Needs,
    After,
    Reads,
    MayRead,
}

/// A unit is in the stage that its id starts with.
struct Case {
    head: Discovery,
    config: Config,
    selection: Selection,
}

impl Case {
    /// Each tie goes from a dependent to its upstream. Every unit starts out as changed.
    fn new(ids: &[impl AsRef<str>], ties: &[(usize, Tie, usize)]) -> Self {
        let unit = |id: &str| Unit {
            stage: STAGES.iter().find(|stage| id.starts_with(**stage)).map(ToString::to_string),
            ..Unit::new(RepoPath::new(id).unwrap(), None)
        };
        let mut units: Vec<_> = ids.iter().map(|id| unit(id.as_ref())).collect();
        for &(dependent, tie, upstream) in ties {
            let is_declared = matches!(tie, Tie::Needs | Tie::After);
            let edge = Edge {
                upstream: units[upstream].id.clone(),
                kind: if tie == Tie::After { EdgeKind::After } else { EdgeKind::Needs },
                source: if is_declared {
                    EdgeSource::Config
                } else {
                    EdgeSource::RemoteState(MatchRule::Exact)
                },
                at: Location::new(&units[dependent].dir, 1),
                ambiguous: tie == Tie::MayRead,
                reader: None,
            };
            units[dependent].edges.push(edge);
        }
        units.sort_by(|a, b| a.id.cmp(&b.id));
        let stages = STAGES.map(|name| Stage { name: name.into(), ..Stage::default() }).to_vec();
        let changed = units.iter().map(|unit| (unit.id.clone(), vec![Reason::Added])).collect();
        Self {
            head: Discovery { units, ..Discovery::default() },
            config: Config { stages, ..Config::default() },
            selection: Selection { units: changed, ..Selection::default() },
        }
    }

    fn without(mut self, ids: &[&str]) -> Self {
        self.selection.units.retain(|id, _| !ids.contains(&id.as_str()));
        self
    }

    fn only_reached(mut self, ids: &[&str]) -> Self {
        let reached =
            ids.iter().map(|id| ((*id).into(), vec![Reason::Upstream { unit: "x".into() }]));
        self.selection.units.extend(reached);
        self
    }

    fn schedule(&self, purpose: Purpose) -> Schedule {
        schedule(&self.head, &self.config, &self.selection, purpose)
    }

    fn waves(&self) -> String {
        let wave = |ids: &Vec<UnitId>| ids.iter().map(UnitId::as_str).collect::<Vec<_>>().join(" ");
        self.schedule(Purpose::Apply).waves.iter().map(wave).collect::<Vec<_>>().join(" | ")
    }

    fn codes(&self) -> Vec<Code> {
        self.schedule(Purpose::Plan).diagnostics.iter().map(|diagnostic| diagnostic.code).collect()
    }
}

#[test]
fn a_unit_in_no_stage_goes_as_early_as_its_edges_allow() {
    let ids = ["dev/a", "dev/b", "prod/a", "free", "late", "shared"];
    let ties = [(1, Tie::Needs, 0), (4, Tie::After, 2), (2, Tie::Needs, 5)];
    let case = Case::new(&ids, &ties);
    assert_eq!(case.waves(), "dev/a free shared | dev/b | prod/a | late");
    assert_eq!(
        stage_of_each(&case.head, &case.config),
        [Some(0), Some(0), None, Some(2), Some(2), None]
    );
    assert_eq!(case.without(&["prod/a"]).waves(), "dev/a free shared | dev/b late");
}

#[test]
fn an_edge_against_the_stages_is_an_error_also_through_other_units() {
    let case =
        Case::new(&["dev/a", "mid", "prod/a", "other"], &[(0, Tie::Reads, 1), (1, Tie::After, 2)]);
    assert_eq!(
        case.schedule(Purpose::Apply).diagnostics[0].message,
        "dev/a (stage dev) waits, through mid, for prod/a (stage prod), but dev is applied before prod"
    );
    let unrelated = case.without(&["dev/a", "mid", "prod/a"]);
    assert_eq!(unrelated.codes(), []);
    assert_eq!(faults(&unrelated.head, &unrelated.config)[0].code, Code::StageOrder);
}

#[test]
fn a_mere_candidate_in_a_later_stage_is_no_error() {
    let case = Case::new(
        &["dev/app", "dev/vpc", "prod/vpc"],
        &[(0, Tie::MayRead, 1), (0, Tie::MayRead, 2)],
    );
    assert_eq!((case.waves().as_str(), case.codes()), ("dev/vpc | dev/app | prod/vpc", vec![]));
}

#[test]
fn an_edge_outranks_an_order_group() {
    let mut case = Case::new(&["a", "b", "c"], &[(0, Tie::Reads, 2)]);
    case.head.units.iter_mut().zip(0..).for_each(|(unit, group)| unit.order_group = Some(group));
    assert_eq!(case.waves(), "b | c | a");
}

#[test]
fn on_an_inferred_cycle_changed_units_go_first_and_declared_edges_hold() {
    let ring = [(1, Tie::Reads, 0), (2, Tie::Reads, 1), (0, Tie::Reads, 2)];
    let case = Case::new(&["a", "b", "c"], &ring).only_reached(&["a", "c"]);
    assert_eq!((case.waves().as_str(), case.codes()), ("b | c | a", vec![Code::InferredCycle]));
    let declared =
        Case::new(&["a", "b"], &[(1, Tie::Needs, 0), (0, Tie::Reads, 1)]).only_reached(&["a"]);
    assert_eq!((declared.waves().as_str(), declared.codes()), ("a | b", vec![Code::InferredCycle]));
}

#[test]
fn a_unit_may_read_its_own_state_but_not_need_itself() {
    assert_eq!(Case::new(&["a"], &[(0, Tie::Reads, 0)]).codes(), []);
    let schedule = Case::new(&["a"], &[(0, Tie::Needs, 0)]).schedule(Purpose::Apply);
    assert_eq!(schedule.diagnostics[0].message, "dependency cycle: a -> a (a:1)");
}

#[test]
fn removed_units_of_different_jobs_go_dependents_first_through_spare_matrices() {
    let mut case = Case::new(&["app", "db"], &[(0, Tie::Needs, 1)]).without(&["app", "db"]);
    case.head.units[1].job.environment = Some("data".into());
    let schedule = case.schedule(Purpose::Apply);
    let work =
        Work { head: &case.head, schedule: &schedule, removed: case.head.units.iter().collect() };
    let outputs =
        BTreeMap::from_iter(matrix::outputs(&work, &case.config, &[], 2, MAX_JOBS).unwrap());
    let ids = |name: &str| {
        let entries: Vec<serde_json::Value> = serde_json::from_str(&outputs[name]).unwrap();
        entries.iter().map(|entry| entry["id"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(["wave-0", "wave-1", "removed"].map(ids), ["app", "", "db"]);
}

fn long_ids(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("{}/{number:05}", "a-long-directory/".repeat(6))).collect()
}

#[test]
fn a_chain_and_a_ring_of_ten_thousand_are_no_trouble() {
    let ids = long_ids(10_000);
    let mut ties: Vec<_> = (1..ids.len()).map(|unit| (unit, Tie::Needs, unit - 1)).collect();
    assert_eq!(Case::new(&ids, &ties).schedule(Purpose::Apply).waves.len(), 10_000);
    ties.push((0, Tie::Needs, 9_999));
    let ring = Case::new(&ids, &ties).schedule(Purpose::Apply);
    assert!(ring.diagnostics[0].message.ends_with("and 9988 more, back to the first"));
}

#[test]
fn the_outputs_for_ten_thousand_units_stay_within_the_limits() {
    let ids = long_ids(10_000);
    // Forty layers of 250: every job of ten full matrices could be a single unit or chain.
    let ties: Vec<_> = (250..ids.len()).map(|unit| (unit, Tie::Needs, unit - 250)).collect();
    let case = Case::new(&ids, &ties);
    let schedule = case.schedule(Purpose::Apply);
    let work = Work { head: &case.head, schedule: &schedule, removed: Vec::new() };
    for limit in [10, 40] {
        let outputs =
            matrix::outputs(&work, &case.config, &work.fold(limit).unwrap(), limit, MAX_JOBS)
                .unwrap();
        let utf16: usize = outputs.iter().map(|(_, value)| value.encode_utf16().count() * 2).sum();
        assert!(utf16 < 1_000_000 && outputs.iter().all(|(_, value)| value.len() < 131_000));
        let waves =
            outputs.iter().filter(|(name, _)| name.starts_with("wave-") && name != "wave-count");
        let entries = waves
            .flat_map(|(_, json)| serde_json::from_str::<Vec<serde_json::Value>>(json).unwrap());
        assert_eq!(entries.map(|entry| entry["count"].as_u64().unwrap()).sum::<u64>(), 10_000);
    }
    let summary = as_markdown(&schedule, &case.selection, 100_000);
    assert!(summary.len() <= 100_000 && summary.ends_with("units do not fit here.\n"));
}

#[test]
fn packing_joins_a_chain_and_spreads_only_what_is_wide() {
    let ids = ["a1", "a2", "a3", "alone", "hub", "s1", "s2", "s3", "s4", "s5", "s6"];
    let mut ties = vec![(1, Tie::Needs, 0), (2, Tie::Needs, 1)];
    ties.extend((5..11).map(|spoke| (spoke, Tie::Needs, 4)));
    let case = Case::new(&ids, &ties);
    let schedule = case.schedule(Purpose::Plan);
    let packed = Work { head: &case.head, schedule: &schedule, removed: Vec::new() }.packed(3);
    let work = Work { head: &case.head, schedule: &packed, removed: Vec::new() };
    let jobs = |wave: usize| -> Vec<_> {
        let ids =
            |job: Job| job.units.iter().map(|it| it.id.as_str()).collect::<Vec<_>>().join(" ");
        work.jobs(wave..wave + 1, MAX_JOBS).into_iter().map(ids).collect()
    };
    assert_eq!(packed.waves.len(), 2);
    assert_eq!(jobs(0), ["a1 a2 a3", "alone", "hub s1 s2"]);
    assert_eq!(jobs(1), ["s3 s4 s5", "s6"]);
}
