//! Evaluates each directory that may hold a unit, on all cores.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::atlantis::Project;
use super::candidate::{Candidate, Evidence};
use super::layout::{STACK_DIR, STACK_FILE, TERRAGRUNT_FILES};
use super::reading::{Log, Mount, Probe, TreeContext};
use super::side_files::SideFiles;
use super::state::Backend;
use super::terraform::{Module, load_module};
use super::terragrunt::{self, Generated, expand_stack, unknown_edges};
use super::variants::{DeclaredBackend, Variant, variants};
use super::{plain, terramate};
use crate::diagnostic::Diagnostic;
use crate::hcl::{Budget, EmptyScope};
use crate::model::{Binary, Exclusion, InputRole, Location, RepoPath, Wrapper};

/// What one directory gave.
#[derive(Default)]
pub struct DirSurvey {
    pub candidates: Vec<Arc<Candidate>>,
    /// The directories that its stack file copies.
    pub templates: Vec<RepoPath>,
    /// Faults of a stack file that left no unit to carry them.
    pub diagnostics: Vec<Diagnostic>,
    /// Its stack file may declare more units than were seen.
    pub is_partial_stack: bool,
}

pub type Survey = FxHashMap<RepoPath, Arc<DirSurvey>>;

/// `reuse` gives a directory's finding from another tree, where nothing that it read differs.
pub fn survey(
    context: &TreeContext,
    projects: &[Project],
    reuse: &(dyn Fn(&RepoPath) -> Option<Arc<DirSurvey>> + Sync),
) -> Survey {
    let mut by_dir = FxHashMap::<&RepoPath, Vec<Project>>::default();
    for project in projects {
        by_dir.entry(&project.dir).or_default().push(project.clone());
    }
    let examine = |dirs: Vec<&RepoPath>, only_if_marked: bool| -> Survey {
        let findings = dirs.into_par_iter().filter_map(|dir| {
            let surveyor =
                Surveyor { context, dir, projects: by_dir.get(dir).map_or(&[], Vec::as_slice) };
            let finding = reuse(dir).or_else(|| surveyor.examine(only_if_marked).map(Arc::new))?;
            Some((dir.clone(), finding))
        });
        findings.collect()
    };
    let is_generated = |dir: &RepoPath| {
        dir.ancestors().any(|above| {
            above.file_name() == STACK_DIR && context.tree.is_file(&above.dir().child(STACK_FILE))
        })
    };
    let in_scope = |dir: &&RepoPath| {
        dir.starts_with(&context.config.root)
            && !(dir.as_str().contains(STACK_DIR) && is_generated(dir))
    };
    let dirs: Vec<_> = context.layout.owners.iter().filter(in_scope).collect();
    let mut survey = examine(dirs.clone(), true);

    // Any other directory is a root only if nothing calls it.
    let candidates = survey.values().flat_map(|finding| &finding.candidates);
    let used: FxHashSet<_> = candidates
        .flat_map(|candidate| candidate.called.iter().chain(&candidate.sourced))
        .collect();
    let rest =
        dirs.into_iter().filter(|dir| !survey.contains_key(*dir) && !used.contains(dir)).collect();
    survey.extend(examine(rest, false));
    survey
}

struct Surveyor<'a> {
    context: &'a TreeContext<'a>,
    dir: &'a RepoPath,
    projects: &'a [Project],
}

