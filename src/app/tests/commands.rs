//! Comment commands, and all that refuses an apply before the merge.

use super::cloud::Code;
use super::forge::{PullRequest, READER};
use super::team::{MergeBy, Task, Team, set};
use crate::app::ports::{Check, CheckState, Opinion, Reaction, StoreKind, Trigger};

pub const BEFORE_MERGE: &str = "apply: {before_merge: true}\n";
const STAGES: &str = "stages:\n- {name: dev, match: dev}\n- {name: prod, match: prod, apply: explicit, logins: [Writer]}\n";

/// `prod` reads `dev`, and the approved pull request 1 changes `dev`.
fn staged(settings: &str) -> Team {
    let units = [("base", None), ("dev", Some("base")), ("prod", Some("dev")), ("other", None)];
    let team = Team::new(StoreKind::Ref, &format!("{settings}{STAGES}"), &units);
    team.approve(team.open(set("dev", "v2")).0);
    team
}

fn check_of_head(team: &Team) -> Option<CheckState> {
    let server = &team.world().server;
    server.statuses.get(&server.pulls[&1].head).copied()
}

fn with_pull(team: &Team, change: impl FnOnce(&mut PullRequest)) {
    change(team.world().server.pulls.get_mut(&1).unwrap());
}

#[track_caller]
fn assert_untouched(team: &Team) {
    assert_eq!(team.value("dev", "value"), "v1");
    assert!(team.status().units.iter().all(|unit| unit.lock.is_none()));
}

#[test]
fn a_pull_request_is_applied_stage_by_stage_and_its_merge_has_nothing_to_do() {
    for by in [MergeBy::Commit, MergeBy::Squash, MergeBy::Rebase] {
        let team = staged(BEFORE_MERGE);
        team.plan_and_post(1);
        assert_eq!(check_of_head(&team), Some(CheckState::Pending));
        team.say(1, "/tfripple apply prod").fails().says("prod comes after dev");

        team.say(1, "/tfripple apply").succeeds();
        assert_eq!([team.value("dev", "value"), team.value("prod", "read")], ["v2", "v1+v1"]);
        assert!(team.comment_on(1).contains("**Next:** `/tfripple apply prod`"));
        assert_eq!(check_of_head(&team), Some(CheckState::Pending));
        team.say(1, "/tfripple apply").succeeds().says("That has nothing to apply");

        team.say(1, "/tfripple apply prod").succeeds().says("Everything is applied");
        assert_eq!(team.value("prod", "read"), "v2+v1");
        assert_eq!(check_of_head(&team), Some(CheckState::Passed));
        team.apply_in_jobs(&team.land(set("other", "v2"))).succeeds();
        assert_eq!(team.value("dev", "value"), "v2");

        team.apply_in_jobs(&team.merge(1, by)).succeeds().says("Nothing to apply");
        assert!(team.status().units.iter().all(|unit| !unit.outstanding && unit.lock.is_none()));
    }
}

#[test]
fn what_a_freeze_skips_before_the_merge_is_applied_after_it() {
    let team = staged(BEFORE_MERGE);
    team.world().frozen.insert("dev".into());
    team.say(1, "/tfripple apply").succeeds();
    team.say(1, "/tfripple apply prod").succeeds().says("`exclude`: `dev` and `prod`");
    assert_eq!(check_of_head(&team), Some(CheckState::Passed));

    team.world().frozen.clear();
    team.apply_in_jobs(&team.merge(1, MergeBy::Squash)).succeeds();
    team.apply_in_jobs(&team.dispatch("prod")).succeeds();

    assert_eq!(team.value("prod", "read"), "v2+v1");
}

