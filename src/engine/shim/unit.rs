//! The calls that initialise, plan and apply the unit itself.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::process::Command;

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::cache::write_whole;
use super::call::Call;
use super::inputs::EngineInputs;
use super::scratch;
use crate::engine::LOCK_FILE;
use crate::engine::job::JobFile;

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
    match &call.job.preview {
        Some(preview) => scratch::plan(call, preview),
        None => {
            let args = serde_json::to_vec(&variable_args(&call.args))?;
            fs::write(call.job.path(JobFile::VariableArgs), args)?;
            plan_and_show(call, |_| {})
        }
    }
}

/// `adjust` may move the engine to another directory.
pub fn plan_and_show(call: &Call, adjust: impl Fn(&mut Command)) -> Result<u8> {
    let mut plan = call.engine(&call.args);
    adjust(&mut plan);
    // A user's `-detailed-exitcode` gives 2 for a plan with changes.
    let code = call.run(&mut plan).map(|code| if code == 2 { 0 } else { code })?;
    let plan_file = call.job.path(JobFile::Plan);
    if !plan_file.exists() {
        return Ok(code);
    }
    // Even a failed plan tells which values are secret.
    let mut show = call.engine(&["show", "-json"]);
    adjust(&mut show);
    let json = call.job.path(JobFile::PlanJson);
    let shown = call.capture(show.arg(&plan_file).stdout(File::create(&json)?))?;
    if !shown.status.success() {
        fs::remove_file(json)?;
        if code == 0 {
            return call.pass_on(&shown);
        }
    }
    Ok(code)
}

pub fn apply(call: &Call) -> Result<u8> {
    File::create(call.job.path(JobFile::Started))?;
    let remembered = call.job.cached_outputs(&call.job.own);
    crate::engine::overlay::unlink(&remembered)?;

    // Terragrunt drops `-var` for a saved plan, and leaves the `name=value` that followed it.
    let plan_file = call.job.path(JobFile::Plan).display().to_string();
    let is_stray = |arg: &&String| !arg.starts_with('-') && arg.contains('=') && **arg != plan_file;
    let mut args: Vec<_> = call.args.iter().filter(|arg| !is_stray(arg)).cloned().collect();
    let plan: Plan = serde_json::from_slice(&fs::read(call.job.path(JobFile::PlanJson))?)?;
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
        write_whole(&remembered, &outputs.stdout)?;
    }
    Ok(code)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Plan {
    variables: BTreeMap<String, Value>,
    configuration: Configuration,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Configuration {
    root_module: RootModule,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RootModule {
    variables: BTreeMap<String, IgnoredAny>,
}

impl Plan {
    /// A plan leaves those out, and its apply must be given them again. Engines that are too old
    /// to have them refuse any variable with a saved plan.
    fn has_ephemeral_variables(&self) -> bool {
        let mut declared = self.configuration.root_module.variables.keys();
        declared.any(|name| !self.variables.contains_key(name))
    }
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
fn variables_that_differ(plan: Plan) -> Vec<String> {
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
