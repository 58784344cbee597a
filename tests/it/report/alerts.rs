//! Alerts that take more than one unit to see.

use serde_json::{Value, json};

use super::scene::Scene;
use crate::support::Sandbox;

/// `vpc` replaces the object `id`, which is also its output, and `user` is another unit.
fn comment(id: &str, user: Value) -> String {
    let replace = json!({"address": "aws_vpc.main", "action": "delete,create", "before": {"id": id}, "after": {}});
    let output =
        json!({"name": "vpc_id", "action": "update", "before": id, "after": {"$unknown": true}});
    let read = json!({"vpc_id": {"at": {"path": "app/main.tf", "line": 3}, "optional": false}});
    let vpc = json!({"id": "vpc", "wave": 1, "status": {"kind": "planned"},
        "plan": {"resources": [replace], "outputs": [output]}, "readers": [{"unit": "app", "outputs": read}]});
    let scene = Scene::new();
    scene.store("plan", &[vpc, user]);
    scene.report(&[]).success().stdout
}

fn holder(id: &str, wave: usize, waits_for: &[&str]) -> Value {
    let change =
        json!({"address": "aws_route_table.r", "action": "delete", "before": {"vpc_id": id}});
    json!({"id": "app", "wave": wave, "waits_for": waits_for, "status": {"kind": "planned"}, "plan": {"resources": [change]}})
}

#[test]
fn an_object_that_a_later_unit_still_uses_is_named_with_its_user_and_the_ways_out() {
    let id = "vpc-0a1b2c3d";
    let text = comment(id, holder(id, 2, &[]));
    let alert = "`aws_vpc.main` in `vpc` is destroyed while `aws_route_table.r` in `app` still uses its id.";
    assert!(text.contains(alert) && text.contains("add the new object beside the old"), "{text}");

    let waiting = json!({"id": "app", "wave": 2, "status": {"kind": "waiting", "on": ["vpc.vpc_id"], "reason": "count"}});
    assert!(comment(id, waiting).contains("`app` still reads its id from the output `vpc_id`"));
}

#[test]
fn an_earlier_unit_or_a_namesake_elsewhere_is_no_user() {
    let is_alert = |id, user| comment(id, user).contains("Still in use");
    assert!(!is_alert("vpc-0a1b2c3d", holder("vpc-0a1b2c3d", 0, &[])));
    assert!(!is_alert("shared", holder("shared", 2, &[])));
    assert!(is_alert("shared", holder("shared", 2, &["vpc"])));
}

#[test]
fn affected_warns_of_a_removed_output_that_is_still_read() {
    let backend =
        |name| format!("terraform {{\n  backend \"local\" {{ path = \"/s/{name}\" }}\n}}\n");
    let reader = "data \"terraform_remote_state\" \"up\" {\n  backend = \"local\"\n  config = { path = \"/s/up\" }\n}\n\
                  locals {\n  a = data.terraform_remote_state.up.outputs.id\n  \
                  b = try(data.terraform_remote_state.up.outputs.spare, 1)\n}\n";
    let outputs = "output \"id\" { value = 1 }\noutput \"spare\" { value = 1 }\n";
    let repo = Sandbox::on_branch(&[
        ("up/main.tf", &(backend("up") + outputs)),
        ("down/main.tf", &(backend("down") + reader)),
    ]);
    repo.write("up/main.tf", backend("up"));

    let ran = repo.tfripple(&["affected", "--base", "main", "--format", "json"]).success();

    let ran = ran.says("down still reads the output `id`, which this change removes from up");
    assert_eq!(ran.json()["diagnostics"].as_array().unwrap().len(), 1, "{ran:?}");
    assert_eq!(ran.json()["diagnostics"][0]["line"], 9);
}
