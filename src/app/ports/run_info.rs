//! What started this run, as plain data.

use crate::rollout::Invocation;
use crate::wire::result::Origin;

#[derive(Clone, Debug, Default)]
pub struct RunInfo {
    pub trigger: Trigger,
    /// The CI system's own name for the event. Results record it, and messages quote it.
    pub event: Option<String>,
    /// The commit that the run is for: for a pull request, its test merge.
    pub commit: Option<String>,
    /// `None` for a tag or a pull request.
    pub branch: Option<String>,
    pub default_branch: Option<String>,
    pub id: Option<u64>,
    /// The run has been started before under the same id.
    pub is_repeated: bool,
    /// The login of whoever started this attempt.
    pub actor: Option<String>,
    /// The run's page.
    pub url: Option<String>,
    /// The run belongs to a workflow that `init` wrote, so the inputs of a dispatch are known.
    pub is_generated_workflow: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Trigger {
    /// A person's or a script's command, outside CI.
    #[default]
    Local,
    PullRequest(PullTrigger),
    MergeQueue {
        base: Option<String>,
        /// The last pull request of the group.
        pull: Option<u64>,
    },
    Comment(CommentTrigger),
    Push {
        /// `None` for a new branch or tag.
        before: Option<String>,
        forced: bool,
        deleted: bool,
        /// The forge itself made the commit, as it does when it merges a pull request.
        by_forge: bool,
    },
    /// A person dispatched the workflow.
    Manual,
    Schedule,
    /// Another workflow or another system started the run.
    Chained,
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PullTrigger {
    pub number: Option<u64>,
    /// The tip of the pull request's own branch, which is not the test merge.
    pub head: Option<String>,
    /// The base as the event names it, which may lag behind the base branch.
    pub base: Option<String>,
    pub base_branch: Option<String>,
    /// The run's commit is the default branch's, and not the pull request's.
    pub runs_at_base: bool,
    /// The event says that the pull request was closed.
    pub is_closed: bool,
}

/// A comment as the event has it. Any writer can edit a comment later, so it is never read again.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommentTrigger {
    pub id: u64,
    /// `None` for a comment on an issue.
    pub pull: Option<u64>,
    pub login: String,
    pub body: String,
    /// The server's time, in UTC.
    pub created_at: String,
    /// The event is its creation, and not an edit.
    pub is_new: bool,
}

impl RunInfo {
    pub fn pull(&self) -> Option<&PullTrigger> {
        match &self.trigger {
            Trigger::PullRequest(pull) => Some(pull),
            _ => None,
        }
    }

    /// The comment that started the run, and its pull request.
    pub fn pull_comment(&self) -> Option<(u64, &CommentTrigger)> {
        match &self.trigger {
            Trigger::Comment(comment) => Some((comment.pull?, comment)),
            _ => None,
        }
    }

    pub fn is_push(&self) -> bool {
        matches!(self.trigger, Trigger::Push { .. })
    }

    /// Whether the event is one for which a branch's merges are applied.
    pub fn follows_merges(&self) -> bool {
        use Trigger::{Chained, Manual, Push, Schedule};
        matches!(self.trigger, Push { .. } | Manual | Schedule | Chained)
    }

    /// As much of a result's origin as is known without a repository.
    pub fn origin(&self) -> Origin {
        Origin {
            commit: self.commit.clone(),
            event: self.event.clone(),
            pull_request: self.pull().and_then(|pull| pull.number),
            pull_head: self.pull().and_then(|pull| pull.head.clone()),
            ..Origin::default()
        }
    }

    /// How a person starts an apply like this run's. `flags` are those that a shell must repeat.
    pub fn invocation(&self, flags: Vec<String>) -> Invocation {
        if self.is_generated_workflow {
            Invocation::Dispatch
        } else {
            Invocation::Shell { before: Vec::new(), after: flags }
        }
    }
}
