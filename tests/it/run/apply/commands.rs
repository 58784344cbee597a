//! `command`, `lock` and `unlock` against the fake GitHub. No engine runs here.

use serde_json::{Value, json};

use super::hub::Hub;
use super::ledger_ref::WITH_REF;
use super::records::hub;
use crate::support::Ran;

/// The ledger is in its ref, and pull request 2 changes the unit `a`.
fn with_a_pull() -> Hub {
    let hub = hub("apply: {before_merge: true}\n", &["a", "b"]).with_remote();
    hub.merge_and_publish(1, "README.md");
    hub.on_push(&WITH_REF).success();
    hub.push(2, |repo| repo.write("a/new.tf", ""));
    let permissions = [("writer", "write"), ("admin", "admin"), ("reader", "read")];
    hub.github.state().controls.permissions =
        permissions.map(|(login, it)| (login.into(), it)).into();
    hub
}

impl Hub {
    fn say(&self, login: &str, body: &str) -> Ran {
        let event = self.github.state().comment_event(2, login, body);
        self.on_comment(&event, &[])
    }

    fn on_comment(&self, event: &Value, flags: &[&str]) -> Ran {
        let mut command = self.command("issue_comment", event, &[&["command"], flags].concat());
        command.env("GITHUB_GRAPHQL_URL", format!("{}/graphql", self.github.url()));
        Ran::of(command.env("GITHUB_OUTPUT", self.repo.outside("outputs")))
    }

    /// A plan run of pull request 2 that has left a result for `a`. Returns its id.
    fn has_planned(&self) -> u64 {
        let head = self.github.state().pulls[&2].head.clone();
        let origin = json!({"event": "pull_request", "pull_request": 2, "pull_head": head});
        let result = json!({"schema": 1, "unit": "a", "phase": "plan", "origin": origin, "status": {"kind": "planned"}});
        self.repo.write("../results/plan-a-0123456789abcdef.json", result.to_string());
        let mut state = self.github.state();
        let run = state.start_run("pull_request", &head);
        state.upload(run, "tfripple-review", &self.repo.outside("results"));
        state.start_run("pull_request", &head);
        run
    }
}

#[test]
fn only_a_new_comment_of_a_writer_on_a_pull_request_counts() {
    let hub = with_a_pull();
    hub.say("reader", "/tfripple apply").exits(1).says("`reader` has no write permission");
    hub.say("stranger", "/tfripple plan").exits(1).says("has no write permission");
    let mut event = hub.github.state().comment_event(2, "writer", "/tfripple status");
    event["action"] = "edited".into();
    hub.on_comment(&event, &[]).exits(1).says("an edited one");
    event["issue"] = json!({"number": 2});
    hub.on_comment(&event, &[]).success().says("no command on a pull request");

    hub.say("admin", "/tfripple status").success();
    let [comment] = &hub.github.comments(2)[..] else { panic!("there is one comment") };
    assert!(comment.contains("every unit is applied"), "{comment}");
    assert_eq!(hub.github.state().controls.reactions[4..], ["eyes", "confused", "eyes"]);
}

