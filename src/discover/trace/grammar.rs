//! What the engine's language allows in a module, and which of its blocks start programs.

use crate::discover::terraform::{Module, address_of};
use crate::hcl::syntax::{Block, Expr};

/// The arguments of a module call that are no variables.
pub const META: [&str; 6] = ["count", "depends_on", "for_each", "providers", "source", "version"];

/// The data sources, resources and actions that run a command.
const SCRIPTS: [&str; 3] = ["external", "local_command", "shell_script"];

/// The arguments and blocks of a module call that `module` does not take.
pub fn misfits(module: &Module, call: Option<&Block>) -> Vec<String> {
    let Some(call) = call else { return Vec::new() };
    let given = call.body.attributes.iter().map(|argument| &argument.name);
    let extra =
        given.filter(|it| !META.contains(&it.as_str()) && !module.variables.contains_key(*it));
    extra.chain(call.body.blocks.iter().map(|it| &it.kind)).map(ToString::to_string).collect()
}

/// The arguments of a `variable` or an `output` that the engine may refuse.
pub fn odd_arguments(block: &Block) -> impl Iterator<Item = String> {
    let is_usual = |name: &str, value: &Expr| match (block.kind.as_str(), name) {
        ("variable", "type") => is_type(value),
        ("variable", "default" | "nullable" | "validation") => true,
        ("output", "value" | "depends_on" | "precondition") => true,
        (_, "description" | "sensitive" | "ephemeral") => matches!(value, Expr::Literal(_)),
        (kind, _) => !matches!(kind, "variable" | "output"),
    };
    let odd = block.body.attributes.iter().filter(move |it| !is_usual(&it.name, &it.value));
    odd.map(|it| format!("{}.{}", address_of(block), it.name))
}

fn is_type(kind: &Expr) -> bool {
    let call = match kind {
        Expr::Reference(name) => {
            let words = ["any", "bool", "list", "map", "number", "string"];
            return name.steps.is_empty() && words.contains(&name.root.as_str());
        }
        Expr::Call(call) => call,
        _ => return false,
    };
    match (call.name.as_str(), &call.args[..]) {
        ("list" | "map" | "set", [inner]) | ("optional", [inner] | [inner, _]) => is_type(inner),
        ("object", [Expr::Object(fields)]) => fields.iter().all(|(_, inner)| is_type(inner)),
        ("tuple", [Expr::List(items)]) => items.iter().all(is_type),
        _ => false,
    }
}

/// `exec` is how the providers of Kubernetes and Helm get a token.
pub fn runs_program(block: &Block) -> bool {
    let label = block.first_label();
    let is_program = match block.kind.as_str() {
        "data" | "resource" | "ephemeral" | "action" => SCRIPTS.contains(&label),
        "provisioner" => label == "local-exec",
        "dynamic" => label == "exec",
        kind => kind == "exec",
    };
    let holds_exec = |expr: &Expr| match expr {
        Expr::Object(fields) => fields.iter().any(|(key, _)| key.as_literal_str() == Some("exec")),
        _ => false,
    };
    let mut arguments = block.body.attributes.iter();
    is_program
        || arguments.any(|it| {
            matches!(it.name.as_str(), "provisioner" | "exec")
                || (block.kind == "provider" && it.value.any(&holds_exec))
        })
        || block.body.blocks.iter().any(runs_program)
}
