//! Compares what a unit runs with at two commits, without knowing the values.
//!
//! Each expression becomes a [`term::Term`]: a digest of its operation and of its operands' terms.
//! Comments and layout are in no term, and a reference to one field takes that field's alone.

mod code;
mod expression;
mod functions;
mod grammar;
mod term;
mod terraform;
mod terragrunt;
mod tracer;
mod types;
mod unit;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::reading::{Cache, Library, TreeContext};
use super::{Side, on_deep_stacks};
use crate::hcl::syntax::Name;
use crate::model::{RepoPath, UnitId};
use term::Digest;
pub use tracer::Program;
use tracer::Trace;
pub use unit::ChangedFiles;
use unit::Tracing;

/// How the two traces of a unit differ.
pub struct Difference {
    /// The addresses of the effects that differ.
    pub effects: BTreeSet<String>,
    /// How many effects the head has.
    pub compared: usize,
    /// The locals, variables, inputs and outputs of modules that differ.
    pub values: Vec<String>,
    /// The head has an expression that may fail, which the base had not.
    pub may_fail: bool,
    pub program: Option<Program>,
    /// The real paths of the code that was traced.
    pub code: BTreeSet<RepoPath>,
    /// For each effect, the `data` and `dependency` blocks that it draws on.
    sources: BTreeMap<String, Vec<Name>>,
}

impl Difference {
    fn between(base: Trace, head: Trace) -> Self {
        let digests = |trace: &'_ Trace| -> Vec<_> {
            trace.effects.iter().map(|(at, term)| (at.as_str().into(), term.digest())).collect()
        };
        let sources = head.effects.iter().filter(|(_, term)| term.sources().next().is_some());
        Self {
            effects: differing(&digests(&base), &digests(&head)),
            compared: head.effects.len(),
            values: differing(&base.values, &head.values).into_iter().collect(),
            may_fail: !head.doubts.is_subset(&base.doubts),
            program: base.program.max(head.program),
            sources: sources
                .map(|(at, it)| (at.clone(), it.sources().cloned().collect()))
                .collect(),
            code: base.code.into_iter().chain(head.code).collect(),
        }
    }

    /// Whether the change reaches the block at `address`. An empty one is the whole root module.
    pub fn reaches(&self, address: &str) -> bool {
        self.effects.contains(address) || (address.is_empty() && !self.effects.is_empty())
    }

    /// Whether the block at `address` draws on the block with this label; without one, on any.
    pub fn draws_on(&self, address: &str, label: Option<&str>) -> bool {
        let is_meant = |source: &Name| source.is_empty() || label.is_none_or(|it| it == source);
        address.is_empty() || self.sources.get(address).is_some_and(|all| all.iter().any(is_meant))
    }
}

/// The addresses that only one side has, or that have another digest there.
fn differing(base: &[(Arc<str>, Digest)], head: &[(Arc<str>, Digest)]) -> BTreeSet<String> {
    let (base, head) = (FxHashSet::from_iter(base), FxHashSet::from_iter(head));
    base.symmetric_difference(&head).map(|(address, _)| address.to_string()).collect()
}

/// Traces units on demand. Detection drops most of each file, so their code is parsed again.
pub struct Comparison<'a> {
    pub base: Side<'a>,
    pub head: Side<'a>,
    library: &'a Library,
    tracings: OnceLock<[Tracing<'a>; 2]>,
}

impl Comparison<'_> {
    pub fn with<T>(base: Side, head: Side, work: impl FnOnce(&Comparison) -> T) -> T {
        let library = Library::default();
        work(&Comparison { base, head, library: &library, tracings: OnceLock::new() })
    }

    /// For each unit, `None` if a side lacks it or its trace there cannot be made.
    pub fn of(&self, units: &[(&UnitId, ChangedFiles)]) -> Vec<Option<Difference>> {
        if units.is_empty() {
            return Vec::new();
        }
        let [old, new] = self.tracings.get_or_init(|| {
            [self.base, self.head].map(|side| Tracing {
                context: TreeContext::new(side.tree, side.config, self.library),
                modules: Cache::default(),
                calls: Cache::default(),
                known: Cache::default(),
            })
        });
        let compare = |(id, files): &(&UnitId, ChangedFiles)| {
            let base = old.trace(self.base.discovery.candidate(id)?, files)?;
            let head = new.trace(self.head.discovery.candidate(id)?, files)?;
            Some(Difference::between(base, head))
        };
        on_deep_stacks(|| units.par_iter().map(compare).collect())
    }
}
