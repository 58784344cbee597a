//! Each stage's last fully applied commit.

use anyhow::Result;

use crate::app::apply::request::ApplyRequest;
use crate::app::context::Context;
use crate::app::ports::Repository;
use crate::fault::fault;
use crate::rollout::Progress;
use crate::text::short;
use crate::wire::rollout::{Rollout, RolloutStage};

/// The commit of the run, and the branch's tip before a push.
pub struct Tip {
    pub head: String,
    pub before: Option<String>,
}

/// Fills in each stage's record and start. Returns the commits that each has yet to apply.
pub fn read(
    cx: Context,
    request: &ApplyRequest,
    trigger: &Tip,
    stages: &mut [RolloutStage],
) -> Result<Vec<Vec<String>>> {
    let (repo, head) = (cx.repo()?, &trigger.head);
    let since = |start: &str| repo.first_parent_history(start, head);
    let base = request.change.base.as_deref().map(|base| repo.resolve(base)).transpose()?;
    let given = base.map(|base| since(&base).map(|range| (base, range))).transpose()?;

    let mut starts = Vec::new();
    for stage in stages.iter_mut() {
        stage.recorded = cx.store.recorded(&stage.name)?;
        let own = match &stage.recorded {
            None => None,
            Some(record) => match standing(repo, record, head) {
                Ok(Standing::Behind) => Some((record.clone(), since(record)?)),
                Ok(Standing::Ahead) if stage.in_this_run => {
                    return Err(overtaken(stage, record, head));
                }
                Ok(Standing::Ahead) => Some((head.clone(), Vec::new())),
                _ if given.is_some() => None,
                Ok(Standing::Apart) => return Err(rewritten(stage, record)),
                Err(error) => return Err(error.context(rewritten(stage, record))),
            },
        };
        // A --base never skips what a record says is still to do.
        starts.push(own.into_iter().chain(given.clone()).max_by_key(|(_, range)| range.len()));
    }
    // A new stage may have taken over units that any of the others had yet to apply.
    let oldest = starts.iter().flatten().max_by_key(|(_, range)| range.len()).cloned();
    let (start, range) = match oldest {
        Some((start, range)) => (Some(start), range),
        None => first_run(cx, trigger)?,
    };
    let mut ranges = Vec::new();
    for (stage, own) in stages.iter_mut().zip(starts) {
        let own = own.map(|(start, range)| (Some(start), range));
        let (start, range) = own.unwrap_or_else(|| (start.clone(), range.clone()));
        stage.start = start;
        ranges.push(range);
    }
    Ok(ranges)
}

/// A job can start long after its run did: when it is run again, or has waited for an approval.
pub fn refuse_if_overtaken(cx: Context, rollout: &Rollout) -> Result<()> {
    let head = rollout.origin.commit.as_deref().unwrap_or_default();
    for stage in rollout.stages.iter().filter(|stage| stage.in_this_run) {
        if let Some(record) =
            cx.store.recorded(&stage.name)?.filter(|now| stage.recorded.as_ref() != Some(now))
            && standing(cx.repo()?, &record, head)? != Standing::Behind
        {
            return Err(overtaken(stage, &record, head));
        }
    }
    Ok(())
}

/// Records where a stage with no record starts, so that what a first run leaves is not lost.
pub fn note_starting_points(cx: Context, rollout: &Rollout) -> Result<()> {
    let new =
        rollout.stages.iter().filter(|stage| keeps_records(rollout) && stage.recorded.is_none());
    for (stage, start) in new.filter_map(|stage| Some((stage, stage.start.as_ref()?))) {
        if cx.store.recorded(&stage.name)?.is_none() {
            cx.store.record(
                &stage.name,
                start,
                "The starting point: later commits are to be applied",
            )?;
        }
    }
    Ok(())
}

/// Moves the record of each stage that this run has completed.
pub fn advance(cx: Context, rollout: &Rollout, progress: &Progress) -> Result<()> {
    let Some(head) = rollout.origin.commit.as_ref().filter(|_| keeps_records(rollout)) else {
        return Ok(());
    };
    note_starting_points(cx, rollout)?;
    for (index, stage) in rollout.stages.iter().enumerate() {
        if !stage.in_this_run || !progress.is_complete(index) {
            continue;
        }
        let moves_forward = match cx.store.recorded(&stage.name)? {
            Some(record) if record == *head => false,
            Some(record) if stage.recorded.as_ref() != Some(&record) => {
                standing(cx.repo()?, &record, head)? == Standing::Behind
            }
            _ => true,
        };
        if moves_forward {
            cx.store.record(&stage.name, head, "Every affected unit is applied")?;
            cx.ci.message(&format!(
                "stage {} is recorded as applied at {}",
                stage.name,
                short(head)
            ));
        }
    }
    Ok(())
}

fn keeps_records(rollout: &Rollout) -> bool {
    !rollout.refresh_only
}

/// Where a record stands to the commit of this run.
#[derive(PartialEq, Eq)]
enum Standing {
    /// Or at it.
    Behind,
    Ahead,
    Apart,
}

fn standing(repo: &dyn Repository, record: &str, head: &str) -> Result<Standing> {
    Ok(match repo.merge_base(record, head)? {
        Some(base) if base == record => Standing::Behind,
        Some(base) if base == head => Standing::Ahead,
        _ => Standing::Apart,
    })
}

/// With no record at all, what came before this push, or this commit, is taken as applied.
fn first_run(cx: Context, trigger: &Tip) -> Result<(Option<String>, Vec<String>)> {
    let (repo, head) = (cx.repo()?, &trigger.head);
    let before = trigger.before.clone().filter(|it| repo.is_ancestor(it, head).unwrap_or(false));
    let Some(start) = before.or(repo.parents(head)?.into_iter().next()) else {
        return Ok((None, vec![head.clone()]));
    };
    cx.ci.message(&format!(
        "note: nothing is recorded yet, so {} is taken as applied",
        short(&start)
    ));
    let range = repo.first_parent_history(&start, head)?;
    Ok((Some(start), range))
}

fn overtaken(stage: &RolloutStage, record: &str, head: &str) -> anyhow::Error {
    let (head, stage, record) = (short(head), &stage.name, short(record));
    fault(
        format!(
            "{head} is refused, because stage {stage} is already applied at the newer commit {record}"
        ),
        "start the workflow on the branch's tip; to go back, merge a revert",
    )
}

fn rewritten(stage: &RolloutStage, record: &str) -> anyhow::Error {
    let (stage, record) = (&stage.name, short(record));
    fault(
        format!(
            "stage {stage} was last applied at {record}, which is not in this branch's history"
        ),
        "after a force push, run once with --base COMMIT, the last commit that both histories share",
    )
}
