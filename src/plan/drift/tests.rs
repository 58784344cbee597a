use serde_json::json;

use super::*;
use crate::plan::{Plan, Reading, read};

fn entry(address: &str, action: &str, before: &Value, after: &Value) -> Value {
    json!({"address": address, "change": {"actions": [action], "before": before, "after": after}})
}

/// `a.b` was `stored`, is `found`, and is planned to become `wanted`.
fn source(stored: Value, found: Value, wanted: Value) -> Value {
    let action = if found == wanted { "no-op" } else { "update" };
    json!({
        "format_version": "1.2",
        "resource_drift": [entry("a.b", "update", &stored, &found)],
        "resource_changes": [entry("a.b", action, &found, &wanted)],
    })
}

fn plan(source: &Value) -> Plan {
    read(source.to_string().as_bytes(), &Reading::default(), &mut Masker::default()).unwrap()
}

fn stored(plan: &Plan) -> String {
    serde_json::to_string(plan).unwrap()
}

#[test]
fn what_a_provider_fills_in_is_no_drift() {
    let found = json!({"tags": {}, "kms": "", "on": false, "policy": "{\"a\": 1}", "days": 7});
    let stored = json!({"tags": null, "kms": null, "on": null, "policy": "{\"a\":1}", "days": 7});
    let mut source = source(stored, found, json!({"days": 14}));
    assert_eq!(plan(&source).drift, []);

    source["resource_changes"] = json!([]);
    let refresh = plan(&source);
    assert!(refresh.mode == Mode::RefreshOnly && !refresh.has_changes());
}

#[test]
fn only_the_attribute_that_the_plan_sets_back_explains_it() {
    let with = |size, env| json!({"size": size, "env": {"KEY": env}});
    let plan = plan(&source(with(1, "a"), with(9, "CANARY"), with(1, "CANARY")));
    let drift = &plan.drift[0];
    assert_eq!((&drift.causes, &drift.unshown), (&vec!["size".into()], &vec!["env".into()]));
    assert!(drift.relevant && !stored(&plan).contains("CANARY"), "{}", stored(&plan));
}

#[test]
fn a_change_for_another_reason_is_not_explained() {
    let with = |seen, days| json!({"last_seen": seen, "days": days});
    assert!(!plan(&source(with(1, 7), with(2, 7), with(2, 14))).drift[0].relevant);
}

#[test]
fn an_attribute_that_is_read_explains_only_the_change_that_carries_it() {
    let with = |ip| json!({"ip": ip});
    let mut source = source(with("old-ip"), with("new-ip"), with("new-ip"));
    source["relevant_attributes"] = json!([{"resource": "a.b", "attribute": []}]);
    assert!(!stored(&plan(&source)).contains("new-ip"), "the engine prints no drift here");

    for (after, is_cause) in [("new-ip:80", true), ("old-ip:443", false)] {
        source["output_changes"] =
            json!({"o": {"actions": ["update"], "before": "old-ip:80", "after": after}});
        let plan = plan(&source);
        assert_eq!(plan.drift[0].relevant, is_cause);
        assert_eq!(plan.drift[0].after.to_string(), r#"{ip = "new-ip"}"#);
    }
}

#[test]
fn what_the_code_or_the_settings_ignore_is_left_out() {
    let with =
        |n| json!({"count": n, "size": n, "seen": n, "tags": {"By": n}, "tags_all": {"By": n}});
    let mut source = source(with(1), with(2), with(2));
    source["resource_changes"] = json!([]);
    let mut reading = Reading { ignore_drift: vec!["a.*.seen".into()], ..Reading::default() };
    let code = "resource \"a\" \"b\" {\n lifecycle { ignore_changes = [count, tags[\"By\"]] }\n}\n";
    reading.code.add_file("", "main.tf", code);
    let read = |reading: &Reading| {
        read(source.to_string().as_bytes(), reading, &mut Masker::default()).unwrap()
    };
    assert_eq!(read(&reading).drift[0].after.to_string(), "{size = 2}");

    reading.ignore_drift = vec!["a.b".into()];
    assert!(!read(&reading).has_changes());
}

#[test]
fn an_ignored_value_that_the_state_has_taken_in_is_not_stored() {
    let with = |size| json!({"size": size, "env": [{"KEY": "CANARY"}]});
    let source = source(with(1), with(1), with(2)).to_string();
    let mut reading = Reading::default();
    reading.code.add_file(
        "",
        "main.tf",
        "resource \"a\" \"b\" {\n lifecycle { ignore_changes = [env] }\n}\n",
    );
    let plan = read(source.as_bytes(), &reading, &mut Masker::default()).unwrap();
    assert!(plan.has_changes() && !stored(&plan).contains("CANARY"));
}
