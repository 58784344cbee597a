//! `setup`, `env` and `vars` reach the unit's engine, and no other.

use super::{LOCAL, Tool, repository};

const CODE: &str = r#"
variable "token" { default = "none" }
variable "zones" { type = list(string) }
resource "terraform_data" "node" { input = "${var.token} in ${join(" and ", var.zones)}" }
"#;

const LOGIN: &str = r#"#!/bin/sh
echo "$TFRIPPLE_UNIT $TFRIPPLE_VARIANT $TFRIPPLE_STAGE $TFRIPPLE_PHASE $1 $TIER ${PWD#"$TFRIPPLE_ROOT"}" >> STATES/calls
echo "TF_VAR_token=made-up-token" >> "$TFRIPPLE_ENV"
echo "got made-up-token"
"#;

#[test]
fn setup_is_told_its_unit_and_what_it_writes_is_that_units_secret() {
    let settings = r#"
stages: [{name: live, match: "**:prod"}]
units:
  - {match: app, variants: [dev, prod], env: {TIER: "{variant}"}, vars: {zones: '["a b", "{variant}"]'}}
  - {match: "app:prod", setup: [ci/login, "role {variant}"]}
"#;
    let terragrunt = r#"remote_state {
  backend = "local"
  config  = { path = "STATES/${get_env("TIER")}" }
}"#;
    let sandbox = repository(
        Tool::Terragrunt,
        &[
            ("tfripple.yaml", settings),
            ("ci/login", LOGIN),
            ("app/terragrunt.hcl", terragrunt),
            ("app/main.tf", &format!("{LOCAL}{CODE}")),
        ],
    );
    let planned = sandbox.tfripple(&["plan", "--all", "--verbose"]).success();
    let report = sandbox.tfripple(&["report"]).success();
    let applied = sandbox.tfripple(&["apply", "--all", "--yes"]).success();
    let shown = format!("{planned:?}{report:?}{applied:?}{:?}", sandbox.stored_plans());
    assert!(shown.contains("got ") && !shown.contains("made-up-token"), "{shown}");
    assert!(sandbox.read("../states/prod").contains("made-up-token in a b and prod"));
    assert!(sandbox.read("../states/dev").contains("none in a b and dev"));
    assert_eq!(
        sandbox.read("../states/calls"),
        "app:prod prod live plan role prod prod /app\napp:prod prod live apply role prod prod /app\n"
    );
}

#[test]
fn a_setup_that_fails_fails_its_unit_and_keeps_its_secrets() {
    let settings = "units: [{match: a, setup: [ci/login]}, {match: b, setup: ['ci/login b']}]";
    let login = format!("{LOGIN}exit 3\n");
    let sandbox = repository(
        Tool::Terraform,
        &[
            ("tfripple.yaml", settings),
            ("ci/login", &login),
            ("a/main.tf", LOCAL),
            ("b/main.tf", LOCAL),
        ],
    );
    let ran = sandbox.tfripple(&["plan", "--all"]).exits(1);
    let ran = ran.says("its setup `ci/login` failed").says("each argument as an item of its own");
    assert!(!format!("{ran:?}{:?}", sandbox.stored_plans()).contains("made-up-token"));
}

#[test]
fn a_setup_that_the_system_cannot_start_says_why() {
    let settings = "units: [{match: a, setup: [ci/plain]}, {match: b, setup: [ci/windows]}]";
    let files = [
        ("tfripple.yaml", settings),
        ("ci/plain", "true\n"),
        ("ci/windows", "#!/bin/sh\r\ntrue\r\n"),
        ("a/main.tf", LOCAL),
        ("b/main.tf", LOCAL),
    ];
    let ran = repository(Tool::Tofu, &files).tfripple(&["plan", "--all"]).exits(1);
    ran.says("`ci/plain` is not executable").says("`ci/windows` has Windows line ends");
}
