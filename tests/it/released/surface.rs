//! Flags, the action's inputs and outputs, JSON fields and template variables.

use serde_json::Value;

use super::{BEFORE, fixture, repo_with_results, text_of};
use crate::support::Sandbox;

/// Each line's first word, with the other words.
fn listed(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = text.lines().filter_map(|line| line.split_once(' '));
    lines.flat_map(|(first, rest)| rest.split(' ').map(move |word| (first, word)))
}

#[test]
fn every_flag_is_still_taken() {
    let sandbox = Sandbox::new();
    for (command, flag) in listed(&text_of("flags.txt")) {
        let help = sandbox.tfripple(&[command, "--help"]).success().stdout;
        let mut named = help.lines().flat_map(|line| line.split_whitespace().take(2));
        assert!(named.any(|word| word.trim_end_matches(',') == flag), "{command} {flag}");
    }
}

#[test]
fn the_action_keeps_every_input_and_output() {
    let action: Value = serde_saphyr::from_str(include_str!("../../../action.yml")).unwrap();
    for (kind, name) in listed(&text_of("action.txt")) {
        assert!(action[kind][name].is_object(), "{kind}.{name}");
    }
}

/// Fields may be added, and nothing else may differ.
fn assert_kept(released: &Value, now: Option<&Value>, path: &str) {
    let now = now.unwrap_or_else(|| panic!("{path} is gone"));
    match released {
        Value::Object(fields) => {
            for (name, field) in fields {
                assert_kept(field, now.get(name), &format!("{path}.{name}"));
            }
        }
        Value::Array(items) => {
            assert_eq!(now.as_array().map(Vec::len), Some(items.len()), "{path}");
            for (index, item) in items.iter().enumerate() {
                assert_kept(item, now.get(index), &format!("{path}[{index}]"));
            }
        }
        value => assert_eq!(now, value, "{path}"),
    }
}

#[test]
fn the_json_keeps_every_field_and_value() {
    let repo = repo_with_results(false);
    for command in [&["affected", "--base", BEFORE][..], &["graph"], &["report"]] {
        let released = text_of(&format!("printed/{}.json", command[0]));
        let now = repo.tfripple(&[command, &["--format", "json"]].concat()).success().json();
        assert_kept(&serde_json::from_str(&released).unwrap(), Some(&now), command[0]);
    }
}

/// An undefined variable is an error, so each one that these templates use is still given.
#[test]
fn a_copy_of_the_templates_still_renders() {
    let templates = format!("--templates={}", fixture("templates").display());

    let plan = repo_with_results(false).tfripple(&["report", &templates]).success().stdout;
    let apply = repo_with_results(true).tfripple(&["report", &templates]).success().stdout;

    assert!(text_of("comment.md").contains(plan.trim()), "{plan}");
    assert!(apply.contains("applied") && apply.contains("pending"), "{apply}");
}
