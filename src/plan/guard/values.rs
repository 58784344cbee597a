//! Compares the values of one fresh change with those of its reviews.

use super::change::{Change, Step, describe};
use super::cursor::{Cursor, Difference, NO_CHANGE};
use super::sets;
use crate::plan::noise::is_unset;
use crate::plan::pattern;
use crate::plan::value::{MASK, Redacted};

/// Where `fresh` sets a value that no review showed.
pub fn compare(fresh: Change, reviews: &[Change], cursor: &Cursor) -> Vec<Difference> {
    let left_alone = |latest: &Change| {
        !latest.counts(cursor) || (cursor.ignores_noise && is_unset(latest.after, fresh.after))
    };
    if fresh.is_volatile(cursor)
        || (!fresh.counts(cursor) && reviews.last().is_some_and(left_alone))
    {
        return Vec::new();
    }
    let changing: Vec<_> = reviews.iter().copied().filter(|it| it.counts(cursor)).collect();
    if !changing.is_empty() {
        compare_with(fresh, &changing, cursor)
    } else if fresh.before.is_none() {
        compare_with(fresh, reviews, cursor)
    } else {
        unshown(fresh, cursor)
    }
}

fn compare_with(fresh: Change, reviews: &[Change], cursor: &Cursor) -> Vec<Difference> {
    let Some(latest) = reviews.last() else { return Vec::new() };
    if reviews.iter().any(|review| stands_for(*review, fresh, cursor)) {
        return Vec::new();
    }
    let by_parts = match fresh.after {
        Redacted::Object(_) => compare_objects(fresh, reviews, cursor),
        Redacted::List(_) => compare_lists(fresh, reviews, cursor),
        _ => compare_json_texts(fresh, reviews, cursor),
    };
    by_parts
        .unwrap_or_else(|| vec![cursor.difference(describe(latest.after), describe(fresh.after))])
}

/// Whether the review's value passes the fresh one whole.
fn stands_for(review: Change, fresh: Change, cursor: &Cursor) -> bool {
    if cursor.ignores_noise && is_unset(review.after, fresh.after) {
        return true;
    }
    if !cursor.trusts_code {
        let is_visible = match fresh.after {
            Redacted::Null | Redacted::Bool(_) | Redacted::Number(_) => true,
            Redacted::String(text) => !text.contains(MASK),
            _ => false,
        };
        return is_visible && review.after == fresh.after;
    }
    let stays = !fresh.counts(cursor);
    match (review.after, fresh.after) {
        (Redacted::Unknown, _) => true,
        (Redacted::Sensitive { changed }, _) => *changed || stays || fresh.before.is_none(),
        (_, Redacted::Sensitive { .. }) if stays => true,
        // The value was on show, and has since become a secret: see `Plan::masked_again`.
        (Redacted::String(text), now) if text == MASK => now.is_sensitive(),
        (Redacted::String(text), Redacted::String(now)) => pattern::matches(text, MASK, now),
        (Redacted::List(_) | Redacted::Object(_), _) => false,
        (reviewed, now) => reviewed == now,
    }
}

fn compare_parts(fresh: Change, reviews: &[Change], cursor: &Cursor) -> Vec<Difference> {
    let mut differences = Vec::new();
    for step in fresh.steps(reviews) {
        let mut inner = step.after(cursor);
        // A map's key with an empty value is not the same as no key.
        if let Step::Key(key) = step {
            let has_key = |change: &Change| change.after.get(key).is_some();
            inner.ignores_noise &= reviews.iter().any(|review| has_key(review) == has_key(&fresh));
        }
        let parts: Vec<_> = reviews.iter().map(|review| review.part(step)).collect();
        differences.extend(compare(fresh.part(step), &parts, &inner));
    }
    differences
}

/// `None` when no review has an object here.
fn compare_objects(fresh: Change, reviews: &[Change], cursor: &Cursor) -> Option<Vec<Difference>> {
    let is_object = |review: &Change| matches!(review.after, Redacted::Object(_));
    let objects: Vec<_> = reviews.iter().copied().filter(is_object).collect();
    (!objects.is_empty()).then(|| compare_parts(fresh, &objects, cursor))
}

