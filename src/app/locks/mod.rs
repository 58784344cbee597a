//! Unit locks: by hand, for those who wait, and as a pull request's check.

mod applied_check;
mod by_hand;
mod telling;

pub use applied_check::{APPLIED_CHECK, check_after_plan, set_applied_check, state_at};
pub use by_hand::{Unlock, free_pull, lock, unlock};
pub use telling::tell_of_locks;

use indexmap::IndexMap;

use crate::diagnostic::some_of;
use crate::ledger::Conflicts;

/// One clause for each holder, such as `a, b are locked by pull request #4`.
pub fn describe(conflicts: &Conflicts) -> Vec<String> {
    let mut by_holder = IndexMap::<_, Vec<_>>::new();
    for (id, holder) in conflicts {
        by_holder.entry(holder).or_default().push(id);
    }
    let clause = |(holder, ids): (_, Vec<_>)| {
        let verb = if ids.len() == 1 { "is" } else { "are" };
        format!("{} {verb} locked by {holder}", some_of(ids))
    };
    by_holder.into_iter().map(clause).collect()
}
