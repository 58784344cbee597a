//! A compact syntax tree. It keeps lines, and drops the layout that only editing needs.

use std::collections::BTreeMap;

use compact_str::CompactString;

use super::Value;

pub type Name = CompactString;

#[derive(Clone, Debug, Default)]
pub struct Body {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Name,
    pub line: u32,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub kind: Name,
    pub labels: Box<[Name]>,
    pub line: u32,
    pub body: Body,
}

#[derive(Clone, Debug)]
pub enum Expr {
    Literal(Value),
    /// Its parts joined as text. Directives are conditionals and `for` expressions.
    Template(Box<[Expr]>),
    List(Box<[Expr]>),
    Object(Box<[(Expr, Expr)]>),
    Reference(Box<Reference>),
    Traversal(Box<Expr>, Box<[Step]>),
    Call(Box<Call>),
    Not(Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    Conditional(Box<[Expr; 3]>),
    For(Box<For>),
}

/// A variable and the steps into it, such as `local.names[0]`.
#[derive(Clone, Debug)]
pub struct Reference {
    pub root: Name,
    pub steps: Box<[Step]>,
    pub line: u32,
}

#[derive(Clone, Debug)]
pub enum Step {
    /// `.name` or `["name"]`.
    Field(Name),
    Index(Expr),
    /// `[*]`, which takes all the steps after it to each element.
    Splat,
    /// `.*`, which takes only the fields right after it to each element.
    FieldSplat,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub name: Name,
    pub args: Box<[Expr]>,
    /// The last argument ends in `...`.
    pub expands: bool,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
}

#[derive(Clone, Debug)]
pub struct For {
    pub key_name: Option<Name>,
    pub value_name: Name,
    pub collection: Expr,
    /// With a key it makes an object, and without one a list.
    pub key: Option<Expr>,
    pub value: Expr,
    pub groups: bool,
    pub condition: Option<Expr>,
}

impl Body {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().rfind(|attribute| attribute.name == name)
    }

    /// The attribute `name`, if it is written as a plain string.
    pub fn literal(&self, name: &str) -> Option<&str> {
        self.attribute(name)?.value.as_literal_str()
    }

    /// The attributes of every `locals` block, by name.
    pub fn locals(&self) -> BTreeMap<&str, &Attribute> {
        let locals = self.blocks_of("locals").flat_map(|block| &block.body.attributes);
        locals.map(|local| (local.name.as_str(), local)).collect()
    }

    pub fn blocks_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Block> {
        self.blocks.iter().filter(move |block| block.kind == kind)
    }

    /// Visits the attributes here and in every nested block.
    pub fn each_attribute<'a>(&'a self, visit: &mut impl FnMut(&'a Attribute)) {
        self.attributes.iter().for_each(&mut *visit);
        self.blocks.iter().for_each(|block| block.body.each_attribute(visit));
    }
}

impl Block {
    /// The type of a resource or a data source, or the name of a provider.
    pub fn first_label(&self) -> &str {
        self.labels.first().map_or("", Name::as_str)
    }

    /// The last label, which names the block.
    pub fn name(&self) -> &str {
        self.labels.last().map_or("", Name::as_str)
    }
}

impl Step {
    pub fn as_field(&self) -> Option<&str> {
        match self {
            Self::Field(name) => Some(name),
            _ => None,
        }
    }
}

impl Reference {
    pub fn field(&self, position: usize) -> Option<&str> {
        self.steps.get(position)?.as_field()
    }
}

impl Expr {
    pub fn as_literal_str(&self) -> Option<&str> {
        match self {
            Self::Literal(value) => value.as_str(),
            _ => None,
        }
    }

    /// Whether this is a reference that starts with `root`.
    pub fn refers_to(&self, root: &str) -> bool {
        matches!(self, Self::Reference(reference) if reference.root == root)
    }

    pub fn calls(&self, function: &str) -> bool {
        matches!(self, Self::Call(call) if call.name == function)
    }

    /// Visits the expressions directly inside this one.
    pub fn each_child<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        let indexes = |steps: &'a [Step]| {
            steps.iter().filter_map(|step| match step {
                Step::Index(index) => Some(index),
                _ => None,
            })
        };
        match self {
            Self::Literal(_) => {}
            Self::Template(parts) | Self::List(parts) => parts.iter().for_each(visit),
            Self::Object(items) => {
                items.iter().flat_map(|(key, value)| [key, value]).for_each(visit)
            }
            Self::Reference(reference) => indexes(&reference.steps).for_each(visit),
            Self::Traversal(base, steps) => {
                std::iter::once(&**base).chain(indexes(steps)).for_each(visit)
            }
            Self::Call(call) => call.args.iter().for_each(visit),
            Self::Not(operand) => visit(operand),
            Self::Binary(_, operands) => operands.iter().for_each(visit),
            Self::Conditional(parts) => parts.iter().for_each(visit),
            Self::For(each) => {
                [&each.collection, &each.value]
                    .into_iter()
                    .chain(&each.key)
                    .chain(&each.condition)
                    .for_each(visit);
            }
        }
    }

    /// Whether this expression, or any within it, passes `test`.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        let mut found = test(self);
        self.each_child(&mut |child| found = found || child.any(test));
        found
    }
}
