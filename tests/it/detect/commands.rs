//! What `affected` and `graph` print.

use std::process::Stdio;

use super::*;

fn with_an_after_edge() -> Sandbox {
    let sandbox = sample();
    sandbox.commit(&[
        ("tfripple.yaml", "units:\n  - match: logs\n    after: [vpc]\n"),
        ("rules/terragrunt.hcl", "dependency \"net\" {\n  config_path = \"../vpc\"\n}\ninputs = { id = dependency.net.outputs.id }\n"),
    ]);
    sandbox
}

#[test]
fn affected_gives_waves_and_reasons() {
    let sandbox = with_an_after_edge();
    sandbox.write("vpc/main.tf", OTHER_OUTPUT);
    sandbox.git(&["rm", "-rq", "dns"]);
    assert_eq!(
        sandbox.tfripple(&["affected"]).success().stdout,
        "Wave 0\n  vpc    vpc/main.tf changed\nWave 1\n  rules  needs vpc\n\
         Removed, in the order to destroy them\n  dns\n2 units affected, in 2 waves; 1 removed.\n"
    );
    let rules = sandbox.tfripple(&["affected", "--format", "json"]).json()["units"][1].take();
    assert_eq!(
        rules,
        json!({
            "id": "rules", "dir": "rules", "tool": "terragrunt", "engine": null, "workspace": null, "stage": null,
            "variant": null, "run": {"workspace": null, "backend_config": [], "var_files": [], "vars": {}, "env": {}},
            "wave": 1, "needs": ["vpc"], "after": [], "reasons": [{"kind": "upstream", "unit": "vpc"}],
        })
    );
}

#[test]
fn a_plan_leaves_out_the_order_that_only_applying_needs() {
    let sandbox = with_an_after_edge();
    let all = |purpose| {
        waves(sandbox.tfripple(&["affected", "--all", "--format", "json", "--for", purpose]))
    };
    assert_eq!(all("apply"), json!([["dns", "vpc"], ["logs", "rules"]]));
    assert_eq!(all("plan"), everything());
}

#[test]
fn graph_prints_every_format() {
    let sandbox = with_an_after_edge();
    let graph = |format| sandbox.tfripple(&["graph", "--format", format]).success();
    graph("text").says("logs (terragrunt)\n  after vpc (config, tfripple.yaml:3)\n");
    graph("dot").says("  \"vpc\" -> \"logs\" [style=dashed];\n  \"vpc\" -> \"rules\";\n}\n");
    graph("mermaid").says("  u3[\"vpc\"]\n  u3 -.-> u1\n  u3 --> u2\n");
    let json = graph("json").json();
    assert_eq!(json["units"][1]["after"], json!(["vpc"]));
    let mut edge = json["edges"][1].clone();
    assert_eq!(edge["at"].take()["path"], "rules/terragrunt.hcl");
    assert_eq!(
        edge,
        json!({
            "unit": "rules", "upstream": "vpc", "kind": "needs", "source": "dependency", "rule": null,
            "ambiguous": false, "at": null, "outputs": ["id"],
        })
    );
}

#[test]
fn a_unit_s_name_stays_text_in_drawings() {
    let sandbox = Sandbox::new();
    write_unit(&sandbox, "a\"];<b>", &[]);
    sandbox.tfripple(&["graph", "--format", "dot"]).success().says("  \"a\\\"];<b>\";\n");
    sandbox
        .tfripple(&["graph", "--format", "mermaid"])
        .success()
        .says("u0[\"a#34;#93;#59;#60;b#62;\"]");
}

#[test]
fn bad_input_gives_a_clear_error() {
    let sandbox = sample();
    sandbox.tfripple(&["-C", "../decoy", "affected"]).exits(1).says("not a git repository");
    for revision in ["nope", "--upload-pack=x", "main:vpc", "main..main", "a b"] {
        let ran = sandbox.tfripple(&["affected", &format!("--base={revision}")]);
        ran.exits(1).says(&format!("unknown revision `{revision}`"));
    }
    sandbox.tfripple(&["graph", "--head", "nope"]).exits(1).says("unknown revision `nope`");
    sandbox.tfripple(&["affected", "--max-waves", "0"]).exits(2);
    sandbox.git(&["checkout", "-q", "--orphan", "apart"]);
    sandbox.tfripple(&["affected"]).exits(1).says("no commit to compare with");
    sandbox.commit(&[("note", "")]);
    sandbox.tfripple(&["affected"]).exits(1).says("no history in common");
}

#[test]
fn a_declared_cycle_stops_only_a_change_that_it_touches() {
    let sandbox = sample();
    write_unit(&sandbox, "vpc", &["rules"]);
    let ran = sandbox
        .tfripple(&["affected"])
        .exits(1)
        .says("dependency cycle: rules -> vpc (rules/terragrunt.hcl:");
    assert_eq!(ran.says("-> rules (vpc/terragrunt.hcl:").stdout, "");
    sandbox.commit(&[]);
    sandbox.write("dns/main.tf", OTHER_OUTPUT);
    assert_eq!(waves(sandbox.tfripple(&["affected", "--format", "json"])), json!([["dns"]]));
    sandbox.tfripple(&["graph"]).success().says("dependency cycle");
}

#[test]
fn a_change_can_mend_the_base_s_configuration() {
    let sandbox = sample();
    sandbox.commit(&[("tfripple.yaml", "ignroe: []\n")]);
    sandbox.tfripple(&["affected"]).exits(1).says("tfripple.yaml:1");
    sandbox.write("tfripple.yaml", "ignore: []\n");
    sandbox.tfripple(&["affected"]).success();
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let sandbox = sample();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = sandbox.tfripple_command(&["graph"]);
    assert_eq!(Ran::of(command.stdout(Stdio::from(writer))).success().stderr, "");
}
