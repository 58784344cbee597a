//! The calls that initialise, plan and apply the unit itself.

use anyhow::Result;
use fs_err::{self as fs, File};

use super::call::Call;
use super::inputs::EngineInputs;
use super::{code, scratch};
use crate::engine::job::JobFile;
use crate::engine::{LOCK_FILE, arguments};
use crate::plan::RunFacts;
use crate::system::{self, files::write_whole};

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
    call.init(&call.place.init_args)
}

/// Plans, and then shows the plan at once: Terragrunt's own `show` would evaluate the
/// configuration again, and mix its hooks' output into the JSON.
pub fn plan(call: &Call) -> Result<u8> {
    File::create(call.job.path(JobFile::Started))?;
    keep_lock(call, JobFile::LockAfterInit)?;
    let from_environment = ["TF_CLI_ARGS", "TF_CLI_ARGS_plan"].map(system::variable);
    let from_environment = from_environment.iter().flatten().filter_map(|it| shlex::split(it));
    let all_args: Vec<_> = from_environment.flatten().chain(call.args.clone()).collect();
    code::record_facts(call, &variable_args(&all_args))?;
    if let Some(preview) = &call.job.preview {
        return scratch::plan(call, preview);
    }
    let args = serde_json::to_vec(&variable_args(&call.args))?;
    fs::write(call.job.path(JobFile::VariableArgs), args)?;
    let code = call.plan_and_show(|_| {})?;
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
    let start = json.windows(2).position(|pair| pair == b"{\"").unwrap_or(0);
    let facts = serde_json::from_slice::<RunFacts>(&json[start..]);
    if facts.is_ok_and(|facts| !facts.had_resources()) {
        // OpenTofu needs the variables where its backend uses them.
        let words = ["workspace".to_owned(), "list".to_owned()];
        let mut listed = call.capture(&mut call.engine(&words))?;
        if !listed.status.success() {
            let words =
                arguments::with_variables(&words, call.job.engine, variable_args(&call.args));
            listed = call.capture(&mut call.engine(&words))?;
        }
        fs::write(call.job.path(JobFile::Workspaces), listed.stdout)?;
    }
    Ok(())
}

pub fn apply(call: &Call) -> Result<u8> {
    File::create(call.job.path(JobFile::Started))?;
    let remembered = call.job.cached_outputs(&call.job.own);
    crate::engine::overlay::unlink(&remembered)?;

    // Terragrunt drops `-var` for a saved plan, and leaves the `name=value` that followed it.
    let plan_file = call.job.path(JobFile::Plan).display().to_string();
    let is_stray = |arg: &&String| !arg.starts_with('-') && arg.contains('=') && **arg != plan_file;
    let mut args: Vec<_> = call.args.iter().filter(|arg| !is_stray(arg)).cloned().collect();
    let plan: RunFacts = serde_json::from_slice(&fs::read(call.job.path(JobFile::PlanJson))?)?;
    // Engines that are too old for ephemeral variables refuse any variable with a saved plan.
    if plan.has_ephemeral_variables() {
        let given = fs::read(call.job.path(JobFile::VariableArgs))?;
        args.splice(1..1, serde_json::from_slice::<Vec<String>>(&given)?);
    }
    let mut apply = call.engine(&args);
    for name in variables_that_differ(plan) {
        apply.env_remove(name);
    }
    let code = call.run(&mut apply)?;

    // After an interrupt there is no reading them, and the apply's own fate is what counts.
    let read = call.capture(&mut call.engine(&["output", "-json"]));
    if let Some(outputs) = read.ok().filter(|outputs| outputs.status.success()) {
        fs::write(call.job.path(JobFile::OutputsAfterApply), &outputs.stdout)?;
        write_whole(&remembered, &outputs.stdout, None)?;
    }
    // Only the new state tells which secrets the apply has made.
    let read = call.capture(&mut call.engine(&["show", "-json"]));
    if let Some(state) = read.ok().filter(|state| state.status.success()) {
        fs::write(call.job.path(JobFile::StateAfterApply), &state.stdout)?;
    }
    Ok(code)
}

/// The `-var` and `-var-file` among `args`, each joined with its value.
fn variable_args(args: &[String]) -> Vec<String> {
    let (mut found, mut args) = (Vec::new(), args.iter());
    while let Some(arg) = args.next() {
        let (flag, value) = arg.split_once('=').map_or((arg.as_str(), None), |(a, b)| (a, Some(b)));
        if matches!(flag, "-var" | "--var" | "-var-file" | "--var-file") {
            let value = value.or_else(|| args.next().map(String::as_str));
            found.extend(value.map(|value| format!("{flag}={value}")));
        }
    }
    found
}

/// OpenTofu refuses a saved plan when the environment disagrees with it, as it does when an input
/// holds a timestamp or a var file overrode it. The plan's values are the ones that were checked.
fn variables_that_differ(plan: RunFacts) -> Vec<String> {
    let variables =
        plan.variables.into_iter().map(|(name, planned)| (format!("TF_VAR_{name}"), planned));
    let differ = variables.filter(|(name, planned)| {
        let planned = &planned["value"];
        std::env::var(name).is_ok_and(|given| !planned.is_null() && *planned != given)
    });
    differ.map(|(name, _)| name).collect()
}

fn keep_lock(call: &Call, file: JobFile) -> Result<()> {
    let lock = fs::read(call.dir.join(LOCK_FILE)).unwrap_or_default();
    Ok(fs::write(call.job.path(file), lock)?)
}
