//! Selection by value, on one repository whose shared files take many edits.

use serde_json::Value;

use crate::support::Sandbox;

const SETTINGS: &str = r#"locals {
  shared = { team = "core", unused = 1 }
  qa     = { size = 1, zones = ["a"], limits = { cpu = 2, label = 3 } }
  live   = { size = 8, zones = ["a", "b"], limits = { cpu = 4, label = 5 } }
  extra  = yamldecode(file("${path.module}/extra.yaml"))
}
module "qa" {
  source   = "./tier"
  settings = local.qa
  loose    = { read = 6, unread = 7 }
}
module "live" {
  source   = "./tier"
  settings = local.live
  loose    = { read = 9, unread = 10 }
}
output "all" {
  value = { for name, it in { qa = module.qa, live = module.live } : name => merge(it, { team = local.shared.team, note = try(local.extra[name].note, "none") }) }
}
output "picked" {
  value = local.shared.team == "core" ? 11 : 12
}
"#;

const TIER: &str = r#"variable "settings" {
  type = object({ size = number, zones = list(string), limits = map(string), spare = optional(number, 13) })
  validation {
    condition     = var.settings.size < 100
    error_message = "Too large."
  }
}
variable "loose" {
  type = map(any)
}
output "size" {
  value = (var.settings.size + 14) * 2
}
output "zones" {
  value = var.settings.zones
}
output "cpu" {
  value = lookup(var.settings.limits, "cpu", "15")
}
output "read" {
  value = var.loose.read
}
"#;

const WEB: &str = r#"terraform {
  backend "local" {}
}
variable "tier" {}
variable "common" {}
module "settings" {
  source = "../settings"
}
locals {
  own = module.settings.all[var.tier]
}
resource "terraform_data" "web" {
  count = length(local.own.zones)
  input = [local.own.size, local.own.cpu, local.own.read, local.own.team, local.own.note]
}
output "rest" {
  value = [module.settings.picked, var.common[var.tier]]
}
"#;

const ROOT: &str = r#"locals {
  versions = yamldecode(file(find_in_parent_folders("versions.yaml")))
  region   = read_terragrunt_config(find_in_parent_folders("region.hcl")).locals
  spare    = 16
}
generate "region" {
  path      = "region.tf"
  if_exists = "overwrite"
  contents  = "output \"region\" { value = \"${local.region.name}${get_env("SUFFIX", "")}\" }"
}
inputs = merge(local.versions, { retention = 17, nobody = 18 })
"#;

const UNIT: &str = "include \"root\" {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n";

const RULES: &str = "select: values
units:
  - {match: web, variants: [live, qa], vars: {tier: '{variant}'}, var_files: [common.tfvars], backend_config: ['path={variant}.tfstate']}
";

/// The files that several units share.
const SHARED: [(&str, &str); 7] = [
    ("settings/main.tf", SETTINGS),
    ("settings/tier/main.tf", TIER),
    ("settings/extra.yaml", "qa: {note: 19, other: 20}\nretired: {note: 21}\n"),
    ("common.tfvars", "common = { qa = 22, live = 23, retired = 24 }\n"),
    ("tg/root.hcl", ROOT),
    ("tg/region.hcl", "locals {\n  name  = 25\n  spare = 26\n}\n"),
    ("tg/versions.yaml", "cluster: 27\ndb: 28\nretired: 29\n"),
];

const UNITS: [&str; 4] = ["tg/cluster", "tg/db", "web:live", "web:qa"];

fn fill(sandbox: &Sandbox) {
    let uses = |name: &str| {
        format!("variable \"{name}\" {{}}\noutput \"{name}\" {{ value = var.{name} }}\n")
    };
    sandbox.commit(
        &[
            &SHARED[..],
            &[
                ("tfripple.yaml", RULES),
                (".gitignore", ".terra*\nregion.tf\n"),
                ("web/main.tf", WEB),
                ("tg/cluster/terragrunt.hcl", UNIT),
                ("tg/cluster/main.tf", &uses("cluster")),
                ("tg/db/terragrunt.hcl", UNIT),
                ("tg/db/main.tf", &(uses("db") + &uses("retention"))),
            ],
        ]
        .concat(),
    );
}

fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    fill(&sandbox);
    sandbox
}

fn edit(sandbox: &Sandbox, path: &str, old: &str, new: &str) {
    let text = sandbox.read(path);
    assert!(text.contains(old), "{path} lacks {old}");
    sandbox.write(path, text.replacen(old, new, 1));
}

fn affected(sandbox: &Sandbox) -> Value {
    sandbox.tfripple(&["affected", "--base", "main", "--format", "json"]).success().json()
}

fn ids(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|it| it.as_str().or(it["id"].as_str()).unwrap()).collect()
}

