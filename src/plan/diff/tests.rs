use serde_json::{Value, json};

use super::*;

/// Each change as `within | path: before > after # remark`.
fn diff(before: Value, after: Value) -> Vec<String> {
    let action = if before.is_null() { Action::Create } else { Action::Update };
    let [before, after] = [before, after].map(|side| serde_json::from_value(side).unwrap());
    let changes =
        ResourceChange { action, before, after, ..Default::default() }.attribute_changes();
    let spelt = changes.into_iter().filter(|change| change.noise.is_none()).map(|change| {
        let within: String = change.within.iter().map(|block| format!("{block} | ")).collect();
        let remark = change.remark.map(|remark| format!(" # {remark}")).unwrap_or_default();
        let [before, after] = [change.before, change.after].map(Option::unwrap_or_default);
        let values = if change.lines.is_empty() {
            format!("{before} > {after}")
        } else {
            change.lines.join("|")
        };
        format!("{within}{}: {values}{remark}", change.path)
    });
    spelt.collect()
}

#[test]
fn leaves_out_what_stays() {
    let changes = diff(
        json!({"id": "a", "tags": {"Name": "x", "cost centre": "1"}, "gone": true}),
        json!({"id": "a", "tags": {"Name": "x", "cost centre": "2"}, "new": []}),
    );
    assert_eq!(changes, ["gone: true > ", "new:  > []", r#"tags["cost centre"]: "1" > "2""#]);
}

#[test]
fn an_inserted_item_does_not_shift_the_others() {
    let changes = diff(json!({"l": [1, 2, 3, 4]}), json!({"l": [0, 1, 2, 4]}));
    assert_eq!(changes, ["l[0]:  > 0", "l[2]: 3 > "]);
}

#[test]
fn a_long_text_is_compared_by_line() {
    let changes = diff(json!({"t": "a\nb\nc\nd\ne\nf\n"}), json!({"t": "a\nb\nc\nd\nE\nf\n"}));
    assert_eq!(changes, ["t: …| c| d|-e|+E| f"]);
    assert_eq!(diff(json!({"t": "a\nb"}), json!({"t": "a\nb\n"})), ["t:  a| b|+"]);
}

#[test]
fn two_edits_among_thousands_of_lines_are_two_hunks() {
    for period in [usize::MAX, 7] {
        let text = |edited: &[usize]| -> String {
            let line =
                |n| if edited.contains(&n) { "new\n".into() } else { format!("{}\n", n % period) };
            (0..3000).map(line).collect()
        };
        let lines = align::lines(&text(&[]), &text(&[10, 2900]));
        assert_eq!(lines.iter().filter(|line| line.starts_with(['+', '-'])).count(), 4);
    }
}

#[test]
fn a_changed_statement_comes_with_its_effect_and_resource() {
    let statement =
        |action, resource| json!({"Effect": "Allow", "Action": action, "Resource": resource});
    let policy = |statements: Value| json!({"p": json!({"Statement": statements}).to_string()});
    let changes = diff(
        policy(json!([statement("a", "old"), statement("get", "logs")])),
        policy(json!([statement("*", "logs")])),
    );
    let widened = r#"jsondecode(p).Statement[0] (was [1]): Effect = "Allow", Resource = "logs" | jsondecode(p).Statement[0].Action: "get" > "*""#;
    assert_eq!(changes.last().unwrap(), widened);
    let changes = diff(policy(statement("get", "logs")), policy(statement("*", "logs")));
    assert!(changes[0].contains(r#"Effect = "Allow", Resource = "logs""#), "{changes:?}");
}

#[test]
fn a_change_of_layout_alone_says_so() {
    assert_eq!(
        diff(json!({"p": "[1,2]"}), json!({"p": "[1, 2]"})),
        [r#"p: "[1,2]" > "[1, 2]" # only the layout of its JSON changes"#]
    );
    assert!(diff(json!({"p": "a\r\nb"}), json!({"p": "a\nb"}))[0].ends_with("line ends change"));
}

fn rules(rules: &[(u32, &str)]) -> Value {
    let rule = |(port, from): &(u32, &str)| json!({"from_port": port, "cidr": from, "self": []});
    json!({"r": rules.iter().map(rule).collect::<Value>()})
}

#[test]
fn a_port_that_stays_open_is_not_shown_as_changed() {
    let changes = diff(rules(&[(22, "a"), (443, "b")]), rules(&[(443, "c"), (8080, "a")]));
    let expected = [
        r#"r[0].cidr: "a" > "#,
        "r[0].from_port: 22 > ",
        r#"r[0] (was [1]): from_port = 443 | r[0].cidr: "b" > "c""#,
        r#"r[1].cidr:  > "a""#,
        "r[1].from_port:  > 8080",
    ];
    assert_eq!(changes, expected);
}

#[test]
fn a_block_that_only_moves_says_so() {
    let changes =
        diff(rules(&[(1, "a"), (2, "a"), (3, "a")]), rules(&[(3, "a"), (1, "a"), (2, "a")]));
    assert!(
        matches!(&changes[..], [only] if only.ends_with("# moved here from [2]")),
        "{changes:?}"
    );
}

#[test]
fn a_hidden_value_in_a_block_that_moved_may_have_changed() {
    let user = |name| json!({"name": name, "key": {"$sensitive": "same"}});
    let changes = diff(json!({"u": [user("a"), user("b")]}), json!({"u": [user("b")]}));
    assert!(changes.last().unwrap().ends_with("(sensitive) # perhaps unchanged"), "{changes:?}");
}

#[test]
fn a_create_leaves_out_empty_values_and_repeated_tags() {
    let after = json!({"a": "", "b": [], "c": {}, "off": false, "block": [{"x": ""}], "p": "{\"k\":[]}",
        "tags": {"Name": "n"}, "tags_all": {"Name": "n", "Team": "t"}});
    let expected = [
        r#"block[0]:  > {x = ""}"#,
        "off:  > false",
        "jsondecode(p).k:  > []",
        r#"tags.Name:  > "n""#,
        r#"tags_all.Team:  > "t""#,
    ];
    assert_eq!(diff(Value::Null, after), expected);
}

#[test]
fn a_rule_that_the_provider_only_plans_anew_is_not_shown() {
    let rule = |port, from, unset: Value, zero: Value| json!({"from_port": port, "cidr": from, "description": unset, "icmp_code": zero});
    let stored = |port, from| rule(port, from, json!(""), json!(0));
    let planned = |port, from| rule(port, from, Value::Null, Value::Null);
    let changes = diff(
        json!({"r": [stored(22, "a"), stored(443, "a")]}),
        json!({"r": [planned(22, "a"), planned(443, "b")]}),
    );
    assert_eq!(changes, [r#"r[1]: from_port = 443 | r[1].cidr: "a" > "b""#]);
}

#[test]
fn blocks_that_swap_places_say_so_though_their_unset_fields_differ() {
    let block = |name, unset: Value| json!({"name": name, "note": unset});
    let changes = diff(
        json!({"b": [block("deny", json!("")), block("allow", json!(""))]}),
        json!({"b": [block("allow", Value::Null), block("deny", Value::Null)]}),
    );
    assert!(matches!(&changes[..], [only] if only.contains("# moved here")), "{changes:?}");
}
