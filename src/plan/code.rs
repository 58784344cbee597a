//! What a unit's code says that its plan's JSON leaves out.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::sides::Path;
use crate::discover::is_code;
use crate::hcl::syntax::{Block, Expr, Step};
use crate::hcl::{self, JsonKind};
use crate::model::RepoPath;
use crate::tree::Tree;

/// No chain of local module calls is followed further than this, since one may be a circle.
const MAX_CALL_DEPTH: usize = 12;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CodeFacts {
    /// What each `ignore_changes` lists, by the resource's address without instance keys. An empty
    /// path stands for `all`.
    pub(super) ignore_changes: BTreeMap<String, Vec<Path>>,
    /// The root variables that are ephemeral or sensitive.
    secret_variables: BTreeSet<String>,
    /// The texts that those variables are given. No plan holds an ephemeral variable's value.
    secrets: Vec<String>,
}

impl CodeFacts {
    /// The `ignore_changes` of the root module in `dir`, and of the local modules that it calls.
    pub fn of_tree(tree: &Tree, dir: &RepoPath) -> Self {
        let mut facts = Self::default();
        facts.add_module(tree, dir, &[]);
        facts
    }

    fn add_module(&mut self, tree: &Tree, dir: &RepoPath, calls: &[&str]) {
        for path in tree.files_below(dir).filter(|it| it.dir() == *dir && is_code(it.file_name())) {
            let Ok(text) = tree.read_text(path) else { continue };
            self.add_file(&calls.join("."), path.file_name(), &text);
            for call in
                hcl::parse_file(path.file_name(), &text, JsonKind::Code).body.blocks_of("module")
            {
                let source = call.body.attribute("source").and_then(|it| it.value.as_literal_str());
                let callee = source.filter(|it| it.starts_with('.')).and_then(|it| dir.join(it));
                if let Some(callee) = callee.filter(|it| it != dir && calls.len() < MAX_CALL_DEPTH)
                {
                    self.add_module(tree, &callee, &[calls, &[call.name()]].concat());
                }
            }
        }
    }

    /// Reads one file of the module that `calls` lead to: `a.b`, or nothing for the root.
    pub fn add_file(&mut self, calls: &str, name: &str, text: &str) {
        let may_declare_secrets =
            calls.is_empty() && (text.contains("ephemeral") || text.contains("sensitive"));
        if !may_declare_secrets && !text.contains("ignore_changes") {
            return;
        }
        let body = hcl::parse_file(name, text, JsonKind::Code).body;
        let module: String =
            calls.split_terminator('.').map(|it| format!("module.{it}.")).collect();
        for resource in body.blocks_of("resource") {
            if let Some(listed) = ignore_changes(resource) {
                let address = format!("{module}{}", resource.labels.join("."));
                self.ignore_changes.entry(address).or_default().extend(paths(listed));
            }
        }
        for variable in body.blocks_of("variable").filter(|it| calls.is_empty() && is_secret(it)) {
            self.secret_variables.insert(variable.name().to_owned());
            if let Some(default) = variable.body.attribute("default") {
                literals(&default.value, &mut self.secrets);
            }
        }
    }

    pub fn secrets(&self) -> &[String] {
        &self.secrets
    }

    pub fn has_secret_variables(&self) -> bool {
        !self.secret_variables.is_empty()
    }

    /// Notes a value that `-var` or the environment gives. Add the root module's files first.
    pub fn add_variable(&mut self, name: &str, text: &str) {
        if !self.secret_variables.contains(name) {
            return;
        }
        self.secrets.push(text.to_owned());
        if text.trim_start().starts_with(['{', '[']) {
            self.add_var_file("", &format!("{name} = {text}\n"));
        }
    }

    /// Notes the values in a file of variables. Add the root module's files first.
    pub fn add_var_file(&mut self, name: &str, text: &str) {
        for attribute in &hcl::parse_file(name, text, JsonKind::Values).body.attributes {
            if self.secret_variables.contains(attribute.name.as_str()) {
                literals(&attribute.value, &mut self.secrets);
            }
        }
    }
}

