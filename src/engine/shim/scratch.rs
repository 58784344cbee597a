//! Plans a preview in a scratch view of the initialised unit.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;
use serde_json::json;

use super::call::Call;
use super::code;
use super::inputs::EngineInputs;
use crate::engine::job::JobFile;
use crate::engine::overlay::{self, Overlay};
use crate::preview::{self, Preview, Setting, stand_in};

const EMPTY_STATE: &str = r#"{"version":4,"terraform_version":"1.0.0","serial":1,"lineage":"tfripple","outputs":{},"resources":[]}"#;

pub fn plan(call: &Call, preview: &Preview) -> Result<u8> {
    let given = EngineInputs::observe(call);
    let planned = if call.job.probing {
        given.record(call).map(|()| 0)
    } else {
        plan_in_view(call, preview, &given)
    };
    // A preview can never be applied.
    overlay::unlink(&call.job.path(JobFile::Plan))?;
    given.discard_stand_ins(call)?;
    planned
}

fn plan_in_view(call: &Call, preview: &Preview, given: &EngineInputs) -> Result<u8> {
    let inputs = match given.unknown_inputs(call) {
        Ok(inputs) => inputs,
        Err(reason) => return call.refuse(&reason),
    };
    let manifest_file = code::manifest_file(call);
    let mut records = code::module_records(call);
    let (dirs, modules) = code::read_modules(&call.dir, &records);

    // Terragrunt tries a plan again after some errors.
    let (top, empty_state) = (call.job.path(JobFile::View), call.job.private.join("empty.tfstate"));
    let _ = fs::remove_dir_all(&top);
    fs::write(&empty_state, EMPTY_STATE)?;
    let setting = Setting {
        engine: call.job.engine,
        real_dir: &call.dir.to_string_lossy(),
        scratch: &top.to_string_lossy(),
        empty_state: &empty_state.to_string_lossy(),
        inputs: &inputs,
    };
    let rewritten = match preview::rewrite(preview, &modules, &setting) {
        Ok(rewritten) => rewritten,
        Err(reason) => return call.refuse(&reason),
    };
    for id in &rewritten.read {
        call.job.note_previewed(id.as_str())?;
    }

    let mut view = Overlay::new(top.clone());
    for record in &mut records {
        let dir = record["Dir"].as_str().map(Path::new).filter(|dir| dir.is_absolute());
        if let Some(mirror) = dir.map(|dir| view.mirror(dir)) {
            record["Dir"] = mirror.to_string_lossy().into();
        }
    }
    let added = rewritten.calls.iter();
    records.extend(
        added.map(|name| json!({ "Key": name, "Source": format!("./{name}"), "Dir": name })),
    );
    let manifest = json!({ "Modules": records }).to_string();
    let mut build = || -> std::io::Result<PathBuf> {
        for (module, name, text) in &rewritten.files {
            view.write(&dirs[*module].join(name), text.as_bytes())?;
        }
        if manifest_file.starts_with(&call.job.private) {
            fs::create_dir_all(manifest_file.parent().unwrap_or(&manifest_file))?;
            fs::write(&manifest_file, &manifest)?;
        } else {
            view.write(&manifest_file, manifest.as_bytes())?;
        }
        view.open(&call.dir)
    };
    let dir = match build() {
        Ok(dir) => dir,
        Err(error) => return call.refuse(&format!("its scratch copy cannot be made: {error}")),
    };

    let code = call.plan_and_show(|command| {
        command.current_dir(&dir).env("PWD", &dir).envs(rewritten.environment.iter().cloned());
    })?;
    let json = call.job.path(JobFile::PlanJson);
    if code == 0 && stand_in::occurs_in(&fs::read_to_string(&json).context("there is no plan")?) {
        return call.refuse("Terragrunt passes an unknown value by a way that cannot carry one");
    }
    Ok(code)
}
