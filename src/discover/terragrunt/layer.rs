//! An evaluated configuration file, and how an include merges into it.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::discover::layout::STACK_DIR;
use crate::discover::reading::Log;
use crate::discover::terraform::OutputUse;
use crate::hcl::syntax::Name;
use crate::hcl::{Fields, Value};
use crate::model::{Location, RepoPath};

/// An `autoinclude` block, evaluated in its stack file.
#[derive(Clone, Debug)]
pub struct Autoinclude {
    pub layer: Layer,
    /// Equal while the file that it generates is.
    pub contents: Value,
}

impl Autoinclude {
    /// The block becomes a file in `dir`, so its relative paths start there.
    pub fn moved_to(&self, dir: &RepoPath) -> Layer {
        let mut moved = self.layer.clone();
        moved.sections.iter_mut().for_each(|section| section.base = dir.clone());
        moved
    }
}

/// Where the stack in `dir` puts the `unit` or `stack` of `section`.
pub fn generated_dir(section: &Section, dir: &RepoPath) -> Option<RepoPath> {
    let is_hidden = section.may_be("no_dot_terragrunt_stack", false, false);
    let parent = if is_hidden { dir.child(STACK_DIR) } else { dir.clone() };
    parent.join(section.get("path")?.as_str()?)
}

/// An evaluated block. Those nested in `terraform` are sections of their own.
#[derive(Clone, Debug)]
pub struct Section {
    pub kind: Name,
    pub label: Name,
    pub fields: Fields,
    pub at: Location,
    /// The directory that its relative paths start from.
    pub base: RepoPath,
    /// Of a `unit` or a `stack`.
    pub autoinclude: Option<Arc<Autoinclude>>,
}

