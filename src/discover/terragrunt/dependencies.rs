//! `dependency` and `dependencies` blocks.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::layer::{Layer, Section};
use super::stack_unit::Generated;
use crate::discover::layout::TERRAGRUNT_FILES;
use crate::discover::reading::{CHECKOUT, Place, Probe, locate};
use crate::discover::terraform::{UseKind, gather_reads};
use crate::hcl::Value;
use crate::model::{ANY_KEY, EdgeSource, Location, Mocks, Reader, ReaderKind, Reads, RepoPath};

/// A declared dependency, before it is matched to a unit.
#[derive(Clone, Debug)]
pub struct DependencyBlock {
    /// One for each alternative of its path.
    pub places: Vec<Place>,
    pub source: EdgeSource,
    pub at: Location,
    pub reader: Option<Arc<Reader>>,
    /// It is certainly enabled, and certainly the unit's.
    pub is_certain: bool,
}

pub fn dependencies(probe: &Probe, layer: &Layer, unit_dir: &RepoPath) -> Vec<DependencyBlock> {
    let places = |path: &Value, section: &Section| {
        let texts = path.possible_texts();
        texts.map(|text| unit_place(probe, locate(&section.base, &text), &section.at)).collect()
    };
    let mut found = Vec::new();
    let own = layer.sections("dependency").map(|section| (section, true));
    let borrowed =
        layer.borrowed.iter().filter(|_| layer.reads_through).map(|section| (section, false));
    for (section, is_own) in
        own.chain(borrowed).filter(|(section, _)| section.may_be("enabled", true, true))
    {
        let mut reader = reader(section, layer, unit_dir);
        if !is_own {
            // Its outputs arrive through the value of `read_terragrunt_config`.
            reader.reads = Reads::Unknown;
        }
        found.push(DependencyBlock {
            places: places(section.get("config_path").unwrap_or(&Value::Unknown), section),
            source: EdgeSource::Dependency,
            at: section.at.clone(),
            reader: Some(Arc::new(reader)),
            is_certain: is_own && !section.may_be("enabled", true, false),
        });
    }
    for section in layer.sections("dependencies") {
        let Some(paths) = section.get("paths") else { continue };
        for path in paths.possible_items() {
            found.push(DependencyBlock {
                places: places(path, section),
                source: EdgeSource::Dependencies,
                at: section.at.clone(),
                reader: None,
                is_certain: paths.alternatives().len() == 1,
            });
        }
    }
    found
}

/// The dependencies of a stack's unit whose template is remote: those of its `autoinclude`, and each
/// path among its `values`, which is how a template is told of them.
pub fn of_unseen_template(probe: &Probe, generated: &Generated) -> Vec<DependencyBlock> {
    let layer = generated.autoinclude.as_ref().map(|it| it.moved_to(&generated.dir));
    let mut found = dependencies(probe, &layer.unwrap_or_default(), &generated.dir);
    for reader in found.iter_mut().filter_map(|block| block.reader.as_mut()) {
        Arc::make_mut(reader).reads = Reads::Unknown;
    }
    let mut pending = vec![&generated.values];
    while let Some(value) = pending.pop().filter(|_| probe.budget.spend(1).is_ok()) {
        pending.extend(value.children());
        let path =
            value.as_str().filter(|text| text.starts_with("../") || text.starts_with(CHECKOUT));
        found.extend(path.map(|path| DependencyBlock {
            places: vec![locate(&generated.dir, path)],
            source: EdgeSource::Dependencies,
            at: generated.at.clone(),
            reader: None,
            is_certain: false,
        }));
    }
    found
}

/// A path may name a unit's configuration file, or lead through a symlink.
fn unit_place(probe: &Probe, place: Place, at: &Location) -> Place {
    let Place::Inside(path) = place else { return place };
    let is_custom = path.file_name().ends_with(".hcl")
        && !TERRAGRUNT_FILES.iter().any(|name| probe.exists(&path.dir().child(name), Some(at)));
    if is_custom && probe.exists(&path, Some(at)) {
        return Place::Outside;
    }
    let is_file = path.file_name().ends_with(".hcl") || path.file_name().ends_with(".hcl.json");
    let dir = if is_file { path.dir() } else { path };
    if probe.mounts.iter().any(|mount| dir.starts_with(&mount.generated)) {
        return Place::Inside(dir);
    }
    probe.real(&dir, Some(at)).map_or(Place::Outside, Place::Inside)
}

fn reader(section: &Section, layer: &Layer, unit_dir: &RepoPath) -> Reader {
    let mocked = section.get("mock_outputs");
    let allowed = section.get("mock_outputs_allowed_terraform_commands").and_then(Value::as_items);
    let allows = |command: &str| {
        let may_be_it = |name: &Value| name.as_str().is_none_or(|name| name == command);
        allowed.is_none_or(|names| names.is_empty() || names.iter().any(may_be_it))
    };
    let strategy = section.get("mock_outputs_merge_strategy_with_state");
    let nested = |(name, value): (&Arc<str>, &Value)| {
        Some((name.to_string(), value.as_fields()?.keys().map(ToString::to_string).collect()))
    };
    let mocked_fields = mocked.and_then(Value::as_fields).into_iter().flatten();
    let skip_outputs = section.may_be("skip_outputs", false, true);
    let mocks = Mocks {
        declared: mocked.is_some(),
        nested_keys: mocked_fields.filter_map(nested).collect(),
        is_of_stack: false,
        keys: mocked.map_or(Some(Vec::new()), possible_keys),
        allowed_at_apply: allows("apply"),
        allowed_at_plan: allows("plan"),
        merged_with_state: strategy.is_some_and(|strategy| strategy.as_str() != Some("no_merge"))
            || section.may_be("mock_outputs_merge_with_state", false, true),
        deep_paths: match strategy.map(Value::as_str) {
            None | Some(Some("no_merge" | "shallow")) => Vec::new(),
            Some(_) => mocked.map(key_paths).unwrap_or_default(),
        },
        skip_outputs,
        is_always_read: !skip_outputs && !section.may_be("enabled", true, false),
    };
    let uses = layer.uses.iter().map(|(path, used)| (path, used));
    Reader {
        reads: gather_reads(uses, UseKind::Dependency, &section.label, mocks.skip_outputs),
        kind: ReaderKind::Dependency(mocks),
        name: section.label.to_string(),
        at: section.at.clone(),
        module: unit_dir.clone(),
        calls: Vec::new(),
        key: None,
    }
}

/// The keys of each object that `value` may be; `None` where it may have others.
fn possible_keys(value: &Value) -> Option<Vec<String>> {
    let mut keys = BTreeSet::new();
    for alternative in value.alternatives() {
        let Value::Object(fields) = alternative else { return None };
        keys.extend(fields.keys().map(ToString::to_string));
    }
    Some(keys.into_iter().collect())
}

/// The keys that lead to each value within `value`. Where it may have more, that key is [`ANY_KEY`].
fn key_paths(value: &Value) -> Vec<Vec<String>> {
    let mut paths = match value {
        Value::OneOf(values) => return values.iter().flat_map(key_paths).collect(),
        Value::Unknown | Value::Open(_) => vec![vec![ANY_KEY.to_owned()]],
        _ => Vec::new(),
    };
    for (name, inner) in value.as_fields().into_iter().flatten() {
        let below = key_paths(inner).into_iter().chain([Vec::new()]);
        paths.extend(below.map(|path| [vec![name.to_string()], path].concat()));
    }
    paths
}
