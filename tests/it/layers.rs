//! Imports flow as docs/architecture.md says.

use std::fs;
use std::path::{Path, PathBuf};

/// Each may import only those before it.
const PURE: &[&str] = &[
    "text",
    "fault",
    "model",
    "diagnostic",
    "tree",
    "yaml",
    "hcl",
    "config",
    "discover",
    "graph",
    "select",
    "schedule",
    "plan",
    "wire",
    "preview",
    "rollout",
    "ledger",
    "command",
    "workflows",
    "check",
    "atlantis",
    "report",
];
const ADAPTERS: &[&str] = &["ci", "engine", "forge", "git", "store"];

const LIBRARIES: &[(&str, &[&str])] = &[
    ("clap", &["cli"]),
    ("git2", &["git"]),
    ("octocrab", &["forge"]),
    ("reqwest", &["forge", "system"]),
    ("tokio", &["forge", "system"]),
    ("fs_err", &["ci", "cli", "engine", "git", "store", "system"]),
    ("encoding_rs", &["tree"]),
    ("petgraph", &["graph"]),
    ("hcl_edit", &["hcl"]),
    ("granit_parser", &["yaml"]),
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
    let names =
        paths.filter_map(|path| path.trim_start().split(|c: char| !c.is_alphanumeric()).next());
    names.filter(|name| name.starts_with(char::is_lowercase) && *name != "self").collect()
}

#[test]
fn modules_import_only_from_their_layer_and_below() {
    for (name, module, code) in sources() {
        let allowed = match (module.as_str(), PURE.iter().position(|pure| *pure == module)) {
            (_, Some(position)) => PURE[..position].to_vec(),
            ("app" | "system", _) => PURE.to_vec(),
            ("cli", _) => continue,
            (adapter, _) if ADAPTERS.contains(&adapter) => {
                let beyond_ports = code.replace("crate::app::ports", "").contains("crate::app");
                assert!(!beyond_ports, "{name} imports more of `app` than its ports");
                [PURE, &["system", "app"]].concat()
            }
            (other, _) => panic!("`{other}` is in no layer"),
        };
        let is_wrong = |import: &&str| *import != module && !allowed.contains(import);
        assert_eq!(imports(&code).into_iter().find(is_wrong), None, "in {name}");
    }
}

#[test]
fn the_use_cases_and_the_pure_modules_name_no_variable_of_github() {
    for (name, module, code) in sources() {
        if module == "app" || PURE.contains(&module.as_str()) {
            assert!(!code.contains("GITHUB_"), "in {name}");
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
