//! The ledger in a ref of a real remote. No engine runs here.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::STAGES;
use super::hub::Hub;
use super::records::{hub, listed};
use crate::support::Ran;

const LEDGER: &str = "refs/tfripple/state";
pub(super) const WITH_REF: [&str; 2] = ["--store", "ref"];

impl Hub {
    pub(super) fn with_remote(self) -> Self {
        let remote = self.repo.outside("remote.git");
        self.repo.git(&["init", "-q", "--bare", "-b", "main", remote.to_str().unwrap()]);
        self.repo.git(&["remote", "add", "origin", remote.to_str().unwrap()]);
        self
    }

    pub(super) fn merge_and_publish(&self, number: u64, path: &str) -> String {
        let head = self.merge_file(number, path, "");
        self.repo.git(&["push", "-q", "origin", "main"]);
        head
    }

    fn on_remote(&self, args: &[&str]) -> String {
        self.repo.git(&[&["--git-dir=../remote.git"], args].concat())
    }

    /// From a new clone, with no token and no forge.
    pub(super) fn status(&self) -> Value {
        let _ = fs::remove_dir_all(self.repo.outside("clone"));
        self.repo.git(&["clone", "-q", "../remote.git", "../clone"]);
        let mut status = self.repo.tfripple_command(&["status", "--format", "json"]);
        Ran::of(status.current_dir(self.repo.outside("clone"))).success().json()
    }
}

fn states(status: &Value) -> Value {
    let units = status["units"].as_array().unwrap().iter();
    units.map(|unit| (unit["id"].as_str().unwrap(), unit["state"].clone())).collect()
}

#[test]
fn each_event_is_a_commit_and_any_clone_shows_what_is_outstanding() {
    let hub = hub(STAGES, &["dev", "prod"]).with_remote();
    let start = hub.head();
    hub.merge_and_publish(1, "dev/new.tf");

    assert_eq!(listed(hub.list(&WITH_REF)), ["dev"]);
    assert_eq!(states(&hub.status()), json!({"dev": "started", "prod": "applied"}));
    hub.push_job(&["--finish"]).exits(1).unit_is("dev", "missing");
    hub.merge_and_publish(2, "prod/new.tf");

    let status = hub.status();
    assert_eq!(states(&status), json!({"dev": "failed", "prod": "pending"}));
    assert_eq!(status["units"][0]["commit"], start);
    assert_eq!(status["units"][0]["pull_requests"], json!([1]));
    let titles = hub.on_remote(&["log", "--reverse", "--format=%s", LEDGER]);
    let verbs: Vec<_> = titles.lines().filter_map(|title| title.split(' ').next()).collect();
    assert_eq!(verbs, ["Take", "Open", "Close", "Tell"]);
    assert_eq!(hub.recorded("dev"), None);
    assert_eq!(hub.repo.git(&["rev-parse", "--is-shallow-repository"]), "false");
}

#[test]
fn a_checkout_with_no_branches_shows_what_is_outstanding() {
    let hub = hub(STAGES, &["dev", "prod"]).with_remote();
    hub.merge_and_publish(1, "prod/new.tf");
    hub.on_push(&WITH_REF).success();
    hub.repo.git(&["checkout", "-q", "--detach"]);
    for branch in ["refs/heads/main", "refs/remotes/origin/main"] {
        hub.repo.git(&["update-ref", "-d", branch]);
    }

    for flags in [&[][..], &["--branch", "main"]] {
        let status = hub.repo.tfripple(&[&["status", "--format", "json"], flags].concat());
        assert_eq!(states(&status.success().json()), json!({"dev": "applied", "prod": "pending"}));
    }
}

#[test]
fn the_first_run_with_the_ref_takes_over_what_deployments_left_outstanding() {
    let hub = hub(STAGES, &["dev", "prod"]).with_remote();
    hub.merge_and_publish(1, "prod/new.tf");
    hub.on_push(&[]).success().unit_is("prod", "pending");
    hub.merge_and_publish(2, "README.md");

    hub.on_push(&WITH_REF).success().unit_is("prod", "pending");

    assert_eq!(states(&hub.status()), json!({"dev": "applied", "prod": "pending"}));
}

#[test]
fn once_the_ref_exists_a_run_that_cannot_write_it_lists_nothing() {
    let hub = hub("", &["a"]).with_remote();
    hub.merge_and_publish(1, "README.md");
    hub.on_push(&WITH_REF).success();
    hub.merge_and_publish(2, "a/new.tf");
    hub.repo.write("../remote.git/hooks/pre-receive", "#!/bin/sh\necho read only >&2; exit 1\n");
    let hook = hub.repo.outside("remote.git/hooks/pre-receive");
    fs::set_permissions(hook, fs::Permissions::from_mode(0o755)).unwrap();

    let refused = hub.list(&[]).exits(1).says("cannot write the ledger").says("contents: write");

    assert_eq!(refused.jobs(), [] as [Value; 0]);
    assert_eq!(states(&hub.status()), json!({"a": "pending"}));
}

#[test]
fn the_ledger_can_be_a_branch() {
    let hub = hub("ledger: {ref: refs/heads/applied}\n", &["a"]).with_remote();
    let head = hub.merge_and_publish(1, "README.md");

    hub.on_push(&WITH_REF).success();

    let ledger: Value =
        serde_json::from_str(&hub.on_remote(&["show", "applied:ledger.json"])).unwrap();
    assert_eq!(ledger["floor"], head);
    assert_eq!(hub.on_remote(&["for-each-ref", "refs/tfripple"]), "");
}

#[test]
fn a_ledger_that_moves_to_another_ref_keeps_what_is_outstanding_and_refuses_old_runs() {
    let settings = |name| format!("{STAGES}ledger: {{ref: refs/heads/{name}}}\n");
    let hub = hub(&settings("first"), &["dev", "prod"]).with_remote();
    let old = hub.merge_and_publish(1, "prod/new.tf");
    hub.on_push(&WITH_REF).success().unit_is("prod", "pending");
    hub.merge_file(2, "tfripple.yaml", &settings("second"));
    hub.repo.git(&["push", "-q", "origin", "main"]);

    hub.on_push(&WITH_REF).success();

    assert_eq!(states(&hub.status()), json!({"dev": "applied", "prod": "pending"}));
    hub.repo.git(&["checkout", "-q", &old]);
    let args = ["apply", "--list", "--stage", "prod"];
    let mut again = hub.command("workflow_dispatch", &json!({"ref": "refs/heads/main"}), &args);
    Ran::of(again.env("GITHUB_RUN_ATTEMPT", "2")).exits(1).says("has moved to refs/heads/second");
}

#[test]
fn the_last_jobs_summary_says_what_is_outstanding() {
    let hub = hub(STAGES, &["dev", "prod"]).with_remote();
    hub.merge_and_publish(1, "prod/new.tf");
    let args = ["apply", "--yes", "--stage=default", "--store=ref"];
    let mut run = hub.command("workflow_dispatch", &json!({"ref": "refs/heads/main"}), &args);

    Ran::of(run.env("GITHUB_STEP_SUMMARY", hub.repo.outside("summary"))).success();

    let summary = hub.repo.read("../summary");
    assert!(
        summary.contains("1 unit outstanding") && summary.contains("--stage prod"),
        "{summary}"
    );
}
