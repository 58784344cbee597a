//! From hcl-edit's tree to ours.

use hcl_edit::expr::{
    BinaryOperator, Expression, FuncCall, ObjectKey, Traversal, TraversalOperator, UnaryOperator,
};
use hcl_edit::structure::{self, Structure};
use hcl_edit::template::{Directive, Element, Strip, Template};
use hcl_edit::{Decorated, Ident, Span};

use super::Value;
use super::repair::SPLICED_KEY;
use super::source::Lines;
use super::syntax::{Attribute, Block, Body, Call, Expr, For, Name, Operator, Reference, Step};

pub struct Lowering<'a> {
    pub lines: &'a Lines,
}

impl Lowering<'_> {
    fn line(&self, node: &impl Span) -> u32 {
        self.lines.line_at(node.span().map_or(0, |span| span.start))
    }

    pub fn body(&self, source: &structure::Body) -> Body {
        let mut body = Body::default();
        body.attributes.reserve_exact(source.attributes().count());
        body.blocks.reserve_exact(source.blocks().count());
        for item in source {
            match item {
                Structure::Attribute(attribute) => body.attributes.push(Attribute {
                    name: name(&attribute.key),
                    line: self.line(&attribute.key),
                    value: self.expr(&attribute.value),
                }),
                Structure::Block(block) => body.blocks.push(Block {
                    kind: name(&block.ident),
                    labels: block.labels.iter().map(|label| label.as_str().into()).collect(),
                    line: self.line(&block.ident),
                    body: self.body(&block.body),
                }),
            }
        }
        body
    }

    fn expr(&self, source: &Expression) -> Expr {
        match source {
            Expression::Null(_) => Expr::Literal(Value::Null),
            Expression::Bool(flag) => Expr::Literal(Value::Bool(*flag.value())),
            Expression::Number(number) => {
                Expr::Literal(number.as_f64().map_or(Value::Unknown, Value::written_number))
            }
            Expression::String(text) => Expr::Literal(Value::text(text.as_str())),
            Expression::Array(items) => {
                Expr::List(items.iter().map(|item| self.expr(item)).collect())
            }
            Expression::Object(object) => {
                let mut items = Vec::with_capacity(object.len());
                self.object_items(object, &mut items);
                Expr::Object(items.into())
            }
            Expression::StringTemplate(template) => self.string(template),
            Expression::HeredocTemplate(heredoc) => self.template(&heredoc.template, false, false),
            Expression::Parenthesis(inner) => self.expr(inner.inner()),
            Expression::Variable(root) => reference(root, Box::default(), self.line(root)),
            Expression::Conditional(choice) => Expr::Conditional(Box::new(
                [&choice.cond_expr, &choice.true_expr, &choice.false_expr]
                    .map(|part| self.expr(part)),
            )),
            Expression::FuncCall(call) => self.call(call),
            Expression::Traversal(traversal) => self.traversal(traversal),
            Expression::UnaryOp(unary) => match unary.operator.value() {
                UnaryOperator::Not => Expr::Not(Box::new(self.expr(&unary.expr))),
                UnaryOperator::Neg => Expr::Binary(
                    Operator::Subtract,
                    Box::new([Expr::Literal(Value::Number(0.0)), self.expr(&unary.expr)]),
                ),
            },
            Expression::BinaryOp(binary) => Expr::Binary(
                operator(*binary.operator.value()),
                Box::new([self.expr(&binary.lhs_expr), self.expr(&binary.rhs_expr)]),
            ),
            Expression::ForExpr(each) => Expr::For(Box::new(For {
                key_name: each.intro.key_var.as_ref().map(name),
                value_name: name(&each.intro.value_var),
                collection: self.expr(&each.intro.collection_expr),
                key: each.key_expr.as_ref().map(|key| self.expr(key)),
                value: self.expr(&each.value_expr),
                groups: each.grouping,
                condition: each.cond.as_ref().map(|condition| self.expr(&condition.expr)),
            })),
        }
    }

    fn object_items(&self, object: &hcl_edit::expr::Object, items: &mut Vec<(Expr, Expr)>) {
        for (key, value) in object {
            let key = match (key, value.expr()) {
                (ObjectKey::Ident(key), Expression::Object(part))
                    if key.starts_with(SPLICED_KEY) =>
                {
                    self.object_items(part, items);
                    continue;
                }
                (ObjectKey::Ident(key), _) => Expr::Literal(Value::text(key.as_str())),
                (ObjectKey::Expression(Expression::Null(_)), _) => {
                    Expr::Literal(Value::text("null"))
                }
                (ObjectKey::Expression(key), _) => self.expr(key),
            };
            items.push((key, self.expr(value.expr())));
        }
    }

    fn traversal(&self, traversal: &Traversal) -> Expr {
        let steps = traversal.operators.iter().map(|step| match step.value() {
            TraversalOperator::GetAttr(field) => Step::Field(name(field)),
            TraversalOperator::Index(Expression::String(field)) => {
                Step::Field(field.as_str().into())
            }
            TraversalOperator::Index(index) => Step::Index(self.expr(index)),
            TraversalOperator::LegacyIndex(index) => {
                Step::Index(Expr::Literal(Value::Number(*index.value() as f64)))
            }
            TraversalOperator::FullSplat(_) => Step::Splat,
            TraversalOperator::AttrSplat(_) => Step::FieldSplat,
        });
        match &traversal.expr {
            Expression::Variable(root) => {
                reference(root, steps.collect(), self.line(traversal).max(self.line(root)))
            }
            base => Expr::Traversal(Box::new(self.expr(base)), steps.collect()),
        }
    }

    fn call(&self, call: &FuncCall) -> Expr {
        let mut full_name = Name::default();
        for namespace in call.name.namespace.iter().filter(|namespace| namespace.as_str() != "core")
        {
            full_name.extend([namespace.as_str(), "::"]);
        }
        full_name.push_str(&call.name.name);
        Expr::Call(Box::new(Call {
            name: full_name,
            args: call.args.iter().map(|arg| self.expr(arg)).collect(),
            expands: call.args.expand_final(),
            line: self.line(call).max(self.line(&call.args)),
        }))
    }

    /// A quoted template, in which a lone interpolation keeps its type.
    pub fn string(&self, template: &Template) -> Expr {
        match template.as_single_element() {
            Some(Element::Interpolation(only)) => self.expr(&only.expr),
            _ => self.template(template, false, false),
        }
    }

    /// `trim_start` and `trim_end` come from the `~` of the directives around the template.
    fn template(&self, template: &Template, trim_start: bool, trim_end: bool) -> Expr {
        let parts = template.iter().enumerate().map(|(index, element)| match element {
            Element::Literal(text) => {
                let before = index.checked_sub(1).and_then(|index| template.get(index));
                let after = template.get(index + 1);
                let mut text = text.as_str();
                if before.map_or(trim_start, |element| strips(element).1.strip_end()) {
                    text = trim_first_line(text);
                }
                if after.map_or(trim_end, |element| strips(element).0.strip_start()) {
                    text = trim_last_line(text);
                }
                Expr::Literal(Value::text(text))
            }
            Element::Interpolation(interpolation) => self.expr(&interpolation.expr),
            Element::Directive(directive) => self.directive(directive),
        });
        match parts.collect::<Box<[Expr]>>() {
            parts if parts.len() == 1 && parts[0].as_literal_str().is_some() => parts[0].clone(),
            parts => Expr::Template(parts),
        }
    }

    fn directive(&self, directive: &Directive) -> Expr {
        let between = |template, open: Strip, close: Strip| {
            self.template(template, open.strip_end(), close.strip_start())
        };
        let empty = Expr::Literal(Value::text(""));
        match directive {
            Directive::If(choice) => {
                let (yes, no, end) =
                    (&choice.if_expr, choice.else_expr.as_ref(), choice.endif_expr.strip);
                Expr::Conditional(Box::new([
                    self.expr(&yes.cond_expr),
                    between(&yes.template, yes.strip, no.map_or(end, |no| no.strip)),
                    no.map_or(empty, |no| between(&no.template, no.strip, end)),
                ]))
            }
            Directive::For(directive) => {
                let each = &directive.for_expr;
                let texts = Expr::For(Box::new(For {
                    key_name: each.key_var.as_ref().map(name),
                    value_name: name(&each.value_var),
                    collection: self.expr(&each.collection_expr),
                    key: None,
                    value: between(&each.template, each.strip, directive.endfor_expr.strip),
                    groups: false,
                    condition: None,
                }));
                let (args, line) = (Box::new([empty, texts]), self.line(directive));
                Expr::Call(Box::new(Call { name: "join".into(), args, expands: false, line }))
            }
        }
    }
}

