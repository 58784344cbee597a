//! What becomes of merges, in both stores.

use serde_json::json;

use super::cloud::Code;
use super::job::Mishap;
use super::repo::Files;
use super::team::{MergeBy, Run, Task, Team, edit, remove, set};
use crate::app::ports::{Deployment, StoreKind};
use crate::wire::result::UnitResult;
use crate::wire::status::UnitState;

pub const STAGES: &str =
    "stages: [{name: dev, match: dev*}, {name: prod, match: prod*, apply: explicit}]\n";
const DESTROY: &str = "removed: destroy\n";

pub fn teams(config: &str, units: &[(&str, Option<&str>)]) -> [Team; 2] {
    [StoreKind::Deployments, StoreKind::Ref].map(|store| Team::new(store, config, units))
}

pub fn hide(dir: &str, value: &str) -> impl FnOnce(&mut Files) {
    move |files| edit(files, dir, |code| code.hidden = value.to_owned())
}

#[test]
fn merges_of_every_kind_are_applied_by_one_later_run() {
    for team in teams("", &[("a", None), ("b", Some("a")), ("c", None)]) {
        let pulls =
            [team.open(set("a", "v2")), team.open(hide("a", "h2")), team.open(set("c", "v2"))];
        team.merge(pulls[0].0, MergeBy::Commit);
        team.merge(pulls[1].0, MergeBy::Squash);

        team.apply_in_jobs(&team.merge(pulls[2].0, MergeBy::Rebase)).succeeds();

        assert_eq!([team.value("b", "read"), team.value("a", "hidden")], ["v2", "h2"]);
        assert!(team.comment_on(3).contains("`c`") && !team.comment_on(3).contains("`a`"));
        team.apply(&team.dispatch("default")).succeeds().says("Nothing to apply");
    }
}

#[test]
fn an_old_run_does_not_undo_a_newer_merge() {
    for team in teams("", &[("a", None), ("b", None)]) {
        team.world().failing.insert("b".into());
        let old = team
            .land(|files| [set("a", "v2"), set("b", "v2")].into_iter().for_each(|it| it(files)));
        team.apply_in_jobs(&old).fails();
        team.apply_in_jobs(&team.land(set("a", "v3"))).fails();
        team.world().failing.clear();

        team.apply_in_jobs(&old.again()).fails().says("a newer commit has taken it over");

        assert_eq!(team.value("a", "value"), "v3");
    }
}

#[test]
fn an_old_run_is_refused_though_the_newer_one_lost_its_last_job() {
    for team in teams("", &[("a", None)]) {
        let old = team.land(set("a", "v2"));
        let new = team.land(set("a", "v3"));
        let part = team.job(&new, &Task::List, |_| {}).parts.remove(0);
        team.job(&new, &Task::Part(part), |_| {}).succeeds();

        team.apply_in_jobs(&old.again()).fails();

        assert_eq!(team.value("a", "value"), "v3");
    }
}

#[test]
fn a_revert_reaches_what_a_lost_run_applied() {
    for team in teams("", &[("a", None)]) {
        let lost = team.land(set("a", "v2"));
        let part = team.job(&lost, &Task::List, |_| {}).parts.remove(0);
        team.job(&lost, &Task::Part(part), |_| {}).succeeds();

        team.apply_in_jobs(&team.land(set("a", "v1"))).succeeds();

        assert_eq!(team.value("a", "value"), "v1");
    }
}

#[test]
fn a_held_unit_stays_outstanding_and_the_others_progress_is_kept() {
    for team in teams("", &[("a", None), ("b", Some("a")), ("c", None)]) {
        let held = team.apply(&team.push(set("a", "v2"))).fails();
        let held =
            team.apply(&team.dispatch("default").approving(&held.log)).fails().says("b held");

        let next =
            team.apply(&team.land(|files| {
                [hide("a", "h2"), hide("c", "h2")].into_iter().for_each(|it| it(files))
            }));

        next.says("c applied");
        let again = team.apply(&team.dispatch("default").approving(&held.log)).succeeds();
        assert!(!again.log.contains("c "), "{}", again.log);
        assert_eq!(team.value("b", "read"), "v2");
    }
}

