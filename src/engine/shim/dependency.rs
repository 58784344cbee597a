//! The calls by which Terragrunt reads a dependency's outputs.
//!
//! Terragrunt repeats them for every unit downstream, so the answers are remembered for the run.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use super::call::{Call, echo};
use super::workspace;
use crate::engine::document::json_range;
use crate::engine::job::{ShimUnit, outside_cache};
use crate::preview::Preview;
use crate::preview::stand_in::Style;
use crate::system::{self, files::write_whole};

pub fn init(call: &Call) -> Result<u8> {
    if call.job.cached_outputs(call.place).exists() {
        return Ok(0);
    }
    workspace::init(call)
}

/// `place` is `None` for a dependency that is no known unit.
pub fn outputs(call: &Call, place: Option<&ShimUnit>) -> Result<u8> {
    let memory = place.map(|place| call.job.cached_outputs(place));
    let outputs = match memory.as_ref().and_then(|memory| fs::read(memory).ok()) {
        Some(outputs) => outputs,
        None if place.is_some() && workspace::is_new(call) => b"{}".to_vec(),
        None => {
            ensure!(
                !may_be_another_variants(call, place),
                "a download directory hides which variant of a dependency is read; remove \
                 `download_dir` and TG_DOWNLOAD_DIR"
            );
            let output = call.capture(&mut call.engine(&call.args))?;
            if !output.status.success() {
                return call.pass_on(&output);
            }
            if let Some(memory) = &memory {
                write_whole(memory, &output.stdout, None)?;
            }
            output.stdout
        }
    };
    let dir = place.map_or(outside_cache(&call.dir), |place| &place.dir);
    let real = parse(&outputs)?;
    let mut given = real.clone();
    if let Some(preview) = &call.job.preview {
        overlay_planned(call, preview, place, &mut given)?;
    }
    let (unit, names) = (place.map(|place| place.id.as_str()), given.keys().collect::<Vec<_>>());
    let record = json!({ "unit": unit, "dir": dir, "real": real, "given": names });
    // Dependencies may share a `download_dir`, so only the whole path tells unknown ones apart.
    let file = call.job.dependency_file(place.map_or(&call.dir, |place| &place.dir));
    write_whole(&file, record.to_string().as_bytes(), None)?;
    echo(&serde_json::to_vec(&given)?);
    Ok(0)
}

/// A user's download directory keeps the backend of the last variant that used it. And for a unit
/// with `remote_state`, Terragrunt reads in a folder there whose name tells nothing.
fn may_be_another_variants(call: &Call, place: Option<&ShimUnit>) -> bool {
    if let Some(place) = place {
        return place.shares_cache && place.download_in(&call.dir).is_some();
    }
    let differs = |it: &ShimUnit| {
        let sets_backend = it.init_args.iter().any(|arg| arg.starts_with("-backend-config"));
        it.is_read_from_state && (it.workspace != call.place.workspace || sets_backend)
    };
    ["TG_DOWNLOAD_DIR", "TERRAGRUNT_DOWNLOAD"].into_iter().any(|it| system::variable(it).is_some())
        && call.job.upstreams.iter().any(differs)
}

fn parse(outputs: &[u8]) -> Result<Map<String, Value>> {
    let json = json_range(outputs).and_then(|range| serde_json::from_slice(&outputs[range]).ok());
    json.context("`output -json` printed no JSON object")
}

fn overlay_planned(
    call: &Call,
    preview: &Preview,
    place: Option<&ShimUnit>,
    outputs: &mut Map<String, Value>,
) -> Result<()> {
    // A `download_dir` of the user's hides which dependency is meant, and then its outputs tell.
    let mut meant = preview.upstreams.iter().filter(|(id, upstream)| match place {
        Some(place) => id.as_str() == place.id,
        None => upstream.could_hold(outputs),
    });
    if let (Some((id, upstream)), None) = (meant.next(), meant.next()) {
        let style = match (call.job.probing, preview.probe) {
            (true, _) => Style::Probe,
            (false, true) => Style::Shaped,
            (false, false) => Style::Text,
        };
        upstream.overlay(id.as_str(), outputs, style);
        tracing::debug!("Terragrunt is given the planned outputs of {id}");
        call.job.note_previewed(id.as_str())?;
    }
    Ok(())
}
