//! Answers that Terragrunt asks for again in every unit, kept for the run.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::Result;

use super::call::{Call, echo};

pub fn version(call: &Call) -> Result<u8> {
    let memory = call.job.cached_version(call.place);
    if let Ok(text) = fs::read(&memory) {
        echo(&text);
        return Ok(0);
    }
    let output = call.capture(&mut call.engine(&call.args))?;
    if output.status.success() {
        write_whole(&memory, &output.stdout)?;
    }
    call.pass_on(&output)
}

/// Writes so that another process sees all of `contents` or no file.
pub fn write_whole(path: &Path, contents: &[u8]) -> Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(contents)?;
    file.persist(path)?;
    Ok(())
}