#[test]
fn an_unknown_in_a_review_covers_no_code_that_was_pushed_past_it() {
    for team in teams("", &[("a", None)]) {
        team.land(hide("a", "reviewed"));

        team.apply(&team.push(hide("a", "slipped-in"))).fails().says("came with no pull request");

        assert_eq!(team.value("a", "hidden"), "h1");
    }
}

/// Makes the pull request's merge commit by hand, with `change` on top, and pushes it.
fn merge_by_hand(team: &Team, number: u64, change: impl FnOnce(&mut Files)) -> Run {
    let before = team.main();
    team.merge(number, MergeBy::Commit);
    let (mut files, mut world) = (team.files(), team.world());
    change(&mut files);
    let head = world.server.pulls[&number].head.clone();
    let commit = world.history.commit(&[&before, &head], files);
    world.server.brought_by.insert(commit.clone(), number);
    world.history.main = before;
    drop(world);
    team.move_main(commit)
}

#[test]
fn an_unknown_in_a_review_covers_no_edit_of_the_merge_commit() {
    for team in teams("", &[("a", None), ("b", None)]) {
        let both =
            |files: &mut Files| ["a", "b"].into_iter().for_each(|it| hide(it, "reviewed")(files));
        let run = merge_by_hand(&team, team.open(both).0, hide("a", "slipped-in"));

        team.apply(&run).fails().says("has edits that its pull request lacked");
        team.apply(&team.land(set("a", "v2"))).fails().says("a held");

        assert_eq!([team.value("a", "hidden"), team.value("b", "hidden")], ["h1", "reviewed"]);
    }
}

#[test]
fn an_edit_of_an_upstream_in_the_merge_commit_is_unreviewed_in_its_reader() {
    for team in teams("", &[("a", None), ("b", Some("a"))]) {
        let run = merge_by_hand(&team, team.open(hide("b", "reviewed")).0, set("a", "v2"));
        let held = team.apply(&run).fails();

        let next = team.apply(&team.dispatch("default").approving(&held.log)).fails();

        next.says("b held").says("has edits that its pull request lacked");
    }
}

#[test]
fn nothing_is_destroyed_while_the_tip_cannot_be_read() {
    for team in teams("removed: destroy\n", &[("a", None), ("b", None)]) {
        let removal = team.land(|files| files.retain(|path, _| !path.starts_with("a/")));
        team.push(|files| drop(files.insert("tfripple.yaml".into(), "no such key: [".into())));

        team.apply(&removal).fails().says("cannot be read");

        assert_eq!(team.value("a", "value"), "v1");
    }
}

#[test]
fn a_review_that_was_applied_is_spent() {
    for team in teams("", &[("a", None), ("stuck", None)]) {
        team.apply(&team.push(set("stuck", "v2"))).fails();
        team.apply(&team.land(set("a", "v2"))).says("a applied");
        team.world().cloud.get_mut("a").unwrap().insert("value", "v1".into());

        let mut run = team.dispatch("default");
        run.request.options.units.push("a".into());

        team.apply(&run).fails().says("a held");
    }
}

#[test]
fn the_starting_point_is_written_before_anything_else_can_fail() {
    for store in [StoreKind::Deployments, StoreKind::Ref] {
        let team = Team::unrecorded(store, "", &[("a", None)]);
        let first = team.land(|files| {
            set("a", "v2")(files);
            files.insert("tfripple.yaml".into(), "no such key: [".into());
        });
        team.apply(&first).fails();

        team.apply(&team.push(|files| drop(files.remove("tfripple.yaml")))).fails().says("a held");
    }
}

#[test]
fn an_outcome_that_could_not_be_posted_is_posted_once_by_the_next_run() {
    for team in teams("", &[("a", None)]) {
        let outage = Some(Mishap::Outage("write_comment"));
        team.job(&team.land(set("a", "v2")), &Task::Whole, |job| job.mishap = outage).fails();
        assert_eq!(team.comment_on(1), "");

        team.apply(&team.push(|_| {})).succeeds();
        assert!(team.comment_on(1).contains("tfripple:outcome"));

        team.world().server.requests.clear();
        team.apply(&team.push(|_| {})).succeeds();
        assert!(!team.world().server.requests.contains(&"find_comment"));
    }
}

