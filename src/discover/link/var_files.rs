//! Var files that no unit is given, and the roots whose variables they set.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::linker::Linker;
use crate::discover::candidate::Candidate;
use crate::discover::doubts::{StrayVarFile, name_and_pattern};
use crate::discover::layout::{is_auto_var_file, is_sample_dir, nearest_owner, strictly_below};
use crate::discover::reading::Probe;
use crate::discover::terraform::read_var_file;
use crate::hcl::{Budget, Fields};
use crate::model::{InputRole, RepoPath, Target, Unit, Wrapper};

struct VarFile<'a> {
    path: &'a RepoPath,
    /// The directories of the units that pass it or read it by name.
    users: Vec<&'a RepoPath>,
    /// It is an input of some unit, if only through a glob.
    is_input: bool,
    values: OnceCell<Fields>,
}

/// Enters in each unit's doubts the var files that it may lack, and returns those of no unit.
pub fn find_unused(linker: &Linker, units: &mut [Unit]) -> Vec<StrayVarFile> {
    let context = linker.context;
    if context.layout.var_files.is_empty() {
        return Vec::new();
    }
    let budget = Budget::default();
    let probe = Probe::new(context, &budget, &[]);
    let all = linker.all;
    let modules: FxHashSet<_> =
        all.iter().flat_map(|it| it.called.iter().chain(&it.sourced)).collect();
    let has_flags = context.config.plan.args.iter().any(|arg| arg.starts_with("-var-file"));
    let mut strays = Vec::new();
    for file in var_files(linker) {
        let (path, dir) = (file.path, file.path.dir());
        let is_automatic =
            is_auto_var_file(path.file_name()) && context.layout.owners.contains(&dir);
        let home = dir.ancestors().find_map(|above| linker.by_dir.get_key_value(&above));
        let is_left_out = !path.starts_with(&context.config.root)
            || context.config.ignore.matches(dir.as_str())
            || home.is_some_and(|(home, units)| {
                !home.is_root() && units.iter().all(|it| all[*it].is_excluded)
            });
        if is_automatic || is_left_out || has_flags {
            continue;
        }
        let owner = nearest_owner(path, |dir| context.layout.owners.get(dir));
        let is_sample = is_named_as_sample(path, home.map(|(home, _)| *home))
            || owner.is_some_and(|it| modules.contains(it) && !linker.by_dir.contains_key(it));
        let mut is_settled = false;
        let roots = if is_sample { Vec::new() } else { roots_for(linker, path) };
        for root in roots {
            let (candidate, unit) = (&all[root], &mut units[root]);
            let is_open = !candidate.variant.names_var_files
                && !unit.env.values().any(|text| text.contains("-var-file"));
            if file.users.contains(&&unit.dir) || (!is_open && !unit.var_files.is_empty()) {
                continue;
            }
            let values = file.values.get_or_init(|| {
                let values = probe.real_file(path).map(|real| read_var_file(&probe, &real));
                values.and_then(|values| values.as_fields().cloned()).unwrap_or_default()
            });
            let names = variables_set(&file, values, candidate);
            is_settled |= !is_open && !names.is_empty();
            if is_open && !names.is_empty() {
                unit.doubts.unused_var_files.push(path.clone());
                unit.doubts.variables_in_unused_files.extend(names);
            }
        }
        if !file.is_input && !is_settled {
            strays.push(StrayVarFile { path: path.clone(), is_sample });
        }
    }
    units.iter_mut().for_each(keep_the_variants_own);
    strays
}

/// The plain roots that a var file may be meant for: the one that it lies in, or else those
/// below the nearest directory that holds any unit.
fn roots_for(linker: &Linker, path: &RepoPath) -> Vec<usize> {
    let units_at = |dir: RepoPath| match linker.by_dir.get(&dir) {
        Some(units) if !dir.is_root() => units.clone(),
        _ => linker.below(&dir).collect(),
    };
    let mut nearest = path.dir().ancestors().map(units_at);
    let mut units = nearest.find(|units| !units.is_empty()).unwrap_or_default();
    units.retain(|unit| linker.unit(*unit).wrapper == Wrapper::None);
    units
}

