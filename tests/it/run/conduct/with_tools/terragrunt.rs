use std::fs;

use crate::run::conduct::RESOURCE;
use crate::run::engines::Tool;
use crate::support::{Sandbox, tools};

fn exclude(condition: &str, rest: &str) -> String {
    format!("exclude {{\n  if = {condition}\n  {rest}\n}}\n")
}

#[test]
fn an_excluded_unit_is_not_applied_and_blocks_nothing() {
    let mut repo = Sandbox::with_engine(Tool::Terragrunt);
    repo.set_env("FROZEN", "yes");
    let with_base = "actions = [\"all\"]\n  exclude_dependencies = true";
    let frozen = exclude("get_env(\"FROZEN\", \"no\") == \"yes\"", with_base);
    repo.terragrunt_unit("base", &[], "", RESOURCE);
    repo.terragrunt_unit("frozen", &["base"], &frozen, RESOURCE);
    repo.terragrunt_unit("manual", &[], &exclude("true", "actions = [\"apply\"]"), RESOURCE);
    repo.terragrunt_unit("filtered", &[], "", RESOURCE);
    repo.write(".terragrunt-filters", "!reading=./filtered/mark.txt\n");
    repo.write("filtered/mark.txt", "");
    repo.edit(
        "filtered/terragrunt.hcl",
        "remote_state",
        "locals { a = mark_as_read(\"mark.txt\") }\nremote_state",
    );
    let after = "dependencies { paths = [\"../frozen\", \"../manual\"] }\n";
    repo.terragrunt_unit("next", &[], after, RESOURCE);

    repo.commit(&[]);
    repo.tfripple(&["plan", "--all"]).success();
    repo.tfripple(&["report"]).says("**Excluded** by Terragrunt's configuration: `base`");
    let applied = repo.tfripple(&["apply", "--all", "--yes"]).success();
    applied.says("frozen: excluded").says("manual: excluded");

    let applied = ["base", "filtered", "frozen", "manual", "next"].map(|unit| repo.has_state(unit));
    assert_eq!(applied, [false, false, false, false, true]);
    let manual = repo.plan_result("manual");
    assert_eq!(manual["status"]["kind"], "planned");
    assert!(manual["notes"].to_string().contains("excludes it from `apply`"), "{manual}");
}

fn stack_repository(net_code: &str) -> Sandbox {
    let mut repo = Sandbox::with_engine(Tool::Terragrunt);
    repo.set_env("TG_EXPERIMENT", "stack-dependencies");
    for (unit, code) in
        [("net", net_code), ("web", "variable \"v\" {}\noutput \"v\" { value = var.v }\n")]
    {
        let path = repo.root().join(format!(".state/{unit}.tfstate"));
        let backend = format!("terraform {{\n  backend \"local\" {{ path = {path:?} }}\n}}\n");
        repo.write(&format!("catalog/{unit}/main.tf"), backend + code);
        repo.write(&format!("catalog/{unit}/terragrunt.hcl"), "");
    }
    repo
}

const NET: &str = "unit \"net\" {\n  source = \"../catalog/net\"\n  path = \"network\"\n}\n";

#[test]
fn an_autoincluded_dependency_is_previewed_and_its_mock_is_never_applied() {
    let repo = stack_repository("output \"id\" { value = \"real\" }\n");
    let web = r#"unit "web" {
  source = "../catalog/web"
  path   = "web"
  autoinclude {
    dependency "net" {
      config_path  = unit.net.path
      mock_outputs = { id = "mock" }
    }
    inputs = { v = dependency.net.outputs.id }
  }
}
"#;
    repo.write("live/terragrunt.stack.hcl", format!("{NET}{web}"));
    repo.plan_and_apply().success();
    assert!(repo.read(".state/web.tfstate").contains("\"real\""));
}

