//! `autoinclude`: configuration that a stack lays over a unit or a stack that it generates.

use super::layer::{Autoinclude, Layer, Merge};
use super::scope::Evaluation;
use crate::model::InputRole;

pub const UNIT_FILE: &str = "terragrunt.autoinclude.hcl";
pub const STACK_FILE: &str = "terragrunt.autoinclude.stack.hcl";

/// Lays over `layer` the block that its stack gives, or else the committed file `name` beside it.
pub fn merge(session: &Evaluation, layer: Layer, given: Option<&Autoinclude>, name: &str) -> Layer {
    let path = session.dir.child(name);
    let from_file = || {
        session.probe.real_file(&path)?;
        let real = session.probe.file(&path, InputRole::Include, None)?;
        Some(session.evaluate(&path, &real))
    };
    match given.map(|given| given.moved_to(&session.dir)).or_else(from_file) {
        Some(top) => lay_over(top, layer),
        None => layer,
    }
}

fn lay_over(mut top: Layer, mut layer: Layer) -> Layer {
    // Unlike an include's, a dependency that is replaced leaves no order behind.
    let is_replaced = |label: &str| top.sections("dependency").any(|own| own.label == label);
    layer.sections.retain(|section| section.kind != "dependency" || !is_replaced(&section.label));
    top.inherit(layer, Merge::Shallow);
    top
}
