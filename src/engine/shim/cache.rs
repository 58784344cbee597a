//! Answers that Terragrunt asks for again in every unit, kept for the run.

use std::fs;

use anyhow::Result;

use super::call::{Call, echo};
use crate::system::files::write_whole;

pub fn version(call: &Call) -> Result<u8> {
    let memory = call.job.cached_version(call.place);
    if let Ok(text) = fs::read(&memory) {
        echo(&text);
        return Ok(0);
    }
    let output = call.capture(&mut call.engine(&call.args))?;
    if output.status.success() {
        write_whole(&memory, &output.stdout, None)?;
    }
    call.pass_on(&output)
}
