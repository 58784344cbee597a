//! Unit locks, those who wait for them, and the way back of an abandoned pull request.

use super::cloud::Code;
use super::commands::BEFORE_MERGE;
use super::repo::Files;
use super::team::{MergeBy, Team, edit, remove, set};
use crate::app::locks::{self, Unlock};
use crate::app::ports::{CheckState, StoreKind};
use crate::wire::locks::Holder;

fn team() -> Team {
    Team::new(StoreKind::Ref, BEFORE_MERGE, &[("a", None), ("b", Some("a")), ("c", None)])
}

fn approved(team: &Team, change: impl FnOnce(&mut Files)) -> u64 {
    let (number, _) = team.open(change);
    team.approve(number);
    number
}

fn hide(dir: &str) -> impl FnOnce(&mut Files) {
    move |files| edit(files, dir, |code| code.hidden = "h2".to_owned())
}

fn locked(team: &Team) -> Vec<String> {
    let units = team.status().units.into_iter().filter(|unit| unit.lock.is_some());
    units.map(|unit| unit.id.to_string()).collect()
}

/// Dispatches the apply, and approves what it holds, until nothing is held.
fn approve_the_way_back(team: &Team) {
    let mut log = String::new();
    for _ in 0..4 {
        let ran = team.apply(&team.dispatch("default").approving(&log));
        if ran.ok {
            return;
        }
        log = ran.log;
    }
    panic!("{log}");
}

#[test]
fn a_plan_locks_nothing_and_an_apply_keeps_only_what_it_changed() {
    let team = team();
    approved(&team, hide("a"));
    assert!(locked(&team).is_empty());
    let run = team.write(1, "writer", "/tfripple apply");
    let first = team.begin(&run);
    assert_eq!(locked(&team), ["a", "b"]);
    team.say(1, "/tfripple apply").fails().says("is still going");
    team.say(1, "/tfripple unlock").fails().says("is still going");
    team.go_on(&run, first).succeeds();
    assert_eq!(locked(&team), ["a"]);
}

#[test]
fn a_second_pull_request_takes_no_lock_and_is_told_when_all_are_free() {
    let team = team();
    team.say(approved(&team, hide("a")), "/tfripple apply").succeeds();
    approved(&team, |files| {
        set("a", "v2")(files);
        set("c", "v2")(files);
    });
    assert!(team.plan_and_post(2).contains("shows an unmerged apply: pull request"));

    team.say(2, "/tfripple apply").fails().says("a is locked by pull request");
    assert_eq!((locked(&team), team.value("c", "value")), (vec!["a".into()], "v1".into()));
    assert_eq!(team.status().units[0].lock.as_ref().unwrap().waiting, [2]);

    team.apply_in_jobs(&team.merge(1, MergeBy::Squash)).succeeds();
    assert!(
        team.comment_on(2).contains("@writer The locks that this pull request waited for are free")
    );
    assert_eq!(team.world().server.reruns.len(), 1);
    team.apply_in_jobs(&team.dispatch("default")).succeeds();
    assert_eq!(team.world().server.reruns.len(), 1);
}

#[test]
fn the_apply_after_a_merge_obeys_a_lock_also_under_a_new_id() {
    let team = team();
    team.say(approved(&team, hide("c")), "/tfripple apply").succeeds();
    let rename = |files: &mut Files| {
        remove(files, "c");
        Code { value: "v2".into(), ..Code::new("c", None) }.write("moved", files);
    };
    team.apply_in_jobs(&team.land(rename)).fails().says("it is locked by pull request #1");
    team.say(approved(&team, set("moved", "v3")), "/tfripple apply")
        .fails()
        .says("c is locked by pull");
    assert_eq!([team.value("c", "value"), team.value("c", "hidden")], ["v1", "h2"]);

    team.close(1);
    team.apply(&team.dispatch("default")).fails().says("held");
    approve_the_way_back(&team);
    assert_eq!([team.value("c", "value"), team.value("c", "hidden")], ["v2", "h1"]);
}

#[test]
fn an_abandoned_pull_request_is_taken_back_only_with_an_approval() {
    for is_closed in [true, false] {
        let team = Team::new(
            StoreKind::Ref,
            "apply: {before_merge: true, unreviewed: allow}",
            &[("a", None)],
        );
        approved(&team, |files| {
            set("a", "v2")(files);
            Code::new("new", Some("a")).write("new", files);
        });
        team.say(1, "/tfripple apply").succeeds();
        assert_eq!(locked(&team), ["a", "new"]);

        let ran = if is_closed {
            team.close(1);
            team.apply_in_jobs(&team.dispatch("default"))
        } else {
            team.say(1, "/tfripple unlock")
        };
        ran.fails().says("it takes back what pull request #1 applied and did not merge");
        assert!(locked(&team).is_empty() && team.comment_on(1).contains("is held"));
        assert_eq!([team.value("a", "value"), team.value("new", "read")], ["v2", "v2"]);
        let head = team.world().server.pulls[&1].head.clone();
        assert_eq!(team.world().server.statuses[&head], CheckState::Pending);

        approve_the_way_back(&team);
        assert_eq!([team.value("a", "value"), team.value("new", "read")], ["v1", "-"]);
        assert!(team.status().units.iter().all(|unit| !unit.outstanding));
    }
}

