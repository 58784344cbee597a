//! Recovers a unit's own edits from behind an upstream's unknown output.
//!
//! One unknown id makes a whole JSON text unknown, and a new image in that text with it. A second
//! preview, in which the id keeps its value, shows the edit.

use std::collections::BTreeMap;

use super::model::{Action, Plan, ResourceChange};
use super::noise::means_the_same;
use super::value::Redacted;

impl Plan {
    /// Whether an unknown may hide an edit.
    pub fn has_unknown_attributes(&self) -> bool {
        self.resources.iter().any(|it| it.action != Action::Read && it.after.has_unknown())
    }

    /// Fills in each resource's `own_edit` from `aside`, the plan with the present outputs.
    pub fn add_own_edits(&mut self, aside: &Plan) {
        let others = aside.resources.iter().filter(|other| other.deposed.is_none());
        let others: BTreeMap<_, _> = others.map(|other| (&other.address, other)).collect();
        for change in self.resources.iter_mut().filter(|it| it.action != Action::Read) {
            let Some(other) = others.get(&change.address) else { continue };
            let swallowed = other.after.keys().filter(|name| is_swallowed(change, other, name));
            let edits: BTreeMap<_, _> =
                swallowed.map(|name| (name.to_owned(), other.after.field(name).clone())).collect();
            if !edits.is_empty() {
                change.own_edit = Redacted::Object(edits);
            }
        }
    }
}

fn is_swallowed(previewed: &ResourceChange, other: &ResourceChange, attribute: &str) -> bool {
    let (shown, edited) = (previewed.after.field(attribute), other.after.field(attribute));
    if !shown.has_unknown()
        || shown == edited
        || means_the_same(other.before.field(attribute), edited)
    {
        return false;
    }
    // All of a new object is an edit, but an old id alone would only mislead.
    let is_document = |part: &Redacted| match part {
        Redacted::String(text) => text.contains('\n') || part.decoded().is_some(),
        _ => false,
    };
    let has_blocks = edited.any(&|part| part.keys().next().is_some());
    previewed.action != Action::Create
        || edited.any(&is_document)
        || (*shown == Redacted::Unknown && has_blocks)
}
