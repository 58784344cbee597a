//! The drift issue.

use serde_json::{Value, json};

use super::scene::{Scene, stored_update};
use crate::support::Ran;
use crate::support::github::FakeGitHub;

fn drifted() -> Vec<Value> {
    let output = json!({"name": "v", "action": "update", "before": "old", "after": "new"});
    let plan = json!({"mode": "refresh-only", "drift": stored_update("new")["resources"], "outputs": [output]});
    let readers = json!([{"unit": "app", "outputs": {"v": {"at": {"path": "app/main.tf", "line": 3}, "optional": false}}}]);
    let planned = json!({"kind": "planned"});
    vec![
        json!({"id": "it's", "stage": "prod", "status": planned, "plan": plan, "digest": "d1", "readers": readers}),
        json!({"id": "clean", "status": planned, "plan": {"mode": "refresh-only", "updates_state": true}}),
        json!({"id": "app", "wave": 1, "status": planned, "plan": stored_update("new"), "basis": {"previews": ["it's"]}}),
        json!({"id": "dns", "wave": 2, "status": planned, "plan": {}, "basis": {"previews": ["app"]}}),
    ]
}

#[test]
fn it_says_what_drifted_how_far_it_reaches_and_how_to_accept_it() {
    let scene = Scene::new();
    scene.store("plan", &drifted());
    let mut report = scene.command(&["--drift"]);
    report.env("GITHUB_WORKFLOW_REF", "acme/infra/.github/workflows/tfripple-drift.yml@main");
    insta::assert_snapshot!(Ran::of(&mut report).success().stdout);
}

#[test]
fn outside_the_generated_workflow_drift_is_accepted_from_a_shell() {
    let scene = Scene::new();
    scene.store("plan", &drifted());
    let report = scene.report(&["--drift"]).success();
    assert!(!report.stdout.contains("gh workflow"));
    report.says("tfripple apply --unit \"it's\" --stage prod --refresh-only --approve d1");
}

#[test]
fn one_issue_is_kept_until_all_is_clean() {
    let (scene, github) = (Scene::new(), FakeGitHub::start());
    let check = |units: &[Value], code| {
        scene.store("plan", units);
        Ran::of(scene.command(&["--drift", "--post"]).envs(github.env())).exits(code);
        github.state().issues.iter().map(|issue| issue.open).collect::<Vec<_>>()
    };
    let clean = &drifted()[1..2];
    assert!(check(clean, 0).is_empty());
    assert_eq!(check(&drifted(), 0), [true]);
    assert_eq!(check(&drifted()[..1], 0), [true]);
    assert_eq!(check(&[json!({"id": "lost"})], 1), [true]);
    assert_eq!(check(clean, 0), [false]);
    assert!(github.state().issues[0].body.contains("No drift"));
    assert_eq!(check(&drifted(), 0), [false, true]);
}