#[test]
fn a_conflict_asks_about_the_holder_and_a_lost_run_keeps_no_lock() {
    let team = team();
    team.say(approved(&team, hide("c")), "/tfripple apply").succeeds();
    team.close(1);
    let lost = team.write(approved(&team, set("a", "v2")), "writer", "/tfripple apply");
    team.begin(&lost).succeeds();
    assert_eq!(team.world().server.dispatches, 1);
    approved(&team, set("b", "v3"));
    team.say(3, "/tfripple apply").fails().says("b is locked by pull request");

    team.world().server.going.clear();
    team.say(3, "/tfripple apply").succeeds();
    assert_eq!(locked(&team), ["b"]);
}

#[test]
fn a_later_head_takes_back_what_it_no_longer_has() {
    let team = team();
    approved(&team, |files| Code::new("new", None).write("new", files));
    team.say(1, "/tfripple apply").succeeds();
    team.push_to(1, |files| remove(files, "new"));
    team.approve(1);
    team.plan_and_post(1);
    let head = team.world().server.pulls[&1].head.clone();
    assert_eq!(team.world().server.statuses[&head], CheckState::Pending);

    let held = team.say(1, "/tfripple apply").fails().log;
    team.say(1, held.rsplit('`').nth(1).unwrap()).succeeds().says("Everything is applied");
    assert_eq!(team.value("new", "value"), "-");
    team.apply_in_jobs(&team.merge(1, MergeBy::Squash)).succeeds().says("Nothing to apply");
}

#[test]
fn a_unit_that_is_frozen_by_hand_is_applied_by_nobody() {
    let team = team();
    let holder = Holder::Person { login: "ops".into(), reason: "incident".into() };
    let lock = |ids: &[&str], holder: &Holder| {
        let ids: Vec<_> = ids.iter().map(|id| (*id).into()).collect();
        team.by_hand(|cx| locks::lock(cx, None, &ids, holder))
    };
    lock(&["c"], &holder).unwrap();
    let other = Holder::Person { login: "dev".into(), reason: "mine".into() };
    assert!(
        lock(&["a", "c"], &other)
            .unwrap_err()
            .to_string()
            .contains("c is locked by ops (incident)")
    );
    assert!(lock(&["cc"], &other).unwrap_err().to_string().contains("no unit `cc`"));
    assert_eq!(locked(&team), ["c"]);

    team.say(approved(&team, set("c", "v2")), "/tfripple apply")
        .fails()
        .says("locked by ops (incident)");
    team.apply_in_jobs(&team.merge(1, MergeBy::Squash)).fails().says("locked by ops (incident)");
    assert_eq!(team.value("c", "value"), "v1");

    team.by_hand(|cx| locks::unlock(cx, None, &Unlock::Units(vec!["c".into()]))).unwrap();
    team.apply_in_jobs(&team.dispatch("default")).succeeds();
    assert_eq!(team.value("c", "value"), "v2");
}

#[test]
fn a_pull_requests_lock_is_freed_by_hand_only_as_a_whole() {
    let team = team();
    team.say(approved(&team, set("a", "v2")), "/tfripple apply").succeeds();
    let unlock = |what| team.by_hand(|cx| locks::unlock(cx, None, &what));
    let refusal = unlock(Unlock::Units(vec!["b".into()])).unwrap_err().to_string();
    assert!(refusal.contains("tfripple unlock --pr 1"), "{refusal}");
    unlock(Unlock::Pull(1)).unwrap();
    assert_eq!(team.status().units.iter().filter(|unit| unit.outstanding).count(), 2);
}

#[test]
fn an_apply_after_unlock_holds_its_units_again_and_a_mere_plan_does_not_pass() {
    let team = team();
    team.say(approved(&team, set("c", "v2")), "/tfripple apply").succeeds();
    team.say(1, "/tfripple unlock").fails().says("held");
    let head = team.world().server.pulls[&1].head.clone();
    team.plan_and_post(1);
    assert_eq!(team.world().server.statuses[&head], CheckState::Pending);

    team.say(1, "/tfripple apply").succeeds().says("Everything is applied");
    assert_eq!(locked(&team), ["c"]);
    team.apply_in_jobs(&team.merge(1, MergeBy::Squash)).succeeds();
    assert!(team.comment_on(1).contains("It is merged, and its locks are free"));
    assert!(team.status().units.iter().all(|unit| !unit.outstanding));
    assert_eq!(team.value("c", "value"), "v2");
}

#[test]
fn the_way_back_of_an_explicit_stage_is_told_and_planned_when_it_is_named() {
    let settings = format!("{BEFORE_MERGE}stages: [{{name: prod, match: a, apply: explicit}}]");
    let team = Team::new(StoreKind::Ref, &settings, &[("a", None)]);
    team.say(approved(&team, set("a", "v2")), "/tfripple apply prod").succeeds();
    team.close(1);
    team.apply_in_jobs(&team.dispatch("default")).succeeds();
    assert!(team.comment_on(1).contains("What it applied to `a` is not merged"));

    let held = team.say(1, "/tfripple apply prod").fails().log;
    team.say(1, held.rsplit('`').nth(1).unwrap()).succeeds();
    assert_eq!(team.value("a", "value"), "v1");
    team.say(1, "/tfripple apply prod").fails().says("is closed, and was not merged");
}

#[test]
fn a_lock_binds_a_second_id_of_its_state() {
    let team = team();
    let holder = Holder::Person { login: "ops".into(), reason: "incident".into() };
    team.by_hand(|cx| locks::lock(cx, None, &["c".into()], &holder)).unwrap();
    approved(&team, |files| {
        Code { value: "v2".into(), ..Code::new("c", None) }.write("copy", files)
    });
    team.say(1, "/tfripple apply").fails().says("c is locked by ops");
    team.apply_in_jobs(&team.merge(1, MergeBy::Squash)).fails().says("it is locked by ops");
    assert_eq!(team.value("c", "value"), "v1");
}