impl Surveyor<'_> {
    /// With `only_if_marked`, plain code is passed over unless it has a backend or a setting names it.
    fn examine(&self, only_if_marked: bool) -> Option<DirSurvey> {
        let (budget, dir) = (Budget::default(), self.dir);
        let probe = Probe::new(self.context, &budget, &[]);
        let listing = self.context.tree.directory(dir)?;
        let has = |name: &str| listing.files.iter().any(|path| path.file_name() == name);
        let mut finding = if has(STACK_FILE) { self.stack(&probe) } else { DirSurvey::default() };
        if TERRAGRUNT_FILES.iter().any(|name| has(name)) {
            let variants = variants(&probe, dir, self.projects, None);
            let log = probe.finish();
            let found = self.candidates(dir, variants, &[], &log, |probe, candidate| {
                terragrunt::examine(probe, candidate, None);
            });
            finding.candidates.extend(found);
        } else if !has(STACK_FILE) {
            let module = load_module(&probe, dir);
            let block = module.backend.as_ref();
            let backend = block.map(|it| Backend::declared_by(&it.item, &EmptyScope::default()));
            let side_files = &SideFiles::of(&probe, dir, &module);
            let declared = backend.as_ref().map(|backend| DeclaredBackend { backend, side_files });
            let variants = variants(&probe, dir, self.projects, declared);
            let is_marked = backend.is_some() || variants.iter().any(|variant| variant.is_forced);
            if only_if_marked && !is_marked {
                return None;
            }
            let log = probe.finish();
            finding.candidates = self.candidates(dir, variants, &[], &log, |probe, candidate| {
                plain::examine(probe, candidate, &module)
            });
        }
        if finding.candidates.iter().any(|candidate| candidate.evidence == Evidence::Certain) {
            self.context.forget(dir);
        }
        Some(finding)
    }

    fn stack(&self, probe: &Probe) -> DirSurvey {
        let Some(mut stack) = expand_stack(probe, self.dir) else {
            return DirSurvey { is_partial_stack: true, ..DirSurvey::default() };
        };
        // What a stack file reads reaches a unit only through its values.
        for input in &mut stack.log.inputs {
            if !matches!(input.role, InputRole::LookedFor | InputRole::Widened) {
                input.role = InputRole::Stack;
            }
        }
        let is_partial_stack =
            stack.is_partial || !stack.log.diagnostics.is_empty() || probe.budget.is_exhausted();
        let mut finding =
            DirSurvey { templates: stack.templates, is_partial_stack, ..DirSurvey::default() };
        if probe.budget.is_exhausted() {
            let at = Location::new(&self.dir.child(STACK_FILE), 1);
            finding.diagnostics.push(Candidate::too_costly(&at));
        } else if stack.units.is_empty() {
            finding.diagnostics = stack.log.diagnostics;
        } else {
            for generated in &stack.units {
                let examine = |probe: &Probe, candidate: &mut Candidate| {
                    self.examine_generated(probe, candidate, generated)
                };
                let Generated { dir, mounts, .. } = generated;
                let variants = variants(probe, dir, &[], None);
                let found = self.candidates(dir, variants, mounts, &stack.log, examine);
                finding.candidates.extend(found);
            }
        }
        finding
    }

    fn examine_generated(&self, probe: &Probe, candidate: &mut Candidate, generated: &Generated) {
        if generated.mounts.is_empty() {
            let message = format!(
                "the source of {} is not in this repository, so its edges are unknown",
                generated.dir
            );
            probe.report(unknown_edges(message, &generated.at));
            candidate.unit.wrapper = Wrapper::Terragrunt;
            candidate.unit.module = None;
            candidate.unit.has_unseen_code = true;
            candidate.dependencies = terragrunt::of_unseen_template(probe, generated);
            // The template may have either, so Terragrunt is asked.
            candidate.unit.terragrunt.exclusions.push(Exclusion::Own);
            candidate.unit.terragrunt.binary = Some(Binary::Computed);
            candidate.choose_engine(probe, None, &Module::default());
        } else {
            terragrunt::examine(probe, candidate, Some(generated));
        }
        candidate.evidence = Evidence::Certain;
        candidate.unit.declared_at = generated.at.clone();
        candidate.unit.stack = Some(self.dir.clone());
        candidate.unit.terragrunt.labels.clone_from(&generated.labels);
        candidate.stack_fingerprint = generated.fingerprint;
    }

    /// One for each variant. Each has what `earlier` recorded among its inputs.
    fn candidates(
        &self,
        dir: &RepoPath,
        variants: Vec<Variant>,
        mounts: &[Mount],
        earlier: &Log,
        examine: impl Fn(&Probe, &mut Candidate),
    ) -> Vec<Arc<Candidate>> {
        let candidate = |variant: Variant| {
            let budget = Budget::default();
            let env = variant.env.clone();
            let probe = Probe::new(self.context, &budget, mounts).with_env(&env);
            let mut candidate = Candidate::new(dir, variant);
            examine(&probe, &mut candidate);
            probe.replay(earlier);
            record_declared_inputs(&probe, &candidate);
            terramate::record_watched(&probe, dir);
            candidate.finish(probe.finish(), budget.is_exhausted());
            Arc::new(candidate)
        };
        variants.into_iter().map(candidate).collect()
    }
}

/// Records the inputs that tfripple.yaml and atlantis.yaml declare.
fn record_declared_inputs(probe: &Probe, candidate: &Candidate) {
    let variant = &candidate.variant;
    for pattern in &variant.watch {
        let base = pattern.base(&candidate.unit.dir);
        probe.watch(&base, &pattern.text, pattern.is_glob, &pattern.at);
    }
    for path in &variant.looked_for {
        probe.exists(path, None);
    }
    if let Some(program) = variant.setup.first().and_then(|program| RepoPath::new(program))
        && probe.exists(&program, None)
    {
        probe.file(&program, InputRole::Setup, None);
    }
    for project in &variant.projects {
        for path in &project.var_files {
            probe.file(path, InputRole::VarFile, Some(&project.at));
        }
    }
    for patterns in variant.projects.iter().filter_map(|project| project.when_modified.as_ref()) {
        for (anchor, at) in patterns.anchors() {
            probe.pattern(&anchor, patterns.clone(), InputRole::WhenModified, &at);
        }
    }
}