#[test]
fn a_dependency_on_a_stack_gets_each_units_outputs() {
    let repo = stack_repository("output \"id\" { value = \"real\" }\n");
    repo.write("catalog/bare/main.tf", "");
    repo.write("catalog/bare/terragrunt.hcl", "");
    repo.write(
        "live/terragrunt.stack.hcl",
        NET.to_owned() + &NET.replace("network", "bare").replace("net", "bare"),
    );
    let config = "dependency \"live\" {\n  config_path = \"../../live\"\n  \
                  mock_outputs = { net = { id = \"mock\" } }\n}\n\
                  inputs = { v = dependency.live.outputs.net.id }\n";
    repo.write("catalog/web/terragrunt.hcl", config);
    repo.plan_and_apply().success();
    assert!(repo.read(".state/web.tfstate").contains("\"real\""));
    repo.tfripple(&["check"]).success();
}

#[test]
fn a_remote_template_reads_a_nested_stack() {
    let repo = stack_repository("output \"id\" { value = \"real\" }\n");
    repo.write("stacks/terragrunt.stack.hcl", NET.replace("..", "${get_repo_root()}"));
    repo.commit(&[("tfripple.yaml", "ignore: [catalog/web]\n")]);
    let stack = r#"stack "core" {
  source = "../stacks"
  path   = "core"
}
unit "web" {
  source = "git::file://ROOT//catalog/web"
  path   = "web"
  autoinclude {
    dependency "core" { config_path = stack.core.path }
    inputs = { v = dependency.core.outputs.net.id }
  }
}
"#;
    repo.write(
        "live/terragrunt.stack.hcl",
        stack.replace("ROOT", &repo.root().display().to_string()),
    );
    repo.plan_and_apply().success();
    assert!(repo.read(".state/web.tfstate").contains("\"real\""));
    repo.tfripple(&["check"]).success();
}

#[test]
fn a_dependency_that_detection_missed_holds_the_apply() {
    let repo = Sandbox::with_engine(Tool::Terragrunt);
    repo.terragrunt_unit("net", &[], "", "output \"id\" { value = 1 }\n");
    let config =
        "dependency \"net\" {\n  config_path = \"../net\"\n  mock_outputs = { id = 0 }\n}\n";
    repo.terragrunt_unit("web", &[], config, RESOURCE);
    repo.write("tfripple.yaml", "units:\n  - {match: web, cut: [net]}\n");
    repo.plan_and_apply().exits(1).says("Terragrunt read the outputs of net");
    assert!(!repo.has_state("web"));
}

