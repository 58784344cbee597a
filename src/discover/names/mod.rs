//! The names that a unit gives to objects, and those that it looks up.

mod blocks;
mod sources;
mod vocabulary;

use std::sync::Arc;

use super::reading::fits;
use crate::hcl::syntax::Name;
use crate::model::{Lookup, Maker, UNKNOWN_PART};

pub use blocks::{Arguments, Place, as_reference, trimmed};
pub use sources::guessed_type;
pub use vocabulary::{finds_many, is_same_kind, is_same_name, mirrors};

/// What a look-up and an object must have in common before anything else is compared.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    /// The type without its provider, such as `subnet`.
    pub noun: Name,
    /// The tag that holds the name, if one does.
    pub tag: Option<Name>,
    pub name: Arc<str>,
}

/// What tells one object from every other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub key: Key,
    /// Empty where a module's source does not say.
    pub provider: Name,
    /// Its parents, account, region and other tags. The texts may hold unknown parts.
    pub place: Place,
}

#[derive(Clone, Debug, Default)]
pub struct Names {
    pub made: Vec<(Identity, Arc<Maker>)>,
    pub looked_up: Vec<(Identity, Arc<Lookup>)>,
    /// The addresses of the blocks that make something under a name which is not known.
    pub unknown: Vec<String>,
}

impl Identity {
    /// Whether this look-up finds the object `made`, which has the same key.
    pub fn finds(&self, made: &Self) -> bool {
        let is_by_name = self.key.tag.as_ref().is_none_or(|tag| tag == "Name");
        let agrees = |(setting, wanted): &(Name, Arc<str>)| {
            let Some(given) = made.setting(setting) else {
                // The provider's `default_tags` may add a tag, but only a name makes that a safe bet.
                return is_by_name || !setting.starts_with("tag:");
            };
            match (wanted.contains(UNKNOWN_PART), given.contains(UNKNOWN_PART)) {
                (false, false) => **wanted == *given,
                _ if vocabulary::must_be_known(setting) => false,
                (true, false) => fits(wanted, given),
                (false, true) => fits(given, wanted),
                (true, true) => true,
            }
        };
        (made.provider.is_empty() || made.provider == self.provider)
            && self.place.iter().all(agrees)
    }

    pub fn setting(&self, name: &str) -> Option<&str> {
        self.place.iter().find(|(setting, _)| setting == name).map(|(_, text)| &**text)
    }

    /// The known texts of its place.
    pub fn known_place(&self) -> impl Iterator<Item = &str> {
        self.place.iter().map(|(_, text)| &**text).filter(|text| !text.contains(UNKNOWN_PART))
    }
}
