//! A value that stands for the file which an `autoinclude` block generates.

use std::sync::LazyLock;

use regex::Regex;

use crate::hcl::syntax::{Body, Expr};
use crate::hcl::{self, Scope, Value};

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

    if !expr.any(&|part| part.refers_to("dependency")) {
        return hcl::evaluate(expr, scope, &[]);
    }
    let mut parts = vec![Value::text(LINE.replace_all(&format!("{expr:?}"), ""))];
    expr.each_child(&mut |child| parts.push(written(child, scope)));
    Value::list(parts)
}
