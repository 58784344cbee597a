//! Tells the pull requests that have lost their locks, and those that waited for one which is free.

use anyhow::Result;

use super::set_applied_check;
use crate::app::context::Context;
use crate::app::ledger::{Book, Event};
use crate::app::ports::{CheckState, PullState};
use crate::app::report::{self, Style};
use crate::config::Config;
use crate::report::answer;
use crate::text::counted;
use crate::wire::ledger::Ledger;
use crate::wire::locks::{Release, Waiter};

/// One that cannot be told stays in the ledger for the next run, so a failure is only a warning.
pub fn tell_of_locks(cx: Context, book: &Book, config: &Config, ledger: &Ledger) {
    let warn = |error: anyhow::Error| {
        cx.ci.warn(format!("the next run tells a pull request of its locks: {error:#}"));
    };
    let post = |pull, text: Result<Option<String>>| {
        let style = || Style::configured(cx, config.report.clone());
        let posted = text.and_then(|text| match text {
            Some(text) => report::post_answer(cx, &style()?, pull, &text),
            None => Ok(()),
        });
        posted.map_err(warn).is_ok()
    };
    let mut released = ledger.released.clone();
    released
        .retain(|pull, release| post(*pull, note_release(cx, ledger, *pull, release).map(Some)));
    let woken =
        ledger.freed_waiters().filter(|(pull, waiter)| post(*pull, wake(cx, *pull, waiter)));
    let woken: Vec<_> = woken.collect();
    if released.is_empty() && woken.is_empty() {
        return;
    }
    let written = book.amend(|ledger| {
        ledger.released.retain(|pull, release| released.get(pull) != Some(release));
        ledger.waiters.retain(|pull, waiter| !woken.contains(&(*pull, waiter)));
        let pulls = counted(released.len() + woken.len(), "pull request");
        Some(Event::titled(format!("Tell {pulls} that locks are free")))
    });
    written.map(drop).unwrap_or_else(warn);
}

/// Returns what the comment is to say.
fn note_release(cx: Context, ledger: &Ledger, pull: u64, release: &Release) -> Result<String> {
    if release.is_merged {
        return Ok(answer::sentence("It is merged, and its locks are free."));
    }
    set_applied_check(cx, &release.commit, CheckState::Pending)?;
    Ok(answer::abandoned(&ledger.way_back_of(pull).collect::<Vec<_>>()))
}

/// Plans the pull request again. Returns what its comment is to say, if it is still open.
fn wake(cx: Context, number: u64, waiter: &Waiter) -> Result<Option<String>> {
    let pull = cx.forge.pull(number)?;
    if pull.state != PullState::Open {
        return Ok(None);
    }
    let run = cx.forge.plan_run(&pull.head, pull.head_repository)?;
    let is_planned = run.is_some_and(|run| {
        let started = cx.forge.run_again(run.id);
        started.inspect_err(|error| cx.ci.warn(format!("{error}"))).is_ok()
    });
    Ok(Some(answer::freed(waiter, is_planned)))
}
