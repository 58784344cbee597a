//! Units that Terragrunt excludes for a while, and their readers, in both stores.

use super::merges::{STAGES, hide, teams};
use super::repo::Files;
use super::team::{MergeBy, Task, Team, edit, set};
use crate::wire::status::UnitState;

const THREE_STAGES: &str = "stages: [{name: dev, match: dev}, {name: qa, match: qa, apply: explicit}, \
                            {name: prod, match: prod, apply: explicit}]\n";

/// Changes the output of `a`, and `b` in a way that changes no output.
fn edit_both(files: &mut Files) {
    set("a", "v2")(files);
    hide("b", "h2")(files);
}

/// Merges a change to the output of `dev`, freezes it, and runs the merge and then `next_stage`.
fn change_dev_in_a_freeze(team: &Team, next_stage: &str) {
    let run = team.land(set("dev", "v2"));
    team.world().frozen.insert("dev".into());
    team.apply_in_jobs(&run).succeeds();
    team.apply_in_jobs(&team.dispatch(next_stage)).succeeds();
}

#[test]
fn a_freeze_keeps_the_first_of_two_merges_and_the_review_of_a_reader() {
    for team in teams("", &[("a", None), ("b", Some("a"))]) {
        let first = team.land(set("a", "v2"));
        team.world().frozen.insert("a".into());
        team.apply(&first).succeeds();
        let note = |files: &mut Files| drop(files.insert("a/notes.tf".into(), "# 1\n".into()));
        team.apply(&team.land(note)).succeeds();

        team.world().frozen.clear();
        team.apply(&team.dispatch("default")).succeeds();

        assert_eq!([team.value("a", "value"), team.value("b", "read")], ["v2", "v2"]);
    }
}

#[test]
fn a_review_before_a_freeze_covers_no_edit_made_during_it() {
    for team in teams("", &[("a", None)]) {
        let first = team.land(hide("a", "reviewed"));
        team.world().frozen.insert("a".into());
        team.apply(&first).succeeds();
        team.apply(&team.land(hide("a", "never-planned"))).succeeds();

        team.world().frozen.clear();
        team.apply(&team.dispatch("default")).fails().says("excluded it from the review");

        assert_eq!(team.value("a", "hidden"), "h1");
    }
}

#[test]
fn a_reader_in_a_later_stage_keeps_its_review_through_a_freeze() {
    for team in teams(STAGES, &[("dev", None), ("prod", Some("dev"))]) {
        change_dev_in_a_freeze(&team, "prod");
        assert_eq!(team.status().units[1].waits_for, ["dev".into()]);

        team.world().frozen.clear();
        team.apply_in_jobs(&team.dispatch("dev")).succeeds();
        team.apply_in_jobs(&team.dispatch("prod")).succeeds();

        assert_eq!(team.value("prod", "read"), "v2");
    }
}

#[test]
fn a_reader_with_an_edit_of_its_own_keeps_its_review_through_a_freeze() {
    for team in teams("", &[("a", None), ("b", Some("a"))]) {
        let run = team.land(edit_both);
        team.world().frozen.insert("a".into());
        team.apply(&run).succeeds();
        assert_eq!([team.value("b", "hidden"), team.value("b", "read")], ["h2", "v1"]);

        team.world().frozen.clear();
        team.apply(&team.dispatch("default")).succeeds();

        assert_eq!(team.value("b", "read"), "v2");
    }
}

#[test]
fn a_skipped_reader_is_planned_when_more_is_approved_after_a_freeze() {
    for team in teams("", &[("a", None), ("b", Some("a"))]) {
        let run = team.land(hide("a", "h2"));
        team.world().frozen.insert("a".into());
        team.apply(&run).succeeds();
        team.apply(&team.push(set("a", "v2"))).succeeds();

        team.world().frozen.clear();
        let held = team.apply(&team.dispatch("default")).fails();

        team.apply(&team.dispatch("default").approving(&held.log)).fails().says("b held");
    }
}

#[test]
fn a_later_stage_waits_again_once_an_excluded_unit_has_new_work() {
    for freeze_ends in [true, false] {
        for team in teams(THREE_STAGES, &[("dev", None), ("qa", Some("dev")), ("prod", None)]) {
            change_dev_in_a_freeze(&team, "qa");
            if freeze_ends {
                team.world().frozen.clear();
            } else {
                team.apply_in_jobs(&team.land(set("qa", "v2"))).succeeds();
            }
            team.apply_in_jobs(&team.land(set("prod", "v2"))).succeeds();

            team.apply_in_jobs(&team.dispatch("prod")).fails().says("stage qa is not applied");

            assert_eq!(team.value("prod", "value"), "v1");
            assert_eq!(team.status().units[1].state, UnitState::Pending);
        }
    }
}

#[test]
fn a_reader_that_the_review_skipped_is_not_planned_during_a_freeze() {
    for team in teams("", &[("a", None), ("b", Some("a")), ("c", None)]) {
        let run = team.land(hide("a", "h2"));
        team.world().frozen.insert("a".into());
        team.world().cloud.get_mut("b").unwrap().insert("value", "drifted".into());
        team.apply(&run).succeeds();

        for value in ["v2", "v3"] {
            team.apply(&team.land(set("c", value))).succeeds();
        }
    }
}

#[test]
fn an_excluded_unit_takes_no_review_from_the_readers_of_others() {
    for team in teams("", &[("a", None), ("b", Some("a")), ("c", None)]) {
        team.world().frozen.insert("c".into());
        team.world().cloud.get_mut("b").unwrap().insert("value", "drifted".into());

        let both = |files: &mut Files| ["a", "c"].into_iter().for_each(|it| hide(it, "h2")(files));

        team.apply(&team.land(both)).succeeds().says("b skipped");
    }
}

