//! Acts on a `/tfripple` comment. This job starts no engine and runs nothing of the pull request:
//! it judges the comment, takes the locks, and names the commit and the stages for the later jobs.

mod before_merge;
mod closed;
mod errand;
mod finish;
mod gate;
mod on_branch;

use anyhow::{Result, bail};

use super::apply::applied_branch;
use super::context::Context;
use super::detect::Snapshot;
use super::ledger::{Book, Timeline};
use super::ports::{CommentTrigger, PullState, Reaction, Trigger};
use super::report::{self, Style};
use super::status;
use crate::command::{self, Command};
use crate::fault::Fault;
use crate::report::answer;
use errand::{Answer, Errand, Refusal, refuse};

#[derive(Clone, Debug, Default)]
pub struct CommandRequest {
    /// The branch whose merges are applied, if not the default branch.
    pub branch: Option<String>,
    /// This is the run's last job.
    pub finish: bool,
}

/// Returns whether the command was carried out, or there was none.
pub fn run(cx: Context, request: &CommandRequest) -> Result<bool> {
    let branch = request.branch.as_deref();
    let comment = match &cx.run.trigger {
        Trigger::Comment(comment) => comment,
        Trigger::PullRequest(pull) if pull.is_closed => return closed::run(cx, pull, branch),
        _ => bail!("`command` is for the workflow that `tfripple init --workflows command` writes"),
    };
    let (Some(number), Some(line)) = (comment.pull, command::line_in(&comment.body)) else {
        cx.ci.message("The comment is no command on a pull request.");
        return Ok(true);
    };
    let warn = |error: anyhow::Error| cx.ci.warn(format!("{error:#}"));
    let react =
        |reaction| cx.forge.react(comment.id, reaction).unwrap_or_else(|it| warn(it.into()));
    if !request.finish {
        react(Reaction::Seen);
    }
    let mut settings = Default::default();
    // A stranger's words are not repeated under our name.
    let mut echo = command::PREFIX;
    let answer = open(cx, number, comment, branch).and_then(|errand| {
        settings = errand.default.config.report.clone();
        let is_writer = request.finish || cx.forge.may_write(&comment.login)?;
        if is_writer {
            echo = line;
        }
        if request.finish { finish::run(&errand) } else { carry_out(&errand, line, is_writer) }
    });
    let post = |text: &str| {
        let text = answer::to(&comment.login, echo, text);
        cx.ci.message(&text);
        report::post_answer(cx, &Style::configured(cx, settings.clone())?, number, &text)
    };
    match answer {
        Ok(Answer { text, jobs: None }) => post(&text).map(|()| true),
        Ok(Answer { text, jobs: Some(jobs) }) => {
            let stages = serde_json::to_string(&jobs.stages)?;
            cx.ci.set_outputs(&[("pinned".into(), jobs.commit), ("stages".into(), stages)])?;
            // The locks are taken, so the later jobs must start.
            post(&text).unwrap_or_else(warn);
            Ok(true)
        }
        Err(error) => {
            react(Reaction::Refused);
            let text = match (error.downcast_ref(), error.downcast_ref()) {
                (Some(Refusal(reasons)), _) => answer::refusal(reasons),
                (_, Some(Fault { cause, remedy })) => {
                    answer::refusal(&[format!("{cause}: {remedy}")])
                }
                _ => answer::failure(&format!("{error:#}")),
            };
            post(&text).map(|()| false)
        }
    }
}

fn open<'a>(
    cx: Context<'a>,
    number: u64,
    comment: &'a CommentTrigger,
    named_branch: Option<&'a str>,
) -> Result<Errand<'a>> {
    let repo = cx.repo()?;
    let branch = applied_branch(cx, named_branch)?;
    let default = Snapshot::read(repo, repo.head()?.as_deref())?;
    Ok(Errand {
        cx,
        number,
        comment,
        named_branch,
        pull: cx.forge.pull(number)?,
        book: Book::new(cx, &default.config, named_branch)?,
        timeline: Timeline::new(repo, branch, default.commit.clone().unwrap_or_default()),
        default,
    })
}

fn carry_out(errand: &Errand, line: &str, is_writer: bool) -> Result<Answer> {
    let Errand { cx, comment, pull, .. } = errand;
    if !comment.is_new {
        return refuse("The comment is an edited one. Write the command in a new comment.");
    }
    if cx.run.is_repeated {
        return refuse("This run would replay an old comment. Write the command in a new comment.");
    }
    let command = command::parse(line);
    if command != Ok(Command::Help) && !is_writer {
        return refuse(format!("`{}` has no write permission here.", comment.login));
    }
    match command.or_else(refuse)? {
        Command::Help => Ok(Answer::text(answer::help(errand.default.config.apply.before_merge))),
        Command::Plan => plan_again(errand),
        Command::Unlock => on_branch::unlock(errand),
        Command::Apply { stage, units } => match pull.state {
            PullState::Open => before_merge::apply(errand, stage.as_deref(), &units),
            _ => on_branch::apply(errand, stage.as_deref(), &units),
        },
        Command::Approve { digests } => approve(errand, &digests),
        Command::Status => {
            let status = status::gather(*cx, errand.named_branch)?;
            Ok(Answer::text(crate::report::status::markdown(&status, answer::MAX_BYTES / 2)))
        }
    }
}

/// The pull request's own run has its own identity, and this job has the default branch's.
fn plan_again(Errand { cx, pull, .. }: &Errand) -> Result<Answer> {
    if pull.state != PullState::Open {
        return refuse("The pull request is not open.");
    }
    match cx.forge.plan_run(&pull.head, pull.head_repository)? {
        None => {
            refuse("No plan has run for its present head. Push a commit, or close and reopen it.")
        }
        Some(run) if run.ended_at.is_none() => Ok(Answer::sentence("It is being planned already.")),
        Some(run) => {
            cx.forge.run_again(run.id)?;
            Ok(Answer::sentence("Its plan run is started again, on the base that it had."))
        }
    }
}

/// A digest tells by itself whether its plan is of the pull request's head or of the branch.
fn approve(errand: &Errand, digests: &[String]) -> Result<Answer> {
    let ledger = errand.book.ledger()?;
    let (own, on_branch) = (ledger.held_plans(Some(errand.number)), ledger.held_plans(None));
    if errand.pull.state == PullState::Open && digests.iter().all(|it| own.contains_key(it)) {
        let units: Vec<_> = digests.iter().flat_map(|digest| own[digest].clone()).collect();
        return before_merge::approve(errand, &units);
    }
    match digests.iter().find(|digest| !on_branch.contains_key(digest)) {
        None => {
            let units: Vec<_> = digests.iter().flat_map(|it| on_branch[it].clone()).collect();
            on_branch::approve(errand, &units)
        }
        Some(digest) if own.contains_key(digest) => refuse(format!(
            "`{digest}` was held before the merge. Approve it alone, or after the merge take the \
             digest that the next apply shows."
        )),
        Some(digest) => refuse(format!(
            "No held plan has the digest `{digest}`. `/tfripple status` shows those that are held."
        )),
    }
}