/// The variables of a root that `file` would set, if the file is likely to be meant for it.
fn variables_set(file: &VarFile, values: &Fields, root: &Candidate) -> Vec<String> {
    let unit = &root.unit;
    let open = root.open_variables.iter().filter(|name| values.contains_key(name.as_str()));
    let names: Vec<_> = open.map(ToString::to_string).collect();
    let is_inside = file.path.starts_with(&unit.dir) && (!unit.dir.is_root() || !file.is_input);
    let sets_required = names.iter().any(|name| unit.doubts.unset_variables.contains_key(name));
    // A shared `region` alone says little about a file that lies elsewhere.
    let fits_well =
        file.users.is_empty() && unit.var_files.is_empty() && 2 * names.len() >= values.len();
    // Beside a passed `env/dev.tfvars`, `env/qa.tfvars` is another environment's.
    let pattern_of = |path| name_and_pattern(path).1;
    let is_another_variants =
        unit.var_files.iter().any(|it| pattern_of(it) == pattern_of(file.path))
            && name_and_pattern(file.path).0.is_some();
    if (is_inside || sets_required || fits_well) && !is_another_variants {
        names
    } else {
        Vec::new()
    }
}

/// Where some of the unused files have the variant's name, drops those of other environments.
fn keep_the_variants_own(unit: &mut Unit) {
    let files = &mut unit.doubts.unused_var_files;
    let variant = unit.variant.as_deref();
    if variant.is_some() && files.iter().any(|path| name_and_pattern(path).0 == variant) {
        files.retain(|path| name_and_pattern(path).0.is_none_or(|name| Some(name) == variant));
    }
}

/// Such as `example.tfvars`, or a file below `tests`. The path of its unit, `home`, does not count.
fn is_named_as_sample(path: &RepoPath, home: Option<&RepoPath>) -> bool {
    let rest = home.and_then(|home| path.below(home)).unwrap_or(path.as_str());
    let mut words = path.file_name().split(['.', '-', '_']);
    rest.split('/').any(is_sample_dir)
        || words.any(|word| ["example", "sample", "template", "fixtures"].contains(&word))
}

/// Every var file of the tree, with the units that use it.
fn var_files<'a>(linker: &'a Linker) -> Vec<VarFile<'a>> {
    let paths = &linker.context.layout.var_files;
    let blank =
        |path| VarFile { path, users: Vec::new(), is_input: false, values: OnceCell::new() };
    let mut files: Vec<_> = paths.iter().map(blank).collect();
    let positions: FxHashMap<_, _> = paths.iter().zip(0..).collect();
    for candidate in linker.all {
        for input in candidate.unit.inputs.iter() {
            let anchor = input.target.anchor();
            let is_watched = matches!(input.role, InputRole::Watch | InputRole::WhenModified);
            let is_guessed =
                input.role == InputRole::VarFile && candidate.guessed_var_files.contains(anchor);
            if input.role == InputRole::LookedFor || is_guessed {
                continue;
            }
            if let Some(position) = positions.get(anchor) {
                let file: &mut VarFile = &mut files[*position];
                file.is_input = true;
                if !is_watched && file.users.last() != Some(&&candidate.unit.dir) {
                    file.users.push(&candidate.unit.dir);
                }
            }
            let matcher = match &input.target {
                Target::File(_) | Target::Owned(_) => continue,
                Target::Below(_) => None,
                Target::Pattern { matcher, .. } => Some(matcher),
            };
            for path in strictly_below(paths, anchor, RepoPath::as_str) {
                let file = &mut files[positions[path]];
                file.is_input = file.is_input || matcher.is_none_or(|it| it.matches(path));
            }
        }
    }
    files
}
