//! A repository of each layout goes through `plan`, `report` and `apply`. The commands that its own
//! pipeline would run must then find nothing left to do.

use super::{LOCAL, Tool, by_hand, repository};

/// Its plan differs whenever the state, the workspace or a variable is not the right one.
const CODE: &str = r#"
variable "size" { default = 1 }
variable "tier" { default = "none" }
resource "terraform_data" "node" {
  count = var.size
  input = var.tier
}
"#;

#[track_caller]
fn holds(files: &[(&str, &str)], units: &[&str], pipeline: &str) {
    let tool = if pipeline.contains("tofu init") { Tool::Tofu } else { Tool::Terraform };
    let sandbox = repository(tool, files);
    sandbox.tfripple(&["check", "--strict"]).success();
    sandbox.tfripple(&["plan", "--all"]).success();
    let mut planned = sandbox.stored_plans();
    planned.sort_by_key(|result| result["unit"].as_str().unwrap().to_owned());
    assert_eq!(planned.iter().map(|it| it["unit"].as_str().unwrap()).collect::<Vec<_>>(), units);
    let report = sandbox.tfripple(&["report"]).success().stdout;
    assert!(report.contains("to create") && !report.contains("In doubt"), "{report}");
    sandbox.tfripple(&["apply", "--all", "--yes"]).success();
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    let clean = format!("{} plan -input=false -detailed-exitcode", tool.engine());
    let printed = by_hand(&sandbox, &pipeline.replace("CLEAN", &clean));
    assert_eq!(printed.matches("No changes.").count(), units.len(), "{printed}");
}

fn root(backend: &str) -> String {
    format!("terraform {{\n  backend \"local\" {{ {backend} }}\n}}\n{CODE}")
}

#[test]
fn workspaces_named_for_the_application_and_environment() {
    let code = |dir: &str| {
        root(&format!("workspace_dir = \"STATES/{dir}\""))
            + "resource \"terraform_data\" \"name\" { input = terraform.workspace }\n"
    };
    let settings = "units: [{match: 'apps/**', variants: [dev], workspace: '{dir.1}-{variant}'}]";
    holds(
        &[
            ("tfripple.yaml", settings),
            ("apps/shop/main.tf", &code("shop")),
            ("apps/shop/cache/main.tf", &code("cache")),
        ],
        &["apps/shop/cache:dev", "apps/shop:dev"],
        "for d in apps/shop apps/shop/cache; do
           (cd $d; terraform init; terraform workspace select shop-dev; CLEAN)
         done",
    );
}

#[test]
fn a_state_key_made_from_the_path() {
    let settings = "units: [{match: 'ns/*/resources', backend_config: ['path=STATES/{dir.1}']}]";
    holds(
        &[
            ("tfripple.yaml", settings),
            ("ns/a/resources/main.tf", &root("")),
            ("ns/b/resources/main.tf", &root("")),
        ],
        &["ns/a/resources", "ns/b/resources"],
        "for n in a b; do
           (cd ns/$n/resources; terraform init -backend-config=path=STATES/$n; CLEAN)
         done",
    );
}

/// Terraform 1.15 installs the two modules in either order, and so fails half the time by itself.
#[test]
fn environment_folders_and_a_module_within_one_that_init_fetches() {
    let modules = r#"
module "all" { source = "git::file://STATES/library" }
module "tags" { source = "./.terraform/modules/all/tags" }
"#;
    let files = [
        ("app/main.tf", &*(root("") + modules)),
        ("app/env/dev/backend.tfvars", "path = \"STATES/dev\""),
        ("app/env/dev/terraform.tfvars", "size = 2"),
        ("app/env/prod/backend.tfvars", "path = \"STATES/prod\""),
        ("app/env/prod/terraform.tfvars", "size = 3"),
        ("../states/library/main.tf", ""),
        ("../states/library/tags/main.tf", "resource \"terraform_data\" \"tag\" {}"),
        ("tfripple.yaml", "units: [{match: app, setup: [ci/publish]}]"),
        (
            "ci/publish",
            "#!/bin/sh\ncd STATES/library; git init -q; git add .; git commit -qm v1 || true",
        ),
    ];
    holds(
        &files,
        &["app:dev", "app:prod"],
        "cd app; for e in dev prod; do
           tofu init -reconfigure -backend-config=env/$e/backend.tfvars
           CLEAN -var-file=env/$e/terraform.tfvars
         done",
    );
}

#[test]
fn a_single_environment_folder() {
    holds(
        &[
            ("app/main.tf", &root("")),
            ("app/env/prod/backend.tfvars", "path = \"STATES/prod\""),
            ("app/env/prod/terraform.tfvars", "size = 3"),
        ],
        &["app"],
        "cd app; terraform init -backend-config=env/prod/backend.tfvars
         CLEAN -var-file=env/prod/terraform.tfvars",
    );
}