#[test]
fn an_edit_selects_the_units_that_it_can_reach() {
    let sandbox = repository();
    let (web, terragrunt) = ("web:live web:qa", "tg/cluster tg/db");
    for (path, old, new, expected) in [
        ("settings/main.tf", "locals {", "# Why.\n\nlocals   {", ""),
        ("settings/main.tf", "unused = 1", "unused = 2", ""),
        ("settings/main.tf", "size = 1", "size = 2", "web:qa"),
        ("settings/main.tf", "cpu = 4", "cpu = 5", "web:live"),
        ("settings/main.tf", "label = 3", "label = \"x\"", ""),
        ("settings/main.tf", "unread = 7", "unread = 8", ""),
        // `map(any)` and a conditional turn a number into a text if another element is one.
        ("settings/main.tf", "unread = 7", "unread = \"x\"", "web:qa"),
        ("settings/main.tf", ": 12", ": 13", ""),
        ("settings/main.tf", ": 12", ": \"x\"", web),
        ("settings/main.tf", "local.shared.team,", "sensitive(local.shared.team),", web),
        // Every unit's plan would fail on these, though only one or none uses the value.
        ("settings/main.tf", "size = 1", "size = 100", web),
        ("settings/main.tf", "size = 1", "size = \"x\"", web),
        ("settings/main.tf", "unused = 1", "unused = local.absent", web),
        ("settings/main.tf", "unused = 1", "unused = lowr(\"x\")", web),
        ("settings/main.tf", "unused = 1", "unused = path.modul", web),
        ("settings/tier/main.tf", "\"loose\" {", "\"loose\" {\n  defualt = {}", web),
        ("settings/tier/main.tf", "\"Too large.\"", "local.absent", web),
        ("common.tfvars", "common =", "spare = 1\nspare = 2\ncommon =", web),
        ("settings/main.tf", "source   = \"./tier\"", "source = \"./tier\"\nodd = 1", web),
        (
            "settings/tier/main.tf",
            "(var.settings.size + 14) * 2",
            "var.settings.size + 14 * 2",
            web,
        ),
        ("settings/tier/main.tf", "number, 13", "number, 14", ""),
        ("settings/extra.yaml", "other: 20", "other: 21", ""),
        ("settings/extra.yaml", "retired:", "live:", "web:live"),
        ("common.tfvars", "qa = 22", "qa = 23", "web:qa"),
        ("common.tfvars", "retired = 24", "retired = 25", ""),
        ("web/main.tf", "locals {", "# Plan again.\nlocals {", web),
        ("tg/versions.yaml", "db: 28", "db: 29", "tg/db"),
        ("tg/versions.yaml", "retired: 29", "# None.", ""),
        ("tg/root.hcl", "retention = 17", "retention = 18", "tg/db"),
        ("tg/root.hcl", "nobody = 18", "nobody = 19", ""),
        ("tg/root.hcl", "SUFFIX", "PREFIX", terragrunt),
        ("tg/region.hcl", "spare = 26", "spare = 27", ""),
        ("tg/region.hcl", "name  = 25", "name = 26", terragrunt),
        ("tg/db/terragrunt.hcl", "include", "# Plan again.\ninclude", "tg/db"),
    ] {
        edit(&sandbox, path, old, new);
        assert_eq!(ids(&affected(&sandbox)["units"]).join(" "), expected, "{path}: {new}");
        sandbox.git(&["checkout", "."]);
    }
}

#[test]
fn what_cannot_be_seen_into_keeps_its_unit() {
    let hook = "terraform {\n  before_hook \"h\" {\n    commands = [\"plan\"]\n    execute = [\"env\"]\n  }\n}\n";
    let command = "locals {\n  x = run_cmd(\"lint\")\n}\n";
    let remote = "terraform {\n  source = \"git::https://example.com/m.git?ref=v1\"\n}\n";
    let hashed = "output \"hash\" { value = filemd5(\"../versions.yaml\") }\n";
    let hashed_by_key = "resource \"terraform_data\" \"x\" {\n  for_each = toset([\"versions\"])\n  input = filemd5(\"../${each.key}.yaml\")\n}\n";
    let provisioned = "resource \"terraform_data\" \"x\" {\n  provisioner \"local-exec\" { command = \"env\" }\n}\n";
    let packed = "data \"local_file\" \"x\" { filename = \"../versions.yaml\" }\n";
    let logs_in = "provider \"kubernetes\" {\n  exec {\n    command = \"token\"\n  }\n}\n";
    let generated = "generate \"more\" {\n  path = \"more.tf\"\n  if_exists = \"overwrite\"\n  contents = get_env(\"MORE\")\n}\n";
    let sandbox = repository();
    for (path, text, cause) in [
        ("tg/db/terragrunt.hcl", hook, "a program that it runs may read"),
        ("tg/db/terragrunt.hcl", command, "the change reaches a run_cmd"),
        ("tg/db/terragrunt.hcl", remote, "the inputs of its remote module"),
        ("tg/db/main.tf", hashed, "the change reaches output.hash"),
        ("tg/db/main.tf", hashed_by_key, "the change reaches terraform_data.x"),
        ("tg/db/main.tf", provisioned, "a program that it runs may read"),
        ("tg/db/main.tf", logs_in, "a program that it runs may read"),
        ("tg/db/terragrunt.hcl", generated, "the code that it generates is not known"),
        ("tg/db/main.tf", packed, "counts as a whole"),
    ] {
        sandbox.commit(&[(path, &(sandbox.read(path) + text))]);
        edit(&sandbox, "tg/versions.yaml", "retired: 29", "retired: 30");
        let ran = sandbox.tfripple(&["why", "tg/db", "--base", "main"]).success();
        ran.says("tg/db is affected").says(cause);
        sandbox.git(&["reset", "--hard", "HEAD^"]);
    }
}

