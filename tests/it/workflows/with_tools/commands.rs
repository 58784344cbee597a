//! Comment commands under act, with a real engine.

use regex::Regex;
use serde_json::{Value, json};

use super::act::Hosted;
use super::life_cycle::{resource_id, the_comment};
use crate::run::engines::Tool;
use crate::support::{Sandbox, without_network};

const SETTINGS: &str = "apply: {before_merge: true}
stages: [{name: prod, match: prod, apply: explicit}]
";

fn holding(repo: &Sandbox, unit: &str, input: &str) {
    let code = format!(
        "resource \"terraform_data\" \"it\" {{ input = {input} }}\noutput \"value\" {{ value = {input} }}\n"
    );
    repo.unit(Tool::Tofu, unit, &code);
}

fn value(repo: &Sandbox, unit: &str) -> Value {
    let state: Value = serde_json::from_str(&repo.read(&format!(".state/{unit}.tfstate"))).unwrap();
    state["outputs"]["value"]["value"].clone()
}

/// `prod` reads `app`, and both are applied.
fn hosted() -> Hosted {
    let repo = Sandbox::with_engine(Tool::Tofu);
    holding(&repo, "app", "1");
    holding(&repo, "prod", "@app.value");
    repo.apply_by_hand(Tool::Tofu, &["app", "prod"]);
    repo.commit(&[("tfripple.yaml", SETTINGS)]);
    let hosted = Hosted::new(repo, &["--max-waves", "2"]);
    hosted.github.state().controls.permissions.insert("approver".into(), "admin");
    hosted
}

fn open(hosted: &Hosted, number: u64, unit: &str, input: &str) {
    hosted.repo.git(&["checkout", "-qb", &format!("pull-{number}"), "main"]);
    holding(&hosted.repo, unit, input);
    hosted.push_to_pull(number).success();
}

#[test]
fn a_pull_request_is_applied_and_then_merged_while_a_second_waits() {
    without_network(|| {
        let hosted = hosted();
        let Hosted { repo, github } = &hosted;
        open(&hosted, 1, "app", "2");
        the_comment(&hosted, 1, &["comment `/tfripple apply`", "`/tfripple apply prod`"]);
        assert_eq!(github.state().applied_check(1).as_deref(), Some("pending"));
        hosted.comment(1, "/tfripple apply").exits(1);
        the_comment(&hosted, 1, &["Nobody with write permission has approved"]);

        github.state().review(1, "approver", "APPROVED");
        hosted.comment(1, "/tfripple apply").success();
        assert_eq!([value(repo, "app"), value(repo, "prod")], [2, 1]);
        hosted.comment(1, "/tfripple apply prod").success();
        assert_eq!(value(repo, "prod"), 2);
        the_comment(&hosted, 1, &["Everything is applied", "Applied `prod`"]);
        assert_eq!(github.state().applied_check(1).as_deref(), Some("success"));

        open(&hosted, 2, "prod", "3");
        github.state().review(2, "approver", "APPROVED");
        hosted.comment(2, "/tfripple apply prod").exits(1);
        the_comment(&hosted, 2, &["shows an unmerged apply", "prod is locked by pull request"]);

        repo.git(&["checkout", "-q", "pull-1"]);
        assert!(!hosted.merge(1).success().stdout.contains("/apply "), "no job starts an engine");
        assert_eq!(hosted.recorded("default"), Some(hosted.head()));
        the_comment(&hosted, 2, &["@writer The locks that this pull request waited for are free"]);
        assert_eq!(github.state().controls.reruns.len(), 1);
    });
}

#[test]
fn an_abandoned_pull_request_is_taken_back() {
    without_network(|| {
        let hosted = hosted();
        let Hosted { repo, github } = &hosted;
        open(&hosted, 1, "new", "@app.value");
        github.state().review(1, "approver", "APPROVED");
        hosted.comment(1, "/tfripple apply").success();
        assert!(resource_id(repo, "new").is_string());

        hosted.close(1).success();
        let (file, request) = github.state().controls.dispatches.pop().unwrap();
        assert_eq!((&*file, &request["ref"]), ("tfripple-apply.yml", &json!("main")));
        hosted.dispatch(request["inputs"].clone()).exits(1);
        let comment = the_comment(&hosted, 1, &["is held", "takes back what pull request"]);
        assert!(resource_id(repo, "new").is_string());

        let approval = Regex::new(r"/tfripple approve \w+").unwrap().find(&comment).unwrap();
        hosted.comment(1, approval.as_str()).success();
        assert_eq!(resource_id(repo, "new"), Value::Null);
        the_comment(&hosted, 1, &["nothing of this pull request is outstanding"]);
    });
}
