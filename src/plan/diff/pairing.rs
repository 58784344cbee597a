//! Pairs the items of two lists. Blocks are paired by their content, since a set has no positions.

use rustc_hash::FxHashMap;

use super::align::{Hunk, hunks};
use super::identity::{is_rule, name_of};
use crate::plan::noise::is_zero;
use crate::plan::value::Redacted;

/// Scoring costs the product of the numbers of blocks. Beyond this, a block that has no name of
/// its own is shown as removed and added.
const MAX_SCORED: usize = 40_000;

/// What became of an item. A `Matched` one is kept or edited. A `Moved` one is equal but for unset
/// fields, and has passed another equal item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pair {
    Removed { old: usize },
    Added { new: usize },
    Matched { old: usize, new: usize },
    Moved { old: usize, new: usize },
}

/// Every item of both lists, in the order in which they are shown.
pub fn pair(before: &[Redacted], after: &[Redacted]) -> Vec<Pair> {
    let [before, after] =
        [before, after].map(|side| Vec::from_iter(side.iter().map(without_unset)));
    let (before, after) = (&before[..], &after[..]);
    let hunks = hunks(before, after);
    let mut pairs = kept(&hunks, before.len());
    let is_block = |item: &Redacted| matches!(item, Redacted::Object(_));
    let mut rest = Unpaired {
        before,
        after,
        old: hunks.iter().flat_map(|hunk| hunk.old.clone()).collect(),
        new: hunks.iter().flat_map(|hunk| hunk.new.clone()).collect(),
        pairs: Vec::new(),
    };
    if before.iter().chain(after).any(is_block) {
        rest.pair_equal();
        rest.pair_by_unique_name();
        rest.pair_by_likeness();
    } else {
        let in_place = hunks.iter().flat_map(|hunk| hunk.old.clone().zip(hunk.new.clone()));
        rest.take(in_place.map(|(old, new)| Pair::Matched { old, new }).collect());
    }
    pairs.extend(rest.pairs);
    pairs.extend(rest.old.into_iter().map(|old| Pair::Removed { old }));
    pairs.extend(rest.new.into_iter().map(|new| Pair::Added { new }));
    pairs.sort_by_key(|pair| match *pair {
        Pair::Removed { old } => (old, false),
        Pair::Added { new } | Pair::Moved { new, .. } | Pair::Matched { new, .. } => (new, true),
    });
    pairs
}

/// A block without its unset fields, which a state and a plan spell differently. Port 0 is set.
fn without_unset(item: &Redacted) -> Redacted {
    match item {
        Redacted::List(items) => Redacted::List(items.iter().map(without_unset).collect()),
        Redacted::Object(fields) => {
            let set =
                fields.iter().filter(|(key, field)| !is_zero(field) || key.ends_with("_port"));
            Redacted::Object(set.map(|(key, field)| (key.clone(), without_unset(field))).collect())
        }
        plain => plain.clone(),
    }
}

/// The items between the hunks.
fn kept(hunks: &[Hunk], old_length: usize) -> Vec<Pair> {
    let mut pairs = Vec::new();
    let (mut old_at, mut new_at) = (0, 0);
    let end = Hunk { old: old_length..old_length, new: 0..0 };
    for hunk in hunks.iter().chain([&end]) {
        let equal = (old_at..hunk.old.start).zip(new_at..);
        pairs.extend(equal.map(|(old, new)| Pair::Matched { old, new }));
        (old_at, new_at) = (hunk.old.end, hunk.new.end);
    }
    pairs
}

/// The positions of the items that have no partner yet.
struct Unpaired<'a> {
    before: &'a [Redacted],
    after: &'a [Redacted],
    old: Vec<usize>,
    new: Vec<usize>,
    pairs: Vec<Pair>,
}

impl Unpaired<'_> {
    /// Takes each of `candidates`, best first, whose two items are still free.
    fn take(&mut self, candidates: Vec<Pair>) {
        let mut old_taken = vec![false; self.before.len()];
        let mut new_taken = vec![false; self.after.len()];
        for pair in candidates {
            if let Pair::Moved { old, new } | Pair::Matched { old, new } = pair
                && !old_taken[old]
                && !new_taken[new]
            {
                old_taken[old] = true;
                new_taken[new] = true;
                self.pairs.push(pair);
            }
        }
        self.old.retain(|old| !old_taken[*old]);
        self.new.retain(|new| !new_taken[*new]);
    }

    fn pair_equal(&mut self) {
        let mut places: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        for &old in self.old.iter().rev() {
            places.entry(&self.before[old]).or_default().push(old);
        }
        let moved = self.new.iter().filter_map(|&new| {
            Some(Pair::Moved { old: places.get_mut(&self.after[new])?.pop()?, new })
        });
        self.take(moved.collect());
    }

    fn pair_by_unique_name(&mut self) {
        let mut named: FxHashMap<_, [Vec<usize>; 2]> = FxHashMap::default();
        for &old in &self.old {
            named.entry(name_of(&self.before[old])).or_default()[0].push(old);
        }
        for &new in &self.new {
            named.entry(name_of(&self.after[new])).or_default()[1].push(new);
        }
        let unique = named.iter().filter_map(|(name, [old, new])| match (&old[..], &new[..]) {
            (&[old], &[new]) if !name.is_empty() => Some(Pair::Matched { old, new }),
            _ => None,
        });
        self.take(unique.collect());
    }

    fn pair_by_likeness(&mut self) {
        if self.old.len().saturating_mul(self.new.len()) > MAX_SCORED {
            return;
        }
        let is_alone = self.before.len() == 1 && self.after.len() == 1;
        let mut scored = Vec::new();
        for &old in &self.old {
            for &new in &self.new {
                if let Some(score) = score(&self.before[old], &self.after[new], is_alone) {
                    scored.push((score, Pair::Matched { old, new }));
                }
            }
        }
        scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        self.take(scored.into_iter().map(|(_, pair)| pair).collect());
    }
}

/// How surely `after` is an edit of `before`, the higher the surer; `None` if it is another block.
fn score(before: &Redacted, after: &Redacted, is_alone: bool) -> Option<usize> {
    let (old_name, new_name) = (name_of(before), name_of(after));
    let percent = percent_alike(before, after);
    let are_named = !old_name.is_empty() && !new_name.is_empty();
    if are_named && old_name == new_name {
        return Some(100 + percent);
    }
    // A rule for other ports is another rule, however much else they share.
    if is_rule(before) && is_rule(after) {
        return None;
    }
    let least = if are_named { 67 } else { 50 };
    (is_alone || percent >= least).then_some(percent)
}

/// The share of the fields that are equal. An unknown or hidden field counts neither way.
fn percent_alike(before: &Redacted, after: &Redacted) -> usize {
    let only_before = before.keys().filter(|key| after.get(key).is_none());
    let (mut equal, mut compared) = (0, 0);
    for key in after.keys().chain(only_before) {
        let (old, new) = (before.field(key), after.field(key));
        let is_open = new.is_sensitive() || new.has_unknown();
        if !is_open {
            compared += 1;
            equal += usize::from(old == new);
        }
    }
    (100 * equal).checked_div(compared).unwrap_or(0)
}