#[test]
fn a_merge_that_a_freeze_skips_blocks_nothing_and_is_applied_after_it() {
    for team in teams(STAGES, &[("dev", None), ("prod", None)]) {
        let run =
            team.land(|files| ["dev", "prod"].into_iter().for_each(|it| set(it, "v2")(files)));
        team.world().frozen.insert("dev".into());

        team.apply_in_jobs(&run).succeeds().says("excluded");
        team.apply_in_jobs(&team.dispatch("prod")).succeeds();
        assert_eq!([team.value("dev", "value"), team.value("prod", "value")], ["v1", "v2"]);
        assert_eq!(team.status().units[0].state, UnitState::Excluded);

        team.world().frozen.clear();
        team.apply_in_jobs(&team.dispatch("dev")).succeeds();
        assert_eq!(team.value("dev", "value"), "v2");
    }
}

#[test]
fn a_unit_that_is_excluded_from_its_review_too_owes_nothing() {
    for team in teams("", &[("a", None)]) {
        team.world().frozen.insert("a".into());
        team.apply(&team.land(set("a", "v2"))).succeeds().says("excluded");
        assert_eq!(team.status().units[0].state, UnitState::Applied);
    }
}

#[test]
fn no_reader_is_lost_when_jobs_are_run_again_after_a_freeze() {
    for repeated in 1..=3 {
        for team in teams("", &[("a", None), ("b", Some("a")), ("c", Some("b"))]) {
            let run = team.land(edit_both);
            team.world().frozen.insert("a".into());
            let parts = team.job(&run, &Task::List, |_| {}).parts;
            let parts: Vec<_> = parts.into_iter().map(Task::Part).collect();
            for task in parts.iter().chain([&Task::Finish]) {
                team.job(&run, task, |_| {}).succeeds();
            }

            team.world().frozen.clear();
            for task in parts[..repeated].iter().chain([&Task::Finish]) {
                team.job(&run.again(), task, |_| {});
            }

            assert_eq!(team.status().units[2].outstanding, repeated < 3);
            team.apply(&team.dispatch("default")).succeeds();
            assert_eq!(team.value("c", "read"), "v1+v2");
        }
    }
}

#[test]
fn a_chain_in_a_later_stage_is_applied_after_a_freeze() {
    for team in teams(STAGES, &[("dev", None), ("prod1", Some("dev")), ("prod2", Some("prod1"))]) {
        change_dev_in_a_freeze(&team, "prod");

        team.world().frozen.clear();
        team.apply_in_jobs(&team.dispatch("dev")).succeeds();
        team.apply_in_jobs(&team.dispatch("prod")).succeeds();

        assert_eq!(team.value("prod2", "read"), "v1+v2");
    }
}

#[test]
fn a_reader_that_a_later_commit_of_a_rebase_merge_adds_keeps_its_review() {
    for team in teams("", &[("a", None), ("b", None)]) {
        let (number, _) = team.open(set("a", "v2"));
        team.push_to(number, |files| {
            edit(files, "b", |code| (code.reads, code.has_output) = (Some("a".into()), false));
        });
        let run = team.merge(number, MergeBy::Rebase);
        team.world().frozen.insert("a".into());
        let held = team.apply(&run).fails();
        team.apply(&team.dispatch("default").approving(&held.log)).succeeds();

        team.world().frozen.clear();
        team.apply(&team.dispatch("default"));

        assert_eq!(team.value("b", "read"), "v2");
    }
}

#[test]
fn a_waiting_reader_is_planned_only_for_new_work_or_when_it_is_named() {
    for team in teams("", &[("a", None), ("b", Some("a")), ("c", None)]) {
        let run = team.land(edit_both);
        team.world().frozen.insert("a".into());
        team.apply_in_jobs(&run).succeeds();
        team.world().cloud.get_mut("b").unwrap().insert("hidden", "h1".into());

        team.apply_in_jobs(&team.land(set("c", "v2"))).succeeds();
        assert_eq!(team.value("b", "hidden"), "h1");

        let mut named = team.dispatch("default");
        named.request.options.units.push("b".into());
        team.apply(&named).fails().says("b held");
    }
}

#[test]
fn a_push_to_a_waiting_reader_is_settled_by_its_approval() {
    for team in teams("", &[("a", None), ("b", Some("a"))]) {
        let run = team.land(set("a", "v2"));
        team.world().frozen.insert("a".into());
        team.apply(&run).succeeds();
        let held = team.apply(&team.push(hide("b", "h2"))).fails();
        team.apply(&team.dispatch("default").approving(&held.log)).succeeds();

        team.apply(&team.land(hide("b", "h3"))).succeeds();

        team.world().frozen.clear();
        team.apply(&team.dispatch("default")).succeeds();
        assert_eq!([team.value("b", "hidden"), team.value("b", "read")], ["h3", "v2"]);
    }
}

#[test]
fn no_later_stage_waits_for_the_readers_of_an_excluded_unit() {
    for changes_output in [true, false] {
        for team in teams(THREE_STAGES, &[("dev", None), ("qa", Some("dev")), ("prod", None)]) {
            let run = team.land(|files| {
                if changes_output {
                    set("dev", "v2")(files)
                } else {
                    hide("dev", "h2")(files)
                }
                set("prod", "v2")(files);
            });
            team.world().frozen.insert("dev".into());
            team.apply_in_jobs(&run).succeeds();
            team.apply_in_jobs(&team.dispatch("qa")).succeeds();
            assert!(team.status().units[2].waits_for.is_empty());

            team.apply_in_jobs(&team.dispatch("prod")).succeeds();

            assert_eq!(team.value("prod", "value"), "v2");
        }
    }
}