#[test]
fn an_edit_that_changes_a_plan_in_a_roundabout_way_is_seen() {
    let sandbox = repository();
    let secret = "variable \"secret\" {\n  default = \"s\"\n  sensitive = true\n}\n";
    let object = "resource \"terraform_data\" \"it\" {}\n";
    for (before, after) in [
        // The other branch makes the result sensitive.
        (
            "output \"x\" { value = true ? \"a\" : \"b\" }",
            "output \"x\" { value = true ? \"a\" : var.secret }",
        ),
        // A part that is not used makes the whole argument fail.
        (
            "output \"x\" { value = try({ a = var.secret, b = 1 }.b, 2) }",
            "output \"x\" { value = try({ a = var.secret.absent, b = 1 }.b, 2) }",
        ),
        (
            "locals { unused = terraform_data.it.id }",
            "locals { unused = terraform_data.it.absent }",
        ),
        (
            "moved {\n  from = module.old[0]\n  to = module.new\n}",
            "moved {\n  from = module.old[1]\n  to = module.new\n}",
        ),
    ] {
        let call = "module \"m\" {\n  source = \"../../m\"\n}\noutput \"m\" { value = module.m }\n";
        sandbox
            .commit(&[("m/main.tf", &format!("{secret}{object}{before}\n")), ("tg/db/m.tf", call)]);
        edit(&sandbox, "m/main.tf", before, after);
        assert_eq!(ids(&affected(&sandbox)["units"]), ["tg/db"], "{after}");
        sandbox.git(&["reset", "--hard", "HEAD^"]);
    }
}

#[test]
fn a_program_may_be_kept_among_the_tests() {
    let sandbox = repository();
    sandbox.commit(&[("settings/tests/check.sh", "true\n")]);
    edit(&sandbox, "settings/tests/check.sh", "true", "false");
    assert_eq!(affected(&sandbox)["units"], serde_json::json!([]));

    let runs = "data \"external\" \"x\" { program = [\"make\", \"check\"] }\n";
    sandbox.commit(&[("settings/check.tf", runs)]);
    edit(&sandbox, "settings/tests/check.sh", "false", "true");
    assert_eq!(ids(&affected(&sandbox)["units"]), ["web:live", "web:qa"]);
}

#[test]
fn a_file_that_generated_code_gives_way_to_still_counts() {
    let sandbox = repository();
    edit(&sandbox, "tg/root.hcl", "overwrite", "skip");
    sandbox.commit(&[(
        "tg/db/region.tf",
        "variable \"nobody\" {}\noutput \"x\" { value = var.nobody }\n",
    )]);
    sandbox.git(&["add", "--force", "tg/db/region.tf"]);
    sandbox.commit(&[]);
    edit(&sandbox, "tg/root.hcl", "nobody = 18", "nobody = 19");
    assert_eq!(ids(&affected(&sandbox)["units"]), ["tg/db"]);
}

#[test]
fn a_unit_with_an_autoinclude_is_kept() {
    let sandbox = repository();
    sandbox.commit(&[("tg/db/terragrunt.autoinclude.hcl", "inputs = {}\n")]);
    edit(&sandbox, "tg/root.hcl", "nobody = 18", "nobody = 19");
    assert_eq!(ids(&affected(&sandbox)["units"]), ["tg/db"]);
}

#[test]
fn a_default_does_not_say_which_part_is_used() {
    let sandbox = repository();
    edit(&sandbox, "web/main.tf", "\"tier\" {}", "\"tier\" { default = \"live\" }");
    edit(&sandbox, "tfripple.yaml", "vars: {tier: '{variant}'}, ", "");
    sandbox.commit(&[]);
    edit(&sandbox, "settings/main.tf", "size = 1", "size = 2");
    assert_eq!(ids(&affected(&sandbox)["units"]), ["web:live", "web:qa"]);
}

