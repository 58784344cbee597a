//! Units that find each other's objects by name, on the real AWS provider.

use crate::run::engines::Tool;
use crate::support::{Aws, Sandbox, without_network};

const MAKER: &str = r#"resource "aws_ssm_parameter" "days" {
  for_each = { short = 14, long = 90 }
  name     = "/retention/${each.key}"
  type     = "String"
  value    = each.value
}
resource "aws_ssm_parameter" "password" {
  name  = "/password"
  type  = "SecureString"
  value = "CANARY-one"
}
resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
  tags       = { Name = "blue" }
}
"#;

const READER: &str = r#"module "logs" {
  source   = "../logs"
  for_each = toset(["short", "long"])
  kind     = each.key
}
data "aws_ssm_parameter" "password" { name = "/password" }
resource "terraform_data" "login" { input = data.aws_ssm_parameter.password.value }
data "aws_vpc" "main" {
  filter {
    name   = "tag:Name"
    values = ["blue"]
  }
}
resource "terraform_data" "network" { input = [data.aws_vpc.main.id, data.aws_vpc.main.cidr_block] }
"#;

const LOGS: &str = r#"variable "kind" {}
data "aws_ssm_parameter" "days" { name = "/retention/${var.kind}" }
resource "terraform_data" "days" { input = data.aws_ssm_parameter.days.insecure_value }
"#;

/// Commits `files`, plans that commit, and returns the comment.
fn review(sandbox: &Sandbox, files: &[(&str, &str)]) -> String {
    sandbox.commit(files);
    let planned = sandbox.tfripple(&["plan", "--base", "HEAD^"]).success();
    let comment = sandbox.tfripple(&["report"]).success().stdout;
    assert!(!format!("{}{}{comment}", planned.stdout, planned.stderr).contains("CANARY"));
    comment
}

#[test]
fn a_reader_is_previewed_from_bring_up_to_a_rename() {
    without_network(|| {
        let mut sandbox = Sandbox::with_engine(Tool::Terraform);
        let _aws = Aws::start(&mut sandbox);
        sandbox.commit(&[]);
        let maker = Aws::backend("up") + MAKER;
        let reader = Aws::backend("down") + READER;
        let files = [("up/main.tf", &*maker), ("down/main.tf", &reader), ("logs/main.tf", LOGS)];
        let comment = review(&sandbox, &files);
        assert!(comment.contains("preview of `up`") && comment.contains("\"90\""), "{comment}");
        sandbox.tfripple(&["apply", "--yes"]).success();

        let maker = maker.replace("14", "30").replace("CANARY-one", "CANARY-two");
        let comment = review(&sandbox, &[("up/main.tf", &maker)]);
        assert!(comment.contains("\"14\" → \"30\""), "{comment}");
        let plan = sandbox.plan_result("down")["plan"]["resources"].clone();
        let changed: Vec<_> = plan.as_array().unwrap().iter().map(|it| &it["address"]).collect();
        assert_eq!(changed, ["terraform_data.login", "module.logs[\"short\"].terraform_data.days"]);
        sandbox.tfripple(&["apply", "--yes"]).success();

        let comment = review(&sandbox, &[("up/main.tf", &maker.replace("blue", "green"))]);
        assert!(comment.contains("**Still looked up** at `down/main.tf:"), "{comment}");
        assert_eq!(sandbox.plan_result("down")["status"]["kind"], "waiting");
    });
}