#[test]
fn the_users_wrapper_plan_file_and_arguments_are_kept() {
    let mut repo = Sandbox::with_engine(Tool::Terragrunt);
    let top = repo.root().display().to_string();
    for name in ["TG_WORKING_DIR", "TERRAGRUNT_WORKING_DIR"] {
        repo.set_env(name, &top);
    }
    repo.set_env("TG_ALL", "true");
    repo.write_script("bin/engine", "TF_VAR_wrapped=yes exec terraform \"$@\"");
    let arguments = r#"
terraform {
  extra_arguments "variables" {
    commands  = get_terraform_commands_that_need_vars()
    arguments = ["-var-file", "${get_terragrunt_dir()}/more.tfvars"]
  }
  extra_arguments "save" {
    commands  = ["plan"]
    arguments = ["-out=${get_terragrunt_dir()}/saved.plan"]
  }
  after_hook "scan" {
    commands = ["plan"]
    execute  = ["test", "-s", "${get_terragrunt_dir()}/saved.plan"]
  }
}
"#;
    let code = "variable \"wrapped\" {}\nvariable \"more\" {}\n";
    for (unit, binary) in
        [("fixed", "\"${get_repo_root()}/bin/engine\""), ("computed", "get_env(\"ENGINE\")")]
    {
        let config = format!("terraform_binary = {binary}{arguments}");
        repo.terragrunt_unit(unit, &[], &config, &format!("{code}{RESOURCE}"));
        repo.write(&format!("{unit}/more.tfvars"), "more = 1\n");
    }
    repo.set_env("ENGINE", &format!("{top}/bin/engine"));

    repo.plan_and_apply().success();

    assert!(repo.has_state("fixed") && repo.has_state("computed"));
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_mock_that_fills_a_gap_in_the_state_is_never_applied() {
    let mut repo = Sandbox::with_engine(Tool::Terragrunt);
    repo.set_env("TG_DOWNLOAD_DIR", &repo.outside("downloads").display().to_string());
    repo.terragrunt_unit("net", &[], "", "output \"ids\" { value = { a = \"real\" } }\n");
    for (unit, mocks, strategy, read) in [
        ("deep", "ids = { a = 0, b = 0 }", "deep_map_only", "ids.b"),
        ("shallow", "other = 0", "shallow", "other"),
        ("empty", "ids = { b = {} }", "deep_map_only", "ids.b"),
        (
            "computed",
            r#"ids = jsondecode(run_cmd("echo", "{\"b\": 0}"))"#,
            "deep_map_only",
            "ids.b",
        ),
        ("honest", "ids = { a = 0 }", "deep_map_only", "ids.a"),
    ] {
        let config = format!(
            "dependency \"net\" {{\n  config_path = \"../net\"\n  mock_outputs = {{ {mocks} }}\n  \
             mock_outputs_merge_strategy_with_state = \"{strategy}\"\n}}\n\
             inputs = {{ v = dependency.net.outputs.{read} }}\n"
        );
        repo.terragrunt_unit(unit, &[], &config, &format!("variable \"v\" {{}}\n{RESOURCE}"));
    }
    repo.plan_and_apply().exits(1).says("mock_outputs").says("write their keys out");
    assert_eq!(
        ["deep", "shallow", "empty", "computed", "honest"].map(|unit| repo.has_state(unit)),
        [false, false, false, false, true]
    );
}

#[test]
fn merged_mocks_that_are_read_whole_pass_only_with_known_keys() {
    let repo = Sandbox::with_engine(Tool::Terragrunt);
    repo.terragrunt_unit("net", &[], "", "output \"v\" { value = 1 }\n");
    for (unit, mocks) in [
        ("computed", r#"jsondecode(run_cmd("echo", "{\"other\": 0}"))"#),
        ("either", r#"run_cmd("echo", "a") == "a" ? { v = 0 } : { v = 2 }"#),
    ] {
        let config = format!(
            "dependency \"net\" {{\n  config_path = \"../net\"\n  mock_outputs = {mocks}\n  \
             mock_outputs_merge_strategy_with_state = \"shallow\"\n}}\n\
             inputs = merge(dependency.net.outputs, {{}})\n"
        );
        repo.terragrunt_unit(unit, &[], &config, &format!("variable \"v\" {{}}\n{RESOURCE}"));
    }

    repo.plan_and_apply().exits(1).says("write their keys out");

    assert_eq!(["computed", "either"].map(|unit| repo.has_state(unit)), [false, true]);
}

#[test]
fn a_download_directory_hides_no_mock_behind_an_old_output_or_a_disabled_dependency() {
    let disabled = "dependency \"off\" {\n  config_path = \"../off\"\n  \
                    enabled = run_cmd(\"echo\", \"no\") == \"yes\"\n}\n";
    for (applied, more) in [("output \"old\" { value = 1 }\n", ""), ("", disabled)] {
        let mut repo = Sandbox::with_engine(Tool::Terragrunt);
        let named = "output \"name\" { value = 1 }\n";
        repo.terragrunt_unit("off", &[], "", "output \"other\" { value = 1 }\n");
        repo.terragrunt_unit("net", &[], "", named);
        repo.terragrunt_unit("db", &[], "", applied);
        repo.commit(&[]);
        repo.apply_by_hand(Tool::Terragrunt, &["net", "db"]);
        repo.terragrunt_unit("db", &[], "", named);
        repo.commit(&[]);
        let config = format!(
            "dependency \"db\" {{\n  config_path = \"../db\"\n  mock_outputs = {{ name = 0 }}\n  \
             mock_outputs_merge_strategy_with_state = \"shallow\"\n}}\n{more}\
             inputs = {{ v = [dependency.db.outputs.name, dependency.net.outputs.name] }}\n"
        );
        repo.terragrunt_unit("app", &["net"], &config, &format!("variable \"v\" {{}}\n{RESOURCE}"));
        repo.set_env("TG_DOWNLOAD_DIR", &repo.outside("downloads").display().to_string());
        repo.commit(&[]);

        repo.tfripple(&["plan", "--base", "HEAD^"]).success();
        repo.tfripple(&["apply", "--base", "HEAD^", "--yes"]).exits(1).says("mock_outputs of db");

        assert!(!repo.has_state("app"));
    }
}

#[test]
fn a_download_directory_hides_no_mock_and_holds_no_real_value() {
    for (name, is_applied) in [("\"real\"", true), ("null", false)] {
        let mut repo = Sandbox::with_engine(Tool::Terragrunt);
        repo.terragrunt_unit("net", &[], "", "output \"id\" { value = 1 }\n");
        let outputs =
            format!("output \"id\" {{ value = 2 }}\noutput \"name\" {{ value = {name} }}\n");
        repo.terragrunt_unit("db", &[], "", &outputs);
        repo.commit(&[]);
        repo.apply_by_hand(Tool::Terragrunt, &["net", "db"]);
        let config = "dependency \"db\" {\n  config_path = \"../db\"\n  mock_outputs = { name = 0 }\n  \
                      mock_outputs_merge_strategy_with_state = \"shallow\"\n}\n\
                      inputs = { v = [dependency.db.outputs.name, dependency.net.outputs.id] }\n";
        repo.terragrunt_unit("app", &["net"], config, &format!("variable \"v\" {{}}\n{RESOURCE}"));
        repo.set_env("TG_DOWNLOAD_DIR", &repo.outside("downloads").display().to_string());
        repo.commit(&[]);

        repo.tfripple(&["plan", "--base", "HEAD^"]).success();
        repo.tfripple(&["apply", "--base", "HEAD^", "--yes"]).exits(i32::from(!is_applied));

        assert_eq!(repo.has_state("app"), is_applied);
    }
}

#[test]
fn variants_keep_their_states_in_a_download_directory_that_git_does_not_see() {
    let repo = Sandbox::with_engine(Tool::Terragrunt);
    let rule = format!(
        "{{match: app, variants: [dev, prod], backend_config: ['path={}/.state/{{variant}}.tfstate']}}",
        repo.root().display()
    );
    repo.write("tfripple.yaml", format!("units: [{rule}]\n"));
    repo.write("app/terragrunt.hcl", "download_dir = \"${get_repo_root()}/downloads\"\n");
    repo.write("app/main.tf", format!("terraform {{\n  backend \"local\" {{}}\n}}\n{RESOURCE}"));

    repo.plan_and_apply().success();

    assert!(repo.has_state("dev") && repo.has_state("prod"));
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_failure_that_terragrunt_ignores_is_still_one() {
    let repo = Sandbox::with_engine(Tool::Terragrunt);
    let ignore = "errors {\n  ignore \"all\" {\n    ignorable_errors = [\".*\"]\n  }\n}\n";
    let fails = "resource \"terraform_data\" \"a\" {\n  provisioner \"local-exec\" { command = \"false\" }\n}\n";
    repo.terragrunt_unit("a", &[], ignore, fails);
    repo.plan_and_apply().exits(1).says("a: failed: Error: local-exec provisioner error");

    repo.write("a/main.tf", "output \"a\" { value = var.absent }\n");
    repo.tfripple(&["plan", "--all"]).exits(1).says("a: failed: Reference to undeclared");

    let hook = "terraform {\n  before_hook \"login\" {\n    commands = [\"plan\"]\n    execute = [\"false\"]\n  }\n}\n";
    repo.terragrunt_unit("a", &[], &format!("{ignore}{hook}"), RESOURCE);
    repo.tfripple(&["plan", "--all"]).exits(1).says("a: failed").says("login");
}

#[test]
fn an_exclude_may_rest_on_a_dependency_and_a_provisioner_may_run_terragrunt() {
    let repo = Sandbox::with_engine(Tool::Terragrunt);
    repo.terragrunt_unit("flags", &[], "", "output \"frozen\" { value = true }\n");
    repo.commit(&[]);
    repo.apply_by_hand(Tool::Terragrunt, &["flags"]);
    let frozen = exclude("dependency.flags.outputs.frozen", "actions = [\"all\"]");
    repo.terragrunt_unit("frozen", &["flags"], &frozen, RESOURCE);
    let command = format!("cd {}/flags && terragrunt output frozen", repo.root().display());
    let code = format!(
        "resource \"terraform_data\" \"a\" {{\n  provisioner \"local-exec\" {{ command = {command:?} }}\n}}\n"
    );
    repo.terragrunt_unit("nested", &["flags"], "", &code);

    repo.plan_and_apply().success().says("frozen: excluded");

    assert_eq!(["frozen", "nested"].map(|unit| repo.has_state(unit)), [false, true]);
}

#[test]
fn a_failed_hook_is_the_headline() {
    let repo = Sandbox::with_engine(Tool::Terragrunt);
    let hook = "terraform {\n  before_hook \"lint\" {\n    commands = [\"plan\"]\n    execute = [\"false\"]\n  }\n}\n";
    repo.terragrunt_unit("a", &[], hook, RESOURCE);
    repo.tfripple(&["plan", "--all"]).exits(1).says("a  failed: Hook \"lint\"");
}

#[test]
fn units_that_may_read_each_other_do_not_wait_for_each_other() {
    let mut repo = Sandbox::with_engine(Tool::Terragrunt);
    repo.set_env("UP", "base");
    let unit = |name: &str, config: &str| {
        let path = repo.root().join(format!(".state/{name}.tfstate"));
        let code = format!("terraform {{\n  backend \"local\" {{ path = {path:?} }}\n}}\n");
        repo.write(&format!("{name}/main.tf"), code + "output \"o\" { value = 1 }\n");
        repo.write(&format!("{name}/terragrunt.hcl"), config);
    };
    unit("base", "");
    unit("hub", "dependency \"up\" { config_path = \"../${get_env(\"UP\")}\" }\n");
    for name in ["a", "b"] {
        unit(name, "dependency \"hub\" { config_path = \"../hub\" }\n");
    }
    repo.commit(&[]);
    repo.apply_by_hand(Tool::Terragrunt, &["base", "hub"]);

    let mut run = repo.start(&["plan", "--all", "--jobs", "2"], "log");
    for line in ["a: 1 output", "b: 1 output"] {
        repo.wait_for("log", line);
    }
    assert!(run.wait().unwrap().success());
}

#[test]
fn a_reader_gets_its_own_variants_outputs_from_a_cache_that_another_has_used() {
    let repo = Sandbox::with_engine(Tool::Terragrunt);
    let tier = "inputs = { tier = get_env(\"TIER\") }\n";
    let code = "variable \"tier\" {}\noutput \"tier\" { value = var.tier }\n";
    repo.terragrunt_unit("up", &[], tier, code);
    repo.terragrunt_unit("down", &["up"], "inputs = { tier = dependency.up.outputs.tier }\n", code);
    for config in ["up/terragrunt.hcl", "down/terragrunt.hcl"] {
        repo.edit(config, ".tfstate", "-${get_env(\"TIER\")}.tfstate");
    }
    let rule = "units:\n  - {match: '*', variants: [dev, prod], env: {TIER: '{variant}'}}\n";
    repo.write("tfripple.yaml", rule);
    repo.plan_and_apply().success();

    for unit in ["down:dev", "down:prod"] {
        let ran = repo.tfripple(&["plan", "--base", "main", "--unit", unit]);
        ran.success().says(&format!("{unit}  no changes"));
    }
}

#[test]
fn the_oldest_terragrunt_previews_and_applies() {
    let mut repo = Sandbox::sample(Tool::Terragrunt);
    let link = repo.outside("bin/terragrunt");
    fs::remove_file(&link).unwrap();
    std::os::unix::fs::symlink(tools::program("../oldest/bin/terragrunt"), link).unwrap();
    repo.set_env("TERRAGRUNT_WORKING_DIR", &repo.root().display().to_string());
    repo.edit(
        "vpc/terragrunt.hcl",
        "remote_state",
        "terraform_binary = get_env(\"X\", \"terraform\")\nremote_state",
    );

    repo.plan_and_apply().success();

    assert_eq!(repo.plan_result("rules")["basis"]["previews"][0], "vpc");
    assert!(repo.has_state("worker"));
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    repo.tfripple(&["exec", "vpc", "--", "state", "list"]).success().says("terraform_data.vpc");
}
