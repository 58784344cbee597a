//! The rollout after a merge: every unit that the ledger shows to be outstanding.

use std::collections::BTreeSet;

use anyhow::{Context as _, Result};

use super::recheck;
use crate::app::apply::handoff;
use crate::app::apply::request::{ApplyRequest, Job, Prepared, check_units, earlier_results};
use crate::app::context::Context;
use crate::app::detect::{self, Detection, Snapshot};
use crate::app::ledger::{self, Book, Event, Reviews, Survey, Timeline};
use crate::app::ports::{StoreKind, Stored};
use crate::fault::fault;
use crate::ledger::Newer;
use crate::model::{Reason, UnitId};
use crate::rollout::{Invocation, Outstanding, Progress};
use crate::schedule::Purpose;
use crate::select::{self, Selection};
use crate::text::{counted, short};
use crate::wire::ledger::Ledger;
use crate::wire::rollout::{Rollout, Source};
use crate::wire::stored::SCHEMA;
use crate::workflows::File;

/// A run's job that has no stored rollout, and so works one out.
struct Opening<'a> {
    cx: Context<'a>,
    request: &'a ApplyRequest,
    book: Book<'a>,
    timeline: Timeline<'a>,
    branch: &'a str,
    job: Job,
    /// The commit that `--base` names.
    base: Option<String>,
}

pub fn prepare(cx: Context, request: &ApplyRequest, branch: &str, job: Job) -> Result<Prepared> {
    let repo = cx.repo()?;
    let head = repo.head()?.context("there is no commit to apply")?;
    let timeline = Timeline::new(repo, branch, head.clone());
    let mut book = ledger::book_of_run(cx, &timeline, request.branch.as_deref())?;
    let invocation = |head: &Snapshot| match cx.run.invocation(request.last_flags()) {
        Invocation::Dispatch if head.tree.is_file(&File::Command.path()) => Invocation::Comment,
        invocation => invocation,
    };
    let names_part = request.options.batch.is_some() || !request.options.units.is_empty();
    if (job == Job::Last || (job == Job::Applying && names_part))
        && let Some(mut rollout) = handoff::stored(cx, request, &head)?
    {
        let head = Snapshot::read(repo, Some(&head))?;
        if job == Job::Applying {
            recheck::against_ledger(cx, &book, &timeline, &mut rollout)?;
        }
        // The earlier attempt may have changed outputs, and its results may be gone.
        for step in rollout.steps.iter_mut().filter(|_| cx.run.is_repeated) {
            step.unfinished |= !rollout.refresh_only;
        }
        let invocation = invocation(&head);
        let detection = Detection::of_nothing(head);
        return Ok(Prepared { rollout, detection, units_narrow: true, invocation, behind: None });
    }
    book.place.former_ref_name = ledger::ref_before_push(cx);
    let base = request.change.base.as_deref().map(|base| repo.resolve(base)).transpose()?;
    let opening = Opening { cx, request, book, timeline, branch, job, base };
    let stored = opening.book.read()?;
    if opening.writes_first(&stored) {
        opening.write_starting_point(&stored)?;
    }
    let (rollout, detection) = opening.open().inspect_err(|_| {
        // This job may not be allowed to write, but no later one will run.
        let _ = opening.write_starting_point(&stored);
    })?;
    let invocation = invocation(&detection.head);
    Ok(Prepared { rollout, detection, units_narrow: cx.run.is_push(), invocation, behind: None })
}

