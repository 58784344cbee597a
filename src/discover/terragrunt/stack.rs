//! The units that a `terragrunt.stack.hcl` generates.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::autoinclude;
use super::layer::{Autoinclude, generated_dir};
use super::scope::Evaluation;
use super::stack_unit::Generated;
use super::unit::{read_values, source_dirs};
use crate::diagnostic::{Code, Diagnostic};
use crate::discover::layout::STACK_FILE;
use crate::discover::reading::{Log, Mount, Probe};
use crate::hcl::Value;
use crate::model::{InputRole, Location, RepoPath};

const MAX_STACK_DEPTH: usize = 32;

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
    expand(&probe, dir, &values, None, &mut stack);
    Some(Stack { log: probe.finish(), ..stack })
}

fn expand(
    probe: &Probe,
    dir: &RepoPath,
    values: &Value,
    patch: Option<&Autoinclude>,
    stack: &mut Stack,
) {
    let path = dir.child(STACK_FILE);
    let Some(real) = probe.file(&path, InputRole::Stack, None) else { return };
    if probe.mounts.len() >= MAX_STACK_DEPTH {
        probe.budget.exhaust();
    }
    let session = Evaluation::new(probe, dir.clone(), dir, values);
    let written = session.evaluate(&path, &real);
    let layer = autoinclude::merge(&session, written, patch, autoinclude::STACK_FILE);
    let components =
        layer.sections.iter().filter(|it| matches!(it.kind.as_str(), "unit" | "stack"));
    for section in components.filter(|section| section.may_be("enabled", true, true)) {
        let (label, at) = (&section.label, &section.at);
        let generated = generated_dir(section, dir);
        let Some(generated) = generated.filter(|_| probe.budget.spend(200).is_ok()) else {
            let message =
                format!("the path of `{label}` is known only at run time, so it is left out");
            probe.report(unknown_edges(message, at));
            continue;
        };
        let source = section.get("source").unwrap_or(&Value::Unknown);
        let mut sources = Vec::new();
        for base in [dir, &real.dir(), &at.path.dir()] {
            sources = source_dirs(probe, source, base, at).0;
            if sources.iter().any(|source| probe.exists(source, Some(at))) {
                break;
            }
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
        if section.kind == "stack" && !mounts.is_empty() {
            let nested = Probe::new(probe.context, probe.budget, &mounts);
            let first = stack.units.len();
            expand(&nested, &generated, &values, section.autoinclude.as_deref(), stack);
            probe.replay(&nested.finish());
            for unit in &mut stack.units[first..] {
                unit.labels.insert(0, label.to_string());
            }
            continue;
        }
        let mut unit = Generated {
            dir: generated,
            at: at.clone(),
            labels: vec![label.to_string()],
            mounts,
            values,
            autoinclude: None,
            fingerprint: None,
        };
        if section.kind == "unit" {
            let patched = section.autoinclude.iter().map(|it| it.contents.clone());
            let given =
                Value::list([source.clone(), unit.values.clone()].into_iter().chain(patched));
            unit.fingerprint =
                is_known(&given, probe).then(|| FxBuildHasher.hash_one(format!("{given:?}")));
            unit.autoinclude.clone_from(&section.autoinclude);
        } else {
            // A stack that cannot be seen stands for the units that it generates.
            stack.is_partial = true;
        }
        stack.units.push(unit);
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
