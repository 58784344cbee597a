use crate::run::apply::hub::Hub;
use crate::run::apply::{STAGES, applied, holding};
use crate::run::engines::Tool;
use crate::support::Sandbox;

const TOOL: Tool = Tool::Tofu;

fn hub(config: &str, units: &[(&str, &str)]) -> Hub {
    Hub::new(applied(TOOL, config, units))
}

fn set(unit: &'static str, expression: &'static str) -> impl FnOnce(&Sandbox) {
    set_with(TOOL, unit, expression)
}

fn set_with(tool: Tool, unit: &'static str, expression: &'static str) -> impl FnOnce(&Sandbox) {
    move |repo| repo.unit(tool, unit, &holding(expression))
}

#[test]
fn three_merges_are_applied_though_the_middle_run_was_cancelled() {
    let hub = Hub::new(applied(Tool::Terragrunt, "", &[("a", "1"), ("b", "1"), ("c", "1")]));
    let set = |unit, expression| set_with(Tool::Terragrunt, unit, expression);
    hub.open(1, set("a", "2"));
    hub.open(2, set("b", "2"));
    hub.push(3, set("c", "5"));
    hub.open(3, set("c", "2"));
    hub.merge(1);
    hub.on_push(&[]).success();
    hub.squash(2);
    hub.rebase(3);

    hub.on_push(&[]).success().unit_is("b", "applied").unit_is("c", "applied");

    assert_eq!(["a", "b", "c"].map(|unit| hub.repo.value_of(unit)), [2, 2, 2]);
    assert_eq!(hub.recorded("default"), Some(hub.head()));
    for number in 1..=3 {
        assert!(hub.github.comments(number)[0].to_lowercase().contains("applied"));
    }
    hub.on_push(&[]).success().says("Nothing to apply");
}

#[test]
fn a_revert_of_a_half_applied_merge_reaches_the_unit_that_was_applied() {
    let hub = Hub::new(applied(Tool::Terraform, "", &[("a", "1"), ("b", "1")]));
    let start = hub.head();
    let failing = "resource \"terraform_data\" \"bad\" {\n  provisioner \"local-exec\" { command = \"false\" }\n}\n";
    hub.open(1, |repo| {
        set("a", "2")(repo);
        repo.write("b/bad.tf", failing);
    });
    hub.merge(1);
    hub.on_push(&[]).exits(1).unit_is("a", "applied").unit_is("b", "failed");
    assert_eq!(hub.recorded("default"), Some(start));
    hub.open(2, |repo| drop(repo.git(&["revert", "--no-commit", "-m1", "main"])));
    hub.merge(2);

    hub.on_push(&[]).success();

    assert_eq!((hub.repo.value_of("a"), hub.repo.resources_of("b")), (1.into(), 1));
}

#[test]
fn two_pull_requests_that_wait_for_prod_are_applied_together() {
    let config = STAGES.replace("match: prod", "match: [prod, app]");
    let hub = hub(&config, &[("dev", "1"), ("prod", "1")]);
    // The first pull request replaces this, and the second updates it.
    let app = holding("{ from = @prod.value, size = 1 }\ntriggers_replace = @prod.value\n");
    hub.repo.unit(TOOL, "app", &app.replace("{ input", "{\ninput"));
    hub.repo.commit(&[]);
    hub.repo.apply_by_hand(TOOL, &["app"]);
    hub.open(1, |repo| {
        set("dev", "2")(repo);
        set("prod", "2")(repo);
    });
    hub.merge(1);
    hub.on_push(&[]).success().unit_is("prod", "pending");
    hub.open(2, |repo| repo.edit("app/main.tf", "size = 1", "size = 2"));
    hub.merge(2);
    hub.on_push(&[]).success().unit_is("app", "pending");
    assert_eq!(["dev", "prod"].map(|unit| hub.repo.value_of(unit)), [2, 1]);
    assert!(hub.github.comments(1)[0].contains("--stage prod"));

    hub.dispatch(&["--stage", "prod"]).success();

    assert_eq!(hub.repo.value_of("app"), serde_json::json!({"from": 2, "size": 2}));
    assert_eq!(hub.recorded("prod"), Some(hub.head()));
    let comment = hub.github.comments(1).remove(0);
    assert!(comment.contains("dev") && !comment.contains("--stage prod"), "{comment}");
}

#[test]
fn a_change_withdrawn_by_a_later_push_is_not_applied() {
    let hub = hub("", &[("a", "1")]);
    hub.open(1, set("a", "2"));
    hub.open(1, |repo| {
        set("a", "1")(repo);
        repo.write("a/note.tf", "# Withdrawn.\n");
    });
    hub.merge(1);
    set("a", "2")(&hub.repo);
    hub.repo.commit(&[]);

    let held = hub.on_push(&[]).exits(1).unit_is("a", "held").says("came with no pull request");
    assert_eq!(hub.repo.value_of("a"), 1);
    assert!(hub.github.comments(1)[0].contains(&format!("--approve {}", held.digest())));

    hub.dispatch(&["--approve", &held.digest()]).success();
    assert_eq!((hub.repo.value_of("a"), hub.recorded("default")), (2.into(), Some(hub.head())));
}

