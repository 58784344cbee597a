//! The step outputs of `--format github`.

use super::*;

fn publish<'a>(origin: &'a Sandbox, args: &[&str]) -> (Job<'a>, Ran) {
    let before = origin.git(&["rev-parse", "HEAD"]);
    let job = Job::shallow(origin, &origin.commit(&[]));
    let args = [&["affected", "--format", "github"], args].concat();
    let ran = Ran::of(&mut job.step("push", &json!({"before": before}), &args));
    (job, ran)
}

fn field(entries: &[Value], name: &str) -> Value {
    entries.iter().map(|entry| entry[name].clone()).collect()
}

#[test]
fn each_wave_is_a_matrix_and_removed_units_come_last() {
    let origin = sample();
    origin.commit(&[(
        "tfripple.yaml",
        "stages:\n  - {name: prod, match: rules, environment: production}\n",
    )]);
    origin.write("vpc/main.tf", OTHER_OUTPUT);
    origin.git(&["rm", "-rq", "dns"]);
    let (job, ran) = publish(&origin, &["--max-waves", "3"]);
    ran.success().says("Wave 1\n  rules  needs vpc");
    let outputs = job.outputs();
    let expected = [
        ("has-affected", "true"),
        ("has-removed", "true"),
        ("unit-count", "2"),
        ("wave-count", "2"),
        ("wave-2", "[]"),
    ];
    expected.iter().for_each(|(name, value)| assert_eq!(outputs[*name], *value));
    assert!(!outputs.contains_key("wave-3"));
    assert_eq!(field(&job.matrix("matrix"), "id"), json!(["vpc", "rules"]));
    assert_eq!(field(&job.matrix("removed"), "id"), json!(["dns"]));
    assert_eq!(
        job.matrix("wave-1"),
        [json!({
            "id": "rules", "dir": "rules", "tool": "terragrunt", "workspace": "", "stage": "prod", "environment": "production",
            "plan_environment": "", "runs_on": "", "values": {},
            "name": "rules", "count": 1, "slug": "rules-b25df75bd204", "batch": "w1-1.j0.m256.b25df75bd204",
        })]
    );
    assert!(
        origin
            .read("../GITHUB_STEP_SUMMARY")
            .contains("| 1 | rules | needs vpc |\n| removed | dns |")
    );
}

#[test]
fn a_change_that_affects_nothing_still_sets_every_output() {
    let origin = sample();
    let (job, ran) = publish(&origin, &[]);
    ran.success();
    let outputs = job.outputs();
    assert_eq!((&*outputs["has-affected"], &*outputs["wave-count"]), ("false", "0"));
    assert!(["matrix", "removed", "wave-0", "wave-9"].iter().all(|name| outputs[*name] == "[]"));
    assert!(outputs.values().all(|value| !value.is_empty()));
}

#[test]
fn a_wide_wave_is_batched_and_a_deep_graph_is_folded() {
    let origin = sample();
    (0..300).for_each(|number| write_unit(&origin, &format!("wide/{number}"), &[]));
    let chain: Vec<_> = (0..6).map(|number| format!("deep/{number}")).collect();
    write_unit(&origin, &chain[0], &[]);
    chain.windows(2).for_each(|pair| write_unit(&origin, &pair[1], &[&pair[0]]));
    let (job, ran) = publish(&origin, &["--max-waves", "2"]);
    ran.success();
    let first = job.matrix("wave-0");
    assert_eq!(first.len(), 256);
    assert_eq!(first.iter().map(|entry| entry["count"].as_u64().unwrap()).sum::<u64>(), 303);
    assert_eq!(field(&job.matrix("wave-1"), "name"), json!(["deep/3 and 2 more"]));
    assert_eq!(job.outputs()["matrix"], "");
}

#[test]
fn folding_that_would_cross_a_stage_is_refused() {
    let origin = sample();
    origin.write(
        "tfripple.yaml",
        "stages:\n  - {name: dev, match: dns}\n  - {name: prod, match: logs}\n",
    );
    let (job, ran) = publish(&origin, &["--all", "--max-waves", "1"]);
    ran.exits(1).says("init --max-waves 2");
    assert!(job.outputs().is_empty());
}

#[test]
fn a_batch_of_another_change_is_refused() {
    let sandbox = sample();
    let plan = |batch| sandbox.tfripple(&["plan", "--all", "--batch", batch]);
    plan("w0-0.j0.m256.000000000000").exits(1).says("is not part of this change");
    plan("w7-4294967295.j0.m0.0").exits(1).says("is not part of this change");
    plan("w3-1.j0.m1.0").exits(2).says("the `batch` of a matrix entry");
}

#[test]
fn diagnostics_become_annotations() {
    let origin = sample();
    write_unit(&origin, "vpc", &["rules"]);
    publish(&origin, &[]).1.exits(1).says("\n::error title=cycle,file=rules/terragrunt.hcl,line=");
}

#[test]
fn a_unit_s_name_cannot_command_the_runner_or_format_the_summary() {
    let origin = sample();
    write_unit(&origin, "::error::|@x\nwave-0=", &[]);
    let (job, ran) = publish(&origin, &[]);
    assert!(ran.success().stdout.starts_with("::stop-commands::"));
    let entries = job.matrix("wave-0");
    assert_eq!(field(&entries, "id"), json!(["::error::|@x\nwave-0="]));
    assert!(entries[0]["slug"].as_str().unwrap().starts_with("error----x-wave-0-"));
    assert!(
        origin
            .read("../GITHUB_STEP_SUMMARY")
            .contains("| 0 | &#58;&#58;error&#58;&#58;&#124;&#64;x")
    );
}