#[test]
fn a_run_costs_requests_for_the_new_merges_and_not_for_the_backlog() {
    for team in teams(STAGES, &[("prod", None)]) {
        let mut costs = Vec::new();
        for number in 2..8 {
            let run = team.land(set("prod", &format!("v{number}")));
            team.world().server.requests.clear();
            team.apply(&run).succeeds().says("prod pending");
            costs.push(team.world().server.requests.len());
        }
        assert_eq!(costs[1], costs[5], "{costs:?}");

        team.world().server.requests.clear();
        team.apply(&team.dispatch("prod")).succeeds();
        let fetched =
            team.world().server.requests.iter().filter(|it| **it == "review_files").count();
        assert_eq!(fetched, usize::from(team.store == StoreKind::Deployments));
        assert_eq!(team.value("prod", "value"), "v7");
    }
}

#[test]
fn what_was_fetched_before_the_rate_limit_is_kept() {
    let team = Team::new(StoreKind::Ref, "", &[("a", None)]);
    (2..8).for_each(|number| drop(team.land(set("a", &format!("v{number}")))));
    let run_with_five_requests = || {
        team.world().server.requests_left = Some(5);
        team.apply(&team.dispatch("default"))
    };

    run_with_five_requests().fails().says("its reviews are not all fetched yet");
    run_with_five_requests().fails();
    run_with_five_requests().says("a applied");
}

#[test]
fn kept_reviews_outlive_their_artifacts_until_they_are_spent() {
    let kept = |team: &Team| team.world().server.refs.contains_key("refs/tfripple/reviews/1");
    for (setting, keeps) in [("", true), ("ledger: {keep_reviews: false}\n", false)] {
        let team = Team::new(StoreKind::Ref, &format!("{STAGES}{setting}"), &[("prod", None)]);
        team.apply_in_jobs(&team.land(set("prod", "v2")).of_stage("default")).succeeds();
        assert_eq!(kept(&team), keeps);
        team.world().server.pulls.get_mut(&1).unwrap().has_expired = true;

        assert_eq!(team.apply_in_jobs(&team.dispatch("prod")).ok, keeps);

        assert!(!kept(&team));
    }
}

#[test]
fn a_removed_unit_is_destroyed_before_the_output_that_it_reads_is_taken_away() {
    for team in teams(DESTROY, &[("up", None), ("old", Some("up")), ("older", Some("old"))]) {
        let run = team.land(|files| {
            ["old", "older"].iter().for_each(|dir| remove(files, dir));
            edit(files, "up", |code| code.has_output = false);
        });

        team.apply_in_jobs(&run).succeeds();

        assert_eq!(["old", "older"].map(|key| team.value(key, "value")), ["-", "-"]);
        assert_eq!(team.value("up", "output"), "-");
    }
}

#[test]
fn an_upstream_waits_for_the_destroy_of_its_reader_in_a_later_stage() {
    for team in teams(&format!("{STAGES}{DESTROY}"), &[("dev", None), ("prod", Some("dev"))]) {
        let run = team.land(|files| {
            remove(files, "prod");
            edit(files, "dev", |code| code.has_output = false);
        });
        team.apply(&run).fails().says("stage prod must destroy that unit first");

        team.apply_in_jobs(&team.dispatch("prod")).succeeds();
        team.apply(&team.dispatch("dev")).succeeds();

        assert_eq!([team.value("prod", "value"), team.value("dev", "output")], ["-", "-"]);
    }
}

#[test]
fn a_unit_that_was_never_applied_is_never_destroyed() {
    for team in teams(DESTROY, &[]) {
        team.world().cloud.insert("theirs".into(), [("value", "precious".to_owned())].into());
        team.apply(&team.push(|files| Code::new("theirs", None).write("copy", files))).fails();

        team.apply(&team.land(|files| remove(files, "copy")))
            .succeeds()
            .says("no run is known to have applied it");

        assert_eq!(team.value("theirs", "value"), "precious");
    }
}

