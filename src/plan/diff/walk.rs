//! Walks two values side by side, and lists the innermost ones that differ.

use super::change::{AttributeChange, Noise, Remark};
use super::pairing::{Pair, pair};
use super::{align, identity};
use crate::plan::noise::is_unset;
use crate::plan::value::{Redacted, path_to_key};

/// A longer list of plain values is shown item by item.
const INLINE_ITEMS: usize = 4;

/// Where a walk stands.
#[derive(Clone, Default)]
pub struct Spot {
    path: String,
    pub within: Vec<String>,
    /// The object around it comes or goes whole, so its empty attributes say nothing.
    pub is_whole: bool,
    /// The provider has planned the object around it anew from the code, as it does a set's blocks.
    pub is_replanned: bool,
    is_forced: bool,
    /// It lies in a JSON text, where even an empty value was written on purpose.
    is_json: bool,
    /// A block around it stands at another position than before.
    is_shifted: bool,
}

impl Spot {
    pub fn at(path: &str) -> Self {
        Self { path: path.to_owned(), ..Self::default() }
    }

    fn to(&self, path: String) -> Self {
        Self { path, within: self.within.clone(), ..*self }
    }

    fn item(&self, index: usize) -> Self {
        self.to(format!("{}[{index}]", self.path))
    }

    /// Adds what identifies the block here. `was` is its old position, if that differs.
    fn described(mut self, fields: &str, was: Option<usize>) -> Self {
        let was = was.map(|old| format!(" (was [{old}])")).unwrap_or_default();
        if !fields.is_empty() {
            self.within.push(format!("{}{was}: {fields}", self.path));
        } else if !was.is_empty() {
            self.within.push(format!("{}{was}", self.path));
        }
        self
    }
}

pub struct Walk<'a> {
    forced_by: &'a [String],
    pub changes: Vec<AttributeChange>,
}

impl<'a> Walk<'a> {
    pub fn new(forced_by: &'a [String]) -> Self {
        Self { forced_by, changes: Vec::new() }
    }

    pub fn value(&mut self, spot: &Spot, before: &Redacted, after: &Redacted) {
        use Redacted::{List, Null, Object};
        if is_unchanged(spot, before, after) {
            return;
        }
        let is_forced = spot.is_forced || self.forced_by.contains(&spot.path);
        let spot = &Spot { is_forced, ..spot.clone() };
        let found = self.changes.len();
        match (before, after) {
            (Object(_) | Null, Object(_) | Null) => self.fields(spot, before, after),
            // Item by item, a swap reads as one value removed and added again.
            (List(old), List(new)) if is_short(old) && is_reordered(old, new) => {}
            (List(_), List(_)) => self.items(spot, before.items(), after.items()),
            (Null, List(items)) | (List(items), Null) if !is_short(items) => {
                self.items(spot, before.items(), after.items());
            }
            (Redacted::String(_) | Null, Redacted::String(_) | Null) => {
                self.text(spot, before, after);
            }
            _ => {}
        }
        if self.changes.len() == found {
            let noise = if spot.is_json {
                None
            } else if spot.is_whole && before.is_empty() && after.is_empty() {
                Some(Noise::Empty)
            } else if spot.is_replanned && (is_unset(before, after) || is_unset(after, before)) {
                Some(Noise::Unset)
            } else {
                None
            };
            let is_doubtful = spot.is_shifted && before.is_sensitive() && after.is_sensitive();
            let remark = is_doubtful.then_some(Remark::PerhapsUnchanged);
            self.push(spot, AttributeChange { noise, remark, ..whole(before, after) });
        }
    }

    fn push(&mut self, spot: &Spot, change: AttributeChange) {
        // The forcing attribute may lie within a value that is shown whole.
        let is_within = |forcing: &String| {
            forcing.strip_prefix(&spot.path).is_some_and(|rest| rest.starts_with(['.', '[']))
        };
        let forces_replacement = spot.is_forced || self.forced_by.iter().any(is_within);
        self.changes.push(AttributeChange {
            path: spot.path.clone(),
            within: spot.within.clone(),
            forces_replacement,
            noise: change.noise.filter(|_| !forces_replacement),
            ..change
        });
    }

    pub fn fields(&mut self, spot: &Spot, before: &Redacted, after: &Redacted) {
        let mut keys: Vec<_> = before.keys().chain(after.keys()).collect();
        keys.sort_unstable();
        keys.dedup();
        for key in keys {
            let (old, new) = (before.field(key), after.field(key));
            if is_unchanged(spot, old, new) {
                self.null_key(spot, key, before, after);
                continue;
            }
            let mut inner = spot.to(path_to_key(&spot.path, key));
            // A key that only one side has belongs to a map, and was set on purpose.
            inner.is_replanned &= before.get(key).is_some() && after.get(key).is_some();
            // A policy with one statement need not put it in a list.
            if key == "Statement" {
                inner = inner.described(&identity::describe_block(old, new, false), None);
            }
            self.value(&inner, old, new);
        }
    }

