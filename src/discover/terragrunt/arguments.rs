//! What `extra_arguments` and hooks add to a unit.

use super::layer::{Layer, Section};
use crate::discover::reading::{Place, Probe, record_paths};
use crate::discover::terraform::{VariableSources, read_var_file};
use crate::hcl::{Fields, Value};
use crate::model::{InputRole, RepoPath, UNKNOWN_PART};

/// The arguments that Terragrunt adds for the engine.
#[derive(Default)]
pub struct Arguments {
    /// `TF_VAR_` settings, which var files win over.
    environment: Vec<Value>,
    /// Var files and `-var` flags, in order.
    variables: Vec<Value>,
    /// See `VariableSources::is_unsure`.
    is_unsure: bool,
    pub backend_config: Fields,
}

impl Arguments {
    /// Relative paths start at one of `homes`: the unit, and the module that it is copied over.
    pub fn of(probe: &Probe, layer: &Layer, homes: &[&RepoPath]) -> Self {
        let mut arguments = Self::default();
        for section in &layer.sections {
            match section.kind.as_str() {
                "extra_arguments" => arguments.add(probe, section, homes),
                "before_hook" | "after_hook" | "error_hook" => {
                    for value in
                        ["execute", "working_dir"].iter().filter_map(|name| section.get(name))
                    {
                        record_paths(probe, value, "command", homes, &section.at);
                    }
                }
                _ => {}
            }
        }
        arguments
    }

    pub fn give_environment(&self, sources: &mut VariableSources) {
        self.environment.iter().for_each(|values| sources.give(values));
    }

    pub fn give_variables(&self, sources: &mut VariableSources) {
        self.variables.iter().for_each(|values| sources.give(values));
        sources.is_unsure |= self.is_unsure;
    }

    fn add(&mut self, probe: &Probe, section: &Section, homes: &[&RepoPath]) {
        let earlier = self.variables.len();
        let read = |path: &Value, role| {
            let places = homes.iter().flat_map(|home| probe.places(path, home, &section.at));
            let values = places.filter_map(|place| match place {
                Place::Inside(path) => {
                    Some(read_var_file(probe, &probe.file(&path, role, Some(&section.at))?))
                }
                _ => Some(Value::Unknown),
            });
            values.reduce(|one, other| if one == other { one } else { Value::one_of([one, other]) })
        };
        let items = |name| section.get(name).into_iter().flat_map(Value::possible_items);
        let environment = section.get("env_vars").and_then(Value::as_fields).into_iter().flatten();
        let mut from_environment = Vec::new();
        for (_, line) in environment.clone().filter(|(name, _)| name.starts_with("TF_CLI_ARGS")) {
            let line = line.to_text().unwrap_or_default();
            let words = line.split_whitespace().map(|word| word.replace(['"', '\''], "").into());
            from_environment.extend(words);
        }
        let mut words = items("arguments").flat_map(Value::possible_texts).chain(from_environment);
        while let Some(word) = words.next() {
            let word = word.trim_start_matches('-');
            let name = word.split('=').nth(usize::from(word.starts_with("var=")));
            self.is_unsure |= name.is_some_and(|name| name.contains(UNKNOWN_PART));
            let (flag, value) = match word.split_once('=') {
                Some((flag, value)) => (flag, Some(value.into())),
                None if matches!(word, "var" | "var-file" | "backend-config") => {
                    (word, words.next())
                }
                None => continue,
            };
            let value = value.unwrap_or_default();
            match (flag, value.split_once('=')) {
                ("var", Some((name, text))) => {
                    self.variables.push(Value::object([(name, Value::text(text))]))
                }
                ("var", None) => self.is_unsure = true,
                ("var-file", _) => {
                    self.variables.extend(read(&Value::text(value), InputRole::VarFile))
                }
                ("backend-config", Some((name, text))) => {
                    self.backend_config.insert(name.into(), Value::text(text));
                }
                ("backend-config", None) => {
                    let settings = read(&Value::text(value), InputRole::BackendConfig);
                    let fields = settings.as_ref().and_then(Value::as_fields);
                    self.backend_config.extend(fields.cloned().unwrap_or_default());
                }
                _ => {}
            }
        }
        let files = items("required_var_files").chain(items("optional_var_files"));
        self.variables.extend(files.filter_map(|path| read(path, InputRole::VarFile)));
        let environment = Value::object(
            environment
                .filter_map(|(name, value)| Some((name.strip_prefix("TF_VAR_")?, value.clone()))),
        );
        let gives_values =
            self.variables.len() > earlier || environment.children().next().is_some();
        self.is_unsure |= section.get("env_vars").is_some_and(Value::is_uncertain)
            || (gives_values && !applies_as_it_is(section));
        self.environment.push(environment);
    }
}

/// Whether a plan surely gets all the arguments of an `extra_arguments` block.
fn applies_as_it_is(section: &Section) -> bool {
    let is_choice = |value: &Value| value.alternatives().len() > 1;
    let commands = section.get("commands").and_then(Value::as_items).unwrap_or_default();
    let mut names =
        section.get("env_vars").and_then(Value::as_fields).into_iter().flat_map(Fields::keys);
    commands.contains(&Value::text("plan"))
        && !section.fields.values().any(|it| is_choice(it) || it.children().any(is_choice))
        && !names.any(|name| name.starts_with("TF_CLI_ARGS_"))
}

/// Whether a hook runs `workspace select`, or `extra_arguments` sets `TF_WORKSPACE`.
pub fn chooses_workspace(section: &Section) -> bool {
    let words = section.get("execute").and_then(Value::as_items).unwrap_or_default();
    words.iter().filter_map(Value::to_text).any(|word| word.contains("workspace"))
        || section.get("env_vars").is_some_and(|env| env.field("TF_WORKSPACE").is_some())
}

/// Records the paths and globs of `extra_atlantis_dependencies`, which start at the unit's `dir`.
pub fn record_extra_dependencies(probe: &Probe, layer: &Layer, dir: &RepoPath) {
    for (list, at) in &layer.extra_dependencies {
        for place in list.possible_items().flat_map(|item| probe.places(item, dir, at)) {
            if let Place::Inside(path) = place {
                // The unit's own directory is no glob, whatever its name holds.
                let base =
                    dir.ancestors().find(|above| path.starts_with(above)).unwrap_or_default();
                let rest = path.below(&base).unwrap_or_default();
                probe.watch(&base, rest, rest.contains(['*', '?', '[', '{']), at);
            }
        }
    }
}
