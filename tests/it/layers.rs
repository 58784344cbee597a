//! Imports flow as docs/architecture.md says.

use std::fs;
use std::path::{Path, PathBuf};

const GROUND: &[&str] = &["model", "diagnostic", "tree"];
const PURE: &[&str] = &[
    "hcl",
    "config",
    "discover",
    "graph",
    "select",
    "schedule",
    "plan",
    "preview",
    "rollout",
    "check",
    "report",
    "workflows",
    "yaml",
    "atlantis",
    "wire",
];
const ADAPTERS: &[&str] = &["git", "github", "actions", "engine"];

const LIBRARIES: &[(&str, &[&str])] = &[
    ("git2", &["git"]),
    ("octocrab", &["github"]),
    ("tokio", &["github"]),
    ("petgraph", &["graph"]),
    ("hcl_edit", &["hcl"]),
    ("serde_saphyr", &["config", "yaml"]),
    ("minijinja", &["report", "workflows"]),
];

fn files_below(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

/// Each source file's path, its top module, and its code without tests.
fn sources() -> Vec<(String, String, String)> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let sources = files_below(&src).into_iter().filter_map(|path| {
        let name = path.strip_prefix(&src).unwrap().to_str().unwrap().to_owned();
        let is_code =
            name.ends_with(".rs") && !name.contains("tests") && !name.contains("with_tools");
        let text = fs::read_to_string(&path).ok().filter(|_| is_code)?;
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned();
        Some((name.clone(), name.split(['/', '.']).next().unwrap().to_owned(), code))
    });
    sources
        .filter(|(_, module, _)| !["lib", "main", "fuzzing"].contains(&module.as_str()))
        .collect()
}

/// The top modules that `code` names, as `crate::a` or within `crate::{a, b}`.
fn imports(code: &str) -> Vec<&str> {
    let paths = code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split(';').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    paths
        .filter_map(|path| path.trim_start().split(|c: char| !c.is_alphanumeric()).next())
        .collect()
}

#[test]
fn modules_import_only_from_their_layer_and_below() {
    for (name, module, code) in sources() {
        let forbidden = match module.as_str() {
            module if GROUND.contains(&module) => [PURE, ADAPTERS, &["commands"]].concat(),
            module if PURE.contains(&module) || ADAPTERS.contains(&module) => {
                [ADAPTERS, &["commands"]].concat()
            }
            "commands" => continue,
            other => panic!("`{other}` is in no layer"),
        };
        let wrong = imports(&code)
            .into_iter()
            .find(|import| *import != module && forbidden.contains(import));
        assert_eq!(wrong, None, "in {name}");
    }
}

#[test]
fn pure_modules_do_no_io() {
    for (name, _, code) in sources()
        .into_iter()
        .filter(|(_, module, _)| [GROUND, PURE].concat().contains(&module.as_str()))
    {
        for effect in
            ["std::fs", "std::env", "std::process", "std::net", "Instant", "SystemTime", "println!"]
        {
            assert!(!code.contains(effect), "{name} uses {effect}");
        }
    }
}

#[test]
fn each_library_stays_behind_its_module() {
    for (name, module, code) in sources() {
        for (library, homes) in LIBRARIES {
            assert!(
                homes.contains(&module.as_str()) || !code.contains(&format!("{library}::")),
                "{name} uses {library}"
            );
        }
    }
}