#[test]
fn each_thing_that_is_missing_refuses_the_apply_and_is_named() {
    fn require(team: &Team, state: CheckState) {
        let own = Check { name: "tfripple/apply".into(), state: CheckState::Pending };
        team.world().server.required_checks = vec![Check { name: "lint".into(), state }, own];
    }
    fn objection(login: &str) -> Opinion {
        Opinion { login: login.into(), approves: false, commit: None }
    }
    type Spoil = fn(&Team);
    let cases: [(Spoil, &str); 18] = [
        (|team| with_pull(team, |it| it.is_fork = true), "It comes from a fork"),
        (|team| with_pull(team, |it| it.is_draft = true), "It is a draft"),
        (|team| team.close(1), "is closed, and was not merged"),
        (|team| with_pull(team, |it| it.plan_run = None), "has no plan"),
        (
            |team| with_pull(team, |it| it.plan_run.as_mut().unwrap().ended_at = None),
            "has not finished",
        ),
        (|team| with_pull(team, |it| it.has_expired = true), "has left no results"),
        (|team| with_pull(team, |it| it.opinions.clear()), "Nobody with write permission"),
        (|team| with_pull(team, |it| it.opinions[0].login = READER.into()), "Nobody with write"),
        (|team| with_pull(team, |it| it.opinions[0].commit = None), "Nobody with write"),
        (|team| _ = team.push_to(1, set("dev", "v3")), "Nobody with write permission"),
        (
            |team| with_pull(team, |it| it.opinions.push(objection("x"))),
            "`x` has requested changes",
        ),
        (|team| with_pull(team, |it| it.lacks_required_approval = true), "a further approval"),
        (|team| require(team, CheckState::Failed), "The required check `lint` has failed"),
        (|team| require(team, CheckState::Pending), "`lint` has not finished"),
        (|team| require(team, CheckState::Absent), "`lint` has not run"),
        (|team| _ = team.land(set("prod", "v5")), "`main` has moved on in prod"),
        (|team| _ = team.land(set("base", "v5")), "`main` has moved on in base, dev and prod"),
        (
            |team| {
                team.push_to(1, |files| Code::new("dev", Some("absent")).write("dev", files));
                team.approve(1);
            },
            "The plan of dev has failed",
        ),
    ];
    for (spoil, says) in cases {
        let team = staged(BEFORE_MERGE);
        spoil(&team);
        team.say(1, "/tfripple apply").fails().says(says);
        assert!(team.comment_on(1).contains(says));
        assert_eq!(team.world().server.reactions, [Reaction::Seen, Reaction::Refused]);
        assert_untouched(&team);
    }

    let team = staged(BEFORE_MERGE);
    require(&team, CheckState::Passed);
    with_pull(&team, |it| it.opinions.push(objection(READER)));
    team.land(set("other", "v2"));
    team.say(1, "/tfripple apply").succeeds();
    assert_eq!(team.value("dev", "value"), "v2");
}

#[test]
fn the_commenter_and_the_comment_are_judged() {
    let team = staged(BEFORE_MERGE);
    for command in ["apply", "plan", "unlock", "approve abc", "status"] {
        let run = team.write(1, READER, &format!("/tfripple {command}"));
        team.carry_out(&run).fails().says("has no write permission");
    }
    let mut edited = team.write(1, "writer", "/tfripple apply");
    let Trigger::Comment(comment) = &mut edited.info.trigger else { unreachable!() };
    comment.is_new = false;
    team.carry_out(&edited).fails().says("an edited one");
    assert_untouched(&team);

    team.carry_out(&team.write(1, "other", "/tfripple apply")).succeeds();
    let run = team.write(1, "other", "/tfripple apply prod");
    team.carry_out(&run).fails().says("`other` is not among the `logins` of the stage `prod`");
    team.apply_in_jobs(&team.merge(1, MergeBy::Squash)).succeeds();
    team.carry_out(&team.write(1, "other", "/tfripple apply prod")).fails().says("`logins`");
    assert_eq!(team.value("prod", "read"), "v1+v1");
}