#[test]
fn approvals_and_required_checks_are_read_as_github_gives_them() {
    let hub = with_a_pull();
    let apply = || hub.say("writer", "/tfripple apply");
    hub.github.state().pulls.get_mut(&2).unwrap().is_fork = true;
    hub.github.state().pulls.get_mut(&2).unwrap().is_draft = true;
    apply().exits(1).says("from a fork").says("a draft");
    {
        let mut state = hub.github.state();
        let head = state.pulls[&2].head.clone();
        state
            .pulls
            .insert(2, crate::support::github::Pull { head: head.clone(), ..Default::default() });
        state.review(2, "reader", "APPROVED");
        state.review(2, "writer", "APPROVED");
        state.review(2, "writer", "DISMISSED");
        state.review(2, "admin", "CHANGES_REQUESTED");
        state.review(2, "admin", "COMMENTED");
        let controls = &mut state.controls;
        controls.protected_by = vec!["lint", "tfripple/apply"];
        controls.ruled_by = vec!["scan", "slow", "never", "quiet"];
        controls.check_runs = vec![
            ("lint", Some("failure")),
            ("slow", None),
            ("quiet", Some("cancelled")),
            ("quiet", Some("skipped")),
        ];
        controls.statuses.insert((head, "scan".into()), "error".into());
    }
    let refused = apply().exits(1).says("has no plan").says("`admin` has requested changes");
    let refused = refused.says("Nobody with write permission").says("`lint` has failed");
    let refused = refused
        .says("`scan` has failed")
        .says("`slow` has not finished")
        .says("`never` has not run");
    assert!(!refused.stderr.contains("`quiet`") && !refused.stderr.contains("`tfripple/apply`"));

    hub.has_planned();
    hub.github.state().review(2, "admin", "APPROVED");
    (hub.github.state().controls.protected_by).clear();
    hub.github.state().controls.ruled_by = vec!["quiet"];
    hub.github.state().controls.review_decision = Some("REVIEW_REQUIRED");
    apply().exits(1).says("a further approval");

    hub.github.state().controls.review_decision = None;
    apply().success();
    let head = hub.github.state().pulls[&2].head.clone();
    assert_eq!(hub.repo.read("../outputs"), format!("pinned={head}\nstages=[\"default\"]\n"));
    assert_eq!(hub.status()["units"][0]["lock"]["number"], 2);
}

#[test]
fn locks_stay_while_their_run_is_going_and_its_last_job_frees_what_it_has_not_changed() {
    let hub = with_a_pull();
    let plan_run = hub.has_planned();
    hub.say("writer", "/tfripple plan").success();
    assert_eq!(hub.github.state().controls.reruns, [plan_run]);
    hub.github.state().review(2, "admin", "APPROVED");
    let event = hub.github.state().comment_event(2, "writer", "/tfripple apply");
    hub.on_comment(&event, &[]).success();
    let own_run = hub.github.state().start_run("issue_comment", &hub.head());
    hub.github.state().run(own_run).ended = None;
    hub.github.state().run(own_run).id = 7;

    hub.say("writer", "/tfripple unlock").exits(1).says("is still going");
    hub.github.state().pulls.get_mut(&2).unwrap().is_closed = true;
    hub.on_comment(&event, &["--finish"]).success();

    assert_eq!(hub.status()["units"][0]["lock"], Value::Null);
    assert_eq!(hub.github.state().applied_check(2).as_deref(), Some("pending"));
    assert_eq!(hub.github.state().controls.dispatches.len(), 1);
}

#[test]
fn a_unit_is_frozen_and_freed_from_a_clone_with_no_token() {
    let hub = with_a_pull();
    let repo = &hub.repo;
    repo.tfripple(&["lock", "b"]).exits(2);
    repo.tfripple(&["lock", "./b/", "--reason", "a migration"]).success();
    repo.tfripple(&["status"]).success().says("(a migration)");

    hub.merge_and_publish(3, "b/new.tf");
    hub.on_push(&[]).exits(1).unit_is("b", "blocked: it is locked by");
    repo.tfripple(&["unlock", "a"]).exits(1).says("a is not locked");
    repo.tfripple(&["unlock", "--pr", "2"]).exits(1).says("holds no lock");
    repo.tfripple(&["unlock", "b"]).success().says("leaves 1 unit outstanding");
}

#[test]
fn a_lock_does_not_start_a_ref_behind_the_workflows_that_use_deployments() {
    let hub = hub("", &["a"]).with_remote();
    hub.merge_and_publish(1, "README.md");
    hub.on_push(&[]).success();
    hub.run("other", &json!({}), &["lock", "a", "--reason", "x"])
        .exits(1)
        .says("there is none yet");
}
