//! Plans a preview, or a new workspace, in a scratch view of the initialised unit.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;
use serde_json::json;

use super::call::Call;
use super::flags::variable_flags;
use super::inputs::EngineInputs;
use super::{code, planning, workspace};
use crate::engine::job::JobFile;
use crate::engine::overlay::{self, Overlay};
use crate::engine::view::View;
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

    let (top, empty_state) = (&call.job.view, call.job.private.join("empty.tfstate"));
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

    let mirror_of = Overlay::new(top.clone());
    for record in &mut records {
        let dir = record["Dir"].as_str().map(Path::new).filter(|dir| dir.is_absolute());
        if let Some(mirror) = dir.map(|dir| mirror_of.mirror(dir)) {
            record["Dir"] = mirror.to_string_lossy().into();
        }
    }
    let added = rewritten.calls.iter();
    records.extend(
        added.map(|name| json!({ "Key": name, "Source": format!("./{name}"), "Dir": name })),
    );
    let edited = rewritten.files.into_iter();
    let mut files: Vec<_> =
        edited.map(|(module, name, text)| (dirs[module].join(name), text.into_bytes())).collect();
    files.push((manifest_file, json!({ "Modules": records }).to_string().into_bytes()));
    if workspace::is_new(call) {
        files.extend(workspace::empty_backend(call)?);
    }
    let build = || -> std::io::Result<(PathBuf, View)> {
        let mut view = View::open(top)?;
        for (path, contents) in &files {
            // A private data directory has an absolute path, which leads past the view.
            if path.starts_with(&call.job.private) {
                fs::create_dir_all(path.parent().unwrap_or(path))?;
                fs::write(path, contents)?;
            } else {
                view.write(path, contents)?;
            }
        }
        Ok((view.enter(&call.dir)?, view))
    };
    let (dir, view) = match build() {
        Ok(built) => built,
        Err(error) => return call.refuse(&format!("its scratch copy cannot be made: {error}")),
    };

    let code = planning::plan_and_show(call, &variable_flags(call), |command| {
        command.current_dir(&dir).env("PWD", &dir).envs(rewritten.environment.iter().cloned());
    })?;
    view.close().context("cannot clear the scratch copy")?;
    let json = call.job.path(JobFile::PlanJson);
    if code == 0 && stand_in::occurs_in(&fs::read_to_string(&json).context("there is no plan")?) {
        return call.refuse("Terragrunt passes an unknown value by a way that cannot carry one");
    }
    Ok(code)
}
