//! Which ref holds a run's ledger, while `ledger.ref` changes from one commit to another.

use anyhow::Result;

use super::book::Book;
use super::timeline::Timeline;
use crate::app::context::Context;
use crate::app::detect::Files;
use crate::app::ports::Trigger;
use crate::config::{self, Config};
use crate::fault::fault;
use crate::text::short;

/// Fails for an old run whose ledger has moved since, as the old ref knows nothing of newer applies.
pub fn book_of_run<'a>(
    cx: Context<'a>,
    timeline: &Timeline,
    branch: Option<&str>,
) -> Result<Book<'a>> {
    let book = Book::new(cx, &usable_config(cx, &timeline.head)?, branch)?;
    if cx.run.is_repeated {
        let name = usable_config(cx, timeline.tip()?)?.ledger.r#ref;
        if name != book.place.ref_name {
            let head = short(&timeline.head);
            let cause = format!("{head} is refused, because the ledger has moved to {name} since");
            return Err(fault(cause, "start the workflow on the branch's tip"));
        }
    }
    Ok(book)
}

/// The ref that the settings named before this run's push, if that commit can still be fetched.
pub fn ref_before_push(cx: Context) -> Option<String> {
    let Trigger::Push { before: Some(before), .. } = &cx.run.trigger else { return None };
    usable_config(cx, before).ok().map(|config| config.ledger.r#ref)
}

/// The settings of `head`, or else of its parent: a broken file must not lose the starting point.
fn usable_config(cx: Context, head: &str) -> Result<Config> {
    let repo = cx.repo()?;
    let load = |commit: &str| Files::read(repo, Some(commit)).map(|it| config::load(&it.tree).ok());
    Ok(match load(head)? {
        Some(config) => config,
        None => repo.parents(head)?.first().and_then(|it| load(it).ok()?).unwrap_or_default(),
    })
}
