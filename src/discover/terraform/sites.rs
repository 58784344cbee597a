//! The expressions of a file that may name other files.

use std::sync::Arc;

use crate::hcl::Value;
use crate::hcl::syntax::{Attribute, Block, Body, Expr, For, Reference};

/// Arguments that hold a path, or a command that names one.
const PATH_ARGUMENTS: [&str; 14] = [
    "build_context",
    "chart",
    "command",
    "context",
    "context_path",
    "dockerfile",
    "filename",
    "program",
    "script",
    "scripts",
    "source",
    "source_dir",
    "source_file",
    "source_path",
];

/// The expressions of one block, which are evaluated once for each of its instances.
#[derive(Debug, Default)]
pub struct Site {
    /// The block's `for_each` or `count`, where the expressions depend on it.
    pub repeat: Option<Attribute>,
    /// Their `file` calls are what matters, and not their values.
    pub reads: Vec<Expr>,
    /// Their values may hold paths.
    pub paths: Vec<Attribute>,
}

pub fn is_state_reader(block: &Block) -> bool {
    block.kind == "data" && matches!(block.first_label(), "terraform_remote_state" | "tfe_outputs")
}

pub fn repeat_of(block: &Block) -> Option<&Attribute> {
    block.body.attribute("for_each").or_else(|| block.body.attribute("count"))
}

pub fn sites_in(body: &Body) -> Vec<Arc<Site>> {
    body.blocks.iter().filter_map(site_of).map(Arc::new).collect()
}

fn site_of(block: &Block) -> Option<Site> {
    let names_paths = match block.kind.as_str() {
        "resource" | "ephemeral" | "provider" | "action" => true,
        "data" => !is_state_reader(block),
        // A local module's own code shows what it does with a path.
        "module" => !block.body.literal("source").is_some_and(|source| source.starts_with('.')),
        _ => false,
    };
    let mut site = Site::default();
    site.add(&block.body, &|attribute| names_paths && !is_written(block, attribute), &[]);
    let is_per_instance = |expr: &Expr| expr.refers_to("each") || expr.refers_to("count");
    let mut exprs = site.reads.iter().chain(site.paths.iter().map(|path| &path.value)).peekable();
    exprs.peek()?;
    let repeat = repeat_of(block).filter(|_| exprs.any(|expr| expr.any(&is_per_instance))).cloned();
    Some(Site { repeat, ..site })
}

/// Whether an argument of `block` may hold the path of a file that the provider or module reads.
pub fn names_paths(block: &Block) -> bool {
    let mut site = Site::default();
    site.add(&block.body, &|attribute| !is_written(block, attribute), &[]);
    !site.paths.is_empty()
}

impl Site {
    /// `dynamics` are the `dynamic` blocks around `body`, outermost first.
    fn add(
        &mut self,
        body: &Body,
        may_name_path: &dyn Fn(&Attribute) -> bool,
        dynamics: &[&Block],
    ) {
        let bound =
            |expr| dynamics.iter().rev().fold(expr, |expr, dynamic| for_each_of(dynamic, expr));
        for attribute in &body.attributes {
            let (mut reads, mut paths) = (Vec::new(), Vec::new());
            gather_reads(&attribute.value, &mut reads);
            if may_name_path(attribute) {
                gather_paths(&attribute.value, is_path_argument(&attribute.name), &mut paths);
            }
            self.reads.extend(reads.into_iter().map(bound));
            self.paths.extend(paths.into_iter().map(|path| Attribute {
                name: attribute.name.clone(),
                line: attribute.line,
                value: bound(path),
            }));
        }
        for block in &body.blocks {
            if block.kind != "dynamic" {
                self.add(&block.body, may_name_path, dynamics);
                continue;
            }
            let own = Body { attributes: block.body.attributes.clone(), blocks: Vec::new() };
            self.add(&own, may_name_path, dynamics);
            for content in &block.body.blocks {
                self.add(&content.body, may_name_path, &[dynamics, &[block]].concat());
            }
        }
    }
}

/// `expr` once for each turn of a `dynamic` block, with its iterator bound.
fn for_each_of(dynamic: &Block, expr: Expr) -> Expr {
    let Some(collection) = dynamic.body.attribute("for_each") else { return expr };
    let iterator = match dynamic.body.attribute("iterator").map(|iterator| &iterator.value) {
        Some(Expr::Reference(name)) => name.root.clone(),
        _ => dynamic.name().into(),
    };
    let each = |key_name, value_name, collection, value| {
        Expr::For(Box::new(For {
            key_name,
            value_name,
            collection,
            key: None,
            value,
            groups: false,
            condition: None,
        }))
    };
    let field = |name: &str| {
        let root = format!(".{name}").into();
        let bound = Reference { root, steps: Box::default(), line: dynamic.line };
        (Expr::Literal(Value::text(name)), Expr::Reference(Box::new(bound)))
    };
    let turn = Expr::List(Box::new([Expr::Object(Box::new([field("key"), field("value")]))]));
    let with_iterator = each(None, iterator, turn, expr);
    each(Some(".key".into()), ".value".into(), collection.value.clone(), with_iterator)
}

/// Whether the argument is no input, whatever path it holds.
fn is_written(block: &Block, attribute: &Attribute) -> bool {
    let writes_file = block.kind == "resource" && block.first_label().starts_with("local_");
    match attribute.name.as_str() {
        "output_path" | "for_each" => true,
        "filename" => writes_file,
        "source" => block.kind == "module",
        _ => false,
    }
}

fn is_path_argument(name: &str) -> bool {
    let words = ["path", "paths", "file", "files", "dir", "directory", "package", "zip"];
    PATH_ARGUMENTS.contains(&name) || name.split('_').any(|word| words.contains(&word))
}

/// Keeps the parts of `expr` that may be paths. What a `file` call gives is text, and is left out.
fn gather_paths(expr: &Expr, is_path_argument: bool, paths: &mut Vec<Expr>) {
    let looks_like_path = |expr: &Expr| {
        expr.refers_to("path") || expr.as_literal_str().is_some_and(|text| text.starts_with("../"))
    };
    if !expr.any(&is_read) {
        if is_path_argument || expr.any(&looks_like_path) {
            paths.push(expr.clone());
        }
    } else if !is_read(expr) && !matches!(expr, Expr::For(_)) {
        expr.each_child(&mut |child| gather_paths(child, false, paths));
    }
}

fn is_read(expr: &Expr) -> bool {
    matches!(expr, Expr::Call(call) if call.name.starts_with("file") || call.name == "templatefile")
}

/// Keeps the smallest expressions that decide which files `expr` reads.
fn gather_reads(expr: &Expr, reads: &mut Vec<Expr>) {
    match expr {
        Expr::Call(call) if call.name == "file" => {
            // Nothing needs the text, so the file is only noted.
            let mut noted = call.clone();
            noted.name = "filemd5".into();
            reads.push(Expr::Call(noted));
        }
        _ if is_read(expr) => reads.push(expr.clone()),
        Expr::For(_) | Expr::Conditional(_) if expr.any(&is_read) => reads.push(expr.clone()),
        Expr::For(_) | Expr::Conditional(_) => {}
        _ => expr.each_child(&mut |child| gather_reads(child, reads)),
    }
}
