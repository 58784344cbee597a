//! Whatever a secret is, and wherever a plan copies it, it is in no report and no result.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::plan::{self, Masker, Reading};
use crate::wire::manifest::{Expected, Manifest};
use crate::wire::result::{Origin, Status, UnitResult};

/// The ways in which a plan can know that a value is secret.
fn sources(secret: &str) -> Vec<Value> {
    let change = |before: Value, after: Value| {
        let change = json!({"actions": ["update"], "before": {"a": ["x", secret]}, "after": {"a": ["x", secret]},
            "before_sensitive": before, "after_sensitive": after});
        json!({"resource_changes": [{"address": "a.source", "change": change}]})
    };
    let state = |resource: Value| json!({"prior_state": {"values": {"root_module": {"child_modules": [{"resources": [resource]}]}}}});
    let code = |module: Value| json!({"configuration": {"root_module": module}});
    let mut variable = code(json!({"variables": {"v": {"sensitive": true}}}));
    variable["variables"] = json!({"v": {"value": {"nested": [secret]}}});
    vec![
        change(json!({"a": [false, true]}), json!({})),
        change(json!(false), json!({"a": true})),
        variable,
        code(json!({"variables": {"v": {"sensitive": true, "default": secret}}})),
        code(json!({"module_calls": {"m": {"expressions": {"v": {"constant_value": secret}},
            "module": {"variables": {"v": {"sensitive": true}}}}}})),
        json!({"prior_state": {"values": {"outputs": {"o": {"sensitive": true, "value": secret}}}}}),
        state(json!({"values": {"a": secret}, "sensitive_values": {"a": true}})),
        state(
            json!({"values": {"a": json!({"password": secret}).to_string()}, "sensitive_values": {"a": true}}),
        ),
        state(json!({"type": "terraform_remote_state", "values": {"outputs": {"o": secret}}})),
    ]
}

/// What HCL's functions make of a text.
fn wrapped(text: &str, how: usize) -> String {
    match how {
        0 => format!("user:{text}@host"),
        1 => format!("#!/bin/sh\nexport A={text}\nrun\n"),
        2 => json!({"Statement": [{"Key": text}]}).to_string(),
        _ => json!([text]).to_string().replace('<', "\\u003c").replace('&', "\\u0026"),
    }
}

fn plan_with_copies(mut plan: Value, secret: &str, copy: &str) -> Value {
    let values = json!({"whole": copy, "list": [{"in": copy}], "keys": {secret: 1}, "b64": STANDARD.encode(copy)});
    let resource = |actions: Value, before: &Value, after: &Value| {
        json!({"address": format!("a.copy[{}]", json!(secret)), "previous_address": format!("a.old[{}]", json!(secret)),
            "change": {"actions": actions, "before": before, "after": after,
                "replace_paths": [["keys", secret]], "importing": {"id": secret}}})
    };
    let mut changes = plan["resource_changes"].as_array().cloned().unwrap_or_default();
    changes.push(resource(json!(["create"]), &Value::Null, &values));
    changes.push(resource(json!(["delete", "create"]), &values, &json!({"whole": "other"})));
    plan["resource_changes"] = changes.into();
    plan["resource_drift"] = json!([resource(json!(["update"]), &json!({}), &values)]);
    plan["output_changes"] = json!({"o": {"actions": ["update"], "before": copy, "after": values}});
    plan["action_invocations"] = json!([{"address": "action.a.b", "config_values": values}]);
    plan["checks"] =
        json!([{"status": "fail", "problems": [{"message": format!("got {secret}")}]}]);
    plan["format_version"] = "1.2".into();
    plan
}

pub(super) struct Rendered {
    pub comment: String,
    facts: String,
    stored: String,
}

/// The comment, the JSON and the result.
fn everything_shown(plan: &Value) -> String {
    let Rendered { comment, facts, stored } = rendered(plan, 60_000);
    comment + &facts + &stored
}

pub(super) fn rendered(plan: &Value, bytes: usize) -> Rendered {
    let plan = plan::read(plan.to_string().as_bytes(), &Reading::default(), &mut Masker::default());
    let (unit, origin) = ("unit".into(), Origin::default());
    let results = [UnitResult {
        plan: Some(plan.unwrap()),
        ..UnitResult::new(&unit, &origin, Status::Planned)
    }];
    let manifest = Manifest { units: vec![Expected::bare(&unit)], ..Manifest::new(origin) };
    let run = Run {
        invocation: &crate::rollout::Invocation::Dispatch,
        kind: Kind::Plan,
        manifest: &manifest,
        results: &results,
        url: None,
        given_plans: true,
        not_given: &[],
    };
    let facts = gather(run);
    let stored = serde_json::to_string(&results[0]).unwrap();
    assert_eq!(UnitResult::parse(stored.as_bytes()).unwrap(), results[0]);
    let comment = render(&facts, &Templates::new(Vec::new()).unwrap(), bytes, false).unwrap();
    Rendered { comment, facts: serde_json::to_string(&facts).unwrap(), stored }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_secret_is_hidden_wherever_it_is_copied(
        (lead, core, trail) in ("[ -~\n\té✓]{0,12}", "[A-Z0-9]{8,70}", "[\"\\\\<&${}\n é]{0,6}"),
        source in 0..9_usize,
        wrappings in prop::collection::vec(0..4_usize, 0..3),
    ) {
        let secret = format!("{lead}{core}{trail}");
        // A script around JSON within JSON is beyond any decoding, so scripts are wrapped first.
        let mut wrappings = wrappings;
        wrappings.sort_unstable();
        let copy = wrappings.iter().fold(secret.clone(), |text, how| wrapped(&text, *how));
        let shown = everything_shown(&plan_with_copies(sources(&secret).swap_remove(source), &secret, &copy));
        prop_assert!(shown.contains("a.copy"));
        prop_assert!(!shown.contains(&core[..8]) && !shown.contains(&STANDARD.encode(&copy)), "{shown}");
    }
}

#[test]
fn a_value_that_nothing_marks_is_shown() {
    let shown = everything_shown(&plan_with_copies(json!({}), "PUBLIC_VALUE", "PUBLIC_VALUE"));
    assert!(shown.contains("whole = \"PUBLIC_VALUE\""), "{shown}");
}
