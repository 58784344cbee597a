//! A guess is shown in the comment, and held where the run shows it to be wrong.

use super::{Tool, by_hand, repository};
use crate::support::Sandbox;

const ROOT: &str = r#"
terraform {
  backend "local" {
    path          = "STATES/default"
    workspace_dir = "STATES/workspaces"
  }
}
variable "size" { default = 1 }
resource "terraform_data" "node" { count = var.size }
"#;

fn plan_and_apply(sandbox: &Sandbox, engine_args: &[&str]) -> crate::support::Ran {
    sandbox.tfripple(&[&["plan", "--all", "--"], engine_args].concat()).success();
    sandbox.tfripple(&[&["apply", "--all", "--yes", "--"], engine_args].concat())
}

/// The code never reads `terraform.workspace`, so only the run can tell.
#[test]
fn an_empty_default_workspace_beside_others_is_held_until_a_setting_names_one() {
    for tool in [Tool::Terraform, Tool::TerragruntTofu] {
        let sandbox = repository(tool, &[("app/main.tf", ROOT)]);
        let engine = tool.engine();
        by_hand(
            &sandbox,
            &format!(
                "cd app; {engine} init; {engine} workspace new prod; {engine} apply -auto-approve"
            ),
        );
        if tool.is_terragrunt() {
            sandbox.commit(&[("app/terragrunt.hcl", "")]);
        }
        plan_and_apply(&sandbox, &[]).exits(1).says(r#"{match: "app", workspaces: ["prod"]}"#);
        assert!(sandbox.plan_result("app")["notes"].to_string().contains("will hold it"));
        assert!(!sandbox.outside("states/default").exists());

        sandbox.commit(&[("tfripple.yaml", "units: [{match: app, workspace: default}]")]);
        plan_and_apply(&sandbox, &[]).success();
        assert!(sandbox.read("../states/default").contains("node"));
    }
}

#[test]
fn a_plan_that_destroys_without_its_var_file_is_shown_and_held() {
    let files = [("app/main.tf", ROOT), ("app/envs/prod.tfvars", "size = 3")];
    let sandbox = repository(Tool::Terraform, &files);
    by_hand(
        &sandbox,
        "cd app; terraform init; terraform apply -auto-approve -var-file=envs/prod.tfvars",
    );
    let nodes = || sandbox.read("../states/default").matches("index_key").count();

    plan_and_apply(&sandbox, &[]).exits(1).says("left out (app/envs/prod.tfvars)");
    assert_eq!(nodes(), 3);
    sandbox.tfripple(&["plan", "--all"]).success();
    let comment = sandbox.tfripple(&["report"]).success().stdout;
    let alert = comment.lines().position(|line| line.starts_with("> - **In doubt** for `app`"));
    let remedy = comment.lines().nth(alert.expect(&comment) + 1).unwrap();
    assert!(remedy.contains(r#"`- {match: "app", var_files: ["envs/prod.tfvars"]}`"#), "{comment}");
    assert_eq!(comment.matches("is not passed").count(), 1, "{comment}");

    sandbox.commit(&[("app/envs/prod.tfvars", "size = 2")]);
    plan_and_apply(&sandbox, &["-var-file=envs/prod.tfvars"]).success();
    assert_eq!(nodes(), 2);
    sandbox.commit(&[("tfripple.yaml", "units: [{match: app, var_files: []}]")]);
    plan_and_apply(&sandbox, &[]).success();
    assert_eq!(nodes(), 1);
}

#[test]
fn variants_of_one_state_are_not_run() {
    let settings = "units: [{match: app, variants: [dev, prod]}]";
    let sandbox =
        repository(Tool::Terraform, &[("app/main.tf", ROOT), ("tfripple.yaml", settings)]);
    sandbox.tfripple(&["plan", "--all"]).exits(1);
    assert!(sandbox.plan_result("app:dev")["status"].to_string().contains("write one state"));
    sandbox.tfripple(&["exec", "app:prod", "--", "apply"]).exits(1).says("write one state");
}
