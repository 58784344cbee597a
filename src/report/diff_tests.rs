//! For any two values that differ, the comment shows the difference or says that it left some out.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::tests::rendered;

/// Texts of many words, on one line or on many, so that an edit can lie far into either.
fn text() -> impl Strategy<Value = String> {
    let separator = prop::sample::select(vec![" ", "\n", "", ",", " é "]);
    prop_oneof![
        4 => "[a-c ]{0,6}",
        1 => (1..900_usize, 1..9_usize, separator).prop_map(|(words, period, separator)| {
            (0..words).map(|n| format!("w{}", n % period)).collect::<Vec<_>>().join(separator)
        }),
    ]
}

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        1 => Just(Value::Null),
        1 => any::<bool>().prop_map(Value::from),
        1 => (0..3).prop_map(Value::from),
        4 => text().prop_map(Value::from),
    ];
    let key = prop::sample::select(vec!["name", "from_port", "Effect", "tags", "a b", "x"]);
    leaf.prop_recursive(4, 24, 4, move |inner| {
        let object =
            prop::collection::btree_map(key.clone(), inner.clone(), 0..4).prop_map(|it| json!(it));
        prop_oneof![
            2 => prop::collection::vec(inner, 0..4).prop_map(Value::from),
            2 => prop::collection::vec(object.clone(), 0..4).prop_map(Value::from),
            2 => object.clone(),
            1 => object.prop_map(|object| object.to_string().into()),
        ]
    })
}

/// Puts `word` somewhere in `value`: within a text, in place of a plain value, or as a new item.
fn plant(value: &mut Value, way: &[Index], word: &str) {
    let Some((step, rest)) = way.split_first() else { return *value = json!([value, word]) };
    match value {
        Value::String(text) if text.starts_with('{') => {
            let mut inner = serde_json::from_str(text).unwrap();
            plant(&mut inner, rest, word);
            *text = inner.to_string();
        }
        Value::String(text) => {
            let is_free = |at: &usize| {
                text.is_char_boundary(*at)
                    && !text[*at..].starts_with(|c: char| c.is_ascii_uppercase())
            };
            let places: Vec<_> = (0..=text.len()).filter(is_free).collect();
            text.insert_str(*step.get(&places), word);
        }
        Value::Array(items) => match step.index(items.len() + 1) {
            at if at < items.len() => plant(&mut items[at], rest, word),
            _ => items.insert(0, word.into()),
        },
        Value::Object(fields) => match step.index(fields.len() + 1) {
            at if at < fields.len() => plant(fields.values_mut().nth(at).unwrap(), rest, word),
            _ => drop(fields.insert(word.to_lowercase(), word.into())),
        },
        _ => *value = word.into(),
    }
}

/// The comment on an update of one attribute.
fn comment(before: &Value, after: &Value, bytes: usize) -> String {
    let change = json!({"actions": ["update"], "before": {"v": before}, "after": {"v": after}});
    let plan = json!({"format_version": "1.2", "resource_changes": [{"address": "a.b", "change": change}]});
    rendered(&plan, bytes).comment
}

/// The lines below the resource's own that begin with one of `signs`.
fn marked(comment: &str, signs: [char; 2]) -> String {
    let is_marked = |line: &&str| line.starts_with(signs) && line[1..].starts_with("   ");
    comment.lines().filter(is_marked).collect::<Vec<_>>().join("\n")
}

fn admits_a_cut(comment: &str) -> bool {
    comment.contains("more characters left out") || comment.contains("Left out to fit")
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_edit_is_shown_or_said_to_be_left_out(
        plain in value(),
        ways in prop::collection::vec(prop::collection::vec(any::<Index>(), 8), 1..4),
        bytes in prop_oneof![4 => Just(60_000_usize), 1 => Just(900)],
    ) {
        let words = &["ONE", "TWO", "SIX"][..ways.len()];
        let mut edited = plain.clone();
        ways.iter().zip(words).for_each(|(way, word)| plant(&mut edited, way, word));

        let (adding, removing) = (comment(&plain, &edited, bytes), comment(&edited, &plain, bytes));
        for word in words {
            prop_assert!(marked(&adding, ['+', '!']).contains(word) || admits_a_cut(&adding), "{adding}");
            prop_assert!(marked(&removing, ['-', '!']).contains(word) || admits_a_cut(&removing), "{removing}");
        }
    }

    #[test]
    fn any_two_values_that_differ_read_differently(before in value(), after in value()) {
        prop_assume!(before != after);
        let comment = comment(&before, &after, 60_000);
        let side = |sign| marked(&comment, [sign; 2]).lines().map(|line| line[1..].to_owned()).collect::<Vec<_>>();
        prop_assert!(!side('!').is_empty() || side('-') != side('+') || admits_a_cut(&comment), "{comment}");
    }
}

#[test]
fn two_edits_far_apart_in_one_line_need_no_cut() {
    for filler in ["--flag=value ", "QUJD"] {
        let line = |one, two| json!([filler.repeat(900), one, filler.repeat(40), two].concat());
        let comment = comment(
            &line("old".into(), "private".into()),
            &line("new".into(), "public".into()),
            60_000,
        );
        let added = marked(&comment, ['+'; 2]);
        assert!(
            added.contains("new") && added.contains("public") && !admits_a_cut(&comment),
            "{comment}"
        );
    }
}

#[test]
fn an_edit_late_in_a_long_line_shows_though_a_line_is_added_before_it() {
    let long = "--flag=value ".repeat(300);
    let (before, after) = (format!("a\n{long}old\nz\n"), format!("a\nset -e\n{long}new\nz\n"));
    let comment = comment(&before.into(), &after.into(), 60_000);
    assert!(marked(&comment, ['+'; 2]).contains("new") && !admits_a_cut(&comment), "{comment}");
}

#[test]
fn a_null_key_beside_another_edit_is_shown() {
    let (before, after) = (json!({"a": 1}), json!({"a": 2, "b": null}));
    assert!(comment(&before, &after, 60_000).contains("+     v.b = null"));
    let [before, after] = [after, before].map(|side| side.to_string().into());
    assert!(comment(&before, &after, 60_000).contains("-     jsondecode(v).b = null"));
}

#[test]
fn a_change_that_cannot_be_seen_is_spelt_out() {
    let comment = comment(&"an admin".into(), &"an\u{a0}ad\u{200b}min".into(), 60_000);
    assert!(comment.contains(r#""an admin" → "an\u{a0}ad\u{200b}min""#), "{comment}");
}

#[test]
fn a_short_list_in_another_order_is_shown_whole() {
    let comment = comment(&json!([1, 2, 3]), &json!([3, 2, 1]), 60_000);
    assert!(comment.contains("v = [1, 2, 3] → [3, 2, 1]"), "{comment}");
}