#[test]
fn the_settings_are_those_of_the_default_branch() {
    let settings = |text: String| {
        move |files: &mut super::repo::Files| drop(files.insert("tfripple.yaml".into(), text))
    };
    let team = staged("");
    team.push_to(1, settings(format!("{BEFORE_MERGE}{STAGES}")));
    team.approve(1);
    team.say(1, "/tfripple apply").fails().says("does not set `apply.before_merge`");

    let team = staged(BEFORE_MERGE);
    team.push_to(1, settings(BEFORE_MERGE.to_owned()));
    team.approve(1);
    team.say(1, "/tfripple apply").fails().says("It changes `stages`");
    assert_untouched(&team);

    let job = |name: &str| format!("units: [{{match: dev, job: {{environment: {name}}}}}]\n");
    let team = staged(&format!("{BEFORE_MERGE}{}", job("guarded")));
    team.push_to(
        1,
        settings(format!("# The stages move down.\n{BEFORE_MERGE}{}{STAGES}", job("free"))),
    );
    team.approve(1);
    let stage = &team.begin(&team.write(1, "writer", "/tfripple apply")).stages.unwrap()[0];
    assert_eq!(team.job(stage, &Task::List, |_| {}).environments, ["guarded"]);

    let team = staged(BEFORE_MERGE);
    team.push_to(
        1,
        settings(format!("apply: {{before_merge: true, unreviewed: allow}}\n{STAGES}")),
    );
    team.approve(1);
    team.world().cloud.get_mut("dev").unwrap().insert("hidden", "drift".into());
    team.say(1, "/tfripple apply").fails().says("held");
}

#[test]
fn a_push_between_the_comment_and_any_job_applies_nothing() {
    let push = |team: &Team| {
        team.push_to(1, set("dev", "v3"));
        team.approve(1);
    };
    let team = staged(BEFORE_MERGE);
    let run = team.write(1, "writer", "/tfripple apply");
    push(&team);
    team.carry_out(&run).fails().says("is newer than the comment");
    assert_untouched(&team);

    let team = staged(BEFORE_MERGE);
    let run = team.write(1, "writer", "/tfripple apply");
    let first = team.begin(&run).succeeds();
    push(&team);
    team.go_on(&run, first).fails().says("pushed to since the comment");
    assert_untouched(&team);

    let team = staged(BEFORE_MERGE);
    let run = team.write(1, "writer", "/tfripple apply");
    let stage = &team.begin(&run).stages.unwrap()[0];
    let part = Task::Part(team.job(stage, &Task::List, |_| {}).parts.remove(0));
    push(&team);
    team.job(stage, &part, |_| {}).fails().says("pushed to since the comment");
    team.job(stage, &Task::Finish, |_| {}).fails();
    team.job(&run, &Task::WrapUp, |_| {}).succeeds().says("read the plan of the newer commit");
    assert_untouched(&team);
    team.job(&stage.again(), &part, |_| {}).fails().says("holds no locks");
}

#[test]
fn a_held_plan_is_approved_by_a_comment_before_and_after_the_merge() {
    for is_merged in [false, true] {
        let team = staged(BEFORE_MERGE);
        team.world().cloud.get_mut("dev").unwrap().insert("hidden", "drift".into());
        if is_merged {
            team.merge(1, MergeBy::Squash);
        }
        team.say(1, "/tfripple apply").fails().says("held");
        team.say(1, "/tfripple approve 0123").fails().says("No held plan has the digest `0123`");
        assert_eq!(team.value("dev", "value"), "v1");

        let held = team.say(1, "/tfripple apply").fails().log;
        let next = held.rsplit('`').nth(1).unwrap();
        team.say(1, next).succeeds();
        assert_eq!([team.value("dev", "value"), team.value("prod", "read")], ["v2", "v1+v1"]);
        team.say(1, "/tfripple apply prod").succeeds();
        assert_eq!(team.value("prod", "read"), "v2+v1");
    }
}

#[test]
fn a_named_unit_goes_alone_and_after_its_upstreams() {
    let team =
        Team::new(StoreKind::Ref, BEFORE_MERGE, &[("a", None), ("b", Some("a")), ("c", None)]);
    team.approve(team.open(set("a", "v2")).0);
    team.say(1, "/tfripple apply --unit b").fails().says("b comes after a");
    team.say(1, "/tfripple apply --unit c").fails().says("It affects no unit `c`, but a and b");
    team.say(1, "/tfripple apply test").fails().says("there is no stage `test`");

    team.say(1, "/tfripple apply --unit a").succeeds().says("Still to apply");
    assert_eq!([team.value("a", "value"), team.value("b", "read")], ["v2", "v1"]);
    // The upstream's plan is empty now, and its reader is planned all the same.
    team.push_to(1, |files| drop(files.insert("notes".into(), String::new())));
    team.approve(1);
    team.say(1, "/tfripple apply").succeeds();
    assert_eq!(team.value("b", "read"), "v2");
}

