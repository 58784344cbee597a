//! HCL's JSON syntax, read into the same tree as the native one.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Value;
use super::parse::{Document, SyntaxError, parse, parse_template_on};
use super::source::Lines;
use super::syntax::{Attribute, Block, Body, Expr, Name};

const MAX_NESTING: usize = 64;

/// What a JSON file holds. The syntax alone cannot tell a block from an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JsonKind {
    /// Terraform or Terragrunt configuration, whose strings are templates.
    Code,
    /// Variable values, whose strings are text.
    Values,
}

/// How many labels `key` takes as a block inside `parent`; `None` for an attribute.
fn label_count(parent: &str, key: &str) -> Option<usize> {
    match (parent, key) {
        ("" | "check", "resource" | "data" | "ephemeral") => Some(2),
        ("", "module" | "variable" | "output" | "provider" | "check")
        | ("", "dependency" | "generate" | "feature" | "include" | "unit" | "stack")
        | ("terraform", "backend" | "extra_arguments" | "before_hook" | "after_hook") => Some(1),
        ("", "locals" | "terraform" | "import" | "dependencies" | "remote_state" | "exclude")
        | ("terraform", "cloud" | "required_providers")
        | ("cloud" | "backend", "workspaces") => Some(0),
        _ => None,
    }
}

/// Parses a file in the syntax that its `name` says. `kind` is for JSON.
pub fn parse_file(name: &str, text: &str, kind: JsonKind) -> Document {
    if name.ends_with(".json") { parse_json(text, kind) } else { parse(text) }
}

pub fn parse_json(text: &str, kind: JsonKind) -> Document {
    let reader = Reader { text, lines: Lines::of(text, 1), kind };
    let root = serde_json::from_str(text)
        .map_err(|error| SyntaxError::new(error.line().max(1) as u32, error.to_string()));
    match root.and_then(|root| reader.body(root, "")) {
        Ok(body) => Document { body, error: None },
        Err(error) => Document { body: Body::default(), error: Some(error) },
    }
}

struct Reader<'a> {
    text: &'a str,
    lines: Lines,
    kind: JsonKind,
}

impl Reader<'_> {
    fn line(&self, node: &RawValue) -> u32 {
        self.lines.line_at(node.get().as_ptr() as usize - self.text.as_ptr() as usize)
    }

    fn decode<'a, T: Deserialize<'a>>(&self, node: &'a RawValue) -> Result<T, SyntaxError> {
        let message = "expected a JSON object or a valid string here";
        serde_json::from_str(node.get()).map_err(|_| SyntaxError::new(self.line(node), message))
    }

    fn body(&self, node: &RawValue, parent: &str) -> Result<Body, SyntaxError> {
        let mut body = Body::default();
        for (name, value) in
            self.decode::<Members>(node)?.0.into_iter().filter(|(name, _)| name != "//")
        {
            match label_count(parent, &name).filter(|_| self.kind == JsonKind::Code) {
                Some(count) => self.blocks(&name, &[], count, value, &mut body.blocks)?,
                None => body.attributes.push(Attribute {
                    name: name.into(),
                    line: self.line(value),
                    value: self.expr(value, 0)?,
                }),
            }
        }
        Ok(body)
    }

    fn blocks(
        &self,
        kind: &str,
        labels: &[Name],
        count: usize,
        node: &RawValue,
        blocks: &mut Vec<Block>,
    ) -> Result<(), SyntaxError> {
        let nodes = match node.get().as_bytes()[0] {
            b'[' => self.decode(node)?,
            b'n' => Vec::new(),
            _ => vec![node],
        };
        for node in nodes {
            let members = self.decode::<Members>(node)?.0;
            let is_bare_include =
                kind == "include" && members.iter().any(|(name, _)| name == "path");
            if labels.len() == count || is_bare_include {
                let (line, body) = (self.line(node), self.body(node, kind)?);
                blocks.push(Block { kind: kind.into(), labels: labels.into(), line, body });
                continue;
            }
            for (label, inner) in members.into_iter().filter(|(name, _)| name != "//") {
                self.blocks(kind, &[labels, &[label.into()]].concat(), count, inner, blocks)?;
            }
        }
        Ok(())
    }

    fn expr(&self, node: &RawValue, depth: usize) -> Result<Expr, SyntaxError> {
        let line = self.line(node);
        if depth > MAX_NESTING {
            let message = format!("expected at most {MAX_NESTING} nested levels");
            return Err(SyntaxError { line, message, is_limit: true });
        }
        Ok(match node.get().as_bytes()[0] {
            b'{' => {
                let members = self.decode::<Members>(node)?.0.into_iter();
                let items = members.map(|(key, value)| {
                    Ok((self.string(&key, line), self.expr(value, depth + 1)?))
                });
                Expr::Object(items.collect::<Result<_, _>>()?)
            }
            b'[' => {
                let items = self.decode::<Vec<&RawValue>>(node)?.into_iter();
                Expr::List(items.map(|item| self.expr(item, depth + 1)).collect::<Result<_, _>>()?)
            }
            b'"' => self.string(&self.decode::<String>(node)?, line),
            b'n' => Expr::Literal(Value::Null),
            first @ (b't' | b'f') => Expr::Literal(Value::Bool(first == b't')),
            _ => Expr::Literal(node.get().parse().map_or(Value::Unknown, Value::written_number)),
        })
    }

    /// A string that is no valid template is unknown, since some, such as descriptions, are plain text.
    fn string(&self, text: &str, line: u32) -> Expr {
        if self.kind == JsonKind::Values || !(text.contains("${") || text.contains("%{")) {
            return Expr::Literal(Value::text(text));
        }
        parse_template_on(text, &Lines::all_on(line)).unwrap_or(Expr::Literal(Value::Unknown))
    }
}

/// An object's members in order, repeated names included.
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
