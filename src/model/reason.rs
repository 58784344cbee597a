use std::fmt;

use super::{InputRole, Location, LookupEdge, NameChange, RepoPath, UnitId};

/// Why a unit is selected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// A changed file is one of its inputs. `others` more files matched that same input.
    File { path: RepoPath, role: InputRole, at: Option<Location>, others: usize },
    /// It is not a unit at the base.
    Added,
    /// It has the state that `from` had at the base.
    Renamed { from: UnitId },
    /// What tfripple.yaml or atlantis.yaml says about it changed.
    Settings { path: RepoPath },
    /// It needs a selected unit.
    Upstream { unit: UnitId },
    /// It looks up a name, and the change reaches the block that makes it.
    Lookup { link: Box<LookupEdge>, change: NameChange },
    /// It needed a unit that the change removes.
    UpstreamRemoved { unit: UnitId },
    /// A run set out to apply it, or changed an output that it reads, and none has seen it done.
    Unfinished,
    /// Everything, or this unit, was asked for.
    Requested,
}

impl Reason {
    /// The selected unit from which this reason comes, if the change does not touch the unit itself.
    pub fn upstream(&self) -> Option<&UnitId> {
        match self {
            Self::Upstream { unit } => Some(unit),
            Self::Lookup { link, .. } => Some(&link.edge.upstream),
            _ => None,
        }
    }

    pub fn is_upstream(&self) -> bool {
        self.upstream().is_some()
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { path, role, others, .. } => {
                write!(f, "{path}")?;
                if *others > 0 {
                    write!(f, " and {others} more")?;
                }
                match role {
                    InputRole::Own => write!(f, " changed"),
                    _ => write!(f, " changed ({})", role.describe()),
                }
            }
            Self::Added => write!(f, "new unit"),
            Self::Renamed { from } => write!(f, "renamed from {from}"),
            Self::Settings { path } => write!(f, "its settings in {path} changed"),
            Self::Upstream { unit } => write!(f, "needs {unit}"),
            Self::Lookup { link, change } => {
                let verb = match change {
                    NameChange::Lost => "no longer makes",
                    _ if link.maker.is_guess || link.edge.ambiguous => "may make",
                    _ => "makes",
                };
                write!(f, "looks up {}, which {} {verb}", link.lookup, link.edge.upstream)
            }
            Self::UpstreamRemoved { unit } => write!(f, "needed {unit}, which is removed"),
            Self::Unfinished => write!(f, "an earlier run left it unfinished"),
            Self::Requested => write!(f, "requested"),
        }
    }
}
