//! Where a run speaks: a terminal, or a job of GitHub Actions.

pub mod actions;
mod meter;
mod terminal;

use crate::app::ports::Ci;

/// The one that this process runs under.
pub fn current() -> &'static dyn Ci {
    if actions::is_active() { &actions::Actions } else { &terminal::Terminal }
}
