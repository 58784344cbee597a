use serde_json::Value;

use super::*;
use crate::support::Ran;

const LOGIN: &str = "      - run: login\n        env:\n          KEY: ${{ secrets.CLOUD_KEY }}\n";

fn write_chain(sandbox: &Sandbox, length: usize) {
    for number in 0..length {
        let needs = number
            .checked_sub(1)
            .map(|last| format!("dependencies {{\n  paths = [\"../u{last}\"]\n}}\n"));
        sandbox.write(&format!("u{number}/terragrunt.hcl"), needs.unwrap_or_default());
        sandbox.write(&format!("u{number}/main.tf"), "");
    }
}

fn initialised() -> Sandbox {
    let sandbox = Sandbox::new();
    write_chain(&sandbox, 2);
    sandbox.tfripple(&["init", "--action", ACTION]).success().says("Units found: 2.");
    sandbox
}

pub fn add_steps(sandbox: &Sandbox, file: &str, place: &str, steps: &str) {
    let begin = format!("# begin your {place} steps\n");
    sandbox.edit(&workflow(file), &begin, &format!("{begin}{steps}"));
}

/// The codes that `check` reports about workflows, each with the end of its file's name.
fn findings(sandbox: &Sandbox) -> Vec<String> {
    let json = sandbox.tfripple(&["check", "--format", "json"]).json();
    let describe = |finding: &Value| {
        let name = finding["path"].as_str()?.strip_prefix(".github/workflows/tfripple-")?;
        Some(format!("{} {name}", finding["code"].as_str()?))
    };
    json["diagnostics"].as_array().unwrap().iter().filter_map(describe).collect()
}

#[test]
fn workflows_written_on_a_topic_branch_apply_from_git_s_own_default() {
    let sandbox = Sandbox::new();
    write_chain(&sandbox, 1);
    sandbox.commit(&[]);
    sandbox.git(&["branch", "--move", "develop"]);
    sandbox.git(&["config", "init.defaultBranch", "develop"]);
    sandbox.git(&["checkout", "-qb", "adopt-tfripple"]);

    sandbox.tfripple(&["init", "--action", ACTION]).success();

    assert!(sandbox.read(&workflow("apply")).contains("branches: [develop]"));
}

#[test]
fn a_second_run_changes_nothing_and_needs_no_flags() {
    let sandbox = initialised();
    sandbox
        .tfripple(&[
            "init",
            "--runs-on",
            "self-hosted,8 cores",
            "--branch",
            "live",
            "--schedule",
            "1 2 * * 3",
        ])
        .success();
    sandbox.commit(&[]);
    sandbox.tfripple(&["init"]).success().says("up to date");
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    assert_eq!(findings(&sandbox), [""; 0]);
    let plan = sandbox.read(&workflow("plan"));
    assert!(plan.contains("  wave-2:\n") && !plan.contains("wave-3"), "one wave to spare");
    assert!(plan.contains("runs-on: [self-hosted, \"8 cores\"]"));
    assert!(sandbox.read(&workflow("apply")).contains("branches: [live]"));
    assert!(sandbox.read(&workflow("drift")).contains("cron: \"1 2 * * 3\""));
}

#[test]
fn no_address_is_invented() {
    let sandbox = Sandbox::new();
    sandbox.tfripple(&["init"]).exits(1).says("--action OWNER/REPO@REF");
    for wrong in ["--action=acme", "--action=a/b@c d", "--schedule=daily", "--max-waves=11"] {
        sandbox.tfripple(&["init", wrong]).exits(2);
    }
    sandbox
        .tfripple(&["init", "--action", ACTION, "--branch", "${{ x }}"])
        .exits(1)
        .says("holds an expression");
    assert!(!sandbox.root().join(".github").exists());
    Ran::of(sandbox.tfripple_command(&["init"]).env("TFRIPPLE_ACTION", "acme/fork@v2"))
        .success()
        .says("can be moved");
    assert!(sandbox.read(&workflow("plan")).contains("uses: acme/fork@v2 #"));
}

#[test]
fn a_user_s_steps_survive_every_rewrite_and_get_their_secrets() {
    let sandbox = initialised();
    add_steps(&sandbox, "stage", "apply", LOGIN);
    assert_eq!(findings(&sandbox), ["outdated-workflow apply.yml", "outdated-workflow stage.yml"]);
    sandbox.tfripple(&["init"]).success();
    assert!(sandbox.read(&workflow("apply")).contains("CLOUD_KEY: ${{ secrets.CLOUD_KEY }}"));

    sandbox
        .tfripple(&["init", "--single-job"])
        .success()
        .says("Deleted .github/workflows/tfripple-stage.yml");
    assert!(sandbox.read(&workflow("apply")).contains(LOGIN));
    sandbox.tfripple(&["init", "--matrix", "--force"]).success();
    assert!(sandbox.read(&workflow("stage")).contains(LOGIN));
    assert!(!sandbox.read(&workflow("plan")).contains(LOGIN));
    sandbox.tfripple(&["init", "--workflows", "plan"]).exits(1).says("edits would be lost");
}

