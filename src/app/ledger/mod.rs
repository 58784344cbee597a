//! Reads the ledger, compares it with a commit, and writes it back.

mod book;
mod holders;
mod intake;
mod merge_edits;
mod place;
mod reviews;
mod start;
mod survey;
mod timeline;

pub use book::{Book, Event};
pub use holders::settle_holders;
pub use place::{book_of_run, ref_before_push};
pub use reviews::{Reviews, review_of};
pub use start::{ledger_from, overtaken, starting_point};
pub use survey::{Survey, add_short_lived, survey};
pub use timeline::Timeline;
