//! Which outputs of other states an expression uses, from its syntax alone.

use std::collections::BTreeMap;

use crate::hcl::syntax::{Body, Expr, Name, Reference, Step};
use crate::model::{Location, Reads, RepoPath};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UseKind {
    RemoteState,
    TfeOutputs,
    Dependency,
    Local,
}

#[derive(Clone, Debug)]
pub struct OutputUse {
    pub kind: UseKind,
    /// The block or local; empty when it may be any.
    pub block: Name,
    pub part: Part,
    pub line: u32,
}

#[derive(Clone, Debug)]
pub enum Part {
    Whole,
    Output {
        name: Name,
        is_optional: bool,
    },
    /// All the outputs, under the name of a local.
    Alias(Name),
}

pub fn output_uses(body: &Body) -> Vec<OutputUse> {
    let mut uses = Vec::new();
    for block in &body.blocks {
        block.body.each_attribute(&mut |attribute| match outputs_object(&attribute.value) {
            Some(whole) if block.kind == "locals" && whole.kind != UseKind::Local => {
                uses.push(OutputUse { part: Part::Alias(attribute.name.clone()), ..whole });
            }
            _ if attribute.name == "depends_on" => {}
            _ => gather(&attribute.value, false, &mut uses),
        });
    }
    body.attributes.iter().for_each(|attribute| gather(&attribute.value, false, &mut uses));
    uses
}

pub fn uses_in(expr: &Expr) -> Vec<OutputUse> {
    let mut uses = Vec::new();
    gather(expr, false, &mut uses);
    uses
}

fn gather(expr: &Expr, is_optional: bool, uses: &mut Vec<OutputUse>) {
    let mut is_optional = is_optional || matches!(expr, Expr::Conditional(_));
    match expr {
        Expr::Reference(reference) => {
            uses.extend(classify(reference, is_optional).map(|(used, _)| used))
        }
        Expr::Call(call) if call.name == "lookup" && call.args.len() > 1 => {
            if let (Some(whole), Some(name)) =
                (outputs_object(&call.args[0]), call.args[1].as_literal_str())
            {
                let has_default = call.args.len() > 2;
                let part =
                    Part::Output { name: name.into(), is_optional: is_optional || has_default };
                uses.push(OutputUse { part, ..whole });
                call.args[0].each_child(&mut |index| gather(index, is_optional, uses));
                return call.args[2..].iter().for_each(|arg| gather(arg, is_optional, uses));
            }
        }
        Expr::Call(call) => is_optional |= call.name == "try" || call.name == "can",
        _ => {}
    }
    expr.each_child(&mut |child| gather(child, is_optional, uses));
}

/// The use that `expr` is, if it is exactly the object that holds the outputs.
pub fn outputs_object(expr: &Expr) -> Option<OutputUse> {
    let Expr::Reference(reference) = expr else { return None };
    classify(reference, false).filter(|(_, ends_at_outputs)| *ends_at_outputs).map(|(used, _)| used)
}

fn classify(reference: &Reference, is_optional: bool) -> Option<(OutputUse, bool)> {
    let (kind, name_at) = match (reference.root.as_str(), reference.field(0)) {
        ("data", Some("terraform_remote_state")) => (UseKind::RemoteState, 1),
        ("data", Some("tfe_outputs")) => (UseKind::TfeOutputs, 1),
        ("dependency", _) => (UseKind::Dependency, 0),
        ("include", _) if reference.field(1).is_none_or(|field| field == "dependency") => {
            (UseKind::Dependency, 2)
        }
        ("local", _) => (UseKind::Local, 0),
        _ => return None,
    };
    let steps = reference.steps.get(name_at + 1..).unwrap_or_default();
    let holds_outputs =
        |step: &Step| matches!(step.as_field(), Some("outputs" | "values" | "nonsensitive_values"));
    let (inside, is_plain) = match (kind, steps.iter().take(2).position(holds_outputs)) {
        (UseKind::Local, _) => (Some(steps), true),
        (_, Some(at)) => {
            (Some(&steps[at + 1..]), !matches!(steps[0], Step::Splat | Step::FieldSplat))
        }
        (_, None) => (None, false),
    };
    let output = inside.and_then(|inside| inside.first()?.as_field());
    let part = output.map_or(Part::Whole, |name| Part::Output { name: name.into(), is_optional });
    let block = reference.field(name_at).unwrap_or_default().into();
    let ends_at_outputs = is_plain && inside.is_some_and(<[Step]>::is_empty);
    Some((OutputUse { kind, block, part, line: reference.line }, ends_at_outputs))
}

/// What the code that holds `uses` reads through one block.
pub fn gather_reads<'a>(
    uses: impl Iterator<Item = (&'a RepoPath, &'a OutputUse)> + Clone,
    kind: UseKind,
    block: &str,
    is_repeated: bool,
) -> Reads {
    let (mut required, mut optional) = (BTreeMap::new(), BTreeMap::new());
    let mut pending = vec![(kind, block)];
    while let Some((kind, block)) = pending.pop() {
        let names_block = |used: &OutputUse| used.block == block || used.block.is_empty();
        for (path, used) in uses.clone().filter(|(_, it)| it.kind == kind && names_block(it)) {
            match &used.part {
                Part::Whole => return Reads::Unknown,
                Part::Alias(local) => pending.push((UseKind::Local, local)),
                Part::Output { name, is_optional } => {
                    // Of several instances, any one may be the one that is meant.
                    let reads =
                        if *is_optional || is_repeated { &mut optional } else { &mut required };
                    reads.entry(name.to_string()).or_insert_with(|| Location::new(path, used.line));
                }
            }
        }
    }
    Reads::Named { required, optional }
}