#[test]
fn a_unit_with_one_backend_file_answers_to_that_files_name() {
    let files = [("app/main.tf", &*root("")), ("app/prod.tfbackend", "path = \"STATES/prod\"")];
    let sandbox = repository(Tool::Tofu, &files);
    sandbox.tfripple(&["plan", "--unit", "app:dev"]).exits(1).says("there is no unit `app:dev`");
    sandbox.tfripple(&["plan", "--unit", "app:prod"]).success().says("app  1 to create");
    sandbox.tfripple(&["apply", "--unit", "app:prod", "--yes"]).success().says("app  applied");
    assert!(sandbox.read("../states/prod").contains("node"));

    sandbox.write("../plan.json", "{}");
    let both =
        ["report", "--plan-json", "app=../plan.json", "--plan-json", "app:prod=../plan.json"];
    sandbox.tfripple(&both).exits(1).says("names app twice");
}

#[test]
fn json_var_files_with_variables_and_modules_from_a_makefile() {
    let settings = "units:
  - match: cluster
    variants: {files: 'config/{variant}.tfvars.json'}
    var_files: ['config/{variant}.tfvars.json']
    backend_config: ['path=STATES/{variant}_cluster']
    env: {TF_VAR_tier: '{variant}'}
    setup: [ci/vendor]";
    let vendor = "#!/bin/sh\nmkdir -p vendor/aks\necho 'resource \"terraform_data\" \"aks\" {}' > vendor/aks/main.tf";
    holds(
        &[
            ("tfripple.yaml", settings),
            (".gitignore", "vendor/"),
            ("ci/vendor", vendor),
            ("cluster/main.tf", &(root("") + "module \"aks\" { source = \"./vendor/aks\" }\n")),
            ("cluster/config/test.tfvars.json", r#"{"size": 2}"#),
            ("cluster/config/live.tfvars.json", r#"{"size": 3}"#),
        ],
        &["cluster:live", "cluster:test"],
        "cd cluster; ../ci/vendor; for e in test live; do
           terraform init -reconfigure -backend-config=path=STATES/${e}_cluster
           TF_VAR_tier=$e CLEAN -var-file config/$e.tfvars.json
         done",
    );
}

#[test]
fn components_crossed_with_environments() {
    let settings = "units:
  - match: 'components/*'
    variants: {files: 'environments/{variant}/{variant}.tfvars'}
    var_files: ['environments/{variant}/{variant}.tfvars']
    backend_config: ['path=STATES/UK South/{variant}/{name}']
    vars: {tier: '{variant} \"zone\"'}
  - {match: 'components/dns:dev', exclude: true}";
    holds(
        &[
            ("tfripple.yaml", settings),
            ("components/dns/main.tf", &root("")),
            ("components/edge/main.tf", &root("")),
            ("environments/dev/dev.tfvars", "size = 2\ntier = \"overridden\""),
            ("environments/prod/prod.tfvars", "size = 3"),
        ],
        &["components/dns:prod", "components/edge:dev", "components/edge:prod"],
        r#"for pair in dns:prod edge:dev edge:prod; do c=${pair%:*} e=${pair#*:}
           (cd components/$c; terraform init -reconfigure "-backend-config=path=STATES/UK South/$e/$c"
            CLEAN -var-file ../../environments/$e/$e.tfvars -var "tier=$e \"zone\"")
         done"#,
    );
}

#[test]
fn backend_files_and_a_variable_that_names_them() {
    holds(
        &[
            ("tfripple.yaml", "units: [{match: service, vars: {tier: '{variant}'}}]"),
            ("service/main.tf", &format!("{LOCAL}{CODE}")),
            ("service/dev.local.tfbackend", "path = \"STATES/dev\""),
            ("service/prod.local.tfbackend", "path = \"STATES/prod\""),
        ],
        &["service:dev", "service:prod"],
        "cd service; for e in dev prod; do
           terraform init -reconfigure -backend-config=$e.local.tfbackend; CLEAN -var tier=$e
         done",
    );
}

#[test]
fn plain_roots_with_arguments_for_init() {
    holds(
        &[
            ("tfripple.yaml", "plan: {init_args: [-upgrade]}"),
            ("account/main.tf", &root("path = \"STATES/account\"")),
        ],
        &["account"],
        "cd account; terraform init -upgrade; CLEAN",
    );
}

#[test]
fn terramate_stacks_in_their_order() {
    let waits = r#"resource "terraform_data" "after" {
  provisioner "local-exec" { command = "grep -q node STATES/vpc" }
}"#;
    holds(
        &[
            ("vpc/stack.tm.hcl", "stack { tags = [\"vpc\"] }"),
            ("vpc/main.tf", &root("path = \"STATES/vpc\"")),
            ("eks/stack.tm.hcl", "stack { after = [\"tag:vpc\"] }"),
            ("eks/main.tf", &(root("path = \"STATES/eks\"") + waits)),
        ],
        &["eks", "vpc"],
        "for d in vpc eks; do (cd $d; terraform init; CLEAN); done",
    );
}

#[test]
fn atlantis_projects() {
    holds(
        &[
            ("atlantis.yaml", "version: 3\nprojects: [{dir: app, workspace: prod}]"),
            ("app/main.tf", &root("workspace_dir = \"STATES/app\"")),
            ("app/env/prod.tfvars", "size = 2"),
        ],
        &["app:prod"],
        "cd app; terraform init; terraform workspace select prod; CLEAN -var-file=env/prod.tfvars",
    );
}