impl Opening<'_> {
    /// Whether this job writes which units it opens. With deployments only a job that does the
    /// whole run can: the workflows that use them let no other job but the last one write.
    fn writes_first(&self, stored: &Stored) -> bool {
        match stored.kind {
            StoreKind::Ref => self.job != Job::Last,
            StoreKind::Deployments => {
                self.job == Job::Applying && self.part().is_none() && !self.keeps_nothing(stored)
            }
        }
    }

    /// Accepting drift is no reason to begin recording deployments.
    fn keeps_nothing(&self, stored: &Stored) -> bool {
        self.request.refresh_only && stored.kind == StoreKind::Deployments && stored.is_empty()
    }

    /// The units to which this job is narrowed, where those are known yet.
    fn part(&self) -> Option<&[UnitId]> {
        let options = &self.request.options;
        let is_part =
            options.batch.is_some() || (self.cx.run.is_push() && !options.units.is_empty());
        is_part.then_some(&options.units)
    }

    fn write_starting_point(&self, stored: &Stored) -> Result<()> {
        if !stored.is_empty() || self.keeps_nothing(stored) {
            return Ok(());
        }
        let head = &self.timeline.head;
        let start = ledger::starting_point(self.cx, &self.book, head, self.base.as_deref())?;
        let Some(floor) = start.floor.as_deref().map(short) else { return Ok(()) };
        self.book.update(|read| {
            let title = format!("Take {floor} as applied");
            Ok(read.is_empty().then(|| (start.clone(), Event::titled(title))))
        })?;
        self.cx
            .ci
            .message(&format!("note: nothing is recorded yet, so {floor} is taken as applied"));
        Ok(())
    }

    fn open(&self) -> Result<(Rollout, Detection)> {
        let cx = self.cx;
        let head = Snapshot::read(cx.repo()?, Some(&self.timeline.head))?;
        let mut detection = Detection::of_nothing(head);
        let mut reviews = None;
        let rollout = self.book.until_written(|stored| {
            let keeps = stored.kind == StoreKind::Ref && detection.head.config.ledger.keep_reviews;
            let reviews = reviews.get_or_insert_with(|| Reviews::new(cx, self.branch, keeps));
            let (mut rollout, mut ledger, newer) =
                self.roll_out(&stored, &mut detection, reviews)?;
            check_units(&rollout, &detection.head, self.request)?;
            rollout.is_opened = self.writes_first(&stored);
            ledger.may_lack_opens = stored.kind == StoreKind::Deployments && !rollout.is_opened;
            if rollout.is_opened {
                let opened = self.open_units(&mut ledger, &rollout, &detection.head, &newer)?;
                let has = stored.ledger.as_ref().map(Ledger::kept_pulls).unwrap_or_default();
                let head = short(&self.timeline.head);
                let event = Event {
                    title: format!("Open {} at {head}", counted(opened.len(), "unit")),
                    units: opened.iter().map(|id| (id, "opened")).collect(),
                    approvals: &self.request.approvals,
                    reviews: reviews.to_keep(&has),
                };
                if !self.book.swap(&stored, &mut ledger, event)? {
                    return Ok(None);
                }
            }
            rollout.ledger = (!self.keeps_nothing(&stored)).then_some(ledger);
            Ok(Some(rollout))
        })?;
        Ok((rollout, detection))
    }

    /// Marks in `ledger` the units that this run sets out to apply, and returns them.
    fn open_units(
        &self,
        ledger: &mut Ledger,
        rollout: &Rollout,
        head: &Snapshot,
        newer: &Newer,
    ) -> Result<BTreeSet<UnitId>> {
        let progress = Progress::new(rollout, &head.discovery, earlier_results(self.cx, rollout)?);
        let mut going = handoff::unbarred(rollout, &progress);
        going.retain(|id| self.part().is_none_or(|part| part.is_empty() || part.contains(id)));
        let serial = ledger.serial + 1;
        for id in &going {
            ledger.open(id, rollout, serial, newer);
        }
        if rollout.steps_to_run().next().is_none() && !rollout.refresh_only {
            ledger.move_stages(rollout, &progress, &self.timeline.head, newer);
        }
        Ok(going)
    }

    /// The rollout, and the ledger with all that was learnt on the way.
    fn roll_out(
        &self,
        stored: &Stored,
        detection: &mut Detection,
        reviews: &mut Reviews,
    ) -> Result<(Rollout, Ledger, Newer)> {
        let Self { cx, request, book, timeline, .. } = self;
        let head = &detection.head;
        let mut stages = request.stages(&head.config)?;
        let mut read = ledger::ledger_from(*cx, book, stored, timeline, self.base.as_deref())?;
        read.may_lack_opens |= stored.kind == StoreKind::Deployments && !self.writes_first(stored);
        if self.writes_first(stored) {
            ledger::settle_holders(*cx, &mut read, timeline)?;
        }
        let Survey { mut ledger, newer, mut outstanding } =
            ledger::survey(*cx, read, head, timeline)?;
        for stage in &mut stages {
            stage.recorded = ledger.stages.get(&stage.name).cloned();
            stage.start.clone_from(&stage.recorded);
        }
        if request.refresh_only {
            outstanding = Outstanding::new(&head.discovery, &head.config);
        }
        self.forget(&mut outstanding)?;
        let requested = self.requested(head, &outstanding.selection)?;
        outstanding.add(&requested, None, |_| true);

        detection.selection = outstanding.selection.clone();
        let schedule = detection.schedule(Purpose::Apply, cx.ci)?;
        let is_explicit = stages.iter().any(|stage| stage.in_this_run && stage.explicit);
        let goes_through_stages = cx.run.is_push() || (request.pinned.is_some() && !is_explicit);
        let mut rollout = Rollout {
            schema: SCHEMA,
            origin: detection.origin(cx.run),
            run: cx.run.id,
            source: Source::Merged,
            refresh_only: request.refresh_only,
            stage_was_named: request.stage.is_some() && !goes_through_stages,
            // A reader that an earlier run did not get to is planned again.
            retry: request.refresh_only,
            steps: outstanding.into_steps(&schedule, &stages),
            stages,
            ..Rollout::default()
        };
        recheck::bar_steps(*cx, &ledger, &newer, timeline, &mut rollout)?;
        let wanted = rollout.steps_to_run().filter(|_| !request.refresh_only);
        let wanted: BTreeSet<_> = wanted.map(|step| step.unit.clone()).collect();
        reviews.gather(&mut ledger, &wanted)?;
        for step in &mut rollout.steps {
            ledger.attach_entry(step);
            if !request.refresh_only {
                ledger.attach_merges(step, &newer);
                step.is_caught_up &=
                    cx.run.is_push() || !request.options.units.contains(&step.unit);
            }
            if wanted.contains(&step.unit) {
                ledger.attach_reviews(step, &newer, &reviews.by_pull);
            }
        }
        Ok((rollout, ledger, newer))
    }

    /// Every stage's run may be given the same units to forget, so a unit that is gone is no error.
    fn forget(&self, outstanding: &mut Outstanding) -> Result<()> {
        for id in &self.request.forget {
            if outstanding.removed().iter().any(|(removed, _)| removed == id) {
                outstanding.keep(id, "it is forgotten, as asked");
            } else if outstanding.is_present(id) {
                let cause = format!("{id} cannot be forgotten, because it is still a unit");
                return Err(fault(cause, "remove it from the repository first"));
            } else {
                self.cx.ci.message(&format!("note: {id} is not waiting to be destroyed"));
            }
        }
        Ok(())
    }

    /// The units that flags add. On a dispatch their dependents follow them.
    fn requested(&self, head: &Snapshot, outstanding: &Selection) -> Result<Selection> {
        let request = self.request;
        if request.change.all || (request.refresh_only && request.options.units.is_empty()) {
            return Ok(select::select_all(&head.discovery));
        }
        let mut selection = match &self.base {
            Some(base) => detect::between(self.cx.repo()?, base, head.commit.as_deref())?.selection,
            None => Selection::default(),
        };
        for id in &request.options.units {
            if !outstanding.units.contains_key(id) && head.discovery.unit(id.as_str()).is_some() {
                selection.add(id, Reason::Requested);
            }
        }
        if !self.cx.run.is_push() {
            select::add_dependents(&head.discovery, &mut selection);
        }
        Ok(selection)
    }
}
