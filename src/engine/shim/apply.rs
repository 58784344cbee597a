//! Applies the unit's saved plan, and reads what that has left.

use std::env;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use fs_err::{self as fs, File};
use serde_json::Value;

use super::call::{Call, pass_on_stream};
use super::flags::locking;
use super::rescue;
use crate::engine::job::{self, JobFile};
use crate::engine::process::exit_code;
use crate::engine::{arguments, overlay, signals};
use crate::plan::RunFacts;
use crate::system::files::write_whole;

/// Has a second shim apply. Terragrunt kills its child 30 seconds after a signal, and the engine
/// may need longer to save its state.
pub fn detach(call: &Call) -> Result<u8> {
    ensure!(!signals::interrupted(), "interrupted");
    let mut args = env::args_os();
    let mut shim = Command::new(args.next().context("the shim has no name")?);
    let status = shim.args(args).env(job::DETACHED, "1").status();
    Ok(exit_code(status.with_context(|| format!("cannot apply {}", call.place.id))?))
}

pub fn apply(call: &Call) -> Result<u8> {
    // The backend never saw the first try, so it would let the same plan make everything again.
    ensure!(!call.job.path(JobFile::LastWrite).exists(), "this plan has been applied once");
    rescue::refuse_while_unsaved(call)?;
    File::create(call.job.path(JobFile::Started))?;
    let at_work = File::create(call.job.path(JobFile::Applied))?;
    let _ = at_work.file().lock();
    let remembered = call.job.cached_outputs(&call.job.own);
    overlay::unlink(&remembered)?;

    let plan: RunFacts = serde_json::from_slice(&fs::read(call.job.path(JobFile::PlanJson))?)?;
    let needs_variables = call.job.path(JobFile::EarlyVariables).exists();
    let variables: Vec<String> =
        serde_json::from_slice(&fs::read(call.job.path(JobFile::VariableArgs))?)?;
    // Only flags are kept: `extra_arguments` may name a plan file of its own, and for a saved plan
    // Terragrunt drops `-var-file` and leaves the path that followed it.
    let mut args = vec!["apply".to_owned()];
    args.extend(arguments::flags(&call.args).into_iter().filter(|it| !arguments::is_variable(it)));
    // Older engines refuse any variable with a saved plan.
    if needs_variables || plan.has_ephemeral_variables() {
        args.extend_from_slice(&variables);
    }
    args.extend(locking(&call.all_flags()));
    args.push(call.job.path(JobFile::Plan).display().to_string());
    let mut apply = call.engine(&args);
    for name in variables_that_differ(plan, needs_variables) {
        apply.env_remove(name);
    }
    // A write to a pipe that Terragrunt has closed would kill the engine.
    let code = call.run_and(apply.stdout(Stdio::piped()), |engine| {
        if let Some(printed) = engine.stdout.take() {
            pass_on_stream(printed, |_| {});
        }
    })?;

    let variables = if needs_variables { variables } else { Vec::new() };
    if code != 0 {
        rescue::save_state(call, &variables)?;
    }
    // After an interrupt there is no reading them, and the apply's own fate is what counts.
    let read = |name: &str| {
        let read = call.capture(call.engine(&[name, "-json"]).args(&variables));
        read.ok().filter(|read| read.status.success()).map(|read| read.stdout)
    };
    if let Some(outputs) = read("output") {
        fs::write(call.job.path(JobFile::OutputsAfterApply), &outputs)?;
        write_whole(&remembered, &outputs, None)?;
    }
    // Only the new state tells which secrets the apply has made.
    if let Some(state) = read("show") {
        fs::write(call.job.path(JobFile::StateAfterApply), state)?;
    }
    Ok(code)
}

/// OpenTofu refuses a saved plan when the environment disagrees with it, as it does when an input
/// holds a timestamp or a var file overrode it. The plan's values are the ones that were checked.
fn variables_that_differ(plan: RunFacts, needs_variables: bool) -> Vec<String> {
    let variables =
        plan.variables.into_iter().map(|(name, planned)| (format!("TF_VAR_{name}"), planned));
    let differ = variables.filter(|(name, planned)| {
        let planned = &planned["value"];
        let Ok(given) = env::var(name) else { return false };
        match serde_json::from_str::<Value>(&given) {
            _ if planned.is_null() || planned.is_string() => {
                planned.as_str().is_some_and(|it| it != given)
            }
            // An early variable is needed before the plan can be opened, whatever else befalls it.
            Ok(parsed) => parsed != *planned || !needs_variables,
            Err(_) => !needs_variables,
        }
    });
    differ.map(|(name, _)| name).collect()
}
