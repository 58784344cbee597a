//! Runners, environments and values that belong to units, and the settings that `init` drafts.

use serde_json::{Value, json};

use super::{ACTION, workflow};
use crate::support::Sandbox;

const ROOT: &str = "terraform {\n  backend \"s3\" {}\n}\n";

fn with_accounts(count: usize) -> Sandbox {
    let names: Vec<_> = (0..count).map(|number| format!("a{number}")).collect();
    let settings = format!(
        "units:
  - match: '*'
    variants: [{}]
    backend_config: ['key={{dir}}/{{variant}}']
    job: {{runs_on: [self-hosted, '{{variant}}'], environment: '{{variant}}', plan_environment: '{{variant}}-plan', values: {{role: 'deploy-{{variant}}'}}}}
",
        names.join(", ")
    );
    let sandbox = Sandbox::new();
    sandbox.commit(&[("tfripple.yaml", &settings), ("db/main.tf", ROOT), ("web/main.tf", ROOT)]);
    sandbox.tfripple(&["init", "--action", ACTION]).success();
    sandbox
}

#[test]
fn hundreds_of_accounts_run_side_by_side_in_workflows_of_the_usual_size() {
    let sandbox = with_accounts(271);
    let plan = sandbox.read(&workflow("plan"));
    assert!(plan.len() < 6000 && sandbox.read(&workflow("apply")).len() < 3000);
    assert!(plan.contains("runs-on: ${{ matrix.runs_on || 'ubuntu-latest' }}"));
    assert!(
        plan.contains("environment: ${{ matrix.plan_environment }}")
            && plan.contains("max-waves: 3")
    );

    let args = "affected --all --for plan --format github --max-waves 3 --max-jobs 64";
    let outputs = sandbox.tfripple(&args.split(' ').collect::<Vec<_>>()).success().stdout;
    let waves = outputs.lines().filter_map(|line| line.strip_prefix("wave-")?.split_once("=["));
    let waves: Vec<Vec<Value>> =
        waves.map(|(_, json)| serde_json::from_str(&format!("[{json}")).unwrap()).collect();
    assert_eq!(waves.iter().map(Vec::len).collect::<Vec<_>>(), [256, 15, 0]);
    assert!(waves.concat().iter().all(|entry| entry["count"] == 2));
    let batch = &waves[0][0];
    assert_eq!(
        json!([batch["runs_on"], batch["environment"], batch["plan_environment"], batch["values"]]),
        json!([["self-hosted", "a0"], "a0", "a0-plan", {"role": "deploy-a0"}])
    );
    let narrow = ["affected", "--all", "--format", "github", "--max-waves", "1"];
    sandbox.tfripple(&narrow).exits(1).says("takes 2 matrices");
}

#[test]
fn one_job_for_all_units_cannot_follow_job_settings() {
    with_accounts(2).tfripple(&["init", "--single-job"]).exits(1).says("`job` settings");
}

#[test]
fn init_drafts_what_the_repository_shows_and_lists_what_it_does_not() {
    let sandbox = Sandbox::new();
    let in_workspaces =
        "terraform {\n  backend \"local\" {}\n}\nlocals { name = terraform.workspace }\n";
    sandbox.commit(&[
        ("app/main.tf", &format!("{in_workspaces}variable \"size\" {{}}\n")),
        ("app/envs/common.tfvars", "size = 1"),
        ("app/envs/dev.tfvars", "size = 1"),
        ("app/envs/prod.tfvars", "size = 2"),
        ("dns/main.tf", in_workspaces),
        ("ns/main.tf", &format!("{ROOT}variable \"token\" {{}}\n")),
    ]);
    let ran = sandbox.tfripple(&["init", "--action", ACTION]).success();
    ran.says("workspace list` shows, for dns").says("`key` that each").says("`token`, for ns");
    let graph = sandbox.tfripple(&["graph", "--format", "json"]).json();
    let run = json!({"workspace": "prod", "backend_config": [], "var_files": ["app/envs/common.tfvars", "app/envs/prod.tfvars"], "vars": {}, "env": {}});
    assert_eq!((&graph["units"][1]["id"], &graph["units"][1]["run"]), (&json!("app:prod"), &run));
    assert_eq!(graph["units"][3]["run"]["backend_config"], json!([]));

    // With its comments taken as settings, the draft leaves nothing in doubt.
    let draft = sandbox.read("tfripple.yaml");
    sandbox.write("tfripple.yaml", draft.replace("  # - ", "  - ").replace("  #   ", "    "));
    sandbox.tfripple(&["check"]).success().says("no findings");
    sandbox.write("tfripple.yaml", "");
    sandbox.tfripple(&["init"]).success();
    assert_eq!(sandbox.read("tfripple.yaml"), "");
}