fn is_secret(variable: &Block) -> bool {
    let mut flags = ["ephemeral", "sensitive"].iter().filter_map(|it| variable.body.attribute(it));
    flags.any(|flag| !matches!(flag.value, Expr::Literal(hcl::Value::Bool(false))))
}

/// In JSON syntax, `lifecycle` is an object and no block.
fn ignore_changes(resource: &Block) -> Option<&Expr> {
    if let Some(lifecycle) = resource.body.blocks_of("lifecycle").next() {
        return lifecycle.body.attribute("ignore_changes").map(|listed| &listed.value);
    }
    let Expr::Object(fields) = &resource.body.attribute("lifecycle")?.value else { return None };
    let listed = fields.iter().find(|(key, _)| key.as_literal_str() == Some("ignore_changes"));
    listed.map(|(_, value)| value)
}

/// `[tags["Name"], rule[0].port]` gives two paths. JSON syntax and old code put each in quotes.
fn paths(listed: &Expr) -> Vec<Path> {
    match listed {
        Expr::List(items) => items.iter().flat_map(paths).collect(),
        Expr::Reference(reference) if reference.root == "all" => vec![Vec::new()],
        Expr::Reference(reference) => {
            let steps = reference.steps.iter().map_while(|step| match step {
                Step::Field(name) => Some(Value::from(name.as_str())),
                Step::Index(Expr::Literal(hcl::Value::Number(at))) => Some(Value::from(*at as u64)),
                _ => None,
            });
            vec![[Value::from(reference.root.as_str())].into_iter().chain(steps).collect()]
        }
        quoted => {
            let Some(text) = quoted.as_literal_str() else { return Vec::new() };
            let body = hcl::parse(&format!("path = {text}\n")).body;
            let unquoted = body.attribute("path").map(|path| &path.value);
            unquoted.filter(|it| matches!(it, Expr::Reference(_))).map(paths).unwrap_or_default()
        }
    }
}

/// The texts and numbers in a constant, without the keys of its maps.
fn literals(constant: &Expr, found: &mut Vec<String>) {
    match constant {
        Expr::Literal(hcl::Value::Number(number)) => found.push(number.to_string()),
        Expr::Literal(value) => found.extend(value.as_str().map(str::to_owned)),
        Expr::Object(fields) => fields.iter().for_each(|(_, value)| literals(value, found)),
        other => other.each_child(&mut |child| literals(child, found)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn ignore_changes_is_found_in_each_syntax_and_in_local_modules() {
        let native = "module \"m\" {\n source = \"../m\"\n}\nresource \"a\" \"b\" {\n lifecycle {\n \
                      ignore_changes = [tags[\"A b\"], rule[0].port, \"old\"]\n }\n}\n";
        let json = r#"{"resource": {"a": {"c": {"lifecycle": {"ignore_changes": "all"}}}}}"#;
        let tree = Tree::in_memory(&[("app/main.tf", native), ("m/main.tf.json", json)]);
        let facts = CodeFacts::of_tree(&tree, &RepoPath::new("app").unwrap());
        let expected =
            json!({"a.b": [["tags", "A b"], ["rule", 0, "port"], ["old"]], "module.m.a.c": [[]]});
        assert_eq!(json!(facts.ignore_changes), expected);
    }

    #[test]
    fn a_secret_variable_is_found_however_it_is_given() {
        let mut facts = CodeFacts::default();
        let code =
            "variable \"s\" {\n ephemeral = true\n default = \"one\"\n}\nvariable \"p\" {}\n";
        facts.add_file("", "main.tf", code);
        facts.add_variable("p", "public");
        facts.add_variable("s", "{ key = \"two\" }");
        facts.add_var_file("a.tfvars", "p = \"public\"\ns = [\"three\"]\n");
        facts.add_var_file("a.tfvars.json", r#"{"s": {"key": "four"}}"#);
        assert_eq!(facts.secrets, ["one", "{ key = \"two\" }", "two", "three", "four"]);
    }
}
