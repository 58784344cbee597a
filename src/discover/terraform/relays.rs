//! Outputs that pass on a value from another state, which loses its sensitive mark on the way.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::file::Declared;
use super::uses::{OutputUse, Part, UseKind, outputs_object, uses_in};
use crate::hcl::syntax::{Attribute, Block, Expr, Name};

/// Where part of an output's value comes from.
#[derive(Clone, Debug)]
pub enum Origin {
    State(OutputUse),
    Variable(Name),
}

/// Each output with what its expression draws on, directly or through locals.
pub fn output_origins(
    outputs: &BTreeMap<Name, Declared<Block>>,
    locals: &FxHashMap<Name, Declared<Attribute>>,
) -> Vec<(Name, Origin)> {
    let mut origins = Vec::new();
    for (name, output) in outputs {
        let mut pending: Vec<&Expr> =
            output.item.body.attribute("value").map(|value| &value.value).into_iter().collect();
        let mut seen = FxHashSet::default();
        while let Some(expr) = pending.pop() {
            variables_in(expr, &mut |variable| {
                origins.push((name.clone(), Origin::Variable(variable.into())))
            });
            for used in uses_in(expr) {
                let Some(local) = locals.get(&used.block).filter(|_| used.kind == UseKind::Local)
                else {
                    origins.push((name.clone(), Origin::State(used)));
                    continue;
                };
                let value = &local.item.value;
                if let Some(whole) = outputs_object(value).filter(|it| it.kind != UseKind::Local) {
                    let used = OutputUse { part: used.part, ..whole };
                    origins.push((name.clone(), Origin::State(used)));
                } else if seen.insert(used.block) {
                    pending.push(value);
                }
            }
        }
    }
    origins
}

fn variables_in(expr: &Expr, found: &mut impl FnMut(&str)) {
    if let Expr::Reference(reference) = expr
        && reference.root == "var"
        && let Some(name) = reference.field(0)
    {
        found(name);
    }
    expr.each_child(&mut |child| variables_in(child, found));
}

/// The `dependency` outputs that each of Terragrunt's `inputs` uses. An empty name stands for any input.
pub fn input_origins(inputs: &Expr) -> Vec<(Name, OutputUse)> {
    let named = |name: &str, expr| {
        let uses = uses_in(expr).into_iter().filter(|used| used.kind == UseKind::Dependency);
        uses.map(|used| (name.into(), used)).collect::<Vec<_>>()
    };
    match inputs {
        Expr::Object(items) => items
            .iter()
            .flat_map(|(key, value)| named(key.as_literal_str().unwrap_or_default(), value))
            .collect(),
        Expr::Call(call) if call.name == "merge" => {
            call.args.iter().flat_map(input_origins).collect()
        }
        other => named("", other),
    }
}

impl OutputUse {
    pub fn may_be_of(&self, block: &str, output: &str) -> bool {
        let is_output = !matches!(&self.part, Part::Output { name, .. } if name != output);
        is_output && (self.block.is_empty() || self.block == block)
    }
}
