//! Results, a rollout, unfinished.json, a comment, deployments and workflows.

use std::fs;

use serde_json::json;

use super::{AFTER, BEFORE, fixture, repo, repo_with_results, text_of};
use crate::run::apply::hub::Hub;
use crate::support::github::delivery::Deployment;
use crate::support::github::{BOT, Comment};

/// The fixtures' repository, just after the push of its second commit.
fn pushed() -> Hub {
    let hub = Hub::new(repo());
    hub.repo.git(&["tag", "before", BEFORE]);
    hub
}

#[test]
fn results_are_reported() {
    let report = repo_with_results(true).tfripple(&["report", "--format=json"]).success().json();

    let units = report["units"].as_array().unwrap().iter();
    let statuses: Vec<_> = units.map(|unit| [&unit["id"], &unit["status"]]).collect();
    assert_eq!(json!(statuses), json!([["vpc", "applied"], ["rules", "pending"]]));
}

#[test]
fn a_last_job_finishes_a_rollout() {
    let hub = pushed();
    hub.repo.write(".tfripple/.gitignore", "*\n");
    hub.repo.write(".tfripple/rollout/dev.json", text_of("rollout.json"));

    hub.push_job(&["--stage=dev", "--finish"]).exits(1).says("vpc    missing");

    assert_eq!(hub.recorded("dev").as_deref(), Some(BEFORE));
}

#[test]
fn a_comment_is_found_and_edited() {
    let hub = Hub::new(repo_with_results(false));
    hub.github.push_pull(1, AFTER);
    let body = text_of("comment.md") + "\nold";
    hub.github.state().comments.push(Comment { id: 900, issue: 1, author: Some(BOT.into()), body });

    hub.run("schedule", &json!({}), &["report", "--post", "--pr=1"]).success();

    let comments = hub.github.comments(1);
    assert!(matches!(&comments[..], [only] if !only.ends_with("old")), "{comments:?}");
}

#[test]
fn deployments_say_where_each_stage_is() {
    let hub = pushed();
    for (id, (stage, commit)) in (1..).zip([("default", AFTER), ("dev", AFTER), ("prod", BEFORE)]) {
        hub.github.state().delivery.deployments.push(Deployment {
            id,
            sha: commit.into(),
            task: "tfripple:apply".into(),
            environment: format!("tfripple/{stage}"),
            payload: json!({"schema": 1}),
            state: Some("success".into()),
        });
    }

    hub.push_job(&["--stage=dev", "--list"]).success().says("unit-count=0");
    hub.push_job(&["--stage=prod", "--list"]).success().says("\"id\":\"rules\"");
}

#[test]
fn init_updates_the_workflows_with_their_recorded_settings() {
    let repo = repo();
    repo.tfripple(&["check"]).says("outdated-workflow").says("tfripple init");

    repo.tfripple(&["init"]).success();

    let stage = repo.read(".github/workflows/tfripple-stage.yml");
    assert!(stage.contains("uses: acme/tfripple@v1") && stage.contains("store: ref"), "{stage}");
}

mod with_tools {
    use super::*;
    use crate::run::engines::Tool;
    use crate::support::{Sandbox, without_network};
    use crate::workflows::with_tools::act::Hosted;

    /// The first commit's files, applied, with an engine on `PATH`.
    fn applied() -> Sandbox {
        let repo = Sandbox::with_engine(Tool::Tofu);
        super::super::copy(&fixture("repo"), &repo.root());
        fs::create_dir_all(repo.root().join(".state")).unwrap();
        repo.apply_by_hand(Tool::Tofu, &["vpc", "rules"]);
        repo
    }

    #[test]
    fn a_unit_in_unfinished_json_is_planned_though_its_upstream_is_unchanged() {
        let repo = applied();
        let base = repo.commit(&[]);
        repo.commit(&[("vpc/note.tf", "")]);
        repo.tfripple(&["plan", "--base", &base]).success().says("rules  skipped");

        repo.write(".tfripple/unfinished.json", text_of("results/unfinished.json"));

        repo.tfripple(&["plan", "--base", &base]).success().says("rules  no changes");
    }

    #[test]
    fn the_workflows_plan_and_apply_through_deployments() {
        without_network(|| {
            let hosted = Hosted::with_workflows(applied());
            hosted.repo.git(&["checkout", "-qb", "change"]);
            hosted.repo.edit("vpc/main.tf", "10.0.0.0", "10.1.0.0");
            hosted.push_to_pull(1).success();

            hosted.merge(1).success();
            hosted.dispatch(json!({"stage": "prod"})).success();

            assert!(hosted.repo.read(".state/rules.tfstate").contains("10.1.0.0"));
            assert_eq!(hosted.github.state().recorded("prod"), Some(hosted.head()));
        });
    }
}
