//! All the units, indexed for linking, and the links of one of them.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::config::spellings;
use crate::diagnostic::Diagnostic;
use crate::discover::candidate::Candidate;
use crate::discover::layout::{STACK_DIR, strictly_below};
use crate::discover::reading::{GlobMatcher, TreeContext};
use crate::discover::variants::Filled;
use crate::model::{Edge, EdgeKind, EdgeSource, Location, PathMatcher, Reader, RepoPath, Unit};

/// A unit is known by its position in `all`.
pub struct Linker<'a> {
    pub context: &'a TreeContext<'a>,
    /// Sorted by id.
    pub all: &'a [Arc<Candidate>],
    pub by_dir: FxHashMap<&'a RepoPath, Vec<usize>>,
    pub by_project: FxHashMap<&'a str, Vec<usize>>,
}

impl<'a> Linker<'a> {
    pub fn new(context: &'a TreeContext<'a>, all: &'a [Arc<Candidate>]) -> Self {
        let mut linker =
            Self { context, all, by_dir: FxHashMap::default(), by_project: FxHashMap::default() };
        for (position, candidate) in all.iter().enumerate() {
            linker.by_dir.entry(&candidate.unit.dir).or_default().push(position);
            for name in candidate.variant.projects.iter().filter_map(|it| it.name.as_deref()) {
                linker.by_project.entry(name).or_default().push(position);
            }
        }
        linker
    }

    pub fn unit(&self, position: usize) -> &'a Unit {
        &self.all[position].unit
    }

    /// The units strictly below `dir`. For the top of the repository, all units.
    pub fn below(&self, dir: &RepoPath) -> Range<usize> {
        let run = strictly_below(self.all, dir, |candidate| candidate.unit.id.as_str());
        let Some(first) = run.first() else { return 0..0 };
        let start = self.all.partition_point(|candidate| candidate.unit.id < first.unit.id);
        start..start + run.len()
    }

    /// The unit that has `id` as its id or its alias.
    fn with_id(&self, id: &str) -> Option<usize> {
        if let Ok(position) = self.all.binary_search_by(|it| it.unit.id.as_str().cmp(id)) {
            return Some(position);
        }
        let units = self.by_dir.get(&RepoPath::new(id.rsplit_once(':')?.0)?)?;
        units.iter().copied().find(|unit| self.unit(*unit).is_called(id))
    }
}

/// What linking finds for one unit.
pub struct Links<'a> {
    pub linker: &'a Linker<'a>,
    pub own: &'a Candidate,
    pub edges: Vec<Edge>,
    pub foreign_readers: Vec<Arc<Reader>>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Links<'_> {
    /// Adds a `needs` edge, unless `upstream` is the unit itself or a rule cuts it.
    pub fn add(&mut self, upstream: usize, source: EdgeSource, at: &Location) -> Option<&mut Edge> {
        let id = &self.linker.unit(upstream).id;
        let may_name_itself = matches!(source, EdgeSource::Dependency | EdgeSource::Dependencies);
        if (*id == self.own.unit.id && !may_name_itself) || self.is_cut(upstream) {
            return None;
        }
        self.edges.push(Edge::new(id, EdgeKind::Needs, source, at));
        self.edges.last_mut()
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic.about(&self.own.unit.id));
    }

    pub fn is_cut(&self, upstream: usize) -> bool {
        self.own.variant.cut.iter().any(|name| self.named(name).contains(&upstream))
    }

    /// The units that naming `dir` means: the one of the same variant if there is one, else all.
    pub fn in_dir(&self, dir: &RepoPath) -> Vec<usize> {
        let (linker, own) = (self.linker, &self.own.unit);
        let Some(units) = linker.by_dir.get(dir) else {
            // What a remote stack generates cannot be seen, so the stack stands for it.
            let is_remote_stack =
                |unit: &Unit| unit.stack.is_some() && unit.module.is_none() && unit.id != own.id;
            let mut above = dir.ancestors().filter_map(|above| linker.by_dir.get(&above));
            let unseen = above.find(|units| is_remote_stack(linker.unit(units[0])));
            return unseen.cloned().unwrap_or_else(|| {
                let is_generated_there = |unit: &Unit| {
                    unit.stack.as_ref() == Some(dir) || unit.dir.starts_with(&dir.child(STACK_DIR))
                };
                linker.below(dir).filter(|unit| is_generated_there(linker.unit(*unit))).collect()
            });
        };
        let is_twin =
            |unit: &&usize| own.variant.is_some() && linker.unit(**unit).variant == own.variant;
        units.iter().find(is_twin).map_or_else(|| units.clone(), |twin| vec![*twin])
    }

    /// The units that an id, a directory or a glob of tfripple.yaml names.
    pub fn named(&self, name: &Filled) -> Vec<usize> {
        let (linker, base) = (self.linker, name.base(&self.own.unit.dir));
        if !name.is_glob {
            let Some(path) = base.join(&name.text) else { return Vec::new() };
            let by_id = linker.with_id(&path.to_string());
            return by_id.map_or_else(|| self.in_dir(&path), |unit| vec![unit]);
        }
        let mut found = Vec::new();
        for text in spellings(&name.text) {
            let Some(glob) = GlobMatcher::new(&linker.context.library.globs, &base, &text) else {
                continue;
            };
            let matches = |position: &usize| {
                let unit = linker.unit(*position);
                let id = unit.alias().unwrap_or_else(|| unit.id.clone());
                glob.matches(&unit.dir)
                    || RepoPath::new(id.as_str()).is_some_and(|id| glob.matches(&id))
            };
            found.extend(linker.below(glob.dir()).filter(matches));
        }
        // `../**` covers `..`, which is no name that a glob could match.
        let top = name.text.strip_suffix("/**").and_then(|dir| linker.by_dir.get(&base.join(dir)?));
        found.extend(top.into_iter().flatten());
        found
    }
}
