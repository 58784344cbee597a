//! The commands that apply the default branch, as a dispatch of the apply workflow does.

use anyhow::Result;

use super::errand::{Answer, Errand, Jobs, refuse};
use crate::app::ledger::Event;
use crate::app::ports::PullState;
use crate::app::{locks, status};
use crate::diagnostic::some_of;
use crate::model::UnitId;
use crate::report::answer;
use crate::wire::rollout::RolloutStage;
use crate::wire::status::StatusReport;

/// On a pull request that is merged, or that was closed and has a way back.
pub fn apply(errand: &Errand, stage: Option<&str>, units: &[UnitId]) -> Result<Answer> {
    if !units.is_empty() {
        return refuse(
            "After a merge, a stage applies all that it has outstanding. Leave out `--unit`.",
        );
    }
    let status = status::gather(errand.cx, errand.named_branch)?;
    let has_way_back = status.units.iter().any(|unit| unit.pull_requests.contains(&errand.number));
    if errand.pull.state == PullState::Closed && !has_way_back {
        return refuse("The pull request is closed, and was not merged.");
    }
    if errand.pull.base_branch != errand.timeline.branch && !has_way_back {
        return refuse(format!("It was not merged into `{}`.", errand.timeline.branch));
    }
    let mut stages = errand.stages(stage)?;
    if stage.is_some() {
        let named = stages.iter().position(|stage| stage.in_this_run);
        errand.take_with_followers(&mut stages, &named.into_iter().collect());
    }
    start(errand, &stages, &status)
}

/// `held` are units whose plans of the default branch are held.
pub fn approve(errand: &Errand, held: &[&UnitId]) -> Result<Answer> {
    let status = status::gather(errand.cx, errand.named_branch)?;
    let mut stages = errand.stages(None)?;
    let units = status.units.iter().filter(|unit| held.contains(&&unit.id));
    let first =
        units.filter_map(|unit| stages.iter().position(|it| it.name == unit.stage)).collect();
    errand.take_with_followers(&mut stages, &first);
    start(errand, &stages, &status)
}

fn start(errand: &Errand, stages: &[RolloutStage], status: &StatusReport) -> Result<Answer> {
    let has_work =
        |name: &String| status.stages.iter().any(|it| it.name == *name && it.outstanding > 0);
    let taken = stages.iter().filter(|stage| stage.in_this_run).map(|stage| stage.name.clone());
    let names: Vec<_> = taken.filter(has_work).collect();
    if let Some(reason) = names.iter().find_map(|name| errand.not_admitted(name)) {
        return refuse(reason);
    }
    if names.is_empty() {
        return Ok(match status.stages.iter().find(|stage| stage.outstanding > 0) {
            Some(stage) => Answer::text(answer::nothing_in_reach(&stage.name)),
            None => Answer::sentence("Nothing is outstanding."),
        });
    }
    let commit = errand.timeline.head.clone();
    let text =
        answer::applying("what is outstanding", &commit, &names, errand.cx.run.url.as_deref());
    Ok(Answer { text, jobs: Some(Jobs { commit, stages: names }) })
}

/// Frees the pull request's units, and has the stages plan their way back.
pub fn unlock(errand: &Errand) -> Result<Answer> {
    let Errand { cx, number, book, .. } = errand;
    let mut locked = Vec::new();
    let written = book.update(|stored| {
        let Some(read) = &stored.ledger else { return Ok(None) };
        locked = read.locked_by(*number).cloned().collect();
        if locked.is_empty() && !read.waiters.contains_key(number) {
            return Ok(None);
        }
        let mut ledger = errand.settled(stored)?;
        ledger.waiters.remove(number);
        if ledger.locked_by(*number).next().is_some() {
            locks::free_pull(*cx, &mut ledger, *number)?;
        }
        let title = format!("Unlock the units of pull request #{number}");
        Ok(Some((ledger, Event::titled(title))))
    })?;
    let ledger = written.unwrap_or_default();
    locks::tell_of_locks(*cx, book, &errand.default.config, &ledger);
    if locked.is_empty() {
        return Ok(Answer::sentence("It holds no lock, and waits for none."));
    }
    let way_back: Vec<_> = ledger.way_back_of(*number).collect();
    let text = match way_back[..] {
        [] => answer::sentence(&format!("Unlocked {}.", some_of(locked))),
        _ => answer::abandoned(&way_back),
    };
    // The stages that a push would apply, as far as the commenter may.
    let mut stages = errand.stages(None)?;
    errand.take_with_followers(&mut stages, &[0].into());
    let started = start(errand, &stages, &status::gather(*cx, errand.named_branch)?)?;
    Ok(Answer { text, jobs: started.jobs })
}
