//! One attribute that differs.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::plan::value::UNKNOWN;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct AttributeChange {
    /// `tags.Name`, `ports[0]` or `jsondecode(policy).Version`; empty for the whole value.
    pub path: String,
    /// As HCL on one line; `None` where it is null or absent, or `lines` has it.
    pub before: Option<String>,
    pub after: Option<String>,
    /// For a text of several lines: each begins with `+`, `-` or a space, or is `…`.
    pub lines: Vec<String>,
    pub forces_replacement: bool,
    /// What identifies the blocks around it, outermost first: `ingress[0]: from_port = 22`.
    pub within: Vec<String>,
    pub remark: Option<Remark>,
    /// Why a reader loses nothing without it, if that is so.
    #[serde(skip)]
    pub noise: Option<Noise>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Noise {
    /// An empty attribute of an object that comes or goes whole.
    Empty,
    /// An entry of `tags_all` that repeats one of `tags`.
    Copy,
    /// A block's unset attribute, which the state stores as `""` or `0` and the plan as `null`.
    Unset,
}

impl AttributeChange {
    pub fn is_unknown(&self) -> bool {
        self.after.as_deref() == Some(UNKNOWN)
    }
}

/// What the two values alone do not tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Remark {
    LayoutOnly,
    LineEndsOnly,
    MovedFrom(usize),
    /// A hidden value is compared by its position, so one in a block that moved cannot be.
    PerhapsUnchanged,
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LayoutOnly => f.write_str("only the layout of its JSON changes"),
            Self::LineEndsOnly => f.write_str("only its line ends change"),
            Self::MovedFrom(old) => write!(f, "moved here from [{old}]"),
            Self::PerhapsUnchanged => f.write_str("perhaps unchanged"),
        }
    }
}

impl Serialize for Remark {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
