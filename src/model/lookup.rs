//! A `data` block that finds, by its name, an object which another unit makes.

use std::fmt;
use std::sync::Arc;

use super::{Edge, Location, ModuleStep};

/// One instance of a `data` block whose name is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lookup {
    /// The block's first label, such as `aws_ssm_parameter`.
    pub data_type: String,
    /// The block's last label.
    pub label: String,
    pub at: Location,
    /// The module calls that lead from the root module to the block.
    pub calls: Vec<ModuleStep>,
    /// Its `for_each` key or `count` index; `None` without either, or when they are unknown.
    pub key: Option<String>,
    pub name: Arc<str>,
    /// The argument that holds the name, after the nested block that it is in: `metadata`, `name`.
    pub argument: Vec<String>,
}

impl fmt::Display for Lookup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.data_type, self.name)
    }
}

/// The block that gives an object its name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Maker {
    /// Without instance keys. It is empty for the remote module of a Terragrunt unit.
    pub address: String,
    /// Those of the instance's keys that are known, from the outermost module in.
    pub keys: Vec<String>,
    pub at: Location,
    /// It is a remote module, and only its source says what it makes.
    pub is_guess: bool,
    /// Where the object's attributes hold the name. Empty if they hold an id in its place.
    pub attribute: Vec<String>,
    /// What the code writes to an SSM parameter that is not encrypted. A plan hides even that.
    pub plain_value: Option<Arc<str>>,
}

impl Maker {
    pub fn new(address: String, at: Location, keys: Vec<String>) -> Self {
        Self { address, keys, at, is_guess: false, attribute: Vec::new(), plain_value: None }
    }
}

/// An `after` edge that a look-up gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LookupEdge {
    pub edge: Edge,
    pub lookup: Arc<Lookup>,
    pub maker: Arc<Maker>,
}

impl LookupEdge {
    /// What a person needs in order to check the edge.
    pub fn evidence(&self) -> String {
        let Self { edge, lookup, maker } = self;
        let guess = if maker.is_guess { ", a guess from the module's source" } else { "" };
        format!("lookup of {lookup} at {}, made at {}{guess}", edge.at, maker.at)
    }
}

/// What a change does to the block that makes a name. The greater must surely be applied first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NameChange {
    Lost,
    Reached,
    New,
}

impl NameChange {
    pub fn name(self) -> &'static str {
        match self {
            Self::Lost => "lost",
            Self::Reached => "reached",
            Self::New => "new",
        }
    }
}