impl Section {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.fields.get(name).filter(|value| !matches!(value, Value::Null))
    }

    /// Whether the flag `name`, which is `default` when absent, may be `wanted`.
    pub fn may_be(&self, name: &str, default: bool, wanted: bool) -> bool {
        self.get(name).map_or(Some(default), |flag| flag.truth().unwrap_or(None)) != Some(!wanted)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Layer {
    pub locals: Fields,
    /// `inputs`, `skip`, `terraform_binary` and the like.
    pub attributes: Fields,
    pub attribute_places: BTreeMap<Name, Location>,
    pub sections: Vec<Section>,
    pub uses: Vec<(RepoPath, OutputUse)>,
    pub input_origins: Vec<(Name, OutputUse)>,
    /// The local `extra_atlantis_dependencies` of this file and of each that it includes.
    pub extra_dependencies: Vec<(Value, Location)>,
    /// The real paths of the files that it includes.
    pub included: Vec<RepoPath>,
    /// The `dependency` blocks of files that it reads with `read_terragrunt_config`.
    pub borrowed: Vec<Section>,
    /// It may use the outputs of `borrowed` blocks, and not just the locals beside them.
    pub reads_through: bool,
    /// An include cannot be found or a name is not known, so it may have more settings than these.
    pub is_incomplete: bool,
}

/// A file that `read_terragrunt_config` evaluated, with a result that is the same for every unit.
pub struct SharedConfig {
    pub value: Value,
    pub dependencies: Vec<Section>,
    pub log: Log,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Merge {
    Shallow,
    Deep,
    /// The two are alternatives: whatever either says may hold.
    Either,
}

impl Layer {
    pub fn sections<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Section> {
        self.sections.iter().filter(move |section| section.kind == kind)
    }

    pub fn section<'a>(&'a self, kind: &'a str) -> Option<&'a Section> {
        self.sections(kind).last()
    }

    /// Merges `parent` in under this layer, which wins.
    pub fn inherit(&mut self, parent: Self, merge: Merge) {
        for (name, inherited) in parent.attributes {
            let merged = match self.attributes.remove(&name) {
                None => inherited,
                Some(own) if merge == Merge::Either => Value::one_of([own, inherited]),
                Some(own) if &*name == "inputs" => merge_values(&inherited, &own, merge),
                Some(own) => own,
            };
            self.attributes.insert(name, merged);
        }
        if merge == Merge::Either {
            merge_fields(&mut self.locals, parent.locals, merge);
        }
        let mut kept = Vec::new();
        for inherited in parent.sections {
            let is_same =
                |own: &&mut Section| (&own.kind, &own.label) == (&inherited.kind, &inherited.label);
            match (self.sections.iter_mut().find(is_same), inherited.kind.as_str(), merge) {
                (None, ..) | (_, "dependencies", _) => kept.push(inherited),
                (Some(own), _, Merge::Either)
                | (Some(own), "terraform", _)
                | (Some(own), "dependency", Merge::Deep) => {
                    if !own.fields.contains_key("source") && !own.fields.contains_key("config_path")
                    {
                        own.at = inherited.at;
                    }
                    merge_fields(&mut own.fields, inherited.fields, merge);
                }
                // Terragrunt still orders a unit after a dependency that it replaces.
                (Some(own), "dependency", _)
                    if own.may_be("enabled", true, true)
                        && inherited.may_be("enabled", true, true) =>
                {
                    let path = inherited
                        .get("config_path")
                        .filter(|path| own.get("config_path") != Some(path));
                    let fields = Fields::from([("paths".into(), Value::list(path.cloned()))]);
                    kept.push(Section {
                        kind: "dependencies".into(),
                        label: Name::default(),
                        fields,
                        ..inherited
                    });
                }
                (Some(_), ..) => {}
            }
        }
        self.sections.splice(..0, kept);
        for (name, at) in parent.attribute_places {
            self.attribute_places.entry(name).or_insert(at);
        }
        self.uses.extend(parent.uses);
        self.input_origins.extend(parent.input_origins);
        self.extra_dependencies.extend(parent.extra_dependencies);
        self.included.extend(parent.included);
        self.borrowed.extend(parent.borrowed);
        self.reads_through |= parent.reads_through;
        self.is_incomplete |= parent.is_incomplete;
    }

    /// What `read_terragrunt_config` or an exposed include gives.
    pub fn to_value(&self) -> Value {
        let mut fields = self.attributes.clone();
        fields.insert("locals".into(), Value::Object(Arc::new(self.locals.clone())));
        for section in &self.sections {
            let value = Arc::new(section.fields.clone());
            if section.label.is_empty() {
                fields.insert(section.kind.as_str().into(), Value::Open(value));
            } else if let Value::Object(labelled) =
                fields.entry(section.kind.as_str().into()).or_insert(Value::Object(Arc::default()))
            {
                Arc::make_mut(labelled).insert(section.label.as_str().into(), Value::Open(value));
            }
        }
        Value::Open(Arc::new(fields))
    }
}

fn merge_fields(own: &mut Fields, inherited: Fields, merge: Merge) {
    for (name, inherited) in inherited {
        let merged = match (own.remove(&name), merge) {
            (None, _) => inherited,
            (Some(own), Merge::Either) => Value::one_of([own, inherited]),
            (Some(own), Merge::Deep) => merge_values(&inherited, &own, merge),
            (Some(own), Merge::Shallow) => own,
        };
        own.insert(name, merged);
    }
}

/// A deep merge also joins lists, and merges the maps inside maps.
fn merge_values(inherited: &Value, own: &Value, merge: Merge) -> Value {
    match (inherited, own) {
        (Value::List(first), Value::List(second)) if merge == Merge::Deep => {
            Value::list(first.iter().chain(second.iter()).cloned())
        }
        (Value::Unknown, Value::Object(fields)) => Value::Open(fields.clone()),
        (Value::Object(_) | Value::Open(_), Value::Unknown) => {
            Value::one_of([inherited.clone(), Value::Unknown])
        }
        (_, Value::OneOf(all)) => {
            Value::one_of(all.iter().map(|own| merge_values(inherited, own, merge)))
        }
        (Value::OneOf(all), _) => {
            Value::one_of(all.iter().map(|inherited| merge_values(inherited, own, merge)))
        }
        (
            Value::Object(first) | Value::Open(first),
            Value::Object(second) | Value::Open(second),
        ) => {
            let mut fields = Fields::clone(second);
            merge_fields(&mut fields, Fields::clone(first), merge);
            Value::from_fields(fields, inherited.is_uncertain() || own.is_uncertain())
        }
        _ => own.clone(),
    }
}
