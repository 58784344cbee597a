//! Pull requests, open and merged.

use serde::Deserialize;

use super::client::Client;
use super::error::Error;
use crate::app::ports::{Pull, PullState};
use crate::wire::ledger::MergedPull;

#[derive(Deserialize)]
struct PullJson {
    number: u64,
    state: Option<String>,
    #[serde(default)]
    draft: bool,
    /// `None` while GitHub works it out.
    mergeable: Option<bool>,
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
        let state = match (pull.merged_at, pull.state.as_deref()) {
            (Some(_), _) => PullState::Merged { commit: pull.merge_commit_sha },
            (None, Some("closed")) => PullState::Closed,
            (None, _) => PullState::Open,
        };
        let head_repository = pull.head.repo.map(|repo| repo.id);
        let base_repository = pull.base.repo.map(|repo| repo.id);
        Ok(Pull {
            head: pull.head.sha,
            labels,
            state,
            base_branch: pull.base.r#ref,
            head_repository,
            is_fork: head_repository.is_none() || head_repository != base_repository,
            is_draft: pull.draft,
            has_conflicts: pull.mergeable == Some(false),
        })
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
