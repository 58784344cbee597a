//! A report on the results that `plan` or `apply` left.

use std::collections::BTreeSet;

use anyhow::Result;

use super::request::{Loaded, ReportRequest};
use crate::app::context::Context;
use crate::app::{detect, manifest};
use crate::fault::fault;
use crate::model::Reason;
use crate::wire::manifest::{Expected, Manifest};
use crate::wire::result::{Origin, Phase};

pub fn load(cx: Context, request: &ReportRequest) -> Result<Loaded> {
    let mut manifest = match stored_manifest(cx, request)? {
        Some(manifest) => manifest,
        None if cx.repository.is_some() || request.expect => {
            manifest::of(&detect::detect(cx, &request.change, None)?, cx.run)
        }
        None => manifest_of_any(cx)?,
    };
    let expected: BTreeSet<_> = manifest.ids().cloned().collect();
    let results = cx.results.of(manifest.phase).read_all(&expected, &manifest.origin, cx.ci)?;
    if manifest.phase == Phase::Plan {
        let named = results.iter().filter(|result| !expected.contains(&result.unit));
        // These were planned by name, though the change does not select them.
        for result in named.filter(|result| result.origin.commit == manifest.origin.commit) {
            let reasons = vec![Reason::Requested.to_string()];
            manifest.units.push(Expected { reasons, ..Expected::bare(&result.unit) });
        }
        manifest.sort();
    }
    Ok(Loaded { manifest, results, not_given: Vec::new() })
}

/// The latest manifest that is about the commit which is checked out.
fn stored_manifest(cx: Context, request: &ReportRequest) -> Result<Option<Manifest>> {
    if request.expect {
        return Ok(None);
    }
    let head = cx.repository.map(|repo| repo.head()).transpose()?;
    for phase in [Phase::Apply, Phase::Plan] {
        if let Some(manifest) = cx.results.of(phase).read_manifest()?
            && head.as_ref().is_none_or(|head| *head == manifest.origin.commit)
            && !(request.drift && phase == Phase::Apply)
        {
            return Ok(Some(manifest));
        }
    }
    Ok(None)
}

/// Outside a repository, the results themselves are all there is to go by.
fn manifest_of_any(cx: Context) -> Result<Manifest> {
    let results = cx.results.read_all([], &Origin::default(), cx.ci)?;
    let Some(first) = results.first() else {
        let dir = cx.results.folder.path_of("");
        return Err(fault(
            format!("nothing to report: this is not a git repository, and {dir} holds no results"),
            "run `tfripple plan` in a repository first, or give --plan-json FILE",
        ));
    };
    let units = results.iter().map(|result| Expected::bare(&result.unit)).collect();
    Ok(Manifest { units, ..Manifest::new(first.origin.clone()) })
}
