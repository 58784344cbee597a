//! The generated workflows, from a pull request to drift, with real engines.

use regex::Regex;
use serde_json::{Value, json};

use super::act::Hosted;
use super::*;
use crate::run::engines::Tool;
use crate::support::without_network;

const DEV_AND_PROD: &str = "stages:\n  - {name: dev, match: [rules, worker]}\n  - {name: prod, match: prod, apply: explicit, environment: production}\n";

/// Its file stands for infrastructure that can drift.
const PROD: &str = r#"
resource "local_file" "settings" {
  filename = "../.state/prod.txt"
  content  = @vpc.cidr
}
"#;

pub fn resource_id(repo: &Sandbox, unit: &str) -> Value {
    let state: Value = serde_json::from_str(&repo.read(&format!(".state/{unit}.tfstate"))).unwrap();
    let mut managed =
        state["resources"].as_array().unwrap().iter().filter(|it| it["mode"] == "managed");
    managed
        .next()
        .map_or(Value::Null, |resource| resource["instances"][0]["attributes"]["id"].clone())
}

#[track_caller]
pub fn the_comment(hosted: &Hosted, number: u64, holds: &[&str]) -> String {
    let [comment] = &hosted.github.comments(number)[..] else {
        panic!("{:?}", hosted.github.comments(number))
    };
    holds.iter().for_each(|text| assert!(comment.contains(text), "`{text}` is not in:\n{comment}"));
    comment.clone()
}

#[test]
fn from_a_pull_request_through_each_stage_to_drift() {
    without_network(|| {
        let repo = Sandbox::sample(Tool::Terraform);
        repo.unit(Tool::Terraform, "prod", PROD);
        repo.apply_by_hand(Tool::Terraform, &["vpc", "rules", "worker", "prod"]);
        repo.write("tfripple.yaml", DEV_AND_PROD);
        let hosted = Hosted::new(repo, &["--max-waves", "3", "--pack", "1"]);
        let Hosted { repo, github } = &hosted;
        let login = "      - run: echo \"$TFRIPPLE_STAGE:$KEY\" >> \"$TEST_ORIGIN/../logins\"\n        env:\n          KEY: ${{ secrets.CLOUD_KEY }}\n";
        add_steps(repo, "stage", "apply", login);
        repo.tfripple(&["init"]).success();
        repo.commit(&[]);
        let old_worker = resource_id(repo, "worker");

        repo.git(&["checkout", "-qb", "change"]);
        repo.replace_vpc();
        hosted.push_to_pull(1).success();
        the_comment(
            &hosted,
            1,
            &["10.1.0.0/16", "preview of `vpc`", "preview of `rules`", "terraform_data.worker"],
        );
        repo.edit("vpc/main.tf", "10.1.0.0/16", "10.2.0.0/16");
        hosted.push_to_pull(1).success();
        assert!(!the_comment(&hosted, 1, &["10.2.0.0/16"]).contains("10.1.0.0/16"));

        hosted.merge(1).success();
        assert_ne!(resource_id(repo, "worker"), old_worker);
        assert_eq!(repo.read(".state/prod.txt"), "10.0.0.0/16");
        let recorded = || {
            ["default", "dev", "prod"].map(|stage| hosted.recorded(stage) == Some(hosted.head()))
        };
        assert_eq!(recorded(), [true, true, false]);
        the_comment(&hosted, 1, &["applied", "pending"]);

        hosted.dispatch(json!({"stage": "prod"})).success();
        assert_eq!((&*repo.read(".state/prod.txt"), recorded()), ("10.2.0.0/16", [true; 3]));
        assert_eq!(repo.read("../logins").replace(":made-up-key\n", ","), ",dev,dev,prod,");

        std::fs::remove_file(repo.root().join(".state/prod.txt")).unwrap();
        hosted.look_for_drift().success();
        let issue = github.state().issues[0].clone();
        assert!(issue.open && issue.body.contains("local_file.settings"), "{}", issue.body);
        let fields = Regex::new(r"-f ([a-z-]+)=(\S+)").unwrap();
        let inputs = fields
            .captures_iter(&issue.body)
            .map(|field| (field[1].to_owned(), field[2].to_owned()));
        hosted.dispatch(inputs.collect()).success();
        assert_eq!(resource_id(repo, "prod"), Value::Null, "the state has taken the loss in");
        assert!(!repo.root().join(".state/prod.txt").exists());
        hosted.look_for_drift().success();
        let issues = github.state().issues.clone();
        assert!(matches!(&issues[..], [issue] if !issue.open), "{issues:#?}");
    });
}

