//! Finds the units of a tree, with their inputs and edges.
//!
//! Each directory is first evaluated alone (`survey`), and then all are linked (`link`).

pub mod atlantis;
mod candidate;
mod changes;
mod doubts;
mod fallback;
mod layout;
mod link;
mod missing_units;
mod plain;
mod reading;
mod settings;
mod side_files;
mod state;
mod survey;
mod terraform;
mod terragrunt;
mod terramate;
mod variants;
mod versions;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::config::{self, Config, UnitRule, Variants};
use crate::diagnostic::{self, Code, Diagnostic};
use crate::model::{RepoPath, StateAddress, Unit, UnitId};
use crate::tree::Tree;
use candidate::Candidate;
use reading::{Context, Library};
use survey::{Finding, Survey};

pub use changes::Changes;
pub use doubts::{DOUBT_CODES, Doubted, Draft};
pub use layout::{LOCK_FILE, is_markdown};
pub use missing_units::MissingUnit;
pub use settings::Settings;
pub use state::could_be_same;

/// Evaluation recurses as deeply as its limits allow, which a default stack may not hold.
const STACK_BYTES: usize = 128 << 20;

/// All the units of one tree.
#[derive(Default)]
pub struct Discovery {
    /// Sorted by id. Every edge names one of them.
    pub units: Vec<Unit>,
    /// One for each unit.
    pub settings: Vec<Settings>,
    /// Every fault found, at the severity that `check` gives it.
    pub diagnostics: Vec<Diagnostic>,
    pub doubted: Doubted,
    /// The directories that own files.
    pub owners: FxHashSet<RepoPath>,
    /// The directory that holds atlantis.yaml, if there is one.
    pub root: RepoPath,
    /// For a head: each path that only it or only its base has, and a changed file that shows it.
    pub flipped: FxHashMap<RepoPath, RepoPath>,
    /// For a head: the units of its base that it lacks.
    pub missing_units: FxHashMap<UnitId, MissingUnit>,
    /// The states of the units that a setting leaves out.
    pub excluded_states: FxHashMap<StateAddress, UnitId>,
    /// The directories that stacks generate, those that a setting leaves out included.
    pub generated: FxHashSet<RepoPath>,
    /// The directories of stack files that may declare more than was seen.
    pub doubted_stacks: FxHashSet<RepoPath>,
}

impl Discovery {
    pub fn position(&self, id: &str) -> Option<usize> {
        self.units.binary_search_by(|unit| unit.id.as_str().cmp(id)).ok()
    }

    /// Whether `path` is a file that selects units by what it says of them, not by being an input.
    pub fn governs_by_settings(&self, path: &RepoPath) -> bool {
        versions::is_version_file(path)
            || *path == self.root.child(atlantis::FILE_NAME)
            || path.as_str() == config::FILE_NAME
    }

    /// The tfripple.yaml that would end the doubts, as far as the repository shows it.
    pub fn draft(&self) -> Option<Draft> {
        let units: Vec<_> = self.units.iter().collect();
        doubts::draft(&self.doubted.advice(&units, &self.units, &|_| false))
    }

    /// The unit that a person means by `name`: its id, or `directory:variant`.
    pub fn unit_called(&self, name: &str) -> Option<&Unit> {
        let by_alias = || self.unit(name.rsplit_once(':')?.0).filter(|unit| unit.is_called(name));
        self.unit(name).or_else(by_alias)
    }

    pub fn unit(&self, id: &str) -> Option<&Unit> {
        self.position(id).map(|position| &self.units[position])
    }
}

/// Discovers one tree.
pub fn discover(tree: &Tree, config: &Config) -> Discovery {
    on_deep_stacks(|| Surveyed::new(tree, config, &Library::default(), &|_| None).link())
}

