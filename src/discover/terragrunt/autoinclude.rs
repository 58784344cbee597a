//! `autoinclude`: configuration that a stack lays over a unit or a stack that it generates.

use std::sync::LazyLock;

use regex::Regex;

use super::layer::{Layer, Merge};
use super::scope::Evaluation;
use crate::hcl::syntax::{Body, Expr};
use crate::hcl::{self, Scope, Value};
use crate::model::{InputRole, RepoPath};

pub const UNIT_FILE: &str = "terragrunt.autoinclude.hcl";
pub const STACK_FILE: &str = "terragrunt.autoinclude.stack.hcl";

/// An `autoinclude` block, evaluated in its stack file.
#[derive(Clone, Debug)]
pub struct Autoinclude {
    pub layer: Layer,
    /// Equal while the file that it generates is.
    pub contents: Value,
}

/// Lays over `layer` the block that its stack gives, or else the committed file `name` beside it.
pub fn merge(session: &Evaluation, layer: Layer, given: Option<&Autoinclude>, name: &str) -> Layer {
    let path = session.dir.child(name);
    let from_file = || {
        let tree = session.probe.context.tree;
        session.probe.real(&path, None).filter(|real| tree.is_file(real))?;
        let real = session.probe.file(&path, InputRole::Include, None)?;
        Some(session.evaluate(&path, &real))
    };
    match given.map(|given| moved_to(&given.layer, &session.dir)).or_else(from_file) {
        Some(top) => lay_over(top, layer),
        None => layer,
    }
}

/// The block becomes a file in `dir`, so its relative paths start there.
fn moved_to(layer: &Layer, dir: &RepoPath) -> Layer {
    let mut moved = layer.clone();
    moved.sections.iter_mut().for_each(|section| section.base = dir.clone());
    moved
}

fn lay_over(mut top: Layer, mut layer: Layer) -> Layer {
    // Unlike an include's, a dependency that is replaced leaves no order behind.
    let is_replaced = |label: &str| top.sections("dependency").any(|own| own.label == label);
    layer.sections.retain(|section| section.kind != "dependency" || !is_replaced(&section.label));
    top.inherit(layer, Merge::Shallow);
    top
}

/// What `body` generates: its names, and its values with each use of a dependency left as written.
pub fn contents(body: &Body, scope: &dyn Scope) -> Value {
    let attributes = body.attributes.iter().map(|attribute| {
        Value::list([Value::text(&attribute.name), written(&attribute.value, scope)])
    });
    let blocks = body.blocks.iter().map(|block| {
        let names = [block.kind.as_str(), block.name()].map(Value::text);
        Value::list(names.into_iter().chain([contents(&block.body, scope)]))
    });
    Value::list(attributes.chain(blocks))
}

fn written(expr: &Expr, scope: &dyn Scope) -> Value {
    static LINE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"line: \d+").expect("it is valid"));

    let is_output =
        |expr: &Expr| matches!(expr, Expr::Reference(reference) if reference.root == "dependency");
    if !expr.any(&is_output) {
        return hcl::evaluate(expr, scope, &[]);
    }
    let mut parts = vec![Value::text(LINE.replace_all(&format!("{expr:?}"), ""))];
    expr.each_child(&mut |child| parts.push(written(child, scope)));
    Value::list(parts)
}