/// `None` when the list differs, and no review has one of its length to say where.
fn compare_lists(fresh: Change, reviews: &[Change], cursor: &Cursor) -> Option<Vec<Difference>> {
    let is_list = |review: &Change| matches!(review.after, Redacted::List(_));
    let lists: Vec<_> = reviews.iter().copied().filter(is_list).collect();
    let length = fresh.after.items().len();
    let alike: Vec<_> =
        lists.iter().copied().filter(|it| it.after.items().len() == length).collect();
    let by_position = if length == 1 && !alike.is_empty() {
        Some(compare_parts(fresh, &alike, cursor))
    } else {
        // Two reviews' lists need not line up, so their items are never mixed.
        let attempts = alike.iter().rev().map(|review| compare_parts(fresh, &[*review], cursor));
        attempts.min_by_key(Vec::len)
    };
    // A single block has no other place to go. Trying would multiply the work at each level.
    let sides = lists.iter().chain([&fresh]).flat_map(|it| [Some(it.after), it.before]).flatten();
    let is_single = sides.map(|side| side.items().len()).all(|length| length <= 1);
    if is_single || lists.is_empty() || by_position.as_ref().is_some_and(Vec::is_empty) {
        return by_position;
    }
    let any_item = cursor.index(0);
    let fits =
        |reviewed: &Redacted, item: &Redacted| compare_items(item, reviewed, &any_item).is_empty();
    if cursor.trusts_code && sets::is_as_reviewed(fresh, &lists, &fits) {
        return Some(Vec::new());
    }
    let by_likeness =
        alike.last().map(|review| from_nearest_blocks(fresh.after, review.after, cursor));
    [by_position, by_likeness.filter(|found| !found.is_empty())]
        .into_iter()
        .flatten()
        .min_by_key(Vec::len)
}

fn compare_items(fresh: &Redacted, reviewed: &Redacted, cursor: &Cursor) -> Vec<Difference> {
    let added = |item| Change::new(Some(&Redacted::Null), item);
    compare(added(fresh), &[added(reviewed)], cursor)
}

/// How each block differs from the reviewed block that is most like it. One edit can move every
/// block of a set, and by position all their ports would then seem to change.
fn from_nearest_blocks(fresh: &Redacted, reviewed: &Redacted, cursor: &Cursor) -> Vec<Difference> {
    const MOST_BLOCKS: usize = 50;
    let mut differences = Vec::new();
    let blocks = fresh.items().iter().enumerate().filter(|(_, it)| it.keys().next().is_some());
    for (index, block) in blocks
        .filter(|(_, it)| fresh.items().len() <= MOST_BLOCKS && !reviewed.items().contains(it))
    {
        let mut at = cursor.index(index);
        at.ignores_noise = true;
        let attempts = reviewed.items().iter().map(|other| compare_items(block, other, &at));
        differences.extend(attempts.min_by_key(Vec::len).unwrap_or_default());
    }
    differences
}

/// `None` when the fresh value or all of the reviewed ones are no JSON texts.
fn compare_json_texts(
    fresh: Change,
    reviews: &[Change],
    cursor: &Cursor,
) -> Option<Vec<Difference>> {
    struct Decoded {
        before: Option<Redacted>,
        after: Redacted,
    }
    let decode = |change: &Change| {
        let after = change.after.decoded()?;
        Some(Decoded { before: change.before.and_then(Redacted::decoded), after })
    };
    let fresh = decode(&fresh)?;
    let reviews: Vec<_> = reviews.iter().filter_map(decode).collect();
    let shown: Vec<_> =
        reviews.iter().map(|it| Change::new(it.before.as_ref(), &it.after)).collect();
    if shown.is_empty() {
        return None;
    }
    let differences = compare(Change::new(fresh.before.as_ref(), &fresh.after), &shown, cursor);
    // Unreviewed code may not change even the layout.
    (cursor.trusts_code || !differences.is_empty()).then_some(differences)
}

/// Each value that `fresh` changes where the reviews changed nothing.
fn unshown(fresh: Change, cursor: &Cursor) -> Vec<Difference> {
    let mut differences = Vec::new();
    fresh.each_leaf(cursor, &mut |change, cursor| {
        differences.push(cursor.difference(NO_CHANGE.to_owned(), describe(change.after)));
    });
    differences
}

/// Whether something changes, and all of it is volatile or a provider's noise.
pub fn needs_no_review(change: Change, cursor: &Cursor) -> bool {
    change.before != Some(change.after) && unshown(change, cursor).is_empty()
}
