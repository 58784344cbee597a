//! Holds the evaluator and the functions to `tofu console`.

use std::io::Write;
use std::process::{Command, Stdio};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::hcl::{self, EmptyScope, Value, partial};

#[path = "../../../tests/it/support/tools.rs"]
mod tools;

const EXPRESSIONS: &str = include_str!("../../../tests/fixtures/expressions.txt");

/// The JSON of the expression's value in a list, or a word if it fails.
fn spelled(expression: &str) -> String {
    format!("try(jsonencode([{expression}]), \"fails\")")
}

fn by_tofu(expressions: &[&str]) -> Vec<String> {
    let dir = tempfile::tempdir().unwrap();
    let mut console = Command::new(tools::program("tofu"))
        .arg("console")
        .current_dir(&dir)
        .env_clear()
        .env("HOME", dir.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let all: Vec<_> = expressions.iter().map(|expression| spelled(expression)).collect();
    let mut input = console.stdin.take().unwrap();
    writeln!(input, "base64encode(jsonencode([{}]))", all.join(", ")).unwrap();
    drop(input);
    let printed = String::from_utf8(console.wait_with_output().unwrap().stdout).unwrap();
    serde_json::from_slice(&BASE64_STANDARD.decode(printed.trim().trim_matches('"')).unwrap())
        .unwrap()
}

fn by_us(expression: &str) -> Value {
    let document = hcl::parse(&format!("value = {}\n", spelled(expression)));
    assert_eq!(document.error, None, "{expression}");
    hcl::evaluate(&document.body.attributes[0].value, &EmptyScope::default(), &[])
}

#[test]
fn expressions_have_the_values_that_tofu_gives() {
    let lines: Vec<_> =
        EXPRESSIONS.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let expressions: Vec<_> =
        lines.iter().map(|line| line.trim_start_matches(['?', '~'])).collect();
    let theirs = by_tofu(&expressions);
    assert_eq!(theirs.len(), lines.len());

    let mut differences = Vec::new();
    for ((line, expression), theirs) in lines.iter().zip(expressions).zip(theirs) {
        let ours = by_us(expression);
        let agrees = if line.starts_with("? ") {
            let mut texts = ours.alternatives().iter().filter_map(Value::to_text);
            texts.any(|text| partial::may_equal(&text, &theirs))
        } else if line.starts_with("~ ") {
            ours.as_str().is_some_and(|ours| ours.replace('"', "") == theirs.replace('"', ""))
        } else {
            ours.as_str() == Some(&theirs)
        };
        if !agrees {
            differences.push(format!("{line}\n    tofu: {theirs}\n    ours: {ours:?}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
