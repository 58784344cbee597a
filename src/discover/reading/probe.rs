use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::log::Log;
use super::patterns::{GlobMatcher, Wildcard, fits};
use super::{Place, TreeContext, locate};
use crate::diagnostic::{Code, Diagnostic};
use crate::hcl::{self, Budget, Document, JsonKind, SyntaxError, Value};
use crate::model::{Input, InputRole, Location, PathMatcher, RepoPath, Target};
use crate::tree::{ContentId, ReadError};

/// A directory that a Terragrunt stack generates, and the one that it is copied from.
#[derive(Clone, Debug)]
pub struct Mount {
    pub generated: RepoPath,
    pub source: RepoPath,
}

/// The tree as one unit sees it. Every look at it becomes an input.
pub struct Probe<'a> {
    pub context: &'a TreeContext<'a>,
    pub budget: &'a Budget,
    /// Outermost first.
    pub mounts: &'a [Mount],
    /// The environment variables that tfripple.yaml gives the unit. Any other is unknown.
    pub env: &'a BTreeMap<String, String>,
    log: RefCell<Log>,
    recorded: RefCell<FxHashSet<(&'static str, RepoPath)>>,
}

impl<'a> Probe<'a> {
    pub fn new(context: &'a TreeContext<'a>, budget: &'a Budget, mounts: &'a [Mount]) -> Self {
        let (log, recorded) = Default::default();
        Self { context, budget, mounts, env: const { &BTreeMap::new() }, log, recorded }
    }

    pub fn with_env(self, env: &'a BTreeMap<String, String>) -> Self {
        Self { env, ..self }
    }

    /// A probe with a log of its own.
    pub fn fork(&self) -> Self {
        Self::new(self.context, self.budget, self.mounts).with_env(self.env)
    }

    pub fn finish(self) -> Log {
        self.log.into_inner()
    }

    pub fn replay(&self, log: &Log) {
        for input in &log.inputs {
            self.record(input.target.clone(), input.role, input.at.as_ref());
        }
        log.diagnostics.iter().for_each(|diagnostic| self.report(diagnostic.clone()));
    }

    pub fn report(&self, diagnostic: Diagnostic) {
        let known = &mut self.log.borrow_mut().diagnostics;
        if self.budget.spend(known.len() / 8).is_ok() && !known.contains(&diagnostic) {
            known.push(diagnostic);
        }
    }

    pub fn record(&self, target: Target, role: InputRole, at: Option<&Location>) {
        let key = match &target {
            Target::File(path) if role == InputRole::LookedFor => ("existence", path.clone()),
            // These roles count even where an earlier one does not.
            Target::File(path) if !role.is_evaluated() => ("whole file", path.clone()),
            Target::File(path) => ("file", path.clone()),
            Target::Owned(dir) => ("owned", dir.clone()),
            Target::Below(dir) => ("below", dir.clone()),
            Target::Pattern { dir, matcher } => {
                ("pattern", dir.child(&matcher.identity().replace('/', " ")))
            }
        };
        if self.recorded.borrow_mut().insert(key) && self.budget.spend(10).is_ok() {
            self.log.borrow_mut().inputs.push(Input { target, role, at: at.cloned() });
        }
    }

    /// Where `path` really is, through a stack's copies and through symlinks.
    pub fn real(&self, path: &RepoPath, at: Option<&Location>) -> Option<RepoPath> {
        let mut mounts = self.mounts.iter().rev();
        let copied = mounts.find_map(|mount| mount.source.join(path.below(&mount.generated)?));
        let resolved = self.context.tree.resolve(copied.as_ref().unwrap_or(path));
        for link in resolved.links {
            self.record(Target::File(link), InputRole::Symlink, at);
        }
        resolved.path
    }

    /// The real path of a file that exists. The file does not become an input.
    pub fn real_file(&self, path: &RepoPath) -> Option<RepoPath> {
        self.real(path, None).filter(|real| self.context.tree.entry(real).is_some())
    }

    /// Records a file as an input, and gives its real path if it exists.
    pub fn file(
        &self,
        path: &RepoPath,
        role: InputRole,
        at: Option<&Location>,
    ) -> Option<RepoPath> {
        let real = self.real(path, at)?;
        self.record(Target::File(real.clone()), role, at);
        self.context.tree.entry(&real).map(|_| real)
    }

    /// Whether a file or directory is there. Its contents do not become an input.
    pub fn exists(&self, path: &RepoPath, at: Option<&Location>) -> bool {
        let Some(real) = self.real(path, at) else { return false };
        let exists = self.context.tree.exists(&real);
        self.record(Target::File(real), InputRole::LookedFor, at);
        exists
    }

    /// Records a directory's files as its unit's or module's, with whatever their symlinks lead to.
    pub fn own(&self, dir: &RepoPath, role: InputRole, at: Option<&Location>) {
        self.record(Target::Owned(dir.clone()), role, at);
        self.follow_links(self.context.layout.links_owned_by(dir), at);
    }

    /// Records a file, or a directory with all that is below it.
    pub fn below(&self, path: &RepoPath, role: InputRole, at: Option<&Location>) {
        if let Some(real) = self.real(path, at) {
            self.follow_links(self.context.layout.links_below(&real), at);
            self.record(Target::Below(real), role, at);
        }
    }

    pub fn pattern(
        &self,
        dir: &RepoPath,
        matcher: Arc<dyn PathMatcher>,
        role: InputRole,
        at: &Location,
    ) {
        let links =
            self.context.layout.links_below(dir).iter().filter(|link| matcher.matches(link));
        self.follow_links(links, Some(at));
        self.record(Target::Pattern { dir: dir.clone(), matcher }, role, Some(at));
    }