#[test]
fn a_failing_unit_fails_the_check_and_holds_back_only_its_dependents() {
    without_network(|| {
        let repo = Sandbox::with_engine(Tool::Tofu);
        let hosted = Hosted::new(repo, &["--max-waves", "2"]);
        let repo = &hosted.repo;
        repo.git(&["checkout", "-qb", "change"]);
        repo.write("notes.md", "No unit reads this.\n");
        let quiet = hosted.push_to_pull(1).success();
        assert!(!quiet.stdout.contains("wave-0] ") && hosted.github.comments(1).is_empty());

        repo.unit(Tool::Tofu, "broken", "output \"id\" { value = terraform_data.absent.id }\n");
        repo.unit(Tool::Tofu, "dns", "output \"zone\" { value = \"example\" }\n");
        repo.unit(
            Tool::Tofu,
            "held",
            "resource \"terraform_data\" \"held\" { input = @broken.id }\n",
        );
        repo.unit(
            Tool::Tofu,
            "record",
            "resource \"terraform_data\" \"record\" { input = @dns.zone }\n",
        );
        let failed = hosted.push_to_pull(1).exits(1);
        assert!(
            failed
                .stdout
                .lines()
                .any(|line| line.contains("/tfripple ") && line.contains("Job failed")),
            "{}",
            failed.stdout
        );
        the_comment(&hosted, 1, &["undeclared resource", "not planned", "terraform_data.record"]);
    });
}

#[test]
fn the_single_job_forms_plan_apply_and_look_for_drift() {
    without_network(|| {
        let hosted = Hosted::new(Sandbox::with_engine(Tool::TerragruntTofu), &["--single-job"]);
        let repo = &hosted.repo;
        repo.git(&["checkout", "-qb", "change"]);
        repo.unit(Tool::TerragruntTofu, "vpc", crate::run::engines::VPC);
        repo.unit(Tool::TerragruntTofu, "rules", crate::run::engines::RULES);
        hosted.push_to_pull(1).success();
        the_comment(&hosted, 1, &["preview of `vpc`"]);
        hosted.merge(1).success();
        assert!(resource_id(repo, "rules").is_string());
        assert_eq!(hosted.recorded("default"), Some(hosted.head()));
        hosted.look_for_drift().success().says("No drift");
    });
}

/// Its apply fails until the file `.state/mended` exists.
const FLAKY: &str = r#"
resource "terraform_data" "flaky" {
  provisioner "local-exec" { command = "test -e ../.state/mended" }
}
"#;

#[test]
fn a_failed_apply_a_hold_and_a_removal_all_reach_their_end() {
    without_network(|| {
        let holding = |input| format!("resource \"terraform_data\" \"it\" {{ input = {input} }}\n");
        let repo = Sandbox::with_engine(Tool::Tofu);
        repo.unit(Tool::Tofu, "old", &holding(1));
        repo.apply_by_hand(Tool::Tofu, &["old"]);
        repo.write("tfripple.yaml", "removed: destroy\n");
        let hosted = Hosted::new(repo, &["--max-waves", "2"]);
        let repo = &hosted.repo;
        let start = hosted.head();
        repo.git(&["checkout", "-qb", "change"]);
        repo.git(&["rm", "-rq", "old"]);
        repo.unit(Tool::Tofu, "flaky", FLAKY);
        repo.unit(Tool::Tofu, "slipped", &holding(1));
        hosted.push_to_pull(1).success();
        let reviewed = the_comment(&hosted, 1, &["terraform_data.flaky"]);
        repo.unit(Tool::Tofu, "slipped", &holding(2));
        repo.commit(&[]);
        hosted.queue().success();
        assert_eq!(the_comment(&hosted, 1, &[]), reviewed);

        hosted.merge(1).exits(1);
        let comment = the_comment(&hosted, 1, &["failed", "held"]);
        assert_eq!(resource_id(repo, "old"), Value::Null);
        assert_eq!(hosted.recorded("default"), Some(start));

        repo.write(".state/mended", "");
        let digest = &Regex::new(r"approve=(\w+)").unwrap().captures(&comment).unwrap()[1];
        hosted.dispatch(json!({"stage": "default", "approve": digest})).success();
        assert!(resource_id(repo, "slipped").is_string() && resource_id(repo, "flaky").is_string());
        assert_eq!(hosted.recorded("default"), Some(hosted.head()));
    });
}
