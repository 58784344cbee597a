//! This program under an engine's name. It runs the real engine, and does what only something in
//! the engine's own directory and environment can.

mod apply;
mod cache;
mod call;
mod code;
pub(super) mod decoy;
mod dependency;
mod flags;
mod inputs;
mod planning;
mod remote;
mod rescue;
mod scratch;
mod unit;
mod workspace;

use std::env;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

use super::job::{self, JobFile, ShimJob};
use super::{log, overlay, signals, trace};
use crate::model::Engine;
use call::Call;

/// Acts as the shim, if that is how this process was started.
pub fn shim() -> Option<ExitCode> {
    let job_file = env::var_os(job::VARIABLE)?;
    let name = env::args_os().next()?;
    let name = Path::new(&name).file_stem()?;
    if ![Engine::Terraform, Engine::Tofu].iter().any(|engine| name == engine.name()) {
        return None;
    }
    let code = serve(Path::new(&job_file)).unwrap_or_else(|error| {
        call::echo_error(format!("Error: {error:#}\n").as_bytes());
        1
    });
    Some(ExitCode::from(code))
}

fn serve(job_file: &Path) -> Result<u8> {
    // The engine shares our process group and hears each signal itself. Outliving it keeps
    // Terragrunt waiting until the state lock is released.
    signals::catch()?;
    let job: ShimJob = serde_json::from_slice(&fs_err::read(job_file)?)?;
    let _to_file = job.verbose.then(|| trace::to_file(&job.path(JobFile::Trace)));
    let args: Vec<_> = env::args_os().skip(1).map(|arg| arg.to_string_lossy().into()).collect();
    if let Some(code) = decoy::answer(&job, &args)? {
        return Ok(code);
    }
    let dir = env::current_dir()?;
    let place = job.place_of(&dir);
    let is_own = place.is_none_or(|place| place.id == job.own.id);
    if let Some(download) = place.and_then(|place| place.download_in(&dir)) {
        // Inside the repository, its copies would be taken for units.
        fs_err::write(download.join(".gitignore"), "*\n")?;
    }
    let call = Call { job: &job, place: place.unwrap_or(&job.own), dir, args };

    let plan_file = job.path(JobFile::Plan).display().to_string();
    let names_our_plan = call.args.iter().any(|arg| arg.ends_with(&plan_file));
    match call.args.first().map(String::as_str) {
        Some("plan") if names_our_plan => {
            overlay::unlink(&job.path(JobFile::OwnFailure))?;
            note_outcome(&job, unit::plan(&call))
        }
        Some("apply") if names_our_plan && env::var_os(job::DETACHED).is_none() => {
            apply::detach(&call)
        }
        Some("apply") if names_our_plan => note_outcome(&job, apply::apply(&call)),
        Some("init") if place.is_none() => call.init(&[]),
        Some("init") if is_own => unit::init(&call),
        Some("init") => dependency::init(&call),
        Some("output") if call.args[1..] == ["-json"] && (place.is_none() || !is_own) => {
            dependency::outputs(&call, place)
        }
        Some("-version" | "--version") if call.args.len() == 1 => cache::version(&call),
        _ if job.is_interactive && is_own => call.attach(),
        _ => call.run(&mut call.engine(&call.args)),
    }
}

/// Terragrunt's `errors` block may ignore a failure, or try again. A second try at a saved plan
/// fails as stale, so the first cause is kept.
fn note_outcome(job: &ShimJob, outcome: Result<u8>) -> Result<u8> {
    let file = job.path(JobFile::OwnFailure);
    match &outcome {
        Ok(0) => overlay::unlink(&file)?,
        _ if file.exists() => {}
        Ok(_) => fs_err::write(file, log::read(&job.path(JobFile::Errors), 0))?,
        Err(error) => fs_err::write(file, format!("Error: {error:#}\n"))?,
    }
    outcome
}
