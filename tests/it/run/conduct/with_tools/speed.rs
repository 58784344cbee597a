//! Work that is left out, counted in calls of the engine.

use crate::run::engines::Tool;
use crate::support::Sandbox;

fn count_calls(repo: &Sandbox, command: &str) -> usize {
    let calls = repo.read("../calls");
    calls.lines().filter(|line| line.starts_with(command)).count()
}

fn an_unchanged_plan_needs_no_show(tool: Tool) {
    let repo = Sandbox::with_engine(tool);
    let secrets = r#"
resource "random_password" "it" { length = 20 }
output "password" {
  value     = random_password.it.result
  sensitive = true
}
output "sizes" { value = toset([1, 2]) }
"#;
    repo.unit(tool, "keys", secrets);
    repo.unit(tool, "reader", "output \"copy\" { value = \"x${@keys.password}\" }\n");
    let relay = "resource \"terraform_data\" \"it\" { input = random_password.it.result }\n\
                 output \"relayed\" { value = terraform_data.it.output }\n";
    repo.unit(tool, "relay", &format!("{secrets}{relay}"));
    let engine = format!("engine: {}\n", tool.engine());
    repo.commit(&[("tfripple.yaml", &engine)]);
    repo.apply_by_hand(tool, &["keys", "reader", "relay"]);
    repo.spy_on(tool, "");
    let plans = || {
        repo.write("../calls", "");
        repo.tfripple(&["plan", "--all"]).success();
        let results = ["keys", "reader", "relay"].map(|unit| repo.plan_result(unit));
        (results.map(|it| [it["plan"].clone(), it["engine"].clone()]), count_calls(&repo, "show"))
    };

    let (without_show, shows) = plans();
    assert_eq!(shows, 1, "only the unit with a secret in an unmarked output");
    // A policy is given the engine's own JSON.
    repo.write("tfripple.yaml", engine + "plan: {policy: ['true']}\n");
    assert_eq!(plans(), (without_show, 3));
}

#[test]
fn an_unchanged_terraform_plan_needs_no_show() {
    an_unchanged_plan_needs_no_show(Tool::Terraform);
}

#[test]
fn an_unchanged_tofu_plan_needs_no_show() {
    an_unchanged_plan_needs_no_show(Tool::Tofu);
}

#[test]
fn the_outputs_of_a_planned_upstream_come_from_its_plan_file() {
    let repo = Sandbox::sample(Tool::Terragrunt);
    repo.apply_by_hand(Tool::Terragrunt, &["vpc", "rules"]);
    repo.spy_on(Tool::Terragrunt, "");
    repo.tfripple(&["plan", "--all"]).success().says("rules   no changes");
    assert_eq!([count_calls(&repo, "output"), count_calls(&repo, "plan")], [0, 3]);
    assert_eq!(repo.plan_result("worker")["plan"]["resources"][0]["after"]["input"], "north");
}

#[test]
fn a_preview_of_a_unit_with_no_edit_of_its_own_is_one_plan() {
    let repo = Sandbox::sample(Tool::Terraform);
    repo.apply_by_hand(Tool::Terraform, &["vpc", "rules", "worker"]);
    repo.spy_on(Tool::Terraform, "");
    repo.replace_vpc();

    repo.tfripple(&["plan", "--all", "--base", "main"]).success().says("preview of vpc");

    assert_eq!(count_calls(&repo, "plan"), 3);
}

#[test]
fn terragrunt_asks_no_tofu_for_its_version_and_a_hook_still_finds_it() {
    let repo = Sandbox::sample(Tool::TerragruntTofu);
    let hook = r#"terraform {
  before_hook "own" {
    commands = ["plan"]
    execute  = ["tofu", "fmt", "-write=false"]
  }
}
"#;
    repo.write("vpc/terragrunt.hcl", repo.read("vpc/terragrunt.hcl") + hook);
    repo.spy_on(Tool::TerragruntTofu, "");

    repo.tfripple(&["plan", "--all"]).success();

    // One is for the engine's version, and one is made by `terragrunt --help`.
    assert_eq!([count_calls(&repo, "-version"), count_calls(&repo, "fmt")], [2, 1]);

    let code = "variable \"path\" {}\noutput \"path\" { value = var.path }\n";
    repo.terragrunt_unit("path", &[], "inputs = { path = get_env(\"PATH\") }\n", code);
    repo.tfripple(&["plan", "--all", "--unit", "path"]).success();
    let path = repo.plan_result("path")["plan"]["outputs"][0]["after"].to_string();
    assert!(path.starts_with(&format!("\"{}", repo.outside("bin").display())), "{path}");
}
