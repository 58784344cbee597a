//! Edges that someone wrote down: in Terragrunt, atlantis.yaml or tfripple.yaml.

use super::Links;
use crate::config::{UnitRule, Written};
use crate::diagnostic::{Code, Diagnostic};
use crate::discover::atlantis::WhenModified;
use crate::discover::layout::{STACK_DIR, is_configuration, strictly_below};
use crate::discover::reading::{GlobMatcher, Place, fits};
use crate::discover::terragrunt::{Dependency, unknown_edges};
use crate::model::{
    EdgeKind, EdgeSource, InputRole, Location, PathMatcher, RepoPath, Unit, Wrapper,
};

/// A computed path that fits more units than this gives no edges, only a warning.
const MAX_CANDIDATES: usize = 200;

/// Where a path in tfripple.yaml starts: at the unit if it starts with a dot segment, else at the root.
pub fn base_of(text: &str, unit_dir: &RepoPath) -> RepoPath {
    if matches!(text.split('/').next(), Some("." | "..")) {
        unit_dir.clone()
    } else {
        RepoPath::root()
    }
}

impl<'a> Links<'a> {
    /// The units strictly below `dir`.
    fn below(&self, dir: &RepoPath) -> std::ops::Range<usize> {
        let all = self.linker.all;
        let run = strictly_below(all, dir, |candidate| candidate.unit.id.as_str());
        let start = run
            .first()
            .map_or(0, |first| all.partition_point(|candidate| candidate.unit.id < first.unit.id));
        start..start + run.len()
    }

