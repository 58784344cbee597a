//! Which reviewed change of an output covers which fresh one.

use super::change::{Change, describe};
use super::cursor::{Cursor, Difference, NO_CHANGE};
use super::values;
use crate::plan::model::{Action, OutputChange};

pub fn compare(fresh: &OutputChange, shown: &[&OutputChange], cursor: &Cursor) -> Vec<Difference> {
    let removes = |output: &OutputChange| output.action == Action::Destroy;
    // A failed apply can drop an output from the state; writing it back is no news.
    let covers = |review: &&OutputChange| {
        removes(review) == removes(fresh)
            && (review.action != Action::NoOp || fresh.action == Action::Create)
    };
    let covering: Vec<_> = shown.iter().copied().filter(covers).collect();
    if cursor.is_volatile() || (removes(fresh) && !covering.is_empty()) {
        return Vec::new();
    }
    if !covering.is_empty() {
        let reviewed: Vec<_> = covering.iter().map(|review| whole(review)).collect();
        let differences = values::compare(whole(fresh), &reviewed, cursor);
        if differences.is_empty() || fresh.action != Action::Update {
            return differences;
        }
        // Another merge may have changed the keys of a map that both plans leave alone.
        let reviewed: Vec<_> = covering.iter().map(|review| edit(review)).collect();
        return values::compare(edit(fresh), &reviewed, cursor);
    }
    if !removes(fresh) && values::needs_no_review(edit(fresh), cursor) {
        return Vec::new();
    }
    let describe = |output: &OutputChange| match output.action {
        Action::NoOp => NO_CHANGE.to_owned(),
        Action::Destroy => "removed".to_owned(),
        _ => describe(&output.after),
    };
    let reviewed = shown.last().map_or(NO_CHANGE.to_owned(), |review| describe(review));
    vec![cursor.difference(reviewed, describe(fresh))]
}

fn whole(output: &OutputChange) -> Change<'_> {
    Change::new(None, &output.after)
}

pub fn edit(output: &OutputChange) -> Change<'_> {
    Change::new(Some(&output.before), &output.after)
}