fn name(ident: &Decorated<Ident>) -> Name {
    ident.as_str().into()
}

fn reference(root: &Decorated<Ident>, steps: Box<[Step]>, line: u32) -> Expr {
    Expr::Reference(Box::new(Reference { root: name(root), steps, line }))
}

/// HCL splits a literal into lines, so `~` strips no further than the nearest one.
fn trim_first_line(text: &str) -> &str {
    let first = text.split_inclusive('\n').next().unwrap_or_default();
    &text[first.len() - first.trim_start().len()..]
}

fn trim_last_line(text: &str) -> &str {
    let last = text.split_inclusive('\n').next_back().unwrap_or_default();
    &text[..text.len() - (last.len() - last.trim_end().len())]
}

/// The `~` marks of an element's first and last tag.
fn strips(element: &Element) -> (Strip, Strip) {
    match element {
        Element::Literal(_) => (Strip::None, Strip::None),
        Element::Interpolation(interpolation) => (interpolation.strip, interpolation.strip),
        Element::Directive(directive) => match &**directive {
            Directive::If(choice) => (choice.if_expr.strip, choice.endif_expr.strip),
            Directive::For(each) => (each.for_expr.strip, each.endfor_expr.strip),
        },
    }
}

fn operator(source: BinaryOperator) -> Operator {
    match source {
        BinaryOperator::Eq => Operator::Equal,
        BinaryOperator::NotEq => Operator::NotEqual,
        BinaryOperator::Less => Operator::Less,
        BinaryOperator::LessEq => Operator::LessOrEqual,
        BinaryOperator::Greater => Operator::Greater,
        BinaryOperator::GreaterEq => Operator::GreaterOrEqual,
        BinaryOperator::Plus => Operator::Add,
        BinaryOperator::Minus => Operator::Subtract,
        BinaryOperator::Mul => Operator::Multiply,
        BinaryOperator::Div => Operator::Divide,
        BinaryOperator::Mod => Operator::Remainder,
        BinaryOperator::And => Operator::And,
        BinaryOperator::Or => Operator::Or,
    }
}