#[test]
fn only_timely_results_of_the_final_head_count() {
    let hub = hub("", &[("a", "1")]);
    hub.open(1, set("a", "2"));
    hub.merge(1);
    let is_held = |why: &str| drop(hub.on_push(&[]).exits(1).unit_is("a", "held").says(why));
    let state = || hub.github.state();

    state().delivery.artifacts[0].expired = true;
    is_held("expired");
    state().delivery.artifacts[0].expired = false;
    state().delivery.artifacts[0].id += 500;
    is_held("only after it was merged");
    state().delivery.artifacts[0].id -= 500;
    state().delivery.runs[0].event = "merge_group".into();
    is_held("no result for it");
    state().delivery.runs[0].event = "pull_request".into();
    state().delivery.runs[0].head_repository += 1;
    is_held("no result for it");
    state().delivery.runs[0].head_repository -= 1;
    assert_eq!(hub.repo.value_of("a"), 1);
    hub.on_push(&[]).success();

    hub.open(2, set("a", "3"));
    hub.push(2, |repo| repo.write("README.md", "Pushed, and never planned."));
    hub.merge(2);
    is_held("#2 has no result for it at its final commit");
}

#[test]
fn a_skipped_dependent_is_not_forgotten_between_runs() {
    let hub = hub("", &[("a", "1"), ("b", "@a.value")]);
    hub.repo.write(".state/number", "1");
    hub.open(1, set("a", "tonumber(file(\"../.state/number\"))"));
    hub.merge(1);
    hub.repo.write(".state/number", "2");
    let held = hub.on_push(&[]).exits(1).unit_is("a", "held");
    hub.dispatch(&["--approve", &held.digest()]).exits(1).unit_is("b", "held");

    let again = hub.dispatch(&[]).exits(1).unit_is("b", "held");
    assert!(!again.stderr.contains("applying a"), "{}", again.stderr);
}

#[test]
fn matrix_jobs_pass_their_results_on_and_the_last_step_records() {
    let hub = hub("removed: destroy\n", &[("a", "1"), ("b", "@a.value"), ("old", "5")]);
    hub.open(1, |repo| {
        set("a", "2")(repo);
        repo.git(&["rm", "-rq", "old"]);
    });
    hub.merge(1);
    hub.new_runner();
    let jobs = hub.push_job(&["--stage", "default", "--list"]).success().jobs();
    let job = |index: usize| {
        let batch = jobs[index]["batch"].as_str().unwrap();
        hub.push_job(&["--stage", "default", "--yes", "--batch", batch])
    };
    let finish = || hub.push_job(&["--stage", "default", "--finish"]);

    job(1).exits(1).unit_is("b", "blocked: a has no result");
    job(0).success();
    job(1).success();
    finish().exits(1).unit_is("old", "missing");
    assert_ne!(hub.recorded("default"), Some(hub.head()));
    job(2).success();
    finish().success();

    assert_eq!((hub.repo.value_of("b"), hub.repo.resources_of("old")), (2.into(), 0));
    assert_eq!(hub.recorded("default"), Some(hub.head()));
    let log = &hub.github.state().log;
    assert_eq!(log.iter().filter(|(request, _)| request.path.ends_with("/zip")).count(), 1);
}

#[test]
fn a_plan_made_in_the_same_job_is_no_review_and_opens_no_other_branch() {
    let hub = hub("", &[("a", "1")]);
    hub.push(1, set("a", "2"));
    hub.merge(1);
    hub.repo.tfripple(&["plan", "--all"]).success();
    let on_branch = |name: &str, flags: &[&str]| {
        let event = serde_json::json!({"ref": format!("refs/heads/{name}")});
        hub.run("workflow_dispatch", &event, &[&["apply", "--yes"], flags].concat())
    };

    on_branch("feature", &[]).exits(1).says("only main is applied");
    on_branch("feature", &["--local"]).exits(1).says("only main is applied");
    on_branch("main", &[]).exits(1).unit_is("a", "held");
    assert_eq!(hub.repo.value_of("a"), 1);

    on_branch("main", &["--local"]).success().unit_is("a", "applied");
    assert_eq!(hub.repo.value_of("a"), 2);
}

#[test]
fn a_relayed_secret_stays_hidden_in_later_runs_that_plan_only_its_reader() {
    let hub = Hub::new(applied(TOOL, "", &[("a", "1"), ("b", "@a.value")])).with_remote();
    let relay = "resource \"random_password\" \"it\" {\n  length = 24\n  special = false\n}\n\
                 resource \"terraform_data\" \"it\" { input = random_password.it.result }\n\
                 output \"value\" { value = nonsensitive(terraform_data.it.input) }\n";
    hub.repo.unit(TOOL, "a", relay);
    hub.repo.git(&["tag", "-f", "before"]);
    hub.repo.commit(&[]);
    hub.repo.git(&["push", "-q", "origin", "main"]);
    let held = hub.on_push(&["--store=ref"]).exits(1).unit_is("a", "held");
    hub.dispatch(&["--approve", &held.digest()]).exits(1).unit_is("b", "held");
    let secret = hub.repo.value_of("a").as_str().unwrap().to_owned();

    let again = hub.dispatch(&[]).exits(1).unit_is("b", "held");
    hub.open(1, set("b", "[@a.value]"));

    let review = hub.repo.plan_result("b").to_string();
    for text in [again.stdout, again.stderr, review] {
        assert!(text.contains("sensitive") && !text.contains(&secret), "{text}");
    }
}
