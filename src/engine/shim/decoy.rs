//! Spares each Terragrunt the `tofu -version` that it runs as it starts.
//!
//! That call only chooses a default engine, which tfripple overrides, and costs as much as a small
//! plan. So the shim is first on Terragrunt's `PATH` as `tofu`, for one call.

use std::collections::BTreeMap;
use std::env::{self, consts::EXE_SUFFIX};
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::engine::job::{JobFile, ShimJob, read_text};
use crate::engine::overlay;
use crate::engine::process::exit_code;
use crate::model::{Target, Unit};

const NAME: &str = "tofu";

/// Whether nothing would notice it. A launcher script may remember where it found `tofu`, and the
/// unit's configuration may pass `PATH` on to a resource.
pub fn goes_unnoticed(terragrunt: &Path, unit: &Unit, root: &Path) -> bool {
    let mut start = [0; 2];
    let read = File::open(terragrunt).and_then(|mut file| file.read_exact(&mut start));
    let included = unit.inputs.iter().filter_map(|input| match &input.target {
        Target::File(path) if path.as_str().contains(".hcl") => Some(path.clone()),
        _ => None,
    });
    let mut files = included.chain([unit.dir.child("terragrunt.hcl")]);
    read.is_ok()
        && start != *b"#!"
        && !files.any(|path| read_text(&path.on_disk(root)).contains("\"PATH\""))
}

/// The `PATH` for a Terragrunt whose own variables are `env`; `None` where it would find no tofu.
pub fn place(job: &ShimJob, shim: &Path, env: &BTreeMap<String, String>) -> Option<OsString> {
    let path = env.get("PATH").map(OsString::from).or_else(|| env::var_os("PATH"))?;
    which::which_in(NAME, Some(&path), &job.own.dir).ok()?;
    let dir = job.path(JobFile::Decoy);
    std::fs::create_dir_all(&dir).and_then(|()| overlay::link(shim, &link(job))).ok()?;
    env::join_paths([dir].into_iter().chain(env::split_paths(&path))).ok()
}

/// Takes the decoy away, and gives the exit code if this call came through it. Terragrunt calls the
/// engine by its whole path, so any other call by the bare name is a hook's, for the real program.
pub fn answer(job: &ShimJob, args: &[String]) -> Result<Option<u8>> {
    overlay::unlink(&link(job))?;
    if env::args_os().next().is_none_or(|name| name != NAME && name != link(job)) {
        return Ok(None);
    }
    if args == ["-version"] {
        return Ok(Some(0));
    }
    Ok(Some(exit_code(Command::new(NAME).args(args).status().context("cannot run tofu")?)))
}

fn link(job: &ShimJob) -> PathBuf {
    job.path(JobFile::Decoy).join(format!("{NAME}{EXE_SUFFIX}"))
}
