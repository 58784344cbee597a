//! Edges that someone wrote down: in Terragrunt, Terramate, atlantis.yaml or tfripple.yaml.

use super::linker::Links;
use crate::config::Written;
use crate::diagnostic::{Code, Diagnostic};
use crate::discover::atlantis::WhenModified;
use crate::discover::layout::is_configuration;
use crate::discover::reading::{Place, fits};
use crate::discover::terragrunt::{DependencyBlock, unknown_edges};
use crate::discover::terramate;
use crate::model::{EdgeKind, EdgeSource, InputRole, Location, PathMatcher, RepoPath, Wrapper};

/// A computed path that fits more units than this gives no edges, only a warning.
const MAX_CANDIDATES: usize = 200;

impl Links<'_> {
    fn report_dangling(&mut self, name: &dyn std::fmt::Display, at: &Location) {
        let message = format!("the dependency {name} is not a unit");
        let remedy = "correct the name, restore the unit, or remove the dependency";
        self.report(Diagnostic::error(Code::DanglingDependency, message).at(at).remedy(remedy));
    }

    pub(super) fn add_dependencies(&mut self) {
        for dependency in &self.own.dependencies {
            let places = dependency.places.iter();
            let mut upstreams: Vec<_> =
                places.flat_map(|it| self.units_at(it, dependency)).collect();
            upstreams.sort_unstable();
            upstreams.dedup();
            let is_plain = matches!(dependency.places[..], [Place::Inside(_)]);
            if !is_plain || !dependency.is_certain {
                upstreams.retain(|upstream| self.linker.unit(*upstream).id != self.own.unit.id);
            }
            for upstream in &upstreams {
                let dir = &self.linker.unit(*upstream).dir;
                let holds_it = |place: &Place| matches!(place, Place::Inside(named) if named != dir && dir.starts_with(named));
                let reader = match &dependency.reader {
                    Some(reader) if dependency.places.iter().any(holds_it) => {
                        Some(reader.of_stack().into())
                    }
                    reader => reader.clone(),
                };
                if let Some(edge) = self.add(*upstream, dependency.source, &dependency.at) {
                    edge.ambiguous = !is_plain && upstreams.len() > 1;
                    edge.reader = reader;
                }
            }
            self.foreign_readers.extend(dependency.reader.clone().filter(|_| upstreams.is_empty()));
        }
    }

    fn units_at(&mut self, place: &Place, dependency: &DependencyBlock) -> Vec<usize> {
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
                let fitting = self.linker.below(dir).filter(|unit| {
                    self.linker.unit(*unit).dir.below(dir).is_some_and(|rest| fits(pattern, rest))
                });
                (fitting.take(MAX_CANDIDATES + 1).collect(), "part of this path is")
            }
            Place::Unknown => {
                let terragrunt = (0..self.linker.all.len()).filter(|unit| {
                    is_sole && self.linker.unit(*unit).wrapper == Wrapper::Terragrunt
                });
                (terragrunt.take(MAX_CANDIDATES + 1).collect(), "this path is")
            }
        };
        let found = if found.len() > MAX_CANDIDATES { Vec::new() } else { found };
        let outcome = if found.is_empty() {
            "an edge may be missing"
        } else {
            "every unit that it could name counts"
        };
        let message = format!("{doubt} known only at run time, so {outcome}");
        self.report(unknown_edges(message, &dependency.at));
        found
    }

    pub(super) fn add_from_atlantis(&mut self) {
        for project in &self.own.variant.projects {
            for Written { text: name, at } in &project.depends_on {
                let Some(upstreams) = self.linker.by_project.get(name.as_str()) else {
                    let message = format!("no unit is the project `{name}`");
                    let remedy = "correct the name, or remove it from `depends_on`";
                    let warning = Diagnostic::warning(Code::DanglingDependency, message);
                    self.report(warning.at(at).remedy(remedy));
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
        let mut reaching = patterns.anchors();
        reaching.retain(|(anchor, _)| anchor != own_dir && !is_used(anchor));
        for (anchor, at) in reaching {
            let dir = if tree.directory(&anchor).is_some() { anchor } else { anchor.dir() };
            let below = self.linker.below(&dir).map(|unit| &self.linker.unit(unit).dir);
            let itself = self.linker.by_dir.get_key_value(&dir).map(|(dir, _)| *dir);
            let mut dirs: Vec<_> = below.chain(itself).collect();
            dirs.dedup();
            let is_watched = |dir: &&RepoPath| {
                let mut code =
                    tree.files_in(dir).iter().filter(|it| is_configuration(it.file_name()));
                *dir != own_dir && code.any(|path| patterns.matches(path))
            };
            let watched = dirs.into_iter().filter(is_watched);
            let upstreams: Vec<_> = watched.flat_map(|dir| self.in_dir(dir)).collect();
            for upstream in upstreams {
                let id = &self.linker.unit(upstream).id;
                if self.edges.iter().all(|edge| {
                    edge.upstream != *id || edge.source != EdgeSource::AtlantisWhenModified
                }) {
                    self.add(upstream, EdgeSource::AtlantisWhenModified, &at);
                }
            }
        }
    }

    pub(super) fn add_from_config(&mut self) {
        let variant = &self.own.variant;
        for (names, kind) in [(&variant.needs, EdgeKind::Needs), (&variant.after, EdgeKind::After)]
        {
            for name in names {
                let upstreams = self.named(name);
                if upstreams.is_empty() && !name.is_glob {
                    let path = name.base(&self.own.unit.dir).join(&name.text);
                    self.report_dangling(&path.unwrap_or_default(), &name.at);
                }
                for upstream in upstreams {
                    if let Some(edge) = self.add(upstream, EdgeSource::Config, &name.at) {
                        edge.kind = kind;
                    }
                }
            }
        }
    }

    /// A Terramate stack that is no unit passes on the order of the stacks before it.
    pub(super) fn add_from_terramate(&mut self, order: &terramate::Order) {
        let own_dir = &self.own.unit.dir;
        let direct = order.get(own_dir).into_iter().flatten();
        let mut pending: Vec<_> = direct.map(|(dir, at)| (dir, at)).collect();
        let mut seen = vec![own_dir];
        while let Some((dir, at)) = pending.pop() {
            if seen.contains(&dir) {
                continue;
            }
            seen.push(dir);
            if !self.linker.by_dir.contains_key(dir) {
                pending
                    .extend(order.get(dir).into_iter().flatten().map(|(earlier, _)| (earlier, at)));
                continue;
            }
            for upstream in self.in_dir(dir) {
                if let Some(edge) = self.add(upstream, EdgeSource::Terramate, at) {
                    edge.kind = EdgeKind::After;
                }
            }
        }
    }
}
