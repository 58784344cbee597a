//! The calls that initialise and plan the unit itself.

use anyhow::Result;
use fs_err::{self as fs, File};

use super::call::Call;
use super::flags::variable_flags;
use super::inputs::EngineInputs;
use super::{code, planning, remote, scratch, workspace};
use crate::engine::document::json_range;
use crate::engine::job::JobFile;
use crate::engine::{LOCK_FILE, arguments};
use crate::plan::RunFacts;
use crate::preview::Preview;
use crate::system;

pub fn init(call: &Call) -> Result<u8> {
    File::create(call.job.path(JobFile::Started))?;
    keep_lock(call, JobFile::LockBeforeInit)?;
    if call.job.preview.is_some() {
        let given = EngineInputs::observe(call);
        if given.reaches_backend() {
            given.discard_stand_ins(call)?;
            return call.refuse("a value that is not known yet reaches its backend");
        }
    }
    workspace::init(call)
}

/// Plans, and then shows the plan at once: Terragrunt's own `show` would evaluate the
/// configuration again, and mix its hooks' output into the JSON.
pub fn plan(call: &Call) -> Result<u8> {
    File::create(call.job.path(JobFile::Started))?;
    keep_lock(call, JobFile::LockAfterInit)?;
    remote::refuse_remote_execution(call)?;
    let variables = variable_flags(call);
    code::record_facts(call, &variables)?;
    fs::write(call.job.path(JobFile::VariableArgs), serde_json::to_vec(&variables)?)?;
    if let Some(preview) = &call.job.preview {
        return scratch::plan(call, preview);
    }
    if workspace::is_new(call) {
        return scratch::plan(call, &Preview::default());
    }
    let code = planning::plan_and_show(call, &variables, |_| {})?;
    // A workflow may choose the workspace itself.
    if code == 0 && call.job.assumes_default_workspace && system::variable("TF_WORKSPACE").is_none()
    {
        list_workspaces_if_empty(call)?;
    }
    Ok(code)
}

/// An empty `default` beside other workspaces suggests that the unit lives in one of those.
fn list_workspaces_if_empty(call: &Call) -> Result<()> {
    let json = fs::read(call.job.path(JobFile::PlanJson)).unwrap_or_default();
    let facts = serde_json::from_slice::<RunFacts>(&json[json_range(&json).unwrap_or_default()]);
    if facts.is_ok_and(|facts| !facts.had_resources()) {
        // OpenTofu needs the variables where its backend uses them.
        let words = ["workspace".to_owned(), "list".to_owned()];
        let mut listed = call.capture(&mut call.engine(&words))?;
        if !listed.status.success() {
            let words = arguments::with_variables(&words, call.job.engine, variable_flags(call));
            listed = call.capture(&mut call.engine(&words))?;
        }
        fs::write(call.job.path(JobFile::Workspaces), listed.stdout)?;
    }
    Ok(())
}

fn keep_lock(call: &Call, file: JobFile) -> Result<()> {
    let lock = fs::read(call.dir.join(LOCK_FILE)).unwrap_or_default();
    Ok(fs::write(call.job.path(file), lock)?)
}
