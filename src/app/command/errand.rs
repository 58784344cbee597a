//! One comment, all that its command needs, and what can come of it.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::app::context::Context;
use crate::app::detect::Snapshot;
use crate::app::ledger::{self, Book, Timeline};
use crate::app::ports::{CommentTrigger, Pull, Stored};
use crate::report::answer;
use crate::rollout;
use crate::wire::ledger::Ledger;
use crate::wire::rollout::RolloutStage;

pub struct Errand<'a> {
    pub cx: Context<'a>,
    pub number: u64,
    pub comment: &'a CommentTrigger,
    pub named_branch: Option<&'a str>,
    /// As it was when the job began. Its head is the commit that is pinned.
    pub pull: Pull,
    /// The default branch, whose settings judge the command.
    pub default: Snapshot,
    pub book: Book<'a>,
    pub timeline: Timeline<'a>,
}

pub struct Answer {
    /// Markdown.
    pub text: String,
    pub jobs: Option<Jobs>,
}

/// What the run's later jobs apply.
pub struct Jobs {
    pub commit: String,
    pub stages: Vec<String>,
}

/// A sentence for each thing that is missing.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.join(" "))]
pub struct Refusal(pub Vec<String>);

pub fn refuse<T>(reason: impl Into<String>) -> Result<T> {
    Err(Refusal(vec![reason.into()]).into())
}

impl Answer {
    pub fn text(text: String) -> Self {
        Self { text, jobs: None }
    }

    pub fn sentence(sentence: &str) -> Self {
        Self::text(answer::sentence(sentence))
    }
}

impl Errand<'_> {
    /// The stages, of which this run takes the `named` one, or else all that are not explicit.
    pub fn stages(&self, named: Option<&str>) -> Result<Vec<RolloutStage>> {
        rollout::stages_if_known(&self.default.config, named)
            .or_else(|cause| refuse(format!("Nothing is applied: {cause}.")))
    }

    /// Why the commenter may not apply the stage, if they may not.
    pub fn not_admitted(&self, stage: &str) -> Option<String> {
        let login = &self.comment.login;
        let mut stages = self.default.config.stages.iter();
        stages
            .any(|it| it.name == stage && !it.admits(login))
            .then(|| format!("`{login}` is not among the `logins` of the stage `{stage}`."))
    }

    /// Takes the stages at the positions `first`. As on a dispatch, those that follow go too, up to
    /// one that is explicit or that the commenter may not apply.
    pub fn take_with_followers(&self, stages: &mut [RolloutStage], first: &BTreeSet<usize>) {
        let mut follows = false;
        for (index, stage) in stages.iter_mut().enumerate() {
            let may_follow = !stage.explicit && self.not_admitted(&stage.name).is_none();
            follows = first.contains(&index) || (follows && may_follow);
            stage.in_this_run = follows;
        }
    }

    /// The ledger, with the locks of merged and closed pull requests freed.
    pub fn settled(&self, stored: &Stored) -> Result<Ledger> {
        let Self { cx, book, timeline, default, .. } = self;
        let mut ledger = ledger::ledger_from(*cx, book, stored, timeline, None)?;
        ledger::settle_holders(*cx, &mut ledger, timeline)?;
        Ok(ledger::survey(*cx, ledger, default, timeline)?.ledger)
    }

    /// Starts the apply workflow, for units that a lock has kept from it.
    pub fn let_the_branch_go_on(&self) {
        if let Err(error) = self.cx.forge.dispatch_apply(self.timeline.branch) {
            self.cx.ci.warn(format!("the apply workflow is not started: {error}"));
        }
    }
}
