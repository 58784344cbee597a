//! The units that a `terragrunt.stack.hcl` generates.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::scope::Evaluation;
use super::unit::{is_local_source, read_values};
use crate::diagnostic::{Code, Diagnostic};
use crate::discover::layout::{STACK_DIR, STACK_FILE};
use crate::discover::reading::{Log, Mount, Probe};
use crate::discover::terraform::module_dirs;
use crate::hcl::Value;
use crate::model::{InputRole, Location, RepoPath};

const MAX_STACK_DEPTH: usize = 32;

/// One `unit` block of a stack.
pub struct Generated {
    pub dir: RepoPath,
    pub at: Location,
    /// Empty when its source is remote. Otherwise the last is its own.
    pub mounts: Vec<Mount>,
    pub values: Value,
    /// Equal while its source and values are; `None` when they are not all known.
    pub fingerprint: Option<u64>,
}

/// What a stack file and those that it nests make.
#[derive(Default)]
pub struct Stack {
    pub units: Vec<Generated>,
    /// The directories that it copies, which are no units or stacks themselves.
    pub templates: Vec<RepoPath>,
    /// A nested stack cannot be seen, so there may be more units.
    pub is_partial: bool,
    pub log: Log,
}

/// `None` for a stack file that needs values and has none: it is a template.
pub fn expand_stack(probe: &Probe, dir: &RepoPath) -> Option<Stack> {
    let mut stack = Stack::default();
    let probe = probe.fork();
    let values = read_values(&probe, dir, &dir.child(STACK_FILE))?;
    expand(&probe, dir, &values, &mut stack);
    Some(Stack { log: probe.finish(), ..stack })
}

fn expand(probe: &Probe, dir: &RepoPath, values: &Value, stack: &mut Stack) {
    let path = dir.child(STACK_FILE);
    let Some(real) = probe.file(&path, InputRole::Stack, None) else { return };
    if probe.mounts.len() >= MAX_STACK_DEPTH {
        probe.budget.exhaust();
    }
    let layer = Evaluation::new(probe, dir.clone(), dir, values).evaluate(&path, &real);
    for section in
        layer.sections.iter().filter(|section| matches!(section.kind.as_str(), "unit" | "stack"))
    {
        let at = &section.at;
        let parent = if section.may_be("no_dot_terragrunt_stack", false, false) {
            dir.child(STACK_DIR)
        } else {
            dir.clone()
        };
        let generated =
            section.get("path").and_then(Value::as_str).and_then(|path| parent.join(path));
        let Some(generated) = generated.filter(|_| probe.budget.spend(200).is_ok()) else {
            probe.report(unknown_edges(
                format!(
                    "the path of `{}` is known only at run time, so it is left out",
                    section.label
                ),
                at,
            ));
            continue;
        };
        let source = section.get("source").unwrap_or(&Value::Unknown);
        let mut sources = module_dirs(probe, source, dir, at, is_local_source).0;
        if !sources.iter().any(|source| probe.exists(source, Some(at))) {
            sources = module_dirs(probe, source, &real.dir(), at, is_local_source).0;
        }
        stack.templates.extend(sources.iter().cloned());
        // Only one alternative is mounted, and the files of the others still count.
        sources.iter().skip(1).for_each(|other| probe.below(other, InputRole::Widened, Some(at)));
        let values = section.get("values").cloned().unwrap_or_else(|| Value::object::<&str>([]));
        let mount = sources
            .into_iter()
            .find(|source| probe.exists(source, Some(at)))
            .map(|source| Mount { generated: generated.clone(), source });
        let mounts = mount.map_or_else(Vec::new, |mount| [probe.mounts, &[mount]].concat());
        if section.kind == "unit" {
            let both = Value::list([source.clone(), values.clone()]);
            let fingerprint =
                is_known(&both, probe).then(|| FxBuildHasher.hash_one(format!("{both:?}")));
            stack.units.push(Generated {
                dir: generated,
                at: at.clone(),
                mounts,
                values,
                fingerprint,
            });
        } else if mounts.is_empty() {
            stack.is_partial = true;
            stack.units.push(Generated {
                dir: generated,
                at: at.clone(),
                mounts,
                values,
                fingerprint: None,
            });
        } else {
            let nested = Probe::new(probe.context, probe.budget, &mounts);
            expand(&nested, &generated, &values, stack);
            probe.replay(&nested.finish());
        }
    }
}

fn is_known(value: &Value, probe: &Probe) -> bool {
    probe.budget.spend(1).is_ok()
        && !value.is_uncertain()
        && value.children().all(|child| is_known(child, probe))
}

pub fn unknown_edges(message: String, at: &Location) -> Diagnostic {
    Diagnostic::warning(Code::UnknownEdges, message)
        .at(at)
        .remedy("declare what it needs under `units` in tfripple.yaml")
}
