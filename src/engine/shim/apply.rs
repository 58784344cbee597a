//! Applies the unit's saved plan, and reads what that has left.

use anyhow::Result;
use fs_err::{self as fs, File};
use serde_json::Value;

use super::call::Call;
use super::flags::locking;
use super::rescue;
use crate::engine::job::JobFile;
use crate::engine::{arguments, overlay};
use crate::plan::RunFacts;
use crate::system::files::write_whole;

pub fn apply(call: &Call) -> Result<u8> {
    File::create(call.job.path(JobFile::Started))?;
    File::create(call.job.path(JobFile::Applied))?;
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
    let code = call.run(&mut apply)?;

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
        let Ok(given) = std::env::var(name) else { return false };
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