#[test]
fn a_unit_whose_first_apply_failed_halfway_is_destroyed() {
    for team in teams(DESTROY, &[]) {
        team.world().failing.insert("new".into());
        team.apply(&team.land(|files| Code::new("new", None).write("new", files))).fails();
        team.world().failing.clear();

        team.apply(&team.land(|files| remove(files, "new"))).succeeds();

        assert_eq!(team.value("new", "value"), "-");
    }
}

#[test]
fn a_destroy_that_a_reader_put_off_is_still_due_when_the_reader_lets_go() {
    for team in teams(DESTROY, &[("old", None), ("reader", Some("old"))]) {
        team.apply(&team.land(|files| remove(files, "old")))
            .succeeds()
            .says("reader still reads its state");

        let held = team.apply(&team.land(|files| edit(files, "reader", |code| code.reads = None)));
        team.apply(&team.dispatch("default").approving(&held.says("old held").log)).succeeds();

        assert_eq!(team.value("old", "value"), "-");
    }
}

#[test]
fn a_destroy_that_cannot_work_can_be_forgotten() {
    for team in teams(DESTROY, &[("old", None), ("live", None)]) {
        team.world().failing.insert("old".into());
        team.apply(&team.land(|files| remove(files, "old")))
            .fails()
            .says("tfripple apply --forget old --yes");
        let forgetting = |id: &str| {
            let mut run = team.dispatch("default");
            run.request.forget.push(id.into());
            team.apply(&run)
        };

        forgetting("live").fails().says("still a unit");
        forgetting("old").succeeds().says("forgotten");

        team.apply(&team.dispatch("default")).succeeds().says("Nothing to apply");
    }
}

#[test]
fn a_force_push_takes_back_what_it_drops_once_that_is_approved() {
    for team in teams("", &[("a", None)]) {
        let start = team.main();
        let dropped = team.land(set("a", "v2"));
        team.apply(&dropped).succeeds();

        let held = team.apply(&team.move_main(start)).fails().says("a force push dropped");
        team.apply(&team.dispatch("default").approving(&held.log)).succeeds();

        team.apply(&dropped.again()).fails().says("no longer on main");
        assert_eq!(team.value("a", "value"), "v1");
    }
}

#[test]
fn the_ref_takes_over_stage_records_and_then_shuts_out_a_run_that_cannot_push() {
    let mut team =
        Team::unrecorded(StoreKind::Deployments, STAGES, &[("dev", None), ("prod", None)]);
    let start = team.main();
    team.land(|files| [set("dev", "v2"), set("prod", "v2")].into_iter().for_each(|it| it(files)));
    team.world().cloud.get_mut("dev").unwrap().insert("value", "by hand".into());
    for (id, (stage, commit)) in
        (1..).zip([("default", team.main()), ("dev", team.main()), ("prod", start)])
    {
        let record = Deployment { id, commit, payload: json!({"schema": 1}) };
        team.world().server.deployments.push((format!("tfripple/{stage}"), record));
    }

    team.store = StoreKind::Ref;
    team.apply(&team.push(|_| {})).succeeds().says("prod pending");
    team.world().server.pulls.get_mut(&1).unwrap().has_expired = true;
    team.store = StoreKind::Deployments;
    team.apply(&team.dispatch("prod")).fails().says("contents: write");
    assert_eq!(team.value("prod", "value"), "v1");
    team.store = StoreKind::Ref;
    team.apply(&team.dispatch("prod")).succeeds();

    assert_eq!([team.value("dev", "value"), team.value("prod", "value")], ["by hand", "v2"]);
}