    /// Records what a setting says that the unit depends on: a glob, or a path and all below it.
    pub fn watch(&self, base: &RepoPath, text: &str, is_glob: bool, at: &Location) {
        if let Some(path) = base.join(text).filter(|_| !is_glob) {
            self.below(&path, InputRole::Watch, Some(at));
        } else if let Some(matcher) = GlobMatcher::new(&self.context.library.globs, base, text) {
            self.pattern(&matcher.dir().clone(), Arc::new(matcher), InputRole::Watch, at);
        }
    }

    fn follow_links<'l>(
        &self,
        links: impl IntoIterator<Item = &'l RepoPath>,
        at: Option<&Location>,
    ) {
        let mut pending: Vec<&RepoPath> = links.into_iter().collect();
        while let Some(link) = pending.pop() {
            let Some(target) = self.real(link, at) else { continue };
            if !self.recorded.borrow().contains(&("below", target.clone()))
                && self.budget.spend(1).is_ok()
            {
                pending.extend(self.context.layout.links_below(&target));
                let at = Location::new(link, 1);
                self.record(Target::Below(target), InputRole::Symlink, Some(&at));
            }
        }
    }

    /// Where each alternative of a path leads. What is only partly known is recorded as widened.
    pub fn places(&self, value: &Value, base: &RepoPath, at: &Location) -> Vec<Place> {
        let mut places: Vec<_> = value.possible_texts().map(|text| locate(base, &text)).collect();
        for place in &mut places {
            match place {
                Place::Below { dir, pattern } => {
                    *dir = self.real(dir, Some(at)).unwrap_or_else(|| dir.clone());
                    let matcher = Wildcard { dir: dir.clone(), pattern: pattern.clone() };
                    let message = format!(
                        "part of this path is known only at run time, so it counts as {}",
                        matcher.globs().join(", ")
                    );
                    self.pattern(dir, Arc::new(matcher), InputRole::Widened, at);
                    self.report(unresolved(message, at));
                }
                Place::Unknown => {
                    let message = "this path is known only at run time, so just the unit's own files count for it";
                    self.report(unresolved(message.into(), at));
                }
                Place::Inside(_) | Place::Outside => {}
            }
        }
        places
    }

    /// As [`Self::places`], for a path that is wanted only if it is known and in the repository.
    pub fn known_path(&self, value: &Value, base: &RepoPath, at: &Location) -> Option<RepoPath> {
        let Place::Inside(path) = self.places(value, base, at).pop()? else { return None };
        Some(path)
    }

    /// Those of `paths` that fit `pattern` below `dir`, sorted.
    pub fn fitting<'p>(
        &self,
        paths: impl Iterator<Item = &'p RepoPath>,
        dir: &RepoPath,
        pattern: &str,
    ) -> Vec<RepoPath> {
        let paid = paths.take_while(|_| self.budget.spend(1).is_ok());
        let found = paid.filter(|path| path.below(dir).is_some_and(|rest| fits(pattern, rest)));
        let mut found: Vec<_> = found.cloned().collect();
        found.sort();
        found
    }

    /// The existing files that a place may be; a certain place is given whether or not it exists.
    pub fn candidates(&self, place: &Place) -> Vec<RepoPath> {
        match place {
            Place::Inside(path) => vec![path.clone()],
            Place::Below { dir, pattern } => {
                self.fitting(self.context.tree.files_below(dir), dir, pattern)
            }
            Place::Outside | Place::Unknown => Vec::new(),
        }
    }

    pub fn content_id(&self, real: &RepoPath) -> ContentId {
        self.context.tree.entry(real).map_or_else(ContentId::default, |entry| entry.content)
    }

    /// Parses the file at a real path, without keeping the result.
    pub fn parse(&self, real: &RepoPath, json: Option<JsonKind>) -> Document {
        match (self.context.tree.read_text(real), json) {
            (Ok(text), None) => hcl::parse(&text),
            (Ok(text), Some(kind)) => hcl::parse_json(&text, kind),
            (Err(error), _) => {
                let is_limit = error == ReadError::TooLarge;
                let error = SyntaxError { line: 1, message: error.to_string(), is_limit };
                Document { error: Some(error), ..Document::default() }
            }
        }
    }

    /// The parsed file at a real path; `kind` says how to read it if it is JSON.
    pub fn document(&self, real: &RepoPath, kind: JsonKind) -> Arc<Document> {
        let json = real.as_str().ends_with(".json").then_some(kind);
        let key = (self.content_id(real), json);
        self.context.library.documents.get_or_make(&key, || Arc::new(self.parse(real, json)))
    }

    pub fn report_syntax(&self, path: &RepoPath, error: Option<&SyntaxError>) {
        let Some(error) = error else { return };
        let SyntaxError { line, message, is_limit } = error;
        let diagnostic = if *is_limit {
            Diagnostic::error(Code::LimitExceeded, format!("the file is past a limit: {message}"))
                .remedy("split or simplify the file")
        } else {
            Diagnostic::error(Code::ParseError, format!("the file does not parse: {message}"))
                .remedy("correct the syntax; until then, some of its inputs and edges are not seen")
        };
        self.report(diagnostic.at(&Location::new(path, *line)));
    }
}

fn unresolved(message: String, at: &Location) -> Diagnostic {
    Diagnostic::note(Code::UnresolvedPath, message).at(at).remedy(
        "if it can be any other file of the repository, list that under `watch` in tfripple.yaml",
    )
}
