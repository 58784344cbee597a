//! Finds the units of a tree, with their inputs and edges.
//!
//! Each directory is first evaluated alone (`survey`), and then all are linked (`link`).

pub mod atlantis;
mod candidate;
mod changes;
mod discovery;
mod doubts;
mod fallback;
mod layout;
mod link;
mod missing_units;
pub mod names;
mod plain;
mod reading;
mod settings;
mod side_files;
mod state;
mod survey;
mod terraform;
mod terragrunt;
mod terramate;
mod trace;
mod variants;
mod versions;

use std::sync::{Arc, LazyLock};

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::config::{Config, UnitRule, Variants};
use crate::diagnostic::{self, Code, Diagnostic};
use crate::model::RepoPath;
use crate::tree::Tree;
use candidate::Candidate;
use reading::{Library, TreeContext};
use survey::{DirSurvey, Survey};

pub use changes::Changes;
pub use discovery::{Discovery, MissingUnit, Side};
pub use doubts::{DOUBT_CODES, Doubted, Draft};
pub use layout::{LOCK_FILE, TERRAGRUNT_FILES, is_code, is_markdown};
pub use settings::SettingsDigest;
pub use state::could_be_same;
pub use terragrunt::FILTER_FILES;
pub use trace::{ChangedFiles, Comparison, Difference, Program};

/// Evaluation recurses as deeply as its limits allow, which a default stack may not hold.
const STACK_BYTES: usize = 128 << 20;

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
            // Version files and the like bear on units that do not list them as inputs.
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
            let is_untouched = |finding: &&Arc<DirSurvey>| {
                let mut inputs =
                    finding.candidates.iter().flat_map(|candidate| candidate.unit.inputs.iter());
                may_reuse
                    && !finding.candidates.is_empty()
                    && inputs.all(|input| changes.matching(input).is_empty())
            };
            Surveyed::new(base.0, base.1, &library, &|dir| {
                // A unit at the top owns no folder, so its inputs would not show a deleted `env/dev.tfvars`.
                at_head.survey.get(dir).filter(is_untouched).filter(|_| !dir.is_root()).cloned()
            })
        };
        fallback::keep_old_edges(&mut at_head.survey, &at_base.survey);
        let (old, mut new) = rayon::join(|| at_base.link(), || at_head.link());
        new.missing_units = missing_units::missing_units(
            Side { tree: base.0, config: base.1, discovery: &old },
            Side { tree: head.0, config: head.1, discovery: &new },
        );
        (old, Discovery { flipped, ..new })
    })
}

fn on_deep_stacks<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: LazyLock<Result<ThreadPool, ThreadPoolBuildError>> =
        LazyLock::new(|| ThreadPoolBuilder::new().stack_size(STACK_BYTES).build());
    match &*POOL {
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
    let all = candidates.filter(|one| !one.is_excluded).flat_map(|one| &one.diagnostics);
    let unclaimed = all.filter(is_syntax).filter(|error| !known.contains(&error.path));
    unclaimed.map(|error| Diagnostic { units: Vec::new(), ..error.clone() }).collect()
}

/// One tree's directories, evaluated and not yet linked.
struct Surveyed<'a> {
    context: TreeContext<'a>,
    survey: Survey,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Surveyed<'a> {
    fn new(
        tree: &'a Tree,
        config: &'a Config,
        library: &'a Library,
        reuse: &(dyn Fn(&RepoPath) -> Option<Arc<DirSurvey>> + Sync),
    ) -> Self {
        let context = TreeContext::new(tree, config, library);
        let (projects, diagnostics) = match atlantis::load(tree, &config.root) {
            Ok(file) => file.map(|file| (file.projects, file.diagnostics)).unwrap_or_default(),
            Err(fault) => (Vec::new(), vec![*fault]),
        };
        Self { survey: survey::survey(&context, &projects, reuse), context, diagnostics }
    }

    fn link(self) -> Discovery {
        let Self { context, survey, mut diagnostics } = self;
        let mut all = link::units_among(context.tree, &survey);
        diagnostics.extend(terragrunt::note_from_outside(context.tree, &mut all));
        let link::Linked { units, diagnostics: found, stray_var_files } =
            link::link(&context, &all);
        let doubted = Doubted::new(context.config, &units, stray_var_files);
        diagnostics.extend(found);
        diagnostics.extend(survey.values().flat_map(|finding| finding.diagnostics.clone()));
        let candidates = survey.values().flat_map(|finding| &finding.candidates);
        diagnostics.extend(unclaimed_syntax_errors(candidates.clone(), &diagnostics));
        let excluded =
            candidates.clone().chain(&all).filter(|one| one.is_excluded).map(|one| &one.unit);
        let kept: Vec<_> = all.iter().filter(|candidate| !candidate.is_excluded).cloned().collect();
        let digest =
            |(candidate, unit): (&Arc<_>, _)| SettingsDigest::of(candidate, unit, context.config);
        Discovery {
            settings: kept.iter().zip(&units).map(digest).collect(),
            candidates: kept,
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
