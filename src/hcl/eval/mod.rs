//! Evaluates expressions as far as they can be known.

mod access;
mod comprehension;
mod memo;
mod operators;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use super::syntax::{Body, Call, Expr, Name, Reference};
use super::{Budget, Fault, Fields, Outcome, Value, functions};
use crate::model::UNKNOWN_PART;

pub use memo::Memo;

/// More combinations of alternatives than this are not tried one by one.
const MAX_COMBINATIONS: usize = 32;

/// What an expression's names and impure functions mean.
pub trait Scope {
    fn budget(&self) -> &Budget;

    /// The value of a reference's root and first steps, and how many steps that covers.
    fn lookup(&self, reference: &Reference) -> (Value, usize);

    /// Calls a function that needs more than its arguments; `None` when `name` is not one.
    fn call(&self, name: &str, args: &[Value], line: u32) -> Option<Outcome>;
}

/// Names that hide the scope's, such as `each`.
pub type Bindings = [(Name, Value)];

/// What cannot be evaluated is unknown, so that one bad element spares those around it.
pub fn evaluate(expr: &Expr, scope: &dyn Scope, bindings: &Bindings) -> Value {
    let mut evaluator = Evaluator { scope, bindings: bindings.to_vec(), in_try: false };
    evaluator.eval(expr).unwrap_or(Value::Unknown)
}

/// The values of the attributes whose names `is_kept` accepts.
pub fn evaluate_attributes(
    body: &Body,
    is_kept: impl Fn(&str) -> bool,
    scope: &dyn Scope,
    bindings: &Bindings,
) -> Fields {
    let kept = body.attributes.iter().filter(|attribute| is_kept(&attribute.name));
    kept.map(|it| (it.name.as_str().into(), evaluate(&it.value, scope, bindings))).collect()
}

/// A body's attributes, and each nested block as an object under its kind.
pub fn evaluate_body(body: &Body, scope: &dyn Scope, bindings: &Bindings) -> Fields {
    let mut fields = evaluate_attributes(body, |_| true, scope, bindings);
    for block in &body.blocks {
        let inner = evaluate_body(&block.body, scope, bindings);
        fields.insert(block.kind.as_str().into(), Value::Object(Arc::new(inner)));
    }
    fields
}

/// A scope with no names and no files, as in a var file.
#[derive(Default)]
pub struct EmptyScope(Budget);

impl Scope for EmptyScope {
    fn budget(&self) -> &Budget {
        &self.0
    }

    fn lookup(&self, _: &Reference) -> (Value, usize) {
        (Value::Unknown, 0)
    }

    fn call(&self, _: &str, _: &[Value], _: u32) -> Option<Outcome> {
        None
    }
}

struct Evaluator<'a> {
    scope: &'a dyn Scope,
    bindings: Vec<(Name, Value)>,
    /// A fault has a meaning here, so it is passed up and not turned into an unknown.
    in_try: bool,
}

