//! What passes when the code is not the code that was reviewed.

use super::*;

fn unproven(fresh: &Plan, review: &Plan) -> Vec<String> {
    beyond_under(Coverage::UnreviewedCode, fresh, &[review], &[])
}

#[test]
fn known_visible_and_equal_values_pass() {
    let before = json!({"n": 1, "key": "old secret", "l": [], "url": "u:(sensitive)"});
    let after = json!({"n": 2, "key": "old secret", "l": [{"a": null}], "url": "u:(sensitive)"});
    let change = update(before, after);
    assert_eq!(unproven(&change, &change), [""; 0]);
    let destroy = plan(Action::Destroy, json!({"id": "1"}), json!(null));
    assert_eq!(unproven(&destroy, &destroy), [""; 0]);
}

#[test]
fn an_unknown_or_hidden_value_matches_nothing() {
    let with = |after| update(json!({"x": "old"}), json!({"x": after}));
    for reviewed in ["?", "new secret", "user:(sensitive)"] {
        for fresh in ["?", "new secret", "user:(sensitive)", "user:me"] {
            assert_eq!(unproven(&with(fresh), &with(reviewed)).len(), 1, "{reviewed}, {fresh}");
        }
    }
}

#[test]
fn a_real_difference_comes_before_the_doubts_which_take_one_line() {
    let with = |size| create(json!({"arn": "?", "id": "?", "key": "new secret", "size": size}));
    let doubts =
        "a.b arn, id, key: reviewed unknown or hidden, now made by code that no review saw";
    assert_eq!(unproven(&with(2), &with(1)), ["a.b size: reviewed 1, now 2", doubts]);
}

#[test]
fn what_providers_do_is_a_difference_too() {
    let with = |after| update(json!({"x": 0}), json!({"x": after}));
    for (reviewed, fresh) in [(json!(null), json!([])), (json!("[1,2]"), json!("[1, 2]"))] {
        assert!(passes(&with(fresh.clone()), &with(reviewed.clone())));
        assert_eq!(unproven(&with(fresh), &with(reviewed)).len(), 1);
    }
}

#[test]
fn undoing_drift_is_still_a_difference() {
    let with = |size| update(json!({"x": 1, "size": size}), json!({"x": 2, "size": 3}));
    assert_eq!(unproven(&with(9), &with(3)), ["a.b size: reviewed no change, now 3"]);
}

fn document(actions: &str, resources: &str, effect: Value) -> Value {
    json!({"statement": [{"actions": [actions], "resources": [resources], "effect": effect}]})
}

#[test]
fn the_known_arguments_of_a_deferred_data_source_are_compared() {
    let read = |actions| plan(Action::Read, json!(null), document(actions, "?", json!(null)));
    assert!(passes(&read("s3:GetObject"), &read("s3:GetObject")));
    let widened = [r#"a.b statement[0].actions[0]: reviewed "s3:GetObject", now "*""#];
    assert_eq!(beyond(&read("*"), &read("s3:GetObject")), widened);

    let read_already = |actions| {
        let blocks = value(document(actions, "arn", json!("Allow")));
        Plan { data_blocks: [("a.b".to_owned(), blocks)].into(), ..Plan::default() }
    };
    assert!(passes(&read_already("s3:GetObject"), &read("s3:GetObject")));
    assert_eq!(beyond(&read_already("*"), &read("s3:GetObject")), widened);

    let name = |plan| digest(&UnitId::from("u"), &plan, &Providers::new(), &[]);
    assert_ne!(name(read("*")), name(read("s3:GetObject")));
}
