//! What differs between two redacted values, attribute by attribute.

mod align;
mod change;
mod identity;
mod pairing;
#[cfg(test)]
mod tests;
mod walk;

pub use align::{Hunk, hunks};
pub use change::{AttributeChange, Noise, Remark};
use rustc_hash::FxHashSet;
use walk::{Spot, Walk};

use super::model::{Action, ResourceChange};
use super::pattern::COPIES;
use super::value::{Redacted, UNKNOWN};

/// The changes of the value at `path`.
pub fn attribute_changes(path: &str, before: &Redacted, after: &Redacted) -> Vec<AttributeChange> {
    let mut walk = Walk::new(&[]);
    let mut top = Spot::at(path);
    top.is_whole = before.is_null() || after.is_null();
    walk.value(&top, before, after);
    walk.changes
}

impl ResourceChange {
    /// The changes of its attributes. Those that force a replacement come first.
    pub fn attribute_changes(&self) -> Vec<AttributeChange> {
        let mut changes = self.changes_to(&self.before, &self.after);
        changes.sort_by_key(|change| !change.forces_replacement);
        changes
    }

    fn changes_to(&self, before: &Redacted, after: &Redacted) -> Vec<AttributeChange> {
        let mut top = Spot::at("");
        top.is_whole = self.action != Action::Update;
        top.is_replanned = matches!(self.action, Action::Replace { .. });
        let identity = identity::describe_resource(before, after);
        if !identity.is_empty() {
            top.within.push(identity);
        }
        let mut walk = Walk::new(&self.forced_by);
        if [before, after].iter().all(|side| matches!(side, Redacted::Object(_) | Redacted::Null)) {
            walk.fields(&top, before, after);
        } else {
            walk.value(&top, before, after);
        }
        mark_copies(&mut walk.changes);
        walk.changes
    }

    /// The changes of [`Self::own_edit`] that [`Self::attribute_changes`] does not show.
    pub fn own_edit_changes(&self) -> Vec<AttributeChange> {
        if self.own_edit.is_null() {
            return Vec::new();
        }
        // A set's items stand elsewhere once they are known, so positions are not compared.
        let gist = |change: &AttributeChange| {
            edit_at(&change.path.replace(|c: char| c.is_ascii_digit(), ""), change)
        };
        let shown: FxHashSet<_> = self.attribute_changes().iter().map(gist).collect();
        let before = self.own_edit.keys().map(|key| (key.into(), self.before.field(key).clone()));
        let mut changes = self.changes_to(&Redacted::Object(before.collect()), &self.own_edit);
        // An output that does not exist yet has that phrase as its text.
        let placeholder = Some(Redacted::String(UNKNOWN.to_owned()).to_string());
        changes.retain(|change| {
            let is_known = !change.is_unknown() && change.after != placeholder;
            is_known && change.noise.is_none() && !shown.contains(&gist(change))
        });
        changes.iter_mut().for_each(|change| change.forces_replacement = false);
        changes
    }
}

/// Only the values of `change`, at `path`, so that the same edit is recognised in another place.
fn edit_at(path: &str, change: &AttributeChange) -> AttributeChange {
    let AttributeChange { before, after, lines, .. } = change.clone();
    AttributeChange { path: path.to_owned(), before, after, lines, ..AttributeChange::default() }
}

/// Marks each change of `tags_all` that only repeats one of `tags`.
fn mark_copies(changes: &mut [AttributeChange]) {
    for (copy, original) in COPIES {
        let gist = |change: &AttributeChange, attribute: &str| {
            let key = change.path.strip_prefix(attribute)?;
            (key.is_empty() || key.starts_with(['.', '['])).then(|| edit_at(key, change))
        };
        let originals: FxHashSet<_> = changes.iter().filter_map(|it| gist(it, original)).collect();
        for change in changes.iter_mut() {
            if gist(change, copy).is_some_and(|it| originals.contains(&it)) {
                change.noise = Some(Noise::Copy);
            }
        }
    }
}