    /// Adds a map's key that comes or goes with the value `null`.
    fn null_key(&mut self, spot: &Spot, key: &str, before: &Redacted, after: &Redacted) {
        let is_map = !spot.path.is_empty() && !before.is_null() && !after.is_null();
        let (old, new) = (before.get(key), after.get(key));
        if (is_map || spot.is_json) && old.is_some() != new.is_some() {
            let [before, after] = [old, new].map(|side| side.map(Redacted::to_string));
            let change = AttributeChange { before, after, ..AttributeChange::default() };
            self.push(&spot.to(path_to_key(&spot.path, key)), change);
        }
    }

    fn items(&mut self, spot: &Spot, before: &[Redacted], after: &[Redacted]) {
        let has_siblings = after.len() > 1;
        for pair in pair(before, after) {
            match pair {
                Pair::Removed { old } => self.lone_item(spot.item(old), Some(&before[old]), None),
                Pair::Added { new } => self.lone_item(spot.item(new), None, Some(&after[new])),
                Pair::Matched { old, new } | Pair::Moved { old, new } => {
                    let has_moved = old != new && matches!(pair, Pair::Moved { .. });
                    let (was, is) = (&before[old], &after[new]);
                    let is_shifted = spot.is_shifted || old != new;
                    if was == is && !has_moved && !(is_shifted && is.any(&Redacted::is_sensitive)) {
                        continue;
                    }
                    let is_block = is.keys().next().is_some();
                    let fields = identity::describe_block(was, is, has_siblings);
                    let old_place = (old != new && is_block && !has_moved).then_some(old);
                    let mut inner = spot.item(new).described(&fields, old_place);
                    inner.is_shifted = is_shifted;
                    inner.is_replanned = is_block;
                    if has_moved {
                        let remark = Some(Remark::MovedFrom(old));
                        self.push(&inner, AttributeChange { remark, ..whole(was, is) });
                    }
                    self.value(&inner, was, is);
                }
            }
        }
    }

    /// An item that is added or removed. It is shown even if it holds nothing.
    fn lone_item(&mut self, mut spot: Spot, before: Option<&Redacted>, after: Option<&Redacted>) {
        spot.is_whole = true;
        spot.is_replanned = false;
        let found = self.changes.len();
        self.value(&spot, before.unwrap_or(&Redacted::Null), after.unwrap_or(&Redacted::Null));
        if self.changes[found..].iter().all(|change| change.noise.is_some()) {
            self.changes.truncate(found);
            let [before, after] = [before, after].map(|side| side.map(Redacted::to_string));
            self.push(&spot, AttributeChange { before, after, ..AttributeChange::default() });
        }
    }

    fn text(&mut self, spot: &Spot, before: &Redacted, after: &Redacted) {
        let [old, new] = [before, after].map(|side| match side {
            Redacted::String(text) => text.as_str(),
            _ => "",
        });
        let decode =
            |side: &Redacted| if side.is_null() { Some(Redacted::Null) } else { side.decoded() };
        let mut remark = None;
        if let (Some(old), Some(new)) = (decode(before), decode(after)) {
            if old != new {
                let inner = spot.to(format!("jsondecode({})", spot.path));
                return self.value(&Spot { is_json: true, ..inner }, &old, &new);
            }
            remark = Some(Remark::LayoutOnly);
        } else if !old.is_empty() && old.replace("\r\n", "\n") == new.replace("\r\n", "\n") {
            remark = Some(Remark::LineEndsOnly);
        }
        if [old, new].iter().any(|text| text.trim_end_matches('\n').contains('\n')) {
            let lines = align::lines(old, new);
            self.push(spot, AttributeChange { lines, remark, ..AttributeChange::default() });
        } else if remark.is_some() {
            self.push(spot, AttributeChange { remark, ..whole(before, after) });
        }
    }
}

fn is_unchanged(spot: &Spot, before: &Redacted, after: &Redacted) -> bool {
    before == after && !(spot.is_shifted && after.any(&Redacted::is_sensitive))
}

fn whole(before: &Redacted, after: &Redacted) -> AttributeChange {
    let spelt = |value: &Redacted| (!value.is_null()).then(|| value.to_string());
    // Beside an unknown, nothing has decoded a JSON text, and its escapes would be hard to read.
    let decoded = if *after == Redacted::Unknown { before.decoded() } else { None };
    let before = decoded.map(|value| format!("jsonencode({value})")).or_else(|| spelt(before));
    AttributeChange { before, after: spelt(after), ..AttributeChange::default() }
}

fn is_reordered(before: &[Redacted], after: &[Redacted]) -> bool {
    let is_kept = |item: &Redacted| after.contains(item) && !item.is_masked();
    before.len() == after.len() && before.iter().all(is_kept)
}

fn is_short(items: &[Redacted]) -> bool {
    let is_plain = |item: &Redacted| match item {
        Redacted::String(text) => text.len() < 60 && !text.contains('\n'),
        Redacted::List(_) | Redacted::Object(_) => false,
        _ => true,
    };
    items.len() <= INLINE_ITEMS && items.iter().all(is_plain)
}
