//! From a unit's inputs to `when_modified` patterns.

use std::collections::{BTreeMap, BTreeSet};

use crate::config::Written;
use crate::discover::atlantis::{DEFAULT_PATTERNS, Project, WhenModified};
use crate::discover::{Side, is_markdown};
use crate::model::{EdgeKind, Input, InputRole, Location, RepoPath, Target, Unit};

pub struct Watcher<'a> {
    side: Side<'a>,
    with_upstreams: bool,
}

/// A pattern, and the files for whose sake it is offered.
struct Offer {
    dir: RepoPath,
    pattern: String,
    files: Vec<RepoPath>,
    /// Nothing is known to read the files, so a list that picks some of them has decided.
    is_optional: bool,
}

impl<'a> Watcher<'a> {
    pub fn new(side: Side<'a>, with_upstreams: bool) -> Self {
        Self { side, with_upstreams }
    }

    /// The patterns that `project` lacks.
    pub fn missing(&self, project: &Project, units: &[&'a Unit]) -> Vec<String> {
        let defaults = compile(&project.dir, &DEFAULT_PATTERNS);
        self.patterns(&project.dir, units, project.when_modified.as_deref().or(defaults.as_ref()))
    }

    /// Patterns from `dir` for the inputs that `existing` neither selects nor excludes.
    pub fn patterns(
        &self,
        dir: &RepoPath,
        units: &[&'a Unit],
        existing: Option<&WhenModified>,
    ) -> Vec<String> {
        let inputs = self.watched(units).into_iter().flat_map(|unit| unit.inputs.iter());
        let mut offers: Vec<_> = inputs.flat_map(|input| self.offers(input, dir)).collect();
        // Broad patterns first, so that they spare the narrow ones.
        offers.sort_by_cached_key(|offer| {
            (!offer.pattern.contains("**"), !offer.pattern.contains('*'), offer.text(dir))
        });
        let mut added: Vec<(String, WhenModified)> = Vec::new();
        for offer in offers {
            let is_in_old = |file| existing.is_some_and(|list| list.verdict(file).is_some());
            let is_decided =
                |file| is_in_old(file) || added.iter().any(|(_, new)| new.verdict(file).is_some());
            if offer.files.iter().all(is_decided)
                || offer.is_optional && offer.files.iter().any(is_in_old)
            {
                continue;
            }
            let text = offer.text(dir);
            let compiled = compile(dir, &[&text]);
            let works = |new: &WhenModified| {
                offer.files.iter().any(|file| !is_decided(file) && new.verdict(file).is_some())
            };
            if let Some(compiled) = compiled.filter(works) {
                added.push((text, compiled));
            }
        }
        let mut texts: Vec<_> = added.into_iter().map(|(text, _)| text).collect();
        texts.sort_by_cached_key(|text| (text.matches("../").count(), text.clone()));
        texts
    }

    fn watched(&self, units: &[&'a Unit]) -> Vec<&'a Unit> {
        let mut found: BTreeMap<_, _> = units.iter().map(|unit| (&unit.id, *unit)).collect();
        let mut pending = if self.with_upstreams { units.to_vec() } else { Vec::new() };
        while let Some(unit) = pending.pop() {
            let upstreams = unit.upstreams(EdgeKind::Needs).into_iter();
            let upstreams = upstreams.filter_map(|id| self.side.discovery.unit(id.as_str()));
            pending.extend(upstreams.filter(|unit| found.insert(&unit.id, unit).is_none()));
        }
        found.into_values().collect()
    }

    /// Of the paths that do not exist, only those that the code names and the lock in `from` count.
    fn offers(&self, input: &Input, from: &RepoPath) -> Vec<Offer> {
        let (tree, anchor) = (self.side.tree, input.target.anchor());
        // A submodule changes as one file.
        if let Some(whole) = anchor.ancestors().find(|path| tree.entry(path).is_some()) {
            return Vec::from_iter(
                (input.role != InputRole::WhenModified).then(|| Offer::file(whole)),
            );
        }
        let below = || tree.files_below(anchor).cloned();
        match (&input.target, input.role) {
            (_, InputRole::WhenModified | InputRole::LookedFor) => Vec::new(),
            (Target::File(lock), InputRole::Lock) if lock.dir() != *from => Vec::new(),
            (Target::Owned(dir), _) => self.owned(dir),
            (Target::Below(dir), _) if tree.directory(dir).is_some() => {
                vec![Offer::new(dir, "**", below().collect())]
            }
            (Target::Pattern { dir, matcher }, _) => {
                let files: Vec<_> = below().filter(|file| matcher.matches(file)).collect();
                let offer = |glob: &String| {
                    let rest =
                        RepoPath::new(glob).and_then(|glob| Some(glob.below(dir)?.to_owned()));
                    // Atlantis has no braces, and another way to negate a class.
                    let rest = rest.filter(|rest| !rest.is_empty() && !rest.contains(['{', '[']));
                    Offer::new(dir, rest.as_deref().unwrap_or("**"), files.clone())
                };
                matcher.globs().iter().map(offer).collect()
            }
            (Target::File(path) | Target::Below(path), _) => vec![Offer::file(path.clone())],
        }
    }

    /// The code in a unit's or module's directory, and the other files that it owns.
    fn owned(&self, top: &RepoPath) -> Vec<Offer> {
        let Side { tree, discovery, .. } = self.side;
        let counts = |path: &&RepoPath| !path.file_name().starts_with('.') && !is_markdown(path);
        let (mut offers, mut pending) = (Vec::new(), vec![top]);
        while let Some(dir) = pending.pop() {
            let Some(listing) = tree.directory(dir) else { continue };
            let mut by_pattern = BTreeMap::<_, Vec<_>>::new();
            for file in listing.files.iter().filter(counts) {
                by_pattern.entry(kind_of(file.file_name())).or_default().push(file.clone());
            }
            for (pattern, files) in by_pattern {
                let is_optional = dir != top || !["*.tf*", "*.tofu*", "*.hcl"].contains(&&*pattern);
                // The repository's own files are seldom the code's.
                if !(is_optional && dir.is_root()) {
                    offers.push(Offer { is_optional, ..Offer::new(dir, &pattern, files) });
                }
            }
            let inner = listing.dirs.iter().filter(counts).filter(|_| !dir.is_root());
            for inner in inner.filter(|inner| !discovery.owners.contains(*inner)) {
                let files: Vec<_> = tree.files_below(inner).filter(counts).cloned().collect();
                let dirs: BTreeSet<_> = files.iter().map(RepoPath::dir).collect();
                if dirs.iter().any(|dir| discovery.owners.contains(dir)) {
                    pending.push(inner);
                } else {
                    offers.push(Offer { is_optional: true, ..Offer::new(inner, "**", files) });
                }
            }
        }
        offers
    }
}

impl Offer {
    fn new(dir: &RepoPath, pattern: &str, files: Vec<RepoPath>) -> Self {
        Self { dir: dir.clone(), pattern: pattern.into(), files, is_optional: false }
    }

    fn file(path: RepoPath) -> Self {
        Self::new(&path.dir(), &escape(path.file_name()), vec![path])
    }

    /// The pattern as a project in `from` writes it.
    fn text(&self, from: &RepoPath) -> String {
        let text = match &*self.dir.relative_to(from) {
            "." => self.pattern.clone(),
            dir => format!("{}/{}", escape(dir), self.pattern),
        };
        if text.starts_with(['!', ' ']) { format!("./{text}") } else { text }
    }
}

/// The pattern for files like `name`.
fn kind_of(name: &str) -> String {
    match name.rsplit_once('.') {
        _ if name.contains(".tf") => "*.tf*".into(),
        _ if name.contains(".tofu") => "*.tofu*".into(),
        Some((_, extension)) => format!("*.{}", escape(extension)),
        None => escape(name),
    }
}

fn escape(text: &str) -> String {
    text.chars().flat_map(|c| "*?[]\\".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

fn compile(dir: &RepoPath, patterns: &[&str]) -> Option<WhenModified> {
    let at = Location::new(dir, 1);
    let written = patterns.iter().map(|text| Written { text: (*text).into(), at: at.clone() });
    WhenModified::new(dir, &written.collect::<Vec<_>>()).ok()
}
