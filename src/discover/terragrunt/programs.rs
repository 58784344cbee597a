//! The programs and versions that a unit's configuration asks for.

use super::layer::Layer;
use crate::discover::reading::{CHECKOUT, Place, Probe, locate};
use crate::hcl::Value;
use crate::model::{Binary, Engine, InputRole, Unit, VersionPin};

/// Notes the unit's `terraform_binary`, and returns the engine that its name tells.
pub fn note_binary(probe: &Probe, layer: &Layer, unit: &mut Unit) -> Option<Engine> {
    let value = layer.attributes.get("terraform_binary").filter(|it| **it != Value::Null)?;
    let at = layer.attribute_places.get("terraform_binary");
    for text in value.alternatives().iter().filter_map(Value::as_str) {
        if let (Place::Inside(path), true) = (locate(&unit.dir, text), text.contains('/')) {
            probe.file(&path, InputRole::Read, at);
        }
    }
    let Some(text) = value.as_str() else {
        unit.terragrunt.binary = Some(Binary::Computed);
        return None;
    };
    unit.terragrunt.binary = match locate(&unit.dir, text) {
        _ if text.is_empty() || Engine::named(text).is_some() => None,
        Place::Inside(path) if text.contains(CHECKOUT) => Some(Binary::InRepository(path)),
        _ if text.contains(CHECKOUT) => Some(Binary::Computed),
        _ => Some(Binary::Named(text.to_owned())),
    };
    Engine::named(text.rsplit('/').next()?)
}

/// Takes both version constraints as pins. A version file, which is more exact, comes first.
pub fn note_constraints(layer: &Layer, unit: &mut Unit) {
    let pin = |name| {
        let version = layer.attributes.get(name)?.as_str()?.to_owned();
        Some(VersionPin { version, at: layer.attribute_places.get(name)?.clone() })
    };
    unit.required_versions.extend(pin("terraform_version_constraint"));
    if unit.terragrunt_version.is_none() {
        unit.terragrunt_version = pin("terragrunt_version_constraint");
    }
}
