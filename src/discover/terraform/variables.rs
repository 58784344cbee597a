//! Where a root module's variables get their values.

use std::collections::BTreeMap;

use super::module::Module;
use crate::discover::layout::is_auto_var_file;
use crate::discover::reading::Probe;
use crate::hcl::syntax::Expr;
use crate::hcl::{self, Document, EmptyScope, Fields, JsonKind, Scope, Value};
use crate::model::{InputRole, Location, RepoPath};

/// The values of a root module's variables, apart from their defaults.
#[derive(Clone, Debug, Default)]
pub struct VariableSources {
    /// Those that the engine is sure to be given.
    pub given: Fields,
    /// Something unreadable may set any variable that `given` lacks.
    pub is_open: bool,
    /// Some of `given` rest on a condition or a command, so the engine may get others.
    pub is_unsure: bool,
    /// Those of var files that only convention ties to the unit.
    pub guessed: Fields,
}

impl VariableSources {
    /// Adds values that win over all before them.
    pub fn give(&mut self, values: &Value) {
        self.is_open |= values.is_uncertain();
        let mut layer = Fields::new();
        for fields in values.alternatives().iter().filter_map(Value::as_fields) {
            add_alternatives(&mut layer, fields);
        }
        match values {
            Value::OneOf(_) => add_alternatives(&mut self.given, &layer),
            _ => self.given.extend(layer),
        }
    }

    /// Adds the `TF_VAR_` entries of a unit's `env`.
    pub fn give_environment(&mut self, env: &BTreeMap<String, String>, module: &Module) {
        let texts =
            env.iter().filter_map(|(name, text)| Some((name.strip_prefix("TF_VAR_")?, text)));
        for (name, text) in texts {
            self.give_text(name, text, module);
        }
    }

    /// Adds a value that arrives as text, as from `-var`. The variable's type says how it is read.
    pub fn give_text(&mut self, name: &str, text: &str, module: &Module) {
        let kind = module.variables.get(name).and_then(|it| it.item.body.attribute("type"));
        let as_text = Value::text(text);
        let value = match kind.map(|kind| &kind.value) {
            None => Some(as_text),
            Some(kind) if kind.refers_to("string") => Some(as_text),
            Some(kind) if kind.refers_to("bool") => as_text.to_bool().map(Value::Bool),
            Some(kind) if kind.refers_to("number") => {
                as_text.to_number().map(Value::written_number)
            }
            Some(_) => values_in(&hcl::parse(&format!("value = {text}\n"))).field("value").cloned(),
        };
        self.given.insert(name.into(), value.unwrap_or(Value::Unknown));
    }

    /// The variables of `module` that have no default and are surely given no value.
    pub fn unset(&self, module: &Module) -> BTreeMap<String, Location> {
        let unset = module.variables.iter().filter(|(name, variable)| {
            !self.is_open
                && !self.given.contains_key(name.as_str())
                && variable.item.body.attribute("default").is_none()
        });
        unset.map(|(name, variable)| (name.to_string(), variable.at(variable.item.line))).collect()
    }

    pub fn guess(&mut self, values: &Fields) {
        add_alternatives(&mut self.guessed, values);
    }
}

fn add_alternatives(known: &mut Fields, more: &Fields) {
    for (name, value) in more {
        let joined = Value::one_of(known.remove(name).into_iter().chain([value.clone()]));
        known.insert(name.clone(), joined);
    }
}

/// The var files that the engine loads from `dir` by itself, in its order.
pub fn auto_var_files(probe: &Probe, dir: &RepoPath) -> Vec<RepoPath> {
    let mut files = probe.context.tree.files_in(dir).to_vec();
    files.retain(|path| is_auto_var_file(path.file_name()));
    files.sort_by_cached_key(|path| load_order(path.file_name()));
    files
}

/// Where the engine loads an automatic var file of this name among the others. The last one wins.
pub fn load_order(name: &str) -> (bool, String) {
    (name.contains(".auto."), name.to_owned())
}

/// The values in the file at a real path. One that does not parse, as when encrypted, may hold any.
pub fn read_var_file(probe: &Probe, real: &RepoPath) -> Value {
    values_in(&probe.document(real, JsonKind::Values))
}

/// As [`read_var_file`], and records the file as an input. One that is absent may hold any values.
pub fn values_of_input(probe: &Probe, path: &RepoPath) -> Value {
    let real = probe.file(path, InputRole::VarFile, None);
    real.map_or(Value::Unknown, |real| read_var_file(probe, &real))
}

pub fn values_in(document: &Document) -> Value {
    let fields = hcl::evaluate_body(&document.body, &EmptyScope::default(), &[]);
    Value::from_fields(fields, document.error.is_some())
}

/// Fills in the attributes that the type `kind` declares `optional`.
pub fn with_optional_fields(value: &Value, kind: &Expr, scope: &dyn Scope) -> Value {
    let Expr::Call(call) = kind else { return value.clone() };
    let Some(inner) = call.args.first().filter(|_| scope.budget().spend(1).is_ok()) else {
        return value.clone();
    };
    let fill = |value: &Value| with_optional_fields(value, inner, scope);
    match (call.name.as_str(), value, inner) {
        (_, Value::OneOf(all), _) => {
            Value::one_of(all.iter().map(|one| with_optional_fields(one, kind, scope)))
        }
        ("optional", Value::Null, _) => match call.args.get(1) {
            Some(default) => fill(&hcl::evaluate(default, scope, &[])),
            None => Value::Null,
        },
        ("optional", ..) => fill(value),
        ("list" | "set", Value::List(items), _) => Value::list(items.iter().map(fill)),
        ("map", Value::Object(fields), _) => {
            Value::object(fields.iter().map(|(name, value)| (name.clone(), fill(value))))
        }
        ("object", Value::Object(fields), Expr::Object(kinds)) => {
            Value::object(kinds.iter().filter_map(|(name, kind)| {
                let name = name.as_literal_str()?;
                let field = fields.get(name).unwrap_or(&Value::Null);
                Some((name, with_optional_fields(field, kind, scope)))
            }))
        }
        _ => value.clone(),
    }
}