impl Evaluator<'_> {
    fn eval(&mut self, expr: &Expr) -> Outcome {
        let scope = self.scope;
        match scope.budget().nested(|| self.eval_strictly(expr)) {
            Err(Fault::Invalid) if !self.in_try => Ok(Value::Unknown),
            outcome => outcome,
        }
    }

    fn eval_all(&mut self, exprs: &[Expr]) -> Result<Vec<Value>, Fault> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    fn eval_strictly(&mut self, expr: &Expr) -> Outcome {
        match expr {
            Expr::Literal(value) => Ok(value.clone()),
            Expr::Template(parts) => {
                let parts = self.eval_all(parts)?;
                self.template(&parts)
            }
            Expr::List(items) => Ok(Value::List(Arc::new(self.eval_all(items)?))),
            Expr::Object(items) => self.object(items),
            Expr::Reference(reference) => {
                let bound = self.bindings.iter().rfind(|(name, _)| *name == reference.root);
                let (value, covered) = bound
                    .map_or_else(|| self.scope.lookup(reference), |(_, value)| (value.clone(), 0));
                self.follow(value, &reference.steps[covered.min(reference.steps.len())..])
            }
            Expr::Traversal(base, steps) => {
                let base = self.eval(base)?;
                self.follow(base, steps)
            }
            Expr::Call(call) if call.name == "try" => self.first_valid(&call.args),
            Expr::Call(call) if call.name == "can" => self.can(&call.args),
            Expr::Call(call) => self.call(call),
            Expr::Not(operand) => self.not(operand),
            Expr::Binary(operator, operands) => self.binary(*operator, operands),
            Expr::Conditional(parts) => self.conditional(parts),
            Expr::For(each) => self.comprehend(each),
        }
    }

    /// Runs `work` on each combination of the values' alternatives.
    fn for_each_combination(
        &self,
        values: &[Value],
        work: impl Fn(&[Value]) -> Outcome,
    ) -> Outcome {
        let count = values
            .iter()
            .fold(1usize, |count, value| count.saturating_mul(value.alternatives().len()));
        if count == 1 {
            return work(values);
        }
        self.scope.budget().spend(values.len() * count.min(MAX_COMBINATIONS))?;
        if count > MAX_COMBINATIONS {
            let vague = |value: &Value| {
                if let Value::OneOf(_) = value { Value::Unknown } else { value.clone() }
            };
            return work(&values.iter().map(vague).collect::<Vec<_>>());
        }
        self.either((0..count).map(|mut choice| {
            let pick = |value: &Value| {
                let alternatives = value.alternatives();
                let picked = alternatives[choice % alternatives.len()].clone();
                choice /= alternatives.len();
                picked
            };
            work(&values.iter().map(pick).collect::<Vec<_>>())
        }))
    }

    /// Joins the outcomes of branches of which the engine takes one.
    fn either(&self, outcomes: impl IntoIterator<Item = Outcome>) -> Outcome {
        let mut values = Vec::new();
        let mut may_fail = false;
        for outcome in outcomes {
            match outcome {
                Ok(value) => values.push(value),
                Err(Fault::Invalid) => may_fail = true,
                Err(Fault::Limit) => return Err(Fault::Limit),
            }
        }
        if values.is_empty() {
            return Err(Fault::Invalid);
        }
        // The unknown tells `try` that its next argument counts too.
        values.extend((may_fail && self.in_try).then_some(Value::Unknown));
        Ok(Value::one_of(values))
    }

    fn template(&self, parts: &[Value]) -> Outcome {
        self.for_each_combination(parts, |parts| {
            let mut text = String::new();
            for part in parts {
                let part = part.to_text().ok_or(Fault::Invalid)?;
                self.scope.budget().spend_on_text(part.len())?;
                let repeats = text.ends_with(UNKNOWN_PART);
                text.push_str(if repeats { part.trim_start_matches(UNKNOWN_PART) } else { &part });
            }
            Ok(Value::text(text))
        })
    }

    fn object(&mut self, items: &[(Expr, Expr)]) -> Outcome {
        let mut fields = Fields::new();
        let mut is_open = false;
        for (key, value) in items {
            let (key, value) = (self.eval(key)?, self.eval(value)?);
            if key.is_uncertain() {
                is_open = true;
            } else {
                fields.insert(key.to_text().ok_or(Fault::Invalid)?, value);
            }
        }
        Ok(Value::from_fields(fields, is_open))
    }

    fn conditional(&mut self, [condition, yes, no]: &[Expr; 3]) -> Outcome {
        match self.eval(condition)?.truth()? {
            Some(true) => self.eval(yes),
            Some(false) => self.eval(no),
            None => {
                let branches = [self.eval(yes), self.eval(no)];
                self.either(branches)
            }
        }
    }

    fn call(&mut self, call: &Call) -> Outcome {
        let args = self.eval_all(&call.args)?;
        let run = |args: &[Value]| {
            let outcome = self.scope.call(&call.name, args, call.line);
            outcome
                .or_else(|| functions::call(&call.name, args, self.scope.budget()))
                .unwrap_or(Ok(Value::Unknown))
        };
        self.for_each_combination(&args, |args| match args.split_last() {
            Some((Value::Unknown, _)) if call.expands => Ok(Value::Unknown),
            Some((last, first)) if call.expands => {
                let rest = last.as_items().ok_or(Fault::Invalid)?;
                self.scope.budget().spend(rest.len())?;
                self.for_each_combination(&[first, rest].concat(), run)
            }
            _ => run(args),
        })
    }

    fn attempt(&mut self, expr: &Expr) -> Outcome {
        let was_in_try = std::mem::replace(&mut self.in_try, true);
        let outcome = self.eval(expr);
        self.in_try = was_in_try;
        outcome
    }

    fn first_valid(&mut self, args: &[Expr]) -> Outcome {
        let mut values = Vec::new();
        for arg in args {
            match self.attempt(arg) {
                Ok(value) => {
                    let may_fail = value.is_uncertain();
                    values.push(value);
                    if !may_fail {
                        break;
                    }
                }
                Err(Fault::Invalid) => {}
                Err(Fault::Limit) => return Err(Fault::Limit),
            }
        }
        self.either(values.into_iter().map(Ok))
    }

    fn can(&mut self, args: &[Expr]) -> Outcome {
        let [arg] = args else { return Err(Fault::Invalid) };
        match self.attempt(arg) {
            Ok(value) if value.is_uncertain() => Ok(Value::Unknown),
            Ok(_) => Ok(Value::Bool(true)),
            Err(Fault::Invalid) => Ok(Value::Bool(false)),
            Err(Fault::Limit) => Err(Fault::Limit),
        }
    }
}