#[test]
fn two_runs_that_write_at_once_both_keep_their_progress() {
    for team in teams("stages: [{name: dev, match: dev}]\n", &[("dev", None), ("free", None)]) {
        let run = team.land(|files| {
            [set("dev", "v2"), set("free", "v2")].into_iter().for_each(|it| it(files))
        });
        let rival = || drop(team.apply(&run.of_stage("dev")).succeeds());

        team.job(&run.of_stage("default"), &Task::Whole, |job| {
            job.rival = Some(&rival as _).into()
        })
        .succeeds();

        assert!(team.status().units.iter().all(|unit| !unit.outstanding));
    }
}

#[test]
fn the_log_of_the_ref_says_who_did_what() {
    let team = Team::new(StoreKind::Ref, "", &[("a", None)]);
    let held = team.apply(&team.push(set("a", "v2")));
    let approving = team.dispatch("default").approving(&held.log);
    team.apply(&approving).succeeds();

    let (head, digest) = (team.main(), &approving.request.approvals[0]);
    let expected = format!(
        "Close 1 unit at {head}\n\napplied: a\n\nActor: ada\nEvent: workflow_dispatch\nApproved: {digest}\n"
    );
    assert_eq!(team.world().server.log.last(), Some(&expected));
}

#[test]
fn status_says_what_each_unit_waits_for_and_what_moves_it_on() {
    for team in teams(STAGES, &[("dev", None), ("prod", None), ("quiet", None)]) {
        let start = team.main();
        team.land(set("prod", "v2"));
        let held = team.apply(&team.push(set("dev", "v2")));

        let status = team.status();

        let states: Vec<_> =
            status.units.iter().map(|unit| (unit.id.as_str(), unit.state)).collect();
        assert_eq!(
            states,
            [("quiet", UnitState::Applied), ("dev", UnitState::Held), ("prod", UnitState::Pending)]
        );
        let [_, dev, prod] = &status.units[..] else { unreachable!() };
        let digest = &team.dispatch("dev").approving(&held.log).request.approvals[0];
        assert_eq!(
            dev.command,
            Some(format!("tfripple apply --stage dev --approve {digest} --yes"))
        );
        assert_eq!(
            (&prod.commit, &prod.pull_requests[..], &prod.waits_for[..]),
            (&Some(start), &[1][..], &["dev".into()][..])
        );
    }
}

#[test]
fn a_plan_says_that_an_upstreams_merge_is_not_applied_yet() {
    for team in teams(STAGES, &[("prod-up", None), ("prod-app", Some("prod-up"))]) {
        team.apply(&team.land(set("prod-up", "v2"))).succeeds();

        let (number, _) = team.open(set("prod-app", "v2"));

        let review =
            UnitResult::parse(&team.world().server.pulls[&number].review_files[0]).unwrap();
        assert!(review.notes[0].starts_with("Merged changes of prod-up (#1) are not applied yet"));
    }
}

#[test]
fn a_damaged_result_fails_only_its_unit() {
    for team in teams("", &[("a", None), ("b", None)]) {
        let run = team
            .land(|files| [set("a", "v2"), set("b", "v2")].into_iter().for_each(|it| it(files)));
        for part in team.job(&run, &Task::List, |_| {}).parts {
            team.job(&run, &Task::Part(part), |_| {}).succeeds();
        }
        let name = crate::wire::result::Phase::Apply.file_name(&"a".into());
        run.artifacts.lock().unwrap().insert(name, b"{".to_vec());

        team.job(&run, &Task::Finish, |_| {})
            .fails()
            .says("a failed: cannot read")
            .says("b applied");

        let outstanding: Vec<_> = team.status().units.iter().map(|unit| unit.outstanding).collect();
        assert_eq!(outstanding, [true, false]);
    }
}

#[test]
fn a_unit_that_is_renamed_and_removed_before_its_stage_runs_is_still_destroyed() {
    for team in teams(&format!("{DESTROY}{STAGES}"), &[("prod", None)]) {
        let rename = |files: &mut Files| {
            remove(files, "prod");
            Code::new("prod", None).write("prod-moved", files);
        };
        team.apply(&team.land(rename)).succeeds();
        team.apply(&team.land(|files| remove(files, "prod-moved"))).succeeds();

        team.apply(&team.dispatch("prod")).succeeds();

        assert_eq!(team.value("prod", "value"), "-");
    }
}
