//! Reads the initialised unit's code, remote and generated modules too.

use std::collections::BTreeMap;
use std::env;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use fs_err as fs;
use serde_json::{Value, json};

use super::call::Call;
use crate::discover::is_code;
use crate::engine::job::JobFile;
use crate::engine::overlay;
use crate::plan::CodeFacts;
use crate::preview::Module;
use crate::tree::decode_text;

/// The file in which `init` lists the modules.
pub fn manifest_file(call: &Call) -> PathBuf {
    call.data_dir().join("modules/modules.json")
}

/// The manifest's entries. A unit that calls no module has only its root.
pub fn module_records(call: &Call) -> Vec<Value> {
    let manifest = fs::read(manifest_file(call)).unwrap_or_default();
    match serde_json::from_slice::<Value>(&manifest).unwrap_or_default()["Modules"].take() {
        Value::Array(records) => records,
        _ => vec![json!({ "Key": "", "Source": "", "Dir": "." })],
    }
}

/// Each directory that the manifest names, once, and its code.
pub fn read_modules(root: &Path, records: &[Value]) -> (Vec<PathBuf>, Vec<Module>) {
    let mut keys: BTreeMap<PathBuf, Vec<String>> = BTreeMap::new();
    for record in records {
        if let (Some(key), Some(dir)) = (record["Key"].as_str(), record["Dir"].as_str()) {
            keys.entry(without_dots(&root.join(dir))).or_default().push(key.to_owned());
        }
    }
    let modules = keys.into_iter().map(|(dir, keys)| {
        let files = read_code(&dir);
        (dir, Module { keys, files })
    });
    modules.unzip()
}

/// The text of each file of code in `dir`, by name.
pub fn read_code(dir: &Path) -> BTreeMap<String, String> {
    let files = overlay::entries(dir).filter_map(|path| {
        let name = path.file_name()?.to_str().filter(|name| is_code(name))?;
        Some((name.to_owned(), decode_text(&fs::read(&path).ok()?).into_owned()))
    });
    files.collect()
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            part => plain.push(part),
        }
    }
    plain
}

/// Records what the plan's JSON will not tell. `variable_args` are the plan's `-var=…` and
/// `-var-file=…`.
pub fn record_facts(call: &Call, variable_args: &[String]) -> Result<()> {
    let mut facts = CodeFacts::default();
    for module in read_modules(&call.dir, &module_records(call)).1 {
        for key in &module.keys {
            module.files.iter().for_each(|(name, text)| facts.add_file(key, name, text));
        }
    }
    if facts.has_secret_variables() {
        add_variables(call, variable_args, &mut facts);
    }
    Ok(fs::write(call.job.path(JobFile::CodeFacts), serde_json::to_vec(&facts)?)?)
}

fn add_variables(call: &Call, args: &[String], facts: &mut CodeFacts) {
    for (name, value) in env::vars_os() {
        if let Some(name) = name.to_str().and_then(|name| name.strip_prefix("TF_VAR_")) {
            facts.add_variable(name, &value.to_string_lossy());
        }
    }
    let given = args.iter().filter_map(|arg| arg.trim_start_matches('-').split_once('='));
    let mut files: Vec<_> =
        overlay::entries(&call.dir).filter(|path| is_loaded_unasked(path)).collect();
    for (flag, value) in given {
        if flag == "var-file" {
            files.push(call.dir.join(value));
        } else if let Some((name, value)) = value.split_once('=') {
            facts.add_variable(name, value);
        }
    }
    for file in files {
        // The engine itself reports a file that it cannot read.
        let bytes = fs::read(&file).unwrap_or_default();
        facts.add_var_file(&file.to_string_lossy(), &decode_text(&bytes));
    }
}

fn is_loaded_unasked(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.strip_suffix(".json").unwrap_or(&name);
    stem == "terraform.tfvars" || stem.ends_with(".auto.tfvars")
}
