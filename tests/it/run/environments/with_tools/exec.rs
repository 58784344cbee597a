//! `tfripple exec`.

use super::{LOCAL, Tool, by_hand, repository};
use crate::support::{Ran, Sandbox};

const SETTINGS: &str = r#"units:
  - match: app
    variants: [prod]
    workspace: "app-{variant}"
    backend_config: ["workspace_dir=STATES"]
    var_files: ["{variant}.tfvars"]
    vars: {tier: "it's {variant}"}
    env: {TF_VAR_zone: "north 1"}
    setup: [sh, -c, 'echo "TF_VAR_phase=$TFRIPPLE_PHASE" > "${TFRIPPLE_ENV}"; touch STATES/ran; echo noise']
"#;

const CODE: &str = r#"
variable "size" {}
variable "tier" {}
variable "zone" {}
variable "phase" {}
locals { all = "${var.size}, ${var.tier}, ${var.zone}, ${var.phase}, ${terraform.workspace}" }
resource "terraform_data" "node" {}
"#;

const ALL: &str = "\"3, it's prod, north 1, exec, app-prod\"";

fn sample(tool: Tool) -> Sandbox {
    let code = format!("{LOCAL}{CODE}");
    let mut files =
        vec![("tfripple.yaml", SETTINGS), ("app/main.tf", &code), ("app/prod.tfvars", "size = 3")];
    if tool.is_terragrunt() {
        files.push(("app/terragrunt.hcl", ""));
    }
    repository(tool, &files)
}

#[test]
fn commands_run_with_the_units_state_variables_and_setup() {
    for tool in [Tool::Terraform, Tool::Tofu, Tool::Terragrunt] {
        let sandbox = sample(tool);
        let command = |words: &[&str]| {
            sandbox.tfripple_command(&[&["exec", "app:prod", "--"], words].concat())
        };
        let exec = |words: &[&str]| Ran::of(&mut command(words));
        exec(&["plan", "-detailed-exitcode"]).exits(2);
        exec(&["import", "terraform_data.node", "some-id"]).success();
        // The engines would put the backup below terraform.tfstate.d, whatever `workspace_dir` says.
        let backup = format!("-backup={}", sandbox.outside("backup").display());
        exec(&["state", "mv", &backup, "terraform_data.node", "terraform_data.moved"]).success();
        assert!(sandbox.read("../states/app-prod/terraform.tfstate").contains("\"moved\""));

        sandbox.write("../input", "local.all\n");
        let input = std::fs::File::open(sandbox.outside("input")).unwrap();
        assert_eq!(Ran::of(command(&["console"]).stdin(input)).success().stdout.trim(), ALL);
        assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    }
}

#[test]
fn print_runs_nothing_and_gives_commands_that_do_the_same() {
    let sandbox = sample(Tool::Terraform);
    let script =
        sandbox.tfripple(&["exec", "app:prod", "--print", "--", "console"]).success().stdout;
    assert!(!sandbox.outside("states/ran").exists());
    assert!(by_hand(&sandbox, &format!("echo local.all | {{\n{script}}}")).contains(ALL));
    sandbox.tfripple(&["exec", "app", "--", "console"]).exits(1).says("did you mean `app:prod`?");
}

#[test]
fn the_variables_that_every_plan_is_given_are_passed_too() {
    let settings = "units: [{match: app, vars: {tier: a, zone: north}}]
plan: {args: [-var-file=all.tfvars, -refresh=false, -var, tier=b]}";
    let code = format!("{LOCAL}{CODE}");
    let files = [
        ("tfripple.yaml", settings),
        ("app/main.tf", &code),
        ("app/all.tfvars", "size = 3\nphase = \"any\""),
        ("../input", "local.all\n"),
    ];
    let sandbox = repository(Tool::Tofu, &files);
    let input = std::fs::File::open(sandbox.outside("input")).unwrap();
    let ran = Ran::of(sandbox.tfripple_command(&["exec", "app/", "--", "console"]).stdin(input));
    assert_eq!(ran.success().stdout.trim(), "\"3, b, north, any, default\"");
}