#[test]
fn other_edits_are_kept_until_they_are_in_the_way_and_then_only_force_drops_them() {
    let sandbox = initialised();
    sandbox.edit(&workflow("apply"), "name: tfripple apply", "name: Deploy");
    sandbox.tfripple(&["init"]).success().says("up to date");
    assert_eq!(findings(&sandbox), [""; 0]);

    sandbox.commit(&[("tfripple.yaml", STAGES)]);
    assert_eq!(findings(&sandbox), ["outdated-workflow apply.yml"]);
    sandbox
        .tfripple(&["init", "--max-waves", "5"])
        .exits(1)
        .says("lost in .github/workflows/tfripple-apply.yml\n");
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    sandbox.tfripple(&["init", "--force"]).success();
    assert!(sandbox.read(&workflow("apply")).contains("options: [default, dev, test, prod]"));
}

#[test]
fn a_file_that_init_did_not_write_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write(&workflow("plan"), "name: mine\n");
    sandbox.tfripple(&["init", "--action", ACTION]).exits(1).says("tfripple-plan.yml");
    sandbox.tfripple(&["init", "--action", ACTION, "--workflows", "drift"]).success();
    assert_eq!(sandbox.read(&workflow("plan")), "name: mine\n");
    assert_eq!(findings(&sandbox), [""; 0]);
}

#[test]
fn nothing_is_written_through_a_symlink() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink("../decoy", sandbox.root().join(".github")).unwrap();
    sandbox.tfripple(&["init", "--action", ACTION]).exits(1).says(".github is a symlink");
    assert!(!sandbox.outside("decoy/workflows").exists());
}

#[test]
fn a_bot_s_upgrade_and_an_editor_s_line_ends_are_no_edits() {
    let sandbox = initialised();
    let newer = format!("acme/tfripple@{}", "f".repeat(40));
    for name in ["plan", "stage", "drift"] {
        let text = sandbox
            .read(&workflow(name))
            .replace(&format!("uses: {ACTION}"), &format!("uses: {newer} # v2"));
        sandbox.write(&workflow(name), format!("\u{feff}{}", text.replace('\n', "\r\n")));
    }
    assert_eq!(findings(&sandbox), [""; 0]);
    sandbox.tfripple(&["init", "--max-waves", "4"]).success();
    assert!(sandbox.read(&workflow("plan")).contains(&format!("uses: {newer}\n")));
}

#[test]
fn check_tells_when_the_graph_outgrows_the_workflows() {
    let sandbox = initialised();
    write_chain(&sandbox, 3);
    assert_eq!(findings(&sandbox), [""; 0]);
    write_chain(&sandbox, 12);
    assert_eq!(findings(&sandbox), ["shallow-workflow plan.yml"]);
    sandbox.tfripple(&["init"]).success();
    assert!(sandbox.read(&workflow("stage")).contains("max-waves: 10"));
    assert_eq!(findings(&sandbox), [""; 0]);

    std::fs::remove_file(sandbox.root().join(workflow("drift"))).unwrap();
    std::fs::remove_file(sandbox.root().join(workflow("stage"))).unwrap();
    assert_eq!(findings(&sandbox), ["outdated-workflow apply.yml"]);
}

#[test]
fn a_workflow_of_the_first_schema_is_updated_with_its_settings_and_steps() {
    let sandbox = Sandbox::new();
    sandbox.write(&workflow("plan"), include_str!("../../fixtures/workflows/schema-1.yml"));
    sandbox.tfripple(&["init", "--matrix"]).success();
    let plan = sandbox.read(&workflow("plan"));
    assert!(
        plan.contains("runs-on: self-hosted")
            && plan.contains("      - run: ./log-in\n")
            && plan.contains("wave-0")
    );
    assert!(!sandbox.root().join(workflow("apply")).exists());

    sandbox.edit(&workflow("plan"), "\"schema\":1", "\"schema\":2");
    sandbox.tfripple(&["init"]).exits(1).says("upgrade tfripple");
}

#[test]
fn workflows_pack_a_chain_into_one_job_unless_they_record_no_size() {
    let sandbox =
        crate::inputs::cases::build(&crate::inputs::cases::read("lookup-value-from-upstream"));
    sandbox.tfripple(&["init", "--action", "./"]).success();
    assert!(sandbox.read(&workflow("stage")).contains("max-jobs: 64\n          pack: 8\n"));
    sandbox.tfripple(&["init", "--pack", "1"]).success();
    sandbox.tfripple(&["init"]).success();
    assert!(!sandbox.read(&workflow("stage")).contains("pack"));

    let args = ["affected", "--base", "main", "--format", "github"];
    sandbox.tfripple(&args).success().says("wave-count=4\n");
    let packed = sandbox.tfripple(&[&args[..], &["--pack", "8"]].concat()).success();
    packed.says("wave-count=1\n").says("\"count\":4");
}
