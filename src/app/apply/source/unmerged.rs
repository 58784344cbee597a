//! The rollout before a merge: the units that `command` has locked for this very run.

use anyhow::{Context as _, Result, ensure};

use super::record::word_for;
use crate::app::apply::handoff;
use crate::app::apply::request::{ApplyRequest, Job, Prepared};
use crate::app::context::Context;
use crate::app::detect::{Detection, Files, Snapshot};
use crate::app::ledger::{Book, Event};
use crate::app::ports::{Pull, PullState};
use crate::app::unmerged::{self, Proposal};
use crate::fault::fault;
use crate::rollout::{Invocation, Progress};

use crate::text::{counted, short};
use crate::wire::ledger::Ledger;
use crate::wire::locks::{Running, Unmerged};
use crate::wire::rollout::{Bar, Rollout};

struct Pinned<'a> {
    cx: Context<'a>,
    request: &'a ApplyRequest,
    book: Book<'a>,
    number: u64,
    commit: &'a str,
}

pub fn prepare(cx: Context, request: &ApplyRequest, commit: &str, job: Job) -> Result<Prepared> {
    let repo = cx.repo()?;
    let (number, _) = cx.run.pull_comment().context("this run has no pull request")?;
    if job == Job::Applying && repo.head()?.as_deref() != Some(commit) {
        let cause = format!("the pinned commit {} is not checked out", short(commit));
        return Err(fault(cause, "give actions/checkout that commit as its `ref`"));
    }
    let default = repo.resolve(cx.run.commit.as_deref().context("this run names no commit")?)?;
    let settings = Files::read(repo, Some(&default))?.config()?;
    ensure!(settings.apply.before_merge, "the default branch does not set `apply.before_merge`");
    let book = Book::new(cx, &settings, request.branch.as_deref())?;
    let pinned = Pinned { cx, request, book, number, commit };
    let read_head = || unmerged::read_head(cx, &repo.resolve(commit)?, &settings);
    let (rollout, detection) = if job == Job::Last || request.options.batch.is_some() {
        let stored = handoff::stored(cx, request, commit)?;
        let mut rollout = stored.ok_or_else(|| again("the first job of this run left no list"))?;
        if job == Job::Applying {
            pinned.recheck(&mut rollout)?;
        }
        (rollout, Detection::of_nothing(read_head()?))
    } else {
        pinned.open(read_head)?
    };
    let invocation = Invocation::Comment;
    Ok(Prepared { rollout, detection, units_narrow: false, invocation, behind: None })
}

/// The last job's write. A run that has been ended has no more to say.
pub fn close(cx: Context, book: &Book, prepared: &Prepared, progress: &Progress) -> Result<()> {
    let rollout = &prepared.rollout;
    let number = rollout.origin.pull_request.context("the rollout names no pull request")?;
    let written = book.amend(|ledger| {
        let record = ledger.unmerged.get_mut(&number).filter(|it| own_run(cx, it).is_some())?;
        record.close(rollout, progress);
        let event = Event {
            title: format!(
                "Close the units of pull request #{number} at {}",
                short(&record.commit)
            ),
            units: rollout.steps_to_run().map(|it| (&it.unit, word_for(it, progress))).collect(),
            ..Event::default()
        };
        for result in rollout.steps_to_run().filter_map(|step| progress.result(&step.unit)) {
            ledger.note_secret_outputs(result);
        }
        Some(event)
    });
    written.map(drop)
}

fn own_run<'r>(cx: Context, record: &'r Unmerged) -> Option<&'r Running> {
    record.running.as_ref().filter(|running| Some(running.run) == cx.run.id)
}

fn again(cause: &str) -> anyhow::Error {
    fault(cause, "comment `/tfripple apply` again")
}

impl Pinned<'_> {
    /// The pull request's record and this run's part in it. A job that is run again by itself finds
    /// that the run has ended, and with it the locks that it took.
    fn claim_in<'l>(&self, ledger: &'l Ledger) -> Result<(&'l Unmerged, &'l Running)> {
        let record = ledger.unmerged.get(&self.number).filter(|it| it.commit == self.commit);
        let claim = record.and_then(|record| Some((record, own_run(self.cx, record)?)));
        claim.ok_or_else(|| again("this run holds no locks for the pinned commit"))
    }

    fn has_moved(&self, pull: &Pull) -> bool {
        pull.head != self.commit || pull.state == PullState::Closed
    }

    fn open(&self, read_head: impl Fn() -> Result<Snapshot>) -> Result<(Rollout, Detection)> {
        let Self { cx, request, book, number, commit } = self;
        let pull = cx.forge.pull(*number)?;
        if self.has_moved(&pull) {
            return Err(again("the pull request has been closed or pushed to since the comment"));
        }
        let (_, comment) = cx.run.pull_comment().context("this run has no comment")?;
        let review = unmerged::review_before(*cx, *number, &pull, comment)?;
        book.until_written(|stored| {
            let mut ledger = stored.ledger.clone().unwrap_or_default();
            let granted = self.claim_in(&ledger)?.1.units.clone();
            let head = read_head()?;
            let stages = request.stages(&head.config)?;
            let Proposal { mut rollout, detection, .. } =
                unmerged::propose(*cx, *number, head, &ledger, stages)?;
            for step in &mut rollout.steps {
                step.in_this_run &= granted.contains(&step.unit) || step.is_kept();
                review.attach_to(step, *number);
            }
            let going = handoff::going(
                &rollout,
                &Progress::new(&rollout, &detection.head.discovery, Vec::new()),
            );
            let serial = ledger.serial + 1;
            let record = ledger.unmerged.entry(*number).or_default();
            for step in rollout.steps.iter().filter(|step| going.contains(&step.unit)) {
                record.open(step, commit, serial);
            }
            let units = counted(going.len(), "unit");
            let event = Event {
                title: format!("Open {units} of pull request #{number} at {}", short(commit)),
                units: going.iter().map(|id| (id, "opened")).collect(),
                approvals: &request.approvals,
                ..Event::default()
            };
            if !book.swap(&stored, &mut ledger, event)? {
                return Ok(None);
            }
            rollout.is_opened = true;
            rollout.ledger = Some(ledger);
            Ok(Some((rollout, detection)))
        })
    }

    /// Every job that starts an engine checks the head and the locks for itself.
    fn recheck(&self, rollout: &mut Rollout) -> Result<()> {
        let ledger = self.book.ledger()?;
        let (record, _) = self.claim_in(&ledger)?;
        let serial = rollout.ledger.as_ref().map(|ledger| ledger.serial);
        let has_moved = self.has_moved(&self.cx.forge.pull(self.number)?);
        for step in rollout.steps.iter_mut().filter(|step| step.in_this_run) {
            step.is_closed = record.is_done(&step.unit, self.commit);
            let entry = record.units.get(&step.unit).filter(|entry| entry.is_started());
            let is_own =
                entry.and_then(|it| it.opened.as_ref()).is_some_and(|it| it.serial == serial);
            if has_moved {
                step.bar = Some(Bar::PullMoved);
            } else if !is_own || !ledger.locked_by(self.number).any(|id| *id == step.unit) {
                step.bar = Some(Bar::NotClaimed);
            }
        }
        Ok(())
    }
}
