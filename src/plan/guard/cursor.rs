//! Where a comparison stands, and what it finds there.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::plan::pattern;
use crate::plan::value::path_to_key;

/// Whether the reviews saw the code from which a fresh plan was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// Every change to the unit and to what it reads was reviewed. An unknown or hidden value in a
    /// review matches any value, and what providers do by themselves is no difference.
    ReviewedCode,
    /// Something was changed that no review saw. Only known, visible and equal values pass.
    UnreviewedCode,
}

/// One way in which a fresh plan goes beyond its review.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Difference {
    /// A resource's or an action's address, `output.NAME`, or a provider's source.
    pub address: String,
    pub attribute: Option<String>,
    /// What the review showed, as a person reads it: `"10.0.0.0/16"`, `update`, `no change`.
    pub reviewed: String,
    #[serde(rename = "fresh")]
    pub now: String,
    /// The fresh change destroys, replaces or forgets an object, or its action is not known.
    #[serde(skip)]
    pub destructive: bool,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let attribute = self.attribute.as_ref().map(|path| format!(" {path}")).unwrap_or_default();
        write!(f, "{}{attribute}: reviewed {}, now {}", self.address, self.reviewed, self.now)
    }
}

pub const NO_CHANGE: &str = "no change";

/// A path such as `aws_instance.web.tags.Name`, with the rules that hold there.
#[derive(Clone)]
pub struct Cursor<'a> {
    pub path: String,
    /// How much of `path` is the address.
    address_len: usize,
    volatile: &'a [String],
    /// See [`Coverage::ReviewedCode`].
    pub trusts_code: bool,
    /// `null` matches an empty value, and a JSON text matches another layout of itself.
    pub ignores_noise: bool,
}

impl<'a> Cursor<'a> {
    pub fn new(address: String, volatile: &'a [String], coverage: Coverage) -> Self {
        let trusts_code = coverage == Coverage::ReviewedCode;
        let address_len = address.len();
        Self { path: address, address_len, volatile, trusts_code, ignores_noise: trusts_code }
    }

    pub fn key(&self, key: &str) -> Self {
        Self { path: path_to_key(&self.path, key), ..*self }
    }

    pub fn index(&self, index: usize) -> Self {
        Self { path: format!("{}[{index}]", self.path), ..*self }
    }

    pub fn is_volatile(&self) -> bool {
        pattern::any_names(self.volatile, &self.path)
    }

    pub fn difference(&self, reviewed: String, now: String) -> Difference {
        let (address, rest) = self.path.split_at(self.address_len);
        let attribute = (!rest.is_empty()).then(|| rest.trim_start_matches('.').to_owned());
        Difference { address: address.to_owned(), attribute, reviewed, now, destructive: false }
    }
}
