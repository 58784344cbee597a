//! Where a run after a merge starts, and when it is refused. No engine runs here.

use serde_json::json;

use super::hub::Hub;
use super::{STAGES, holding};
use crate::run::engines::Tool;
use crate::support::github::Fault;
use crate::support::{Ran, Sandbox};

pub fn hub(config: &str, units: &[&str]) -> Hub {
    let repo = Sandbox::new();
    units.iter().for_each(|name| repo.unit(Tool::Terraform, name, &holding("1")));
    repo.commit(&[("tfripple.yaml", config)]);
    Hub::new(repo)
}

impl Hub {
    pub fn merge_file(&self, number: u64, path: &str, text: &str) -> String {
        self.push(number, |repo| repo.write(path, text));
        self.merge(number);
        self.head()
    }

    pub fn list(&self, flags: &[&str]) -> Ran {
        self.new_runner();
        self.push_job(&[&["--list"], flags].concat())
    }
}

pub fn listed(ran: Ran) -> Vec<String> {
    ran.success().jobs().iter().map(|job| job["id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_first_run_starts_at_its_push_and_records_where_every_stage_starts() {
    let hub = hub(STAGES, &["dev", "prod"]);
    let start = hub.merge_file(1, "dev/old.tf", "");
    let head = hub.merge_file(2, "prod/new.tf", "");

    hub.on_push(&[]).success().unit_is("prod", "pending");

    assert_eq!(hub.recorded("default"), Some(head.clone()));
    assert_eq!(hub.recorded("dev"), Some(head));
    assert_eq!(hub.recorded("prod"), Some(start));
    hub.merge_file(3, "README.md", "");
    hub.on_push(&[]).success();
    assert_eq!(listed(hub.list(&["--stage", "prod"])), ["prod"]);
}

#[test]
fn a_missing_result_fails_the_run_and_leaves_the_record() {
    let hub = hub("", &["a"]);
    let start = hub.head();
    hub.merge_file(1, "a/new.tf", "");
    assert_eq!(listed(hub.list(&[])), ["a"]);

    hub.push_job(&["--finish"]).exits(1).unit_is("a", "missing");

    assert_eq!(hub.recorded("default"), Some(start));
}

#[test]
fn a_depth_one_clone_reaches_back_to_the_record_and_over_a_broken_commit() {
    let hub = hub("", &["a", "b", "c"]);
    hub.merge_file(1, "README.md", "");
    hub.on_push(&[]).success();
    hub.merge_file(2, "a/new.tf", "");
    hub.merge_file(3, "tfripple.yaml", "no such key: [");
    hub.merge_file(4, "b/new.tf", "");
    hub.merge_file(5, "tfripple.yaml", "");
    let clone = hub.repo.outside("clone");
    let url = format!("file://{}", hub.repo.root().display());
    hub.repo.git(&["clone", "-q", "--depth=1", &url, clone.to_str().unwrap()]);

    let mut list = hub.command("push", &json!({"ref": "refs/heads/main"}), &["apply", "--list"]);

    assert_eq!(listed(Ran::of(list.current_dir(clone))), ["a", "b"]);
}

#[test]
fn a_shallow_clone_keeps_the_history_that_it_has() {
    let hub = hub("", &["a"]);
    (1..5).for_each(|number| drop(hub.merge_file(number, "a/new.tf", &format!("# {number}"))));
    let clone = hub.repo.outside("clone").display().to_string();
    let url = format!("file://{}", hub.repo.root().display());
    hub.repo.git(&["clone", "-q", "--depth=3", &url, &clone]);
    let history = || hub.repo.git(&["-C", &clone, "rev-list", "--first-parent", "HEAD"]);
    let before = history();

    let mut list = hub.command("push", &json!({"ref": "refs/heads/main"}), &["apply", "--list"]);

    assert_eq!(listed(Ran::of(list.current_dir(&clone))), ["a"]);
    assert!(history().starts_with(&before), "{}", history());
}

#[test]
fn a_merge_commit_has_edits_only_beyond_what_git_makes_of_its_parents() {
    let lines = |first, last| format!("# {first}\n{}# {last}\n", "#\n".repeat(20));
    for (is_renamed, by_hand) in [(false, None), (true, None), (false, Some(lines("pull", "main")))]
    {
        let hub = hub("", &["a"]);
        hub.merge_file(1, "a/notes.tf", &lines("old", "old"));
        hub.push(2, |repo| repo.write("a/notes.tf", lines("old", "pull")));
        hub.repo.commit(&[("a/notes.tf", &lines("main", "old"))]);
        if is_renamed {
            hub.repo.git(&["mv", "a/notes.tf", "a/renamed.tf"]);
            hub.repo.commit(&[]);
        }
        hub.merge(2);
        if let Some(text) = &by_hand {
            hub.repo.write("a/notes.tf", text);
            hub.repo.git(&["commit", "-qa", "--amend", "--no-edit"]);
            hub.github.state().merge(2, &[&hub.head()]);
        }

        hub.list(&[]).success();

        let rollout = hub.repo.read(".tfripple/rollout/all.stages.json");
        assert_eq!(rollout.contains("has edits"), by_hand.is_some(), "{rollout}");
    }
}

#[test]
fn a_commit_older_than_the_record_is_refused_even_in_a_job_that_is_run_again() {
    let hub = hub("", &["a"]);
    let old = hub.merge_file(1, "a/new.tf", "");
    let batch = hub.list(&[]).success().jobs()[0]["batch"].as_str().unwrap().to_owned();
    let rollout = hub.repo.read(".tfripple/rollout/all.stages.json");
    let new = hub.merge_file(2, "README.md", "");
    hub.on_push(&[]).success();
    hub.repo.git(&["checkout", "-q", &old]);

    hub.on_push(&[]).exits(1).says("already applied at the newer commit");
    hub.repo.write(".tfripple/rollout/all.stages.json", rollout);
    hub.push_job(&["--yes", "--batch", &batch])
        .exits(1)
        .says("already applied at the newer commit");
    assert_eq!(hub.recorded("default"), Some(new));
}

#[test]
fn a_rewritten_history_is_compared_with_what_was_applied() {
    let hub = hub("", &["a"]);
    let shared = hub.head();
    hub.merge_file(1, "README.md", "one");
    hub.on_push(&[]).success();
    hub.repo.git(&["reset", "-q", "--hard", &shared]);
    let head = hub.merge_file(2, "README.md", "two");

    hub.on_push(&[]).success();

    assert_eq!(hub.recorded("default"), Some(head));
}

#[test]
fn a_stage_waits_for_the_records_of_the_earlier_ones() {
    let config = format!("{STAGES}  - {{name: late, match: late}}\n");
    let hub = hub(&config, &["dev", "prod", "late"]);
    hub.push(1, |repo| {
        ["prod", "late"].iter().for_each(|unit| repo.write(&format!("{unit}/new.tf"), ""))
    });
    hub.merge(1);

    assert!(listed(hub.list(&["--stage", "late"])).is_empty());
    hub.push_job(&["--stage", "late", "--finish"]).success().unit_is("late", "pending");
    assert_ne!(hub.recorded("late"), Some(hub.head()));
    hub.dispatch(&["--stage", "late"]).exits(1).says("stage prod is not applied");
    hub.merge_file(2, "dev/new.tf", "");
    hub.list(&["--stage", "prod"]).exits(1).says("stage dev is not applied");
}

#[test]
fn another_branch_is_not_applied() {
    let hub = hub("", &["a"]);
    hub.merge_file(1, "README.md", "");
    let event = json!({"ref": "refs/heads/feature"});

    hub.run("workflow_dispatch", &event, &["apply", "--yes"]).exits(1).says("only main is applied");

    assert_eq!(hub.github.state().count("POST"), 0);
}

#[test]
fn a_record_whose_answer_is_lost_is_not_written_twice() {
    let hub = hub("", &["a"]);
    hub.merge_file(1, "README.md", "");
    hub.github.state().faults.push(("POST", Fault::DropAfterWrite));

    hub.on_push(&[]).success();

    let states: Vec<_> =
        hub.github.state().delivery.deployments.iter().map(|it| it.state.clone()).collect();
    assert_eq!(states, [Some("success".to_owned()), Some("success".to_owned())]);
}

#[test]
fn a_removed_unit_goes_with_the_last_stage_that_needed_it() {
    let hub = hub(&format!("removed: destroy\n{STAGES}"), &["dev", "shared"]);
    hub.repo.unit(Tool::Terraform, "prod", &holding("@shared.value"));
    hub.repo.commit(&[]);
    hub.push(1, |repo| repo.unit(Tool::Terraform, "prod", &holding("2")));
    hub.merge(1);
    hub.on_push(&[]).success();
    hub.push(2, |repo| drop(repo.git(&["rm", "-rq", "shared"])));
    hub.merge(2);

    assert!(listed(hub.list(&["--stage", "default"])).is_empty());
    assert_eq!(listed(hub.list(&["--stage", "prod"])), ["prod", "shared"]);
}

#[test]
fn a_state_that_a_later_merge_takes_over_is_not_destroyed() {
    let hub = hub("removed: destroy\n", &["old"]);
    let code = hub.repo.read("old/main.tf");
    hub.push(1, |repo| drop(repo.git(&["rm", "-rq", "old"])));
    hub.merge(1);
    assert_eq!(listed(hub.list(&[])), ["old"]);
    hub.push_job(&["--finish"]).exits(1);
    hub.merge_file(2, "new/main.tf", &code);

    assert_eq!(listed(hub.list(&[])), ["new"]);
}

#[test]
fn wrong_flags_are_explained() {
    let repo = hub(STAGES, &["dev", "prod"]).repo;
    let apply = |flags: &[&str]| repo.tfripple(&[&["apply", "--all"], flags].concat());
    apply(&["--stage", "pord"]).exits(1).says("the stages are default, dev, prod");
    apply(&["--unit", "prodd"]).exits(1).says("did you mean prod?");
    apply(&["--unit", "prod", "--stage", "dev"]).exits(1).says("takes --stage prod");
    apply(&["--list", "--finish"]).exits(2);
    apply(&[]).exits(1).says("nobody answered");
}

#[test]
fn the_generated_workflow_is_told_to_dispatch() {
    let hub = hub(STAGES, &["dev", "prod"]);
    hub.merge_file(1, "prod/new.tf", "");
    let mut command = hub.command("push", &json!({"ref": "refs/heads/main"}), &["apply", "--yes"]);
    command.env(
        "GITHUB_WORKFLOW_REF",
        "acme/infra/.github/workflows/tfripple-apply.yml@refs/heads/main",
    );

    Ran::of(&mut command).success().says("gh workflow run tfripple-apply.yml -f stage=prod\n");
}
