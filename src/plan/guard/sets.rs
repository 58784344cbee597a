//! Compares lists whose items need not line up.
//!
//! A plan writes a set as a list in the order of its values, so an item moves once its unknowns are
//! known, and when another merge adds one before it. Items that are exactly as reviewed cannot pass
//! each other in a set. Where they do, the value is a real list, whose order matters.

use rustc_hash::FxHashMap;

use super::change::Change;
use crate::plan::value::Redacted;

/// Pairing costs the square of the number of items that are not exactly as reviewed.
const MAX_INEXACT_ITEMS: usize = 400;

/// Whether a reviewed item, the first argument, stands for a fresh one.
type Fits<'a> = &'a dyn Fn(&Redacted, &Redacted) -> bool;

/// Whether `fresh` ends with the items that one of `reviews` ends with, or adds and removes just
/// what they all do.
pub fn is_as_reviewed(fresh: Change, reviews: &[Change], fits: Fits) -> bool {
    let now = fresh.after.items();
    if !reviews.iter().all(|review| keeps_order(review.after.items(), now)) {
        return false;
    }
    // An apply that failed halfway has left some of what the review added.
    let touched: Vec<_> =
        reviews.iter().flat_map(|it| [removed(*it), added(*it)]).flatten().collect();
    let going = removed(fresh);
    if going.len() > MAX_INEXACT_ITEMS
        || !going.iter().all(|item| touched.iter().any(|shown| fits(shown, item)))
    {
        return false;
    }
    let ends_alike = |review: &Change| pairs_up(review.after.items().iter().collect(), now, fits);
    reviews.iter().any(ends_alike) || pairs_up(replayed(fresh, reviews, fits), now, fits)
}

/// The items that `fresh` starts with, after each review's removals and additions.
fn replayed<'a>(fresh: Change<'a>, reviews: &[Change<'a>], fits: Fits) -> Vec<&'a Redacted> {
    let mut items: Vec<_> = items_before(fresh).iter().collect();
    for review in reviews {
        for gone in removed(*review) {
            let exact = items.iter().position(|item| *item == gone);
            if let Some(at) = exact.or_else(|| items.iter().position(|item| fits(gone, item))) {
                items.remove(at);
            }
        }
        let new = without(added(*review), items.iter().copied());
        items.extend(new);
    }
    items
}

fn items_before(change: Change<'_>) -> &[Redacted] {
    change.before.map_or(&[], Redacted::items)
}

fn removed(change: Change<'_>) -> Vec<&Redacted> {
    without(items_before(change), change.after.items())
}

fn added(change: Change<'_>) -> Vec<&Redacted> {
    without(change.after.items(), items_before(change))
}

fn tally<'a>(items: impl IntoIterator<Item = &'a Redacted>) -> FxHashMap<&'a Redacted, usize> {
    let mut counts = FxHashMap::default();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    counts
}

/// `items`, less one for each equal item of `others`.
fn without<'a, 'b>(
    items: impl IntoIterator<Item = &'a Redacted>,
    others: impl IntoIterator<Item = &'b Redacted>,
) -> Vec<&'a Redacted> {
    let mut spare = tally(others);
    let mut left = Vec::new();
    for item in items {
        match spare.get_mut(item) {
            Some(count) if *count > 0 => *count -= 1,
            _ => left.push(item),
        }
    }
    left
}

/// Whether the wholly visible items that both lists have come in the same order.
fn keeps_order(reviewed: &[Redacted], fresh: &[Redacted]) -> bool {
    let (in_review, in_fresh) = (tally(reviewed), tally(fresh));
    let is_fixed = |item: &&Redacted| {
        in_review.get(item) == in_fresh.get(item) && !item.has_unknown() && !item.is_masked()
    };
    reviewed.iter().filter(is_fixed).eq(fresh.iter().filter(is_fixed))
}

/// Whether each fresh item can have a reviewed item of its own, with none left over.
fn pairs_up(reviewed: Vec<&Redacted>, fresh: &[Redacted], fits: Fits) -> bool {
    if reviewed.len() != fresh.len() {
        return false;
    }
    let inexact = without(fresh, reviewed.iter().copied());
    let open = without(reviewed, fresh);
    if inexact.len() > MAX_INEXACT_ITEMS {
        return false;
    }
    let choices_of =
        |item: &&Redacted| (0..open.len()).filter(|at| fits(open[*at], item)).collect();
    let mut pairing = Pairing {
        choices: inexact.iter().map(choices_of).collect(),
        owners: vec![None; open.len()],
    };
    (0..inexact.len()).all(|item| pairing.place(item, &mut vec![false; open.len()]))
}

/// A bipartite matching by augmenting paths. Taking the first fit would let a wholly unknown item
/// use up the only partner of a partly known one.
struct Pairing {
    /// For each fresh item, the reviewed items that fit it.
    choices: Vec<Vec<usize>>,
    /// For each reviewed item, the fresh item that has it.
    owners: Vec<Option<usize>>,
}

impl Pairing {
    fn place(&mut self, item: usize, tried: &mut [bool]) -> bool {
        for choice in self.choices[item].clone() {
            if std::mem::replace(&mut tried[choice], true) {
                continue;
            }
            if self.owners[choice].is_none_or(|owner| self.place(owner, tried)) {
                self.owners[choice] = Some(item);
                return true;
            }
        }
        false
    }
}
