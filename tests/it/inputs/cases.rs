//! Small repositories with known answers. tests/fixtures/cases/README.md gives their format.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::Sandbox;

struct Section<'a> {
    kind: &'a str,
    path: &'a str,
    target: Option<&'a str>,
    body: String,
}

fn sections(text: &str) -> Vec<Section<'_>> {
    let mut sections: Vec<Section> = Vec::new();
    for line in text.lines() {
        if let Some(header) = line.strip_prefix("-- ").and_then(|line| line.strip_suffix(" --")) {
            let (kind, rest) = header.split_once(' ').unwrap_or((header, ""));
            let (path, target) =
                rest.split_once(" -> ").map_or((rest, None), |(path, target)| (path, Some(target)));
            sections.push(Section { kind, path, target, body: String::new() });
        } else if let Some(section) = sections.last_mut() {
            section.body +=
                &format!("{}\n", line.replace("<BOM>", "\u{feff}").replace("<CR>", "\r"));
        }
    }
    sections
}

fn commit(sandbox: &Sandbox, sections: &[Section], kinds: &[&str]) {
    for section in sections.iter().filter(|section| kinds.contains(&section.kind)) {
        let path = sandbox.root().join(section.path);
        match (section.kind, section.target) {
            ("delete", _) => drop(sandbox.git(&["rm", "-r", "--", section.path])),
            ("move", Some(target)) => {
                fs::create_dir_all(sandbox.root().join(target).parent().unwrap()).unwrap();
                sandbox.git(&["mv", "--", section.path, target]);
            }
            (_, target) => {
                let _ = fs::remove_file(&path);
                sandbox.write(section.path, &section.body);
                if let Some(target) = target {
                    fs::remove_file(&path).unwrap();
                    std::os::unix::fs::symlink(target, &path).unwrap();
                }
            }
        }
    }
    sandbox.commit(&[]);
}

pub fn read(name: &str) -> String {
    fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/cases/{name}.txt")),
    )
    .unwrap()
}

pub fn build(text: &str) -> Sandbox {
    let (sandbox, sections) = (Sandbox::new(), sections(text));
    commit(&sandbox, &sections, &["base"]);
    sandbox.git(&["branch", "change"]);
    commit(&sandbox, &sections, &["main"]);
    sandbox.git(&["checkout", "change"]);
    commit(&sandbox, &sections, &["head", "delete", "move"]);
    sandbox
}

/// How the answer differs from the case's, if it does.
fn fault(text: &str) -> Option<String> {
    let expected = sections(text).into_iter().find(|section| section.kind == "expect").unwrap();
    let want: Value = serde_json::from_str(&expected.body).unwrap();
    let sandbox = build(text);
    let ran = sandbox.tfripple(&["affected", "--base", "main", "--format", "json"]);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    if ran.code.map(i64::from) != want["exit"].as_i64().or(Some(0)) {
        return Some(format!("exit {:?}: {}", ran.code, ran.stderr));
    }
    let mut said = ran.stderr.clone();
    if ran.code == Some(0) {
        let got = ran.json();
        said += &got["diagnostics"].to_string();
        if got["waves"] != want["waves"]
            || got["removed"] != *want.get("removed").unwrap_or(&json!([]))
        {
            return Some(format!(
                "waves {}, removed {}\n{}",
                got["waves"], got["removed"], ran.stderr
            ));
        }
        for (id, run) in want["run"].as_object().into_iter().flatten() {
            let unit = got["units"].as_array().unwrap().iter().find(|unit| unit["id"] == **id);
            let got = &unit.unwrap()["run"];
            if run.as_object().unwrap().iter().any(|(key, value)| got[key] != *value) {
                return Some(format!("{id} is run with {got}"));
            }
        }
    }
    let texts = |key: &str| {
        want[key]
            .as_array()
            .into_iter()
            .flatten()
            .map(|text| text.as_str().unwrap())
            .collect::<Vec<_>>()
    };
    let missing = texts("says")
        .into_iter()
        .find(|text| !said.contains(text))
        .map(|text| format!("never says `{text}`: {said}"));
    missing.or(texts("never")
        .into_iter()
        .find(|text| said.contains(text))
        .map(|text| format!("says `{text}`: {said}")))
}

fn names() -> Vec<String> {
    let files =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/cases")).unwrap();
    let names = files.filter_map(|file| {
        Some(file.unwrap().file_name().to_str()?.strip_suffix(".txt")?.to_owned())
    });
    names.collect()
}

fn hold(prefixes: &[&str]) {
    let names = names().into_iter();
    let names: Vec<_> =
        names.filter(|name| prefixes.iter().any(|prefix| name.starts_with(prefix))).collect();
    assert!(!names.is_empty());
    let faults: Vec<_> =
        names.iter().filter_map(|name| Some(format!("{name}: {}", fault(&read(name))?))).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn inputs_select_their_units() {
    hold(&["input-", "lock-", "quiet-", "saved-"]);
}

#[test]
fn edges_select_and_order_dependents() {
    hold(&["atlantis-", "config-", "order-", "stack-", "state-"]);
}

#[test]
fn units_get_their_settings_or_say_why_not() {
    hold(&["env-"]);
}

#[test]
fn look_ups_order_units_and_select_what_a_change_reaches() {
    hold(&["lookup-"]);
}

#[test]
fn selection_by_value_leaves_units_out() {
    hold(&["value-"]);
}

#[test]
fn every_case_is_run() {
    let prefixes =
        "input lock quiet saved atlantis config order stack state env removed lookup value";
    for name in names() {
        assert!(
            prefixes.split(' ').any(|prefix| name.starts_with(&format!("{prefix}-"))),
            "{name}"
        );
    }
}

#[test]
fn only_deleted_configuration_is_a_removal() {
    hold(&["removed-"]);
}
