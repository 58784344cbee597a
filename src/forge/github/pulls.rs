//! Pull requests, open and merged.

use serde::Deserialize;

use super::client::Client;
use super::error::Error;
use crate::app::ports::Pull;
use crate::wire::ledger::MergedPull;

#[derive(Deserialize)]
struct PullJson {
    number: u64,
    merged_at: Option<String>,
    /// Newer versions of the API leave it out.
    merge_commit_sha: Option<String>,
    head: Side,
    #[serde(default)]
    base: Side,
    #[serde(default)]
    labels: Vec<Label>,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Side {
    r#ref: String,
    sha: String,
    repo: Option<Repository>,
}

#[derive(Deserialize)]
pub(super) struct Repository {
    pub id: u64,
}

impl Client {
    pub fn pull(&self, number: u64) -> Result<Pull, Error> {
        let pull: PullJson = self.get(&format!("/pulls/{number}"))?;
        let labels = pull.labels.into_iter().map(|label| label.name).collect();
        Ok(Pull { head: pull.head.sha, labels })
    }

    /// Finds it for a merge, a squash, a merge queue, and each commit of a rebase.
    pub fn merged_pull(&self, commit: &str, branch: &str) -> Result<Option<MergedPull>, Error> {
        let pulls: Vec<PullJson> = self.list(&format!("/commits/{commit}/pulls"), None)?;
        let merged =
            pulls.into_iter().filter(|pull| pull.base.r#ref == branch).filter_map(|pull| {
                let made_it = pull.merge_commit_sha.as_deref() == Some(commit);
                let merged = MergedPull {
                    number: pull.number,
                    head: pull.head.sha,
                    head_repository: pull.head.repo.map(|repo| repo.id),
                    merged_at: pull.merged_at?,
                };
                Some((made_it, merged))
            });
        Ok(merged.max_by_key(|(made_it, _)| *made_it).map(|(_, pull)| pull))
    }
}
