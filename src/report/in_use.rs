//! Finds objects that one unit destroys while a later unit still holds their ids.
//!
//! A unit is applied whole before its dependents, so the old VPC is destroyed while another unit's
//! route table is still in it. The cloud refuses, and the apply waits until it times out.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::unit::{Unit, UnitStatus};
use crate::model::UnitId;
use crate::plan::Redacted;

/// The attributes by which other resources refer to an object.
const ID_ATTRIBUTES: [&str; 3] = ["id", "arn", "self_link"];

pub struct InUse<'a> {
    /// The unit that destroys the object at `address`.
    pub owner: &'a UnitId,
    pub address: &'a str,
    pub user: &'a UnitId,
    /// The user's resources that hold the id.
    pub holders: Vec<&'a str>,
    /// For a user that has no plan yet, the output through which it reads the id.
    pub output: Option<&'a str>,
}

struct Doomed<'u, 'a> {
    owner: &'u Unit<'a>,
    address: &'a str,
    /// Its id is a mere name, such as `app`, which another account may have too.
    is_named: bool,
}

pub fn find<'a>(units: &[Unit<'a>]) -> Vec<InUse<'a>> {
    let doomed = doomed_by_id(units);
    if doomed.is_empty() {
        return Vec::new();
    }
    let mut found: IndexMap<_, InUse> = IndexMap::new();
    for user in units.iter().filter(|unit| unit.status != UnitStatus::Removed) {
        let mut note = |value: &'a Redacted, holder: Option<&'a str>, output: Option<&'a str>| {
            let held = texts_in(value).into_iter().filter_map(|text| doomed.get(text)).flatten();
            for Doomed { owner, address, .. } in held.filter(|it| it.may_be_used_by(user)) {
                let new =
                    InUse { owner: owner.id, address, user: user.id, holders: Vec::new(), output };
                let holders =
                    &mut found.entry((owner.id, *address, user.id)).or_insert(new).holders;
                holders.extend(holder.filter(|holder| holders.last() != Some(holder)));
            }
        };
        for change in user.resources.iter().map(|resource| resource.0) {
            // A tag that holds an id keeps nothing from being destroyed.
            for attribute in change.before.keys().filter(|name| !name.starts_with("tags")) {
                note(change.before.field(attribute), Some(&change.address), None);
            }
        }
        if user.status == UnitStatus::Waiting {
            for output in units.iter().flat_map(|unit| &unit.outputs) {
                if output.readers.iter().any(|it| it.unit == user.id && it.at.is_some()) {
                    note(&output.change.before, None, Some(output.name));
                }
            }
        }
    }
    found.into_values().collect()
}

impl Doomed<'_, '_> {
    fn may_be_used_by(&self, user: &Unit) -> bool {
        let owner = self.owner;
        // A removed unit has no wave, and goes last.
        let is_later =
            owner.wave.is_some() && user.wave.is_none_or(|wave| Some(wave) >= owner.wave);
        user.id != owner.id && is_later && (!self.is_named || user.needs.contains(owner.id))
    }
}

/// The objects that the plans destroy. An id that is a mere name would match any tag, so it counts
/// only if its unit gives it out in an output.
fn doomed_by_id<'u, 'a>(units: &'u [Unit<'a>]) -> FxHashMap<&'a str, Vec<Doomed<'u, 'a>>> {
    let mut doomed: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for owner in units.iter().filter(|unit| unit.destroys()) {
        let outputs = owner.plan.iter().flat_map(|plan| &plan.outputs);
        let given_out: Vec<_> = outputs.flat_map(|output| texts_in(&output.before)).collect();
        let changes = owner.resources.iter().map(|resource| resource.0);
        for change in changes.filter(|it| it.action.destroys()) {
            for id in ID_ATTRIBUTES.iter().flat_map(|name| texts_in(change.before.field(name))) {
                let is_named = !looks_generated(id);
                if !is_named || given_out.contains(&id) {
                    let object = Doomed { owner, address: &change.address, is_named };
                    doomed.entry(id).or_default().push(object);
                }
            }
        }
    }
    doomed
}

/// Such as `vpc-0a1b2c3d`, an ARN, or a path of the cloud's API.
fn looks_generated(id: &str) -> bool {
    let is_random = |word: &str| word.len() >= 8 && word.contains(|c: char| c.is_ascii_digit());
    id.starts_with("arn:") || id.matches('/').count() >= 3 || id.split(['-', '_']).any(is_random)
}

fn texts_in(value: &Redacted) -> Vec<&str> {
    match value {
        Redacted::String(text) if !text.is_empty() && !value.is_masked() => vec![text],
        Redacted::List(items) => items.iter().flat_map(texts_in).collect(),
        Redacted::Object(fields) => fields.values().flat_map(texts_in).collect(),
        _ => Vec::new(),
    }
}
