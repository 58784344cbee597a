//! Plans a workspace that does not exist yet, without creating it.
//!
//! Most backends write an empty state for a new workspace as soon as `init` selects it, which a
//! read-only role may not do. Such a unit is initialised with no backend, and planned in a view
//! whose backend is an empty local one.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use serde_json::{Value, json};

use super::call::Call;
use super::code;
use crate::engine::{LOCK_FILE, overlay};
use crate::hcl::{self, Budget, EmptyScope, JsonKind};
use crate::system::{self, files::write_whole};

/// The file of the data directory in which `init` records the backend.
pub const RECORD: &str = "terraform.tfstate";

/// Sorts after a person's own override files, so that it wins.
const OVERRIDE_FILE: &str = "zzz_tfripple_backend_override.tf";

/// These write nothing for the `default` workspace, so that one can be selected to list the others.
const LIST_FREELY: [&str; 3] = ["consul", "pg", "s3"];

/// These have their own rules for workspaces, or none.
const NEVER_REPLACED: [&str; 4] = ["cloud", "http", "local", "remote"];

/// Whether an earlier call has found that the workspace does not exist.
pub fn is_new(call: &Call) -> bool {
    fs::read(call.job.cached_workspace(call.place)).is_ok_and(|record| !record.is_empty())
}

/// As [`Call::init`], but a run that only plans leaves a new workspace uncreated.
pub fn init(call: &Call) -> Result<u8> {
    let args = &call.place.init_args;
    let name = call.place.workspace.clone().or_else(|| system::variable("TF_WORKSPACE"));
    let Some(name) = name.filter(|name| call.job.is_read_only && name != "default") else {
        return call.init(args);
    };
    let memory = call.job.cached_workspace(call.place);
    if !memory.exists() {
        write_whole(&memory, &look_ahead(call, &name)?.unwrap_or_default(), None)?;
    }
    if !is_new(call) {
        let code = call.init(args)?;
        // It may have failed at creating the workspace, once it had recorded the backend.
        let record =
            (code != 0).then(|| record_if_missing(call, &name, &call.dir, &call.data_dir()));
        let Some(record) = record.flatten() else { return Ok(code) };
        write_whole(&memory, &record, None)?;
    }
    let record = call.data_dir().join(RECORD);
    overlay::unlink(&record)?;
    let code = call.init(&[&args[..], &["-backend=false".to_owned()]].concat())?;
    // Terragrunt's cache outlives this plan, and must know its real backend.
    write_whole(&record, &fs::read(memory)?, None)?;
    Ok(code)
}

/// Initialises the backend alone, which takes no provider, and lists its workspaces.
fn look_ahead(call: &Call, name: &str) -> Result<Option<Vec<u8>>> {
    let Some(code) = backend_code(call) else { return Ok(None) };
    let scratch = tempfile::tempdir_in(&call.job.private)?;
    let (dir, data_dir) = (scratch.path(), scratch.path().join("data"));
    // A `-backend-config` may name a file beside the code.
    for entry in overlay::entries(&call.dir) {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        if !crate::discover::is_code(&name) && name != LOCK_FILE && !name.contains(".tfstate") {
            overlay::link(&entry, &dir.join(&*name))?;
        }
    }
    fs::write(dir.join("backend.tf.json"), code)?;
    let given = crate::engine::arguments::flags(&[&call.args[..], &call.place.init_args].concat());
    let mut init = call.engine(&["init", "-input=false"]);
    init.args(given.iter().filter(|flag| flag.starts_with("-backend-config=")));
    call.capture(in_default(&mut init, dir, &data_dir))?;
    Ok(record_if_missing(call, name, dir, &data_dir))
}

/// The backend's record, if the backend lists its workspaces and `name` is not among them.
fn record_if_missing(call: &Call, name: &str, dir: &Path, data_dir: &Path) -> Option<Vec<u8>> {
    let record = fs::read(data_dir.join(RECORD)).ok()?;
    let kind = serde_json::from_slice::<Value>(&record).ok()?["backend"]["type"].take();
    if NEVER_REPLACED.contains(&kind.as_str()?) {
        return None;
    }
    let listed = call.capture(in_default(&mut call.engine(&["workspace", "list"]), dir, data_dir));
    let listed = listed.ok().filter(|listed| listed.status.success())?;
    let text = String::from_utf8_lossy(&listed.stdout);
    let has = |name| text.lines().any(|line| line.trim_start_matches('*').trim() == name);
    (has("default") && !has(name)).then_some(record)
}

fn in_default<'a>(command: &'a mut Command, dir: &Path, data_dir: &Path) -> &'a mut Command {
    command.current_dir(dir).env("TF_DATA_DIR", data_dir).env("TF_WORKSPACE", "default")
}

/// The root module's backend block as a JSON file, if it is constant and of a kind that lists freely.
fn backend_code(call: &Call) -> Option<String> {
    let mut files = Vec::from_iter(code::read_code(&call.dir));
    files.sort_by_key(|(name, _)| name.contains("_override.") || name.starts_with("override."));
    let (kind, settings) =
        files.iter().rev().filter(|(_, text)| text.contains("backend")).find_map(
            |(name, text)| {
                let code = hcl::parse_file(name, text, JsonKind::Code);
                let mut blocks = code.body.blocks_of("terraform");
                let backend = blocks.find_map(|block| block.body.blocks_of("backend").next())?;
                let settings = hcl::evaluate_body(&backend.body, &EmptyScope::default(), &[]);
                Some((backend.name().to_owned(), hcl::Value::object(settings)))
            },
        )?;
    let settings = hcl::functions::call("jsonencode", &[settings], &Budget::default())?.ok()?;
    let settings: Value = serde_json::from_str(settings.as_str()?).ok()?;
    let code = json!({ "terraform": { "backend": { &kind: settings } } });
    LIST_FREELY.contains(&kind.as_str()).then(|| code.to_string())
}

/// The paths and contents of the files that give the unit an empty local backend.
pub fn empty_backend(call: &Call) -> Result<[(PathBuf, Vec<u8>); 2]> {
    let scratch = tempfile::tempdir_in(&call.job.private)?;
    let (dir, data_dir) = (scratch.path(), scratch.path().join("data"));
    let place = |name| json!(call.job.private.join(name));
    let (path, workspaces) = (place("unused.tfstate"), place("workspaces.d"));
    let code = format!(
        "terraform {{\n  backend \"local\" {{\n    path = {path}\n    workspace_dir = {workspaces}\n  }}\n}}\n"
    );
    fs::write(dir.join("backend.tf"), &code)?;
    let mut init = call.engine(&["init", "-input=false"]);
    // These would be the real backend's settings.
    init.env_remove("TF_CLI_ARGS").env_remove("TF_CLI_ARGS_init");
    let ran = call.capture(in_default(&mut init, dir, &data_dir))?;
    ensure!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    let record = fs::read(data_dir.join(RECORD)).context("cannot set up an empty backend")?;
    Ok([(call.dir.join(OVERRIDE_FILE), code.into_bytes()), (call.data_dir().join(RECORD), record)])
}
