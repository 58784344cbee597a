//! Which reviewed action covers which fresh one.

use super::change::Change;
use super::cursor::{Cursor, Difference, NO_CHANGE};
use super::values;
use crate::plan::model::{Action, Mode, Plan, ResourceChange};

/// What applying does to resources. Only a refresh-only plan is applied for the sake of its drift.
pub fn effects(plan: &Plan) -> impl Iterator<Item = &ResourceChange> {
    let drift = if plan.mode == Mode::RefreshOnly { &plan.drift[..] } else { &[] };
    plan.resources.iter().chain(drift).filter(|change| change.action != Action::Read)
}

/// Compares one fresh change with what the reviews showed at its address.
pub fn compare(
    fresh: &ResourceChange,
    shown: &[&ResourceChange],
    cursor: &Cursor,
) -> Vec<Difference> {
    let mut differences = if !shown.iter().any(|review| covers(review, fresh)) {
        let plain_update = fresh.action == Action::Update && !changes_identity(fresh);
        if plain_update && values::needs_no_review(values_of(fresh), cursor) {
            return Vec::new();
        }
        let reviewed = shown.last().map_or(NO_CHANGE.to_owned(), |review| describe(review));
        vec![cursor.difference(reviewed, describe(fresh))]
    } else if leaves_nothing(&fresh.action) {
        Vec::new()
    } else {
        // One review may show the replace, and another a value that the new object gets.
        let sets_values = |review: &&&ResourceChange| {
            review.deposed == fresh.deposed && !leaves_nothing(&review.action)
        };
        let reviewed: Vec<_> = shown.iter().filter(sets_values).map(|it| values_of(it)).collect();
        values::compare(values_of(fresh), &reviewed, cursor)
    };
    for difference in &mut differences {
        difference.destructive = is_destructive(&fresh.action);
    }
    differences
}

fn covers(review: &ResourceChange, fresh: &ResourceChange) -> bool {
    let same_identity = (fresh.moved_from.is_none() || fresh.moved_from == review.moved_from)
        && (!fresh.imported || review.imported);
    if fresh.deposed != review.deposed {
        // An interrupted create-before-destroy leaves the old object deposed.
        return fresh.deposed.is_some()
            && fresh.action == Action::Destroy
            && review.action == Action::Replace { create_first: true };
    }
    same_identity
        && match (&review.action, &fresh.action) {
            (reviewed, action) if reviewed == action => true,
            // A create that failed leaves a tainted object, which is made again.
            (Action::Create | Action::Replace { .. }, Action::Replace { .. })
                if is_tainted(fresh) =>
            {
                true
            }
            (Action::Replace { .. }, Action::Replace { create_first }) => *create_first,
            // The first half of a replace, or all of it, may have happened already.
            (Action::Replace { .. } | Action::Create, Action::Create | Action::Update) => true,
            (Action::Replace { .. } | Action::Update, Action::NoOp) => true,
            _ => false,
        }
}

fn is_tainted(change: &ResourceChange) -> bool {
    change.reason.as_deref() == Some("replace_because_tainted")
}

fn changes_identity(change: &ResourceChange) -> bool {
    change.imported || change.moved_from.is_some()
}

/// An import is a new object to the state, so all of it is compared.
pub fn values_of(change: &ResourceChange) -> Change<'_> {
    let is_new = change.action == Action::Create || change.imported;
    Change::new((!is_new).then_some(&change.before), &change.after)
}

fn leaves_nothing(action: &Action) -> bool {
    matches!(action, Action::Destroy | Action::Forget)
}

pub fn is_destructive(action: &Action) -> bool {
    leaves_nothing(action) || matches!(action, Action::Replace { .. } | Action::Other(_))
}

pub fn describe(change: &ResourceChange) -> String {
    let mut words = Vec::new();
    if change.imported {
        words.push("import".to_owned());
    }
    words.extend(change.moved_from.iter().map(|from| format!("move from {from}")));
    match &change.action {
        Action::NoOp => {}
        Action::Replace { create_first: true } => words.push("replace, creating first".to_owned()),
        action => words.push(action.name().to_owned()),
    }
    let deposed = change.deposed.as_ref().map(|key| format!(" (deposed {key})"));
    words.join(" and ") + &deposed.unwrap_or_default()
}
