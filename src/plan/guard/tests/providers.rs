//! What providers and other merges do by themselves passes, while the code is the reviewed code.

use super::*;

fn rules(before: &[(u32, &str)], after: &[(u32, &str)]) -> Plan {
    let list = |rules: &[(u32, &str)]| {
        let rules = rules.iter().map(|(port, from)| json!({"port": port, "from": [from]}));
        json!({"ingress": rules.collect::<Value>()})
    };
    update(list(before), list(after))
}

#[test]
fn an_unknown_in_a_set_may_keep_its_value_while_another_item_changes() {
    let before = [(22, "nat"), (443, "a")];
    let review = rules(&before, &[(443, "b"), (22, "?")]);
    assert!(passes(&rules(&before, &[(22, "nat"), (443, "b")]), &review));
    assert!(passes(&rules(&before, &[(22, "other"), (443, "b")]), &review));
    assert!(!passes(&rules(&before, &[(22, "nat"), (443, "c")]), &review));
    assert!(!passes(&rules(&before, &[(22, "nat"), (22, "all"), (443, "b")]), &review));
    assert!(!passes(&rules(&before, &[(23, "nat"), (443, "b")]), &review));
}

#[test]
fn a_wholly_unknown_item_leaves_a_partly_known_one_its_partner() {
    let review = create(json!({"l": ["?", {"a": 1, "b": "?"}, "x"]}));
    assert!(passes(&create(json!({"l": [{"a": 1, "b": 2}, "x", {"a": 9}]})), &review));
}

#[test]
fn two_merges_may_each_add_an_item() {
    let [old, one, two] = [(22, "a"), (80, "a"), (443, "a")];
    let (first, second) = (rules(&[old], &[old, one]), rules(&[old], &[old, two]));
    assert!(passes(&rules(&[old, one], &[old, one, two]), &second));
    assert!(beyond_with(&rules(&[old], &[old, one, two]), &[&first, &second], &[]).is_empty());
    assert!(!passes(&rules(&[old], &[old, one, two]), &second));
    // It would remove an item that no review removed.
    assert!(!passes(&rules(&[old, one], &[one, two]), &second));
}

#[test]
fn known_blocks_that_pass_each_other_are_a_list_whose_order_matters() {
    let [deny, allow] = [(1, "deny"), (2, "allow")];
    assert!(!passes(&rules(&[], &[allow, deny]), &rules(&[], &[deny, allow])));
}

#[test]
fn a_secret_within_a_block_may_change_only_as_reviewed() {
    let before = json!({"db": [{"size": 1, "key": "old secret"}]});
    let with = |key| update(before.clone(), json!({"db": [{"size": 2, "key": key}]}));
    assert!(!passes(&with("new secret"), &with("old secret")));
}

#[test]
fn null_matches_an_empty_value_in_new_objects_and_outputs() {
    let new_output = |after| output(Action::Create, json!(null), json!({"x": after}));
    for empty in [json!(""), json!([]), json!({}), json!(false), json!(0)] {
        assert!(passes(&create(json!({"x": empty})), &create(json!({"x": null}))));
        assert!(passes(&new_output(empty.clone()), &new_output(json!(null))));
        let refreshed = output(Action::Update, json!({"x": null}), json!({"x": empty}));
        assert!(passes(&refreshed, &Plan::default()));
    }
    assert!(!passes(&create(json!({"x": true})), &create(json!({"x": null}))));
    assert!(!passes(&create(json!({"x": null})), &create(json!({"x": false}))));
    assert!(!passes(&create(json!({"env": {"A": ""}})), &create(json!({"env": {}}))));
}

#[test]
fn a_json_text_is_compared_by_its_structure() {
    let with = |policy: &str| create(json!({"policy": policy}));
    let review = with(r#"{"Effect":"Allow","Action":["a"]}"#);
    assert!(passes(&with("{\n \"Action\": [\"a\"],\n \"Effect\": \"Allow\"\n}"), &review));
    assert_eq!(
        beyond(&with(r#"{"Effect":"Allow","Action":["*"]}"#), &review),
        [r#"a.b policy.Action[0]: reviewed "a", now "*""#]
    );
}

#[test]
fn a_volatile_tag_is_volatile_in_tags_all() {
    let volatile = ["*.tags.At"];
    let with = |at, env| create(json!({"tags": {"At": at}, "tags_all": {"At": at, "Env": env}}));
    assert!(beyond_with(&with(2, "dev"), &[&with(1, "dev")], &volatile).is_empty());
    assert_eq!(beyond_with(&with(2, "prod"), &[&with(1, "dev")], &volatile).len(), 1);

    let before = json!({"tags": {"At": 1}, "tags_all": {"At": 1}});
    let stamped = update(before, json!({"tags": "?", "tags_all": "?"}));
    assert!(beyond_with(&stamped, &[], &volatile).is_empty());
}

#[test]
fn another_merge_may_change_the_other_keys_of_a_map_output() {
    let map = |x, y| json!({"x": x, "y": y});
    let review = output(Action::Update, map(1, 1), map(1, 2));
    assert!(passes(&output(Action::Update, map(2, 1), map(2, 2)), &review));
    assert_eq!(
        beyond(&output(Action::Update, map(1, 1), map(2, 2)), &review),
        ["output.o x: reviewed no change, now 2"]
    );
}

#[test]
fn the_hidden_part_of_a_text_matches_any_text() {
    let with = |url: &str| create(json!({"url": url}));
    assert!(passes(&with("db://me@host"), &with("db://(sensitive)@host")));
    assert!(!passes(&with("db://me@evil"), &with("db://(sensitive)@host")));
}

#[test]
fn a_held_set_names_the_edit_and_not_the_rules_that_it_moved() {
    let before = [(22, "b"), (443, "c")];
    assert_eq!(
        beyond(
            &rules(&before, &[(443, "all"), (22, "b")]),
            &rules(&before, &[(22, "b"), (443, "d")])
        ),
        [r#"a.b ingress[0].from[0]: reviewed "d", now "all""#]
    );
}

#[test]
fn a_difference_deep_in_single_blocks_is_found_at_once() {
    let nested = |leaf| (0..40).fold(json!(leaf), |inner, _| json!({"statement": [inner]}));
    assert_eq!(beyond(&update(nested(1), nested(3)), &update(nested(1), nested(2))).len(), 1);
}