#[test]
fn it_says_what_is_left_out_and_why_or_what_would_be() {
    let sandbox = repository();
    edit(&sandbox, "tg/versions.yaml", "db: 28", "db: 29");
    assert_eq!(ids(&affected(&sandbox)["left_out"]), ["tg/cluster"]);
    sandbox.tfripple(&["affected", "--base", "main"]).says("1 unit left out by value");
    let ran = sandbox.tfripple(&["why", "tg/cluster", "--base", "main"]).success();
    ran.says("is not affected").says("changed: tg/versions.yaml").says("the input db");

    edit(&sandbox, "tfripple.yaml", "select: values\n", "");
    let by_files = affected(&sandbox);
    assert_eq!(ids(&by_files["units"]), ["tg/cluster", "tg/db"]);
    assert_eq!(ids(&by_files["would_leave_out"]), ["tg/cluster"]);
    sandbox.tfripple(&["affected", "--base", "main"]).says("would leave out 1 unit");
}

#[test]
fn init_drafts_the_setting_where_units_share_files() {
    let sandbox = repository();
    sandbox.git(&["rm", "-r", "tfripple.yaml", "web", "common.tfvars"]);
    sandbox.tfripple(&["init", "--action", "./"]).success();
    assert!(sandbox.read("tfripple.yaml").ends_with("\nselect: values\n"));
}

mod with_tools {
    use proptest::prelude::*;
    use proptest::strategy::ValueTree;
    use proptest::test_runner::TestRunner;
    use regex::Regex;

    use super::*;
    use crate::run::engines::Tool;
    use crate::support::Ran;

    const LITERALS: [&str; 7] = ["3", "40", "200", "\"5\"", "\"x\"", "true", "[1]"];

    /// The changes that the engine itself plans; `None` when it fails.
    fn plan(sandbox: &Sandbox, id: &str) -> Option<[Value; 2]> {
        let (dir, tier) = id.split_once(':').unwrap_or((id, ""));
        let run = |program: &str, args: &[&str]| {
            let ran =
                Ran::of(sandbox.command(program).args(args).current_dir(sandbox.root().join(dir)));
            (ran.code == Some(0)).then_some(ran)
        };
        let file = sandbox.outside("plan").display().to_string();
        let (out, tier_flag) = (format!("-out={file}"), format!("-var=tier={tier}"));
        if tier.is_empty() {
            run(
                "terragrunt",
                &["run", "--tf-path", "terraform", "--", "plan", "-input=false", &out],
            )?;
        } else {
            run("terraform", &["init", "-input=false"])?;
            run(
                "terraform",
                &["plan", "-input=false", "-var-file=../common.tfvars", &tier_flag, &out],
            )?;
        }
        let json = run("terraform", &["show", "-json", &file])?.json();
        Some(["resource_changes", "output_changes"].map(|key| json[key].clone()))
    }

    /// Each round puts a random literal in the place of a random number in a shared file.
    /// `TFRIPPLE_TEST_ROUNDS` asks for more of them.
    #[test]
    fn the_engine_plans_the_same_for_each_unit_that_is_left_out() {
        let sandbox = Sandbox::with_engine(Tool::Terragrunt);
        fill(&sandbox);
        let before = UNITS.map(|id| plan(&sandbox, id).expect(id));
        let number = Regex::new(r"\b\d+\b").unwrap();
        let places = SHARED
            .iter()
            .flat_map(|file| number.find_iter(file.1).map(move |it| (file, it.range())));
        let edits =
            (prop::sample::select(places.collect::<Vec<_>>()), prop::sample::select(&LITERALS[..]));
        let rounds = std::env::var("TFRIPPLE_TEST_ROUNDS").map_or(8, |it| it.parse().unwrap());
        let (mut runner, mut compared) = (TestRunner::deterministic(), 0);
        for _ in 0..rounds {
            let (((path, text), range), literal) = edits.new_tree(&mut runner).unwrap().current();
            let edited = format!("{}{literal}{}", &text[..range.start], &text[range.end..]);
            sandbox.write(path, &edited);
            for id in ids(&affected(&sandbox)["left_out"]) {
                let earlier = &before[UNITS.iter().position(|it| *it == id).unwrap()];
                assert_eq!(
                    plan(&sandbox, id).as_ref(),
                    Some(earlier),
                    "{id}, with {path}:\n{edited}"
                );
                compared += 1;
            }
            sandbox.write(path, text);
        }
        println!("{rounds} edits left a unit out {compared} times, each with the same plan");
        assert!(compared >= rounds / 4);
    }
}
