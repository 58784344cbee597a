//! Tells units from modules, parent files and templates.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::discover::candidate::{Candidate, Evidence};
use crate::discover::layout::{is_code, is_sample_dir};
use crate::discover::state::says_nothing;
use crate::discover::survey::Survey;
use crate::model::{InputRole, RepoPath, Wrapper};
use crate::tree::Tree;

fn is_among_modules(dir: &RepoPath) -> bool {
    dir.parts().any(|part| {
        matches!(part, "module" | "mods")
            || (part.ends_with("modules") && !part.starts_with("root"))
    })
}

/// The candidates that are units, or would be but for a setting, sorted by id.
pub fn units_among(tree: &Tree, survey: &Survey) -> Vec<Arc<Candidate>> {
    let templates: FxHashSet<_> = survey.values().flat_map(|finding| &finding.templates).collect();
    let is_in_template = |dir: &RepoPath| {
        !templates.is_empty() && dir.ancestors().any(|above| templates.contains(&above))
    };
    let findings = survey.iter().filter(|(dir, _)| !is_in_template(dir));
    let all: Vec<_> = findings.flat_map(|(_, finding)| &finding.candidates).collect();

    let gather = |field: fn(&Candidate) -> &Vec<RepoPath>| -> FxHashSet<&RepoPath> {
        all.iter().flat_map(|candidate| field(candidate)).collect()
    };
    let (called, sourced, included) =
        (gather(|one| &one.called), gather(|one| &one.sourced), gather(|one| &one.included));
    let terragrunt = all.iter().filter(|candidate| candidate.unit.wrapper == Wrapper::Terragrunt);
    let above_terragrunt: FxHashSet<&str> =
        terragrunt.flat_map(|candidate| candidate.unit.dir.ancestor_names().skip(1)).collect();
    // Code that another unit reads as text, or links to, may be no more than a snippet.
    let borrowed_as = |role: InputRole| -> FxHashSet<RepoPath> {
        let inputs = all
            .iter()
            .flat_map(|one| one.unit.inputs.iter().map(move |input| (&one.unit.dir, input)));
        let code = inputs
            .filter(|(_, input)| input.role == role && is_code(input.target.anchor().file_name()));
        code.filter_map(|(user, input)| input.target.anchor().parent().filter(|dir| dir != user))
            .collect()
    };
    let (read, linked) = (borrowed_as(InputRole::Read), borrowed_as(InputRole::Symlink));
    let readers = all.iter().flat_map(|candidate| &candidate.readers);
    let read_files: FxHashSet<_> = readers
        .flat_map(|reader| &reader.addresses)
        .filter(|address| address.backend == "local")
        .collect();

    // Beside `dev` or `prod`, or in `envs`, `test` is an environment too.
    let is_test_code = |dir: &RepoPath| {
        let has_sibling = |test: &RepoPath| {
            ["dev", "prod", "production", "stage", "staging"]
                .iter()
                .any(|name| tree.exists(&test.dir().child(name)))
        };
        dir.ancestors().any(|above| {
            above.file_name() == "test"
                && !has_sibling(&above)
                && !["env", "envs", "environments", "live"].contains(&above.dir().file_name())
        })
    };
    let is_unit = |candidate: &Candidate| {
        let (unit, is_forced) = (&candidate.unit, candidate.variant.is_forced);
        if unit.wrapper == Wrapper::Terragrunt {
            return !included.contains(&unit.declared_at.path)
                && match candidate.evidence {
                    Evidence::None => false,
                    Evidence::Codeless => !above_terragrunt.contains(unit.dir.as_str()),
                    _ => true,
                };
        }
        let shares_local_state = || {
            let mut addresses = candidate.readers.iter().flat_map(|reader| &reader.addresses);
            unit.state.as_ref().is_some_and(|state| read_files.contains(state))
                || addresses.any(|address| address.backend == "local")
        };
        let is_free = || {
            !called.contains(&unit.dir)
                && !is_among_modules(&unit.dir)
                && !is_test_code(&unit.dir)
                && !unit.dir.parts().any(is_sample_dir)
        };
        match candidate.evidence {
            _ if is_forced => true,
            _ if sourced.contains(&unit.dir) => false,
            _ if !candidate.has_resources
                && unit.state.as_ref().is_none_or(|state| says_nothing(&state.key))
                && (read.contains(&unit.dir) || linked.contains(&unit.dir)) =>
            {
                false
            }
            Evidence::Certain => true,
            Evidence::EmptyBackend => !called.contains(&unit.dir) && !is_among_modules(&unit.dir),
            Evidence::Weak => {
                is_free() && (candidate.unit.locks.effective.is_some() || !read.contains(&unit.dir))
            }
            Evidence::Codeless | Evidence::None => is_free() && shares_local_state(),
        }
    };
    let mut units: Vec<_> = all.iter().copied().filter(|it| is_unit(it)).cloned().collect();
    // A generated unit may also be committed; the stack's account of it is the one to keep.
    units.sort_by(|a, b| {
        let [a, b] = [a, b].map(|it| (&it.unit.id, it.unit.stack.is_none(), &it.unit.declared_at));
        a.cmp(&b)
    });
    units.dedup_by(|a, b| a.unit.id == b.unit.id);
    units
}
