//! Keeps the comment, the labels and the drift issue on the forge.

use anyhow::{Context as _, Result};

use super::style::Style;
use crate::app::context::Context;
use crate::app::ports::{ForgeError, ForgeErrorKind, Post, Pull, Trigger};
use crate::report::comment::{self, Comment, Stamp};
use crate::report::{self, Facts, Kind, Run};
use crate::wire::manifest::Manifest;
use crate::wire::result::Origin;
use crate::wire::rollout::DEFAULT_STAGE;

/// For a server that refuses a comment of the usual size.
const SHORT_BYTES: usize = 16_000;

pub struct Poster<'a> {
    pub cx: Context<'a>,
    pub style: &'a Style,
}

impl Poster<'_> {
    pub fn post(&self, run: Run, facts: &Facts, pull: Option<u64>) -> Result<()> {
        let posted = match run.kind {
            Kind::Plan => self.plan(facts, &run.manifest.origin, pull),
            Kind::Apply => self.outcome(run, pull),
            Kind::Drift => self.drift(facts),
        };
        match posted {
            Err(error) if ForgeErrorKind::of(&error) == Some(ForgeErrorKind::Forbidden) => {
                let place = if self.has_summary() { "in the step summary" } else { "on stdout" };
                let needed = if run.kind == Kind::Drift { "issues" } else { "pull-requests" };
                self.cx.ci.notice(&format!(
                    "the token is read-only, as it is for a fork or without `{needed}: write`, \
                     so the report is only {place}"
                ));
                Ok(())
            }
            posted => posted.context("cannot post the report"),
        }
    }

    pub fn render(&self, facts: &Facts, bytes: usize) -> Result<String> {
        Ok(report::render(facts, &self.style.templates, bytes, self.has_summary())?)
    }

    /// The step summary has the fuller report.
    fn has_summary(&self) -> bool {
        self.cx.ci.summary_room().is_some()
    }

    fn find_comment(&self, pull: u64) -> Result<Option<Post>, ForgeError> {
        self.cx.forge.find_comment(pull, &comment::marker(self.style.key()))
    }

    /// A comment that would not change is left alone.
    fn write_comment(&self, pull: u64, old: Option<&Post>, comment: Comment) -> Result<()> {
        let (marker, body) = (comment::marker(self.style.key()), comment.body(self.style.key()));
        let url = match old {
            Some(old) if old.body == body => old.url.clone(),
            _ => self.cx.forge.write_comment(pull, &marker, old, &body)?.url,
        };
        self.cx.ci.message(&format!("Posted {url}"));
        Ok(())
    }

    pub fn answer(&self, pull: u64, text: &str) -> Result<()> {
        let existing = self.find_comment(pull)?;
        let mut comment = Comment::parse(existing.as_ref().map_or("", |post| &post.body));
        comment.set_answer(text);
        self.write_comment(pull, existing.as_ref(), comment)
    }

    fn plan(&self, facts: &Facts, origin: &Origin, pull: Option<u64>) -> Result<()> {
        let Context { run, ci, forge, .. } = self.cx;
        let of_trigger = run.origin();
        let Some(number) = pull.or(of_trigger.pull_request).or(origin.pull_request) else {
            let is_in_ci = run.trigger != Trigger::Local;
            anyhow::ensure!(is_in_ci, "no pull request is known; give --pr NUMBER");
            ci.notice("this event has no pull request, so no comment is posted");
            return Ok(());
        };
        let existing = self.find_comment(number)?;
        let pull = match forge.pull(number) {
            Err(ForgeError {
                kind: ForgeErrorKind::Forbidden | ForgeErrorKind::NotFound, ..
            }) => None,
            pull => Some(pull?),
        };
        let stamp = Stamp {
            head: origin.pull_head.clone().or(of_trigger.pull_head).or(origin.commit.clone()),
            commit: origin.commit.clone(),
            run: run.id,
        };
        let old = existing.as_ref().map_or("", |post| &post.body);
        let tip = pull.as_ref().map(|pull| pull.head.as_str());
        if Comment::parse(old).stamp.is_newer_than(&stamp, tip) {
            ci.notice("the comment is about a newer commit, so this run leaves it alone");
            return Ok(());
        }
        if existing.is_none() && facts.is_empty() {
            ci.message("No unit is affected, so no comment is posted.");
            return Ok(());
        }
        let write = |bytes| {
            let mut comment = Comment::parse(old);
            comment.set_stamp(stamp.clone());
            comment.plan = self.render(facts, bytes)?;
            self.write_comment(number, existing.as_ref(), comment)
        };
        match write(comment::PLAN_BYTES) {
            Err(error) if ForgeErrorKind::of(&error) == Some(ForgeErrorKind::Rejected) => {
                write(SHORT_BYTES)?;
            }
            written => written?,
        }
        match self.label(number, pull.as_ref(), facts) {
            Err(error) if error.kind == ForgeErrorKind::Forbidden => {
                ci.notice(&format!("the labels are not set: {error}"));
                Ok(())
            }
            labelled => Ok(labelled?),
        }
    }

    fn label(&self, number: u64, pull: Option<&Pull>, facts: &Facts) -> Result<(), ForgeError> {
        let (labels, verdict) = (&self.style.settings.labels, &facts.verdict);
        let conditions = [
            (&labels.destroy, verdict.destroys),
            (&labels.change, verdict.has_changes),
            (&labels.fail, verdict.failed),
        ];
        let named =
            || conditions.iter().filter_map(|(label, holds)| Some((label.as_deref()?, *holds)));
        let is_on = |label: &str| {
            pull.map(|pull| pull.labels.iter().any(|on| on.eq_ignore_ascii_case(label)))
        };
        let mut wanted: Vec<_> =
            named().filter(|(_, holds)| *holds).map(|(label, _)| label).collect();
        for (label, _) in named() {
            // A plan that failed does not show that nothing is destroyed.
            if !wanted.contains(&label) && !verdict.failed && is_on(label) != Some(false) {
                self.cx.forge.remove_label(number, label)?;
            }
        }
        wanted.retain(|label| is_on(label) != Some(true));
        if wanted.is_empty() { Ok(()) } else { self.cx.forge.add_labels(number, &wanted) }
    }

    /// Each stage has a piece of its own, since each may be applied by another run.
    fn outcome(&self, run: Run, pull: Option<u64>) -> Result<()> {
        let pulls = pull.map_or_else(|| run.manifest.pull_requests.clone(), |pull| vec![pull]);
        let stages = by_stage(run.manifest);
        if stages.is_empty() {
            return Ok(());
        }
        let mut names: Vec<_> =
            run.manifest.stages.iter().map(|stage| stage.name.as_str()).collect();
        names.push(DEFAULT_STAGE);
        let add = |pull| {
            let existing = self.find_comment(pull)?;
            let mut comment = Comment::parse(existing.as_ref().map_or("", |post| &post.body));
            for (stage, manifest) in &stages {
                let facts = report::gather(Run { manifest, ..run });
                let room = comment.room_for(stage, &names);
                let text =
                    self.render(&facts, room).or_else(|_| self.render(&facts, SHORT_BYTES / 4))?;
                comment.add_outcome(stage, facts.is_pending(), &text);
            }
            self.write_comment(pull, existing.as_ref(), comment)
        };
        // One locked conversation must not keep the others from hearing.
        pulls.into_iter().map(add).fold(Ok(()), Result::and)
    }

    fn drift(&self, facts: &Facts) -> Result<()> {
        let forge = self.cx.forge;
        let marker = comment::drift_marker(self.style.key());
        let has_drifted = facts.units.iter().any(|unit| unit.has_drifted());
        let key = self.style.settings.key.as_ref().map(|key| format!(" ({key})"));
        let title = format!("Infrastructure drift{}", key.unwrap_or_default());
        let body = format!("{marker}\n\n{}", self.render(facts, comment::PLAN_BYTES)?);
        let stays_open = has_drifted || facts.verdict.failed;
        let issue = match forge.find_open_issue(&marker)? {
            Some(issue) => forge.edit_issue(&issue, &title, &body, stays_open)?,
            None if has_drifted => forge.create_issue(&marker, &title, &body)?,
            None => return Ok(()),
        };
        let verb = if stays_open { "Posted" } else { "Closed" };
        self.cx.ci.message(&format!("{verb} {}", issue.url));
        Ok(())
    }
}

fn by_stage(manifest: &Manifest) -> Vec<(&str, Manifest)> {
    let part = |stage: Option<&str>| {
        let mut part = manifest.clone();
        part.units.retain(|unit| unit.stage.as_deref() == stage);
        part.removed.retain(|unit| unit.stage.as_deref() == stage);
        part
    };
    let mut stages = indexmap::IndexSet::from([None]);
    stages.extend(manifest.units.iter().map(|unit| unit.stage.as_deref()));
    stages.extend(manifest.removed.iter().map(|unit| unit.stage.as_deref()));
    let parts = stages.into_iter().map(|stage| (stage.unwrap_or(DEFAULT_STAGE), part(stage)));
    parts.filter(|(_, part)| part.ids().next().is_some()).collect()
}