#[test]
fn plan_runs_the_pull_requests_own_run_again() {
    let team = staged("");
    let acts = team.world().acts.len();
    team.say(1, "/tfripple plan").succeeds();
    let world = team.world();
    assert_eq!(world.server.reruns, [world.server.pulls[&1].plan_run.as_ref().unwrap().id]);
    assert_eq!(world.acts.len(), acts);
}

#[test]
fn an_answer_goes_in_the_one_comment_and_keeps_text_as_text() {
    let team = staged("");
    let plan = team.plan_and_post(1);
    team.say(1, "/tfripple aply").fails();
    assert!(team.comment_on(1).contains("Did you mean `/tfripple apply`?"));
    team.say(1, "/tfripple apply '--x`<img>@all'").fails();
    assert!(team.comment_on(1).contains("&lt;img&gt;@\u{200b}all"), "{}", team.comment_on(1));
    team.carry_out(&team.write(1, READER, "/tfripple apply '-Sign in here'")).fails();
    assert!(!team.comment_on(1).contains("Sign in"));
    team.carry_out(&team.write(1, READER, "/tfripple help")).succeeds();
    let comment = team.comment_on(1);
    assert!(comment.contains("`/tfripple unlock`") && !comment.contains("Refused"));
    assert!(comment.ends_with(plan.split_once('\n').unwrap().1));

    team.say(1, "We could run /tfripple apply").succeeds();
    assert_eq!(team.comment_on(1), comment);
}

#[test]
fn a_merge_queues_commit_gets_the_check_of_its_pull_request() {
    let team = staged(BEFORE_MERGE);
    let in_the_queue = || {
        let files = team.merged_files(1).unwrap();
        let mut info = team
            .run(Trigger::MergeQueue { base: Some(team.main()), pull: Some(1) }, "merge_group")
            .info;
        let commit = team.world().history.commit(&[info.commit.as_ref().unwrap()], files);
        info.commit = Some(commit.clone());
        team.post(&team.planned(info));
        team.world().server.statuses[&commit]
    };
    team.say(1, "/tfripple apply").succeeds();
    assert_eq!(in_the_queue(), CheckState::Pending);
    team.say(1, "/tfripple apply prod").succeeds();
    // A unit that never plans clean must not keep the pull request out of the queue.
    team.world().cloud.get_mut("dev").unwrap().insert("hidden", "drift".into());
    assert_eq!(in_the_queue(), CheckState::Passed);
}

#[test]
fn a_state_is_not_taken_out_of_its_stage_by_a_move_or_a_copy() {
    for is_moved in [true, false] {
        let team = staged(BEFORE_MERGE);
        team.push_to(1, |files| {
            Code { value: "v9".into(), ..Code::new("prod", Some("dev")) }.write("free", files);
            files.retain(|path, _| !(is_moved && path.starts_with("prod/")));
        });
        team.approve(1);
        let run = team.write(1, "other", "/tfripple apply");
        team.carry_out(&run).fails().says("free takes the state of prod into another stage");
        assert_untouched(&team);
    }
}

#[test]
fn an_approval_reaches_no_unit_that_was_left_out() {
    let team = Team::new(StoreKind::Ref, BEFORE_MERGE, &[("a", None), ("b", None)]);
    let (number, _) =
        team.open(|files| ["a", "b"].into_iter().for_each(|dir| set(dir, "v2")(files)));
    team.approve(number);
    team.world().cloud.get_mut("a").unwrap().insert("hidden", "drift".into());
    let held = team.say(1, "/tfripple apply --unit a").fails().log;
    team.say(1, held.rsplit('`').nth(1).unwrap()).succeeds();
    assert_eq!([team.value("a", "value"), team.value("b", "value")], ["v2", "v1"]);
}

#[test]
fn a_failed_apply_fails_the_check_and_its_run_is_not_replayed() {
    let team = staged(BEFORE_MERGE);
    team.world().failing.insert("dev".into());
    let run = team.write(1, "writer", "/tfripple apply");
    team.carry_out(&run).fails();
    assert_eq!(check_of_head(&team), Some(CheckState::Failed));
    team.carry_out(&run.again()).fails().says("would replay an old comment");
}
