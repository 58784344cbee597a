//! A close event is only a hint. It starts the apply workflow, which asks the forge for itself.

use anyhow::{Context as _, Result};

use crate::app::context::Context;
use crate::app::detect::Files;
use crate::app::ledger::Book;
use crate::app::ports::PullTrigger;
use crate::app::status;

pub fn run(cx: Context, pull: &PullTrigger, named_branch: Option<&str>) -> Result<bool> {
    let number = pull.number.context("the event names no pull request")?;
    let (repo, branch) = (cx.repo()?, status::branch_name(cx, named_branch)?);
    let config = Files::read(repo, Some(&repo.branch_tip(&branch)?))?.config()?;
    let ledger = Book::new(cx, &config, named_branch)?.ledger()?;
    if ledger.locked_by(number).next().is_none() {
        cx.ci.message("The pull request holds no lock.");
        return Ok(true);
    }
    cx.forge.dispatch_apply(&branch)?;
    cx.ci.notice(
        "the apply workflow is started, to plan the way back for this pull request's units",
    );
    Ok(true)
}