/// Discovers the base and the head, in that order, sharing the work that `changed` leaves alone.
pub fn discover_both(
    base: (&Tree, &Config),
    head: (&Tree, &Config),
    changed: &[RepoPath],
) -> (Discovery, Discovery) {
    on_deep_stacks(|| {
        let library = Library::default();
        let flipped = flipped_paths(base.0, head.0, changed);
        let mut at_head = Surveyed::new(head.0, head.1, &library, &|_| None);
        let at_base = {
            let changes = Changes::new(changed, &[&at_head.context.layout.owners], &flipped);
            // These bear on units that do not list them as inputs.
            let is_global = |path: &RepoPath| {
                versions::is_version_file(path)
                    || side_files::may_be_side_file(path)
                    || path.file_name() == atlantis::FILE_NAME
            };
            // A variant whose file is deleted leaves nothing at the head that could show it.
            let lists_files = |rule: &UnitRule| matches!(rule.variants, Some(Variants::Files(_)));
            let may_lose_variants = head.1.units.iter().any(lists_files)
                && changed.iter().any(|path| !head.0.exists(path));
            let may_reuse =
                base.1 == head.1 && !changed.iter().any(is_global) && !may_lose_variants;
            let is_untouched = |finding: &&Arc<Finding>| {
                let mut inputs =
                    finding.candidates.iter().flat_map(|candidate| candidate.unit.inputs.iter());
                may_reuse
                    && !finding.candidates.is_empty()
                    && inputs.all(|input| changes.matching(input).is_empty())
            };
            Surveyed::new(base.0, base.1, &library, &|dir| {
                // The root does not own the side files in its subdirectories, so it may miss their deletion.
                at_head.survey.get(dir).filter(is_untouched).filter(|_| !dir.is_root()).cloned()
            })
        };
        fallback::keep_old_edges(&mut at_head.survey, &at_base.survey);
        let (old, mut new) = rayon::join(|| at_base.link(), || at_head.link());
        new.missing_units = missing_units::missing_units((base.0, &old), (head.0, &new));
        (old, Discovery { flipped, ..new })
    })
}

fn on_deep_stacks<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build() {
        Ok(pool) => pool.install(work),
        Err(_) => work(),
    }
}

fn flipped_paths(base: &Tree, head: &Tree, changed: &[RepoPath]) -> FxHashMap<RepoPath, RepoPath> {
    let mut flipped = FxHashMap::default();
    for path in changed {
        for above in path.ancestors().take_while(|above| base.exists(above) != head.exists(above)) {
            flipped.entry(above).or_insert_with(|| path.clone());
        }
    }
    flipped
}

/// The files that do not parse in code that no unit uses.
fn unclaimed_syntax_errors<'a>(
    candidates: impl Iterator<Item = &'a Arc<Candidate>>,
    known: &[Diagnostic],
) -> Vec<Diagnostic> {
    let is_syntax = |diagnostic: &&Diagnostic| diagnostic.code == Code::ParseError;
    let known: FxHashSet<_> = known.iter().filter(is_syntax).map(|error| &error.path).collect();
    let errors = candidates
        .filter(|one| !one.is_excluded)
        .flat_map(|one| &one.diagnostics)
        .filter(is_syntax);
    errors
        .filter(|error| !known.contains(&error.path))
        .map(|error| Diagnostic { units: Vec::new(), ..error.clone() })
        .collect()
}

/// One tree's directories, evaluated and not yet linked.
struct Surveyed<'a> {
    context: Context<'a>,
    survey: Survey,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Surveyed<'a> {
    fn new(
        tree: &'a Tree,
        config: &'a Config,
        library: &'a Library,
        reuse: &(dyn Fn(&RepoPath) -> Option<Arc<Finding>> + Sync),
    ) -> Self {
        let context = Context::new(tree, config, library);
        let (projects, diagnostics) = match atlantis::load(tree, &config.root) {
            Ok(file) => file.map(|file| (file.projects, file.diagnostics)).unwrap_or_default(),
            Err(fault) => (Vec::new(), vec![*fault]),
        };
        Self { survey: survey::survey(&context, &projects, reuse), context, diagnostics }
    }

    fn link(self) -> Discovery {
        let Self { context, survey, mut diagnostics } = self;
        let all = link::units_among(context.tree, &survey);
        let link::Linked { units, diagnostics: found, stray_var_files } =
            link::link(&context, &all);
        let doubted = Doubted::new(context.config, &units, stray_var_files);
        diagnostics.extend(doubted.findings(&units));
        diagnostics.extend(
            found
                .into_iter()
                .chain(survey.values().flat_map(|finding| finding.diagnostics.clone())),
        );
        let candidates = survey.values().flat_map(|finding| &finding.candidates);
        diagnostics.extend(unclaimed_syntax_errors(candidates.clone(), &diagnostics));
        let excluded = candidates.clone().filter(|one| one.is_excluded).map(|one| &one.unit);
        Discovery {
            settings: all
                .iter()
                .filter(|candidate| !candidate.is_excluded)
                .zip(&units)
                .map(|(candidate, unit)| Settings::of(candidate, unit, context.config))
                .collect(),
            units,
            doubted,
            diagnostics: diagnostic::merge(diagnostics),
            root: context.config.root.clone(),
            excluded_states: excluded
                .filter_map(|unit| Some((unit.state.clone()?, unit.id.clone())))
                .collect(),
            generated: candidates
                .filter(|candidate| candidate.unit.stack.is_some())
                .map(|candidate| candidate.unit.dir.clone())
                .collect(),
            doubted_stacks: survey
                .iter()
                .filter(|(_, finding)| finding.is_partial_stack)
                .map(|(dir, _)| dir.clone())
                .collect(),
            owners: context.layout.owners,
            ..Discovery::default()
        }
    }
}