    fn unit(&self, position: usize) -> &'a Unit {
        &self.linker.all[position].unit
    }

    /// The units that naming `dir` means: the one of the same variant if there is one, else all.
    fn in_dir(&self, dir: &RepoPath) -> Vec<usize> {
        let Some(units) = self.linker.by_dir.get(dir) else {
            // What a remote stack generates cannot be seen, so the stack stands for it.
            let mut above = dir.ancestors().filter_map(|above| self.linker.by_dir.get(&above));
            let unseen = above.find(|units| {
                self.unit(units[0]).stack.is_some()
                    && self.unit(units[0]).module.is_none()
                    && self.unit(units[0]).id != self.own.unit.id
            });
            return unseen.cloned().unwrap_or_else(|| self.below(&dir.child(STACK_DIR)).collect());
        };
        let twin = units.iter().find(|unit| {
            self.own.variant.name.is_some()
                && self.linker.all[**unit].variant.name == self.own.variant.name
        });
        twin.map_or_else(|| units.clone(), |twin| vec![*twin])
    }

    fn report_dangling(&mut self, name: &dyn std::fmt::Display, at: &Location) {
        let diagnostic = Diagnostic::error(
            Code::DanglingDependency,
            format!("the dependency {name} is not a unit"),
        );
        self.report(
            diagnostic
                .at(at)
                .remedy("correct the name, restore the unit, or remove the dependency"),
        );
    }

    pub(super) fn add_dependencies(&mut self) {
        for dependency in &self.own.dependencies {
            let mut upstreams: Vec<usize> = dependency
                .places
                .iter()
                .flat_map(|place| self.units_at(place, dependency))
                .collect();
            upstreams.sort_unstable();
            upstreams.dedup();
            let is_plain = matches!(dependency.places[..], [Place::Inside(_)]);
            if !is_plain || !dependency.is_certain {
                upstreams.retain(|upstream| self.unit(*upstream).id != self.own.unit.id);
            }
            for upstream in &upstreams {
                if let Some(edge) = self.add(*upstream, dependency.source, &dependency.at) {
                    edge.ambiguous = !is_plain && upstreams.len() > 1;
                    edge.reader.clone_from(&dependency.reader);
                }
            }
            self.foreign_readers.extend(dependency.reader.clone().filter(|_| upstreams.is_empty()));
        }
    }

    fn units_at(&mut self, place: &Place, dependency: &Dependency) -> Vec<usize> {
        let is_sole = dependency.places.len() == 1;
        let (found, doubt): (Vec<usize>, _) = match place {
            Place::Inside(dir) => {
                let units = self.in_dir(dir);
                let context = self.linker.context;
                let is_out_of_scope =
                    !dir.starts_with(&context.config.root) && context.layout.owners.contains(dir);
                let is_unseen = is_out_of_scope || context.tree.is_in_submodule(dir);
                if units.is_empty() && is_sole && dependency.is_certain && !is_unseen {
                    self.report_dangling(dir, &dependency.at);
                }
                return units;
            }
            Place::Outside => return Vec::new(),
            Place::Below { dir, pattern } => {
                let pattern = pattern.strip_suffix("/terragrunt.hcl").unwrap_or(pattern);
                let fitting = self.below(dir).filter(|unit| {
                    self.unit(*unit).dir.below(dir).is_some_and(|rest| fits(pattern, rest))
                });
                (fitting.take(MAX_CANDIDATES + 1).collect(), "part of this path is")
            }
            Place::Unknown => {
                let terragrunt = (0..self.linker.all.len())
                    .filter(|unit| is_sole && self.unit(*unit).wrapper == Wrapper::Terragrunt);
                (terragrunt.take(MAX_CANDIDATES + 1).collect(), "this path is")
            }
        };
        let found = if found.len() > MAX_CANDIDATES { Vec::new() } else { found };
        let outcome = if found.is_empty() {
            "an edge may be missing"
        } else {
            "every unit that it could name counts"
        };
        self.report(unknown_edges(
            format!("{doubt} known only at run time, so {outcome}"),
            &dependency.at,
        ));
        found
    }

    pub(super) fn add_from_atlantis(&mut self) {
        for project in &self.own.variant.projects {
            for (name, at) in &project.depends_on {
                let Some(upstreams) = self.linker.by_project.get(name.as_str()) else {
                    let diagnostic = Diagnostic::warning(
                        Code::DanglingDependency,
                        format!("no unit is the project `{name}`"),
                    );
                    self.report(
                        diagnostic
                            .at(at)
                            .remedy("correct the name, or remove it from `depends_on`"),
                    );
                    continue;
                };
                for upstream in upstreams {
                    // Projects that are one unit can close a loop that they alone do not have.
                    let is_merged = self.own.variant.projects.len() > 1
                        || self.linker.all[*upstream].variant.projects.len() > 1;
                    if let Some(edge) = self.add(*upstream, EdgeSource::AtlantisDependsOn, at) {
                        edge.ambiguous = is_merged;
                    }
                }
            }
            if let Some(patterns) = &project.when_modified {
                self.add_watched_projects(patterns);
            }
        }
    }

    /// A pattern that reaches out to another unit's configuration files is an edge.
    fn add_watched_projects(&mut self, patterns: &WhenModified) {
        let (tree, own_dir) = (self.linker.context.tree, &self.own.unit.dir);
        // A file that the unit's own code uses is watched for that reason, whoever else owns it.
        let is_used = |anchor: &RepoPath| {
            let inputs = self.own.unit.inputs.iter().filter(|input| {
                !matches!(input.role, InputRole::WhenModified | InputRole::LookedFor)
            });
            inputs.map(|input| input.target.anchor()).any(|used| used == anchor)
        };
        let reaching: Vec<_> = patterns
            .anchors()
            .into_iter()
            .filter(|(anchor, _)| anchor != own_dir && !is_used(anchor))
            .collect();
        for (anchor, at) in reaching {
            let dir = if tree.directory(&anchor).is_some() { anchor } else { anchor.dir() };
            let mut dirs: Vec<_> = self
                .below(&dir)
                .map(|unit| &self.unit(unit).dir)
                .chain(self.linker.by_dir.get_key_value(&dir).map(|(dir, _)| *dir))
                .collect();
            dirs.dedup();
            let is_watched = |dir: &&RepoPath| {
                let files = tree.directory(dir).into_iter().flat_map(|listing| &listing.files);
                *dir != own_dir
                    && files
                        .filter(|path| is_configuration(path.file_name()))
                        .any(|path| patterns.matches(path))
            };
            for upstream in dirs
                .into_iter()
                .filter(is_watched)
                .flat_map(|dir| self.in_dir(dir))
                .collect::<Vec<_>>()
            {
                let id = &self.unit(upstream).id;
                if self.edges.iter().all(|edge| {
                    edge.upstream != *id || edge.source != EdgeSource::AtlantisWhenModified
                }) {
                    self.add(upstream, EdgeSource::AtlantisWhenModified, &at);
                }
            }
        }
    }

    fn rules(&self) -> impl Iterator<Item = &'a UnitRule> + use<'a> {
        let rules = &self.linker.context.config.units;
        self.own.variant.rules.iter().map(|position| &rules[*position])
    }

    pub(super) fn add_from_config(&mut self) {
        for rule in self.rules() {
            let needs = rule.needs.iter().map(|written| (written, EdgeKind::Needs));
            for (written, kind) in
                needs.chain(rule.after.iter().map(|written| (written, EdgeKind::After)))
            {
                let upstreams = self.named(written).unwrap_or_else(|path| {
                    self.report_dangling(&path, &written.at);
                    Vec::new()
                });
                for upstream in upstreams {
                    if let Some(edge) = self.add(upstream, EdgeSource::Config, &written.at) {
                        edge.kind = kind;
                    }
                }
            }
        }
    }

    pub(super) fn is_cut(&self, upstream: &Unit) -> bool {
        let mut cut = self
            .rules()
            .flat_map(|rule| &rule.cut)
            .flat_map(|written| self.named(written).unwrap_or_default());
        cut.any(|unit| self.unit(unit).id == upstream.id)
    }

    /// The units that an id, directory or glob names; the path itself when a plain one names none.
    fn named(&self, written: &Written) -> Result<Vec<usize>, RepoPath> {
        let text = self.own.variant.fill(written);
        let base = base_of(&text, &self.own.unit.dir);
        if !text.contains(['*', '?', '[', '{']) {
            let path = base.join(&text).ok_or_else(RepoPath::root)?;
            let by_id = self
                .linker
                .all
                .binary_search_by(|candidate| candidate.unit.id.as_str().cmp(&path.to_string()));
            return Some(by_id.map_or_else(|_| self.in_dir(&path), |unit| vec![unit]))
                .filter(|units| !units.is_empty())
                .ok_or(path);
        }
        let Some(glob) = GlobMatcher::new(self.linker.context.library, &base, &text) else {
            return Ok(Vec::new());
        };
        let itself = self
            .linker
            .by_dir
            .get(glob.dir())
            .filter(|_| text.ends_with("/**"))
            .into_iter()
            .flatten()
            .copied();
        let matches = |unit: &Unit| {
            glob.matches(&unit.dir)
                || RepoPath::new(unit.id.as_str()).is_some_and(|id| glob.matches(&id))
        };
        Ok(self.below(glob.dir()).chain(itself).filter(|unit| matches(self.unit(*unit))).collect())
    }
}
