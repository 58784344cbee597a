//! The files that a merged pull request's plan runs left.

use std::io::{Cursor, Read};

use serde::Deserialize;

use super::client::Client;
use super::error::Error;
use crate::app::ports::ReviewFiles;
use crate::wire::ledger::MergedPull;
use crate::wire::result::Phase;

/// Holds all of a run's results, and so saves a request for each job.
const WHOLE_REVIEW: &str = "tfripple-review";
const ONE_JOB: &str = "tfripple-plan";
const MAX_BYTES: u64 = 512 << 20;

#[derive(Deserialize)]
pub struct Artifact {
    id: u64,
    name: String,
    expired: bool,
    created_at: Option<String>,
}

impl Client {
    pub fn review_files(&self, pull: &MergedPull) -> Result<ReviewFiles, Error> {
        let mut found = ReviewFiles::default();
        for run in self.pull_request_runs(&pull.head, pull.head_repository)? {
            for artifact in self.reviewed_artifacts(run.id, pull, &mut found)? {
                let route = format!("/actions/artifacts/{}/zip", artifact.id);
                let files = match self.download(&route, MAX_BYTES) {
                    Err(error) if matches!(error.status(), Some(404 | 410)) => None,
                    archive => unpack(archive?),
                };
                found.lost |= files.is_none();
                found.files.extend(files.into_iter().flatten());
            }
        }
        Ok(found)
    }

    /// The run's artifacts that hold tfripple's results.
    pub fn result_artifacts(&self, run: u64) -> Result<Vec<Artifact>, Error> {
        let route = format!("/actions/runs/{run}/artifacts");
        let mut artifacts: Vec<Artifact> = self.list(&route, Some("artifacts"))?;
        artifacts.retain(|artifact| is_whole(artifact) || artifact.name.starts_with(ONE_JOB));
        Ok(artifacts)
    }

    fn reviewed_artifacts(
        &self,
        run: u64,
        pull: &MergedPull,
        found: &mut ReviewFiles,
    ) -> Result<Vec<Artifact>, Error> {
        let mut artifacts = self.result_artifacts(run)?;
        artifacts.retain(|artifact| {
            let in_time = artifact.created_at.as_ref().is_some_and(|time| *time <= pull.merged_at);
            found.late |= !in_time;
            found.lost |= artifact.expired;
            in_time && !artifact.expired
        });
        if artifacts.iter().any(is_whole) {
            artifacts.retain(is_whole);
        }
        artifacts.sort_by_key(|artifact| artifact.id);
        Ok(artifacts)
    }
}

fn is_whole(artifact: &Artifact) -> bool {
    artifact.name.starts_with(WHOLE_REVIEW)
}

/// Unpacks into memory, so that no name in the archive reaches the file system.
fn unpack(archive: Vec<u8>) -> Option<Vec<Vec<u8>>> {
    let mut archive = zip::ZipArchive::new(Cursor::new(archive)).ok()?;
    let mut files = Vec::new();
    let mut room = MAX_BYTES;
    for index in 0..archive.len() {
        let name = archive.name_for_index(index)?.ok()?;
        if name.rsplit(['/', '\\']).next().is_some_and(|name| Phase::Plan.is_file_name(name)) {
            let mut bytes = Vec::new();
            archive.by_index(index).ok()?.take(room + 1).read_to_end(&mut bytes).ok()?;
            room = room.checked_sub(bytes.len() as u64)?;
            files.push(bytes);
        }
    }
    Some(files)
}
