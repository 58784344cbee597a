//! From an expression to its term.

use std::collections::BTreeMap;

use super::functions;
use super::term::Term;
use super::tracer::Tracer;
use crate::hcl::syntax::{Body, Call, Expr, For, Name, Operator, Reference, Step};
use crate::hcl::{self, EmptyScope, Value};

/// What names and impure functions mean in one file.
pub trait Scope {
    fn tracer(&self) -> &Tracer<'_>;

    /// Differs whenever the file's text does. It stands for a literal that was not read exactly.
    fn origin(&self) -> Term;

    /// The term of a reference's root and first steps, and how many steps that covers.
    fn lookup(&self, reference: &Reference) -> (Term, usize);

    fn call(&self, name: &str, args: &[Term]) -> Option<Term>;
}

pub fn trace(expr: &Expr, scope: &dyn Scope) -> Term {
    Evaluator { scope, bindings: Vec::new(), unsure: None }.eval(expr)
}

/// A body's arguments in any order, and its blocks in theirs, less those that `is_kept` refuses.
pub fn trace_body(body: &Body, scope: &dyn Scope, is_kept: &dyn Fn(&str) -> bool) -> Term {
    let mut arguments = BTreeMap::new();
    for attribute in body.attributes.iter().filter(|attribute| is_kept(&attribute.name)) {
        let term = match attribute.name.as_str() {
            "depends_on" => as_written(&attribute.value, scope),
            _ => trace(&attribute.value, scope),
        };
        arguments.insert(attribute.name.as_str().into(), term);
    }
    let blocks = body.blocks.iter().filter(|block| is_kept(&block.kind)).map(|block| {
        let header: Vec<_> = block.labels.iter().map(|label| Term::text(label)).collect();
        let inner = trace_body(&block.body, scope, &|_| true);
        Term::opaque(&format!("block {}", block.kind), header.iter().chain([&inner]))
    });
    let parts: Vec<_> = blocks.chain([Term::object(arguments)]).collect();
    Term::opaque("body", &parts)
}

/// The term of an expression whose references are not values, such as a type or `depends_on`.
pub fn as_written(expr: &Expr, scope: &dyn Scope) -> Term {
    struct Verbatim<'a>(&'a dyn Scope);
    impl Scope for Verbatim<'_> {
        fn tracer(&self) -> &Tracer<'_> {
            self.0.tracer()
        }

        fn origin(&self) -> Term {
            self.0.origin()
        }

        fn lookup(&self, reference: &Reference) -> (Term, usize) {
            (Term::atom("word", &reference.root), 0)
        }

        fn call(&self, name: &str, args: &[Term]) -> Option<Term> {
            Some(Term::call(name, args))
        }
    }
    trace(expr, &Verbatim(scope))
}

struct Evaluator<'a> {
    scope: &'a dyn Scope,
    bindings: Vec<(Name, Term)>,
    /// Within an argument of `try` or `can`: its parts that may fail.
    unsure: Option<Vec<Term>>,
}

impl Evaluator<'_> {
    fn eval(&mut self, expr: &Expr) -> Term {
        let budget = self.scope.tracer().probe.budget;
        // A trace that runs out of budget is thrown away.
        let term =
            budget.nested(|| Ok(self.eval_within_budget(expr))).unwrap_or_else(|_| Term::null());
        if let Some(unsure) = &mut self.unsure
            && term.value().is_none()
            && !term.is_collection()
        {
            unsure.push(term.clone());
        }
        term
    }

    fn eval_all(&mut self, exprs: &[Expr]) -> Vec<Term> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    /// The term of an expression whose failure goes no further, and its parts that may fail.
    fn caught(&mut self, expr: &Expr) -> (Term, Vec<Term>) {
        let outer = self.unsure.replace(Vec::new());
        let term = self.scope.tracer().guarding(true, || self.eval(expr));
        (term, std::mem::replace(&mut self.unsure, outer).unwrap_or_default())
    }

    /// A branch that is not taken.
    fn guarded(&mut self, expr: &Expr) -> Term {
        self.caught(expr).0
    }

    /// An argument of `try` or `can`. `{ a = x.y, b = 1 }.b` fails with `x.y`, so that counts too.
    fn attempt(&mut self, expr: &Expr) -> Term {
        let (term, mut unsure) = self.caught(expr);
        unsure.retain(|part| part.digest() != term.digest());
        if term.is_invalid() || unsure.is_empty() {
            return term;
        }
        Term::opaque("attempt", unsure.iter().chain([&term]))
    }

    fn eval_within_budget(&mut self, expr: &Expr) -> Term {
        match expr {
            Expr::Literal(Value::String(text)) => Term::text(text),
            Expr::Literal(value) if value.is_uncertain() => Term::of(value, &self.scope.origin()),
            Expr::Literal(value) => Term::of(value, &Term::null()),
            Expr::Template(parts) => self.fold("template", parts, Expr::Template),
            Expr::List(items) => Term::list(self.eval_all(items)),
            Expr::Object(items) => self.object(items),
            Expr::Reference(reference) => {
                let bound = self.bindings.iter().rfind(|(name, _)| *name == reference.root);
                let (term, covered) = bound
                    .map_or_else(|| self.scope.lookup(reference), |(_, term)| (term.clone(), 0));
                self.follow(term, &reference.steps[covered.min(reference.steps.len())..])
            }
            Expr::Traversal(base, steps) => {
                let base = self.eval(base);
                self.follow(base, steps)
            }
            Expr::Call(call) => self.call(call),
            Expr::Not(operand) => self.fold("not", std::slice::from_ref(operand), |operands| {
                Expr::Not(Box::new(operands[0].clone()))
            }),
            Expr::Binary(operator, operands) => self.binary(*operator, operands),
            Expr::Conditional(parts) => self.conditional(parts),
            Expr::For(each) => {
                let collection = self.eval(&each.collection);
                self.comprehension(each, &collection)
            }
        }
    }

    fn fold(&mut self, label: &str, operands: &[Expr], build: fn(Box<[Expr]>) -> Expr) -> Term {
        let operands = self.eval_all(operands);
        self.folded(label, &operands, build)
    }

    /// An operation on strings, numbers and bools. `build` makes it of literals.
    fn folded(&self, label: &str, operands: &[Term], build: impl Fn(Box<[Expr]>) -> Expr) -> Term {
        let (tracer, term) = (self.scope.tracer(), Term::opaque(label, operands));
        if operands.iter().any(Term::is_collection) {
            return tracer.doubt(term);
        }
        let literals = operands.iter().map(|it| it.value().cloned().map(Expr::Literal));
        let Some(literals) = literals.collect() else { return term };
        match hcl::evaluate(&build(literals), &EmptyScope::default(), &[]) {
            value if value.is_uncertain() => tracer.doubt(term),
            value => {
                let _ = tracer.probe.budget.spend_on_text(value.as_str().map_or(0, str::len));
                term.known_as(value)
            }
        }
    }

    fn binary(&mut self, operator: Operator, operands: &[Expr; 2]) -> Term {
        let (label, left) = (format!("{operator:?}"), self.eval(&operands[0]));
        let is_logical = matches!(operator, Operator::And | Operator::Or);
        let deciding = Value::Bool(operator == Operator::Or);
        let is_decided = is_logical && left.value() == Some(&deciding);
        let right = if is_decided { self.guarded(&operands[1]) } else { self.eval(&operands[1]) };
        let operands = [left, right];
        // A deciding operand spares a failing one. Beside an unknown, older engines give an unknown.
        if is_decided && operands[1].is_invalid() {
            return operands[0].clone();
        }
        let has_parts = |it: &Term| {
            it.is_collection() || it.value().is_some_and(|value| value.to_text().is_none())
        };
        let is_null = |it: &Term| it.value() == Some(&Value::Null);
        if matches!(operator, Operator::Equal | Operator::NotEqual) {
            if operands.iter().any(is_null) && operands.iter().any(Term::is_collection) {
                return Term::flag(operator == Operator::NotEqual);
            }
            // A list never equals a tuple, and a value does not tell the two apart.
            if !operands.iter().any(is_null) && operands.iter().any(has_parts) {
                return Term::opaque(&label, &operands);
            }
        }
        self.folded(&label, &operands, |it| {
            Expr::Binary(operator, Box::new([it[0].clone(), it[1].clone()]))
        })
    }

    fn follow(&mut self, mut term: Term, steps: &[Step]) -> Term {
        let mut is_splat = false;
        for step in steps {
            let key = match step {
                Step::Field(name) => Term::text(name),
                Step::Index(key) => self.eval(key),
                Step::Splat => Term::atom("splat", "all"),
                Step::FieldSplat => Term::atom("splat", "fields"),
            };
            is_splat |= matches!(step, Step::Splat | Step::FieldSplat);
            term = if is_splat { Term::opaque("each", [&term, &key]) } else { term.at(&key) };
        }
        if term.is_invalid() { self.scope.tracer().doubt(term) } else { term }
    }

    fn object(&mut self, items: &[(Expr, Expr)]) -> Term {
        let pairs: Vec<_> = items.iter().map(|(key, it)| [self.eval(key), self.eval(it)]).collect();
        let fields = pairs.iter().map(|[key, field]| {
            let name = exact(key)?.to_text()?;
            Some((name, field.clone()))
        });
        let fields = fields.collect::<Option<_>>();
        fields.map_or_else(|| Term::opaque("pairs", pairs.iter().flatten()), Term::object)
    }

    fn conditional(&mut self, [condition, yes, no]: &[Expr; 3]) -> Term {
        let condition = self.eval(condition);
        let (taken, other) = match exact(&condition).map(Value::to_bool) {
            Some(Some(true)) => (self.eval(yes), self.guarded(no)),
            Some(Some(false)) => (self.eval(no), self.guarded(yes)),
            Some(None) => return self.scope.tracer().doubt(Term::invalid(&condition)),
            None => return Term::opaque("if", [&condition, &self.eval(yes), &self.eval(no)]),
        };
        // The engine converts the result to a type that fits both branches.
        let is_text = taken.as_str().is_some() && !other.is_collection();
        let keeps_type = taken.has_shape_of(&other)
            || other.is_invalid()
            || other.digest() == Term::null().digest();
        if keeps_type || (is_text && other.value().is_some()) {
            return taken;
        }
        let unified = Term::opaque("unified", [&taken, &other.shape()]);
        match taken.value() {
            Some(Value::Null) => unified.with_value(Value::Null),
            // The result is sensitive if the other branch is.
            Some(text) if is_text => unified.approximate().with_value(text.clone()),
            _ => unified,
        }
    }

    fn call(&mut self, call: &Call) -> Term {
        let is_sure = |expr: &Expr, term: &Term| {
            term.value().is_some() || (term.is_collection() && matches!(expr, Expr::Reference(_)))
        };
        match (call.name.as_str(), &call.args[..]) {
            ("try", args) if !call.expands => {
                let mut possible = Vec::new();
                for arg in args {
                    let term = self.attempt(arg);
                    let is_last = is_sure(arg, &term);
                    possible.extend(Some(term).filter(|term| !term.is_invalid()));
                    if is_last {
                        break;
                    }
                }
                match &possible[..] {
                    [] => self.scope.tracer().doubt(Term::invalid(&Term::text("try"))),
                    [only] => only.clone(),
                    _ => Term::opaque("try", &possible),
                }
            }
            ("can", [arg]) => match self.attempt(arg) {
                term if term.is_invalid() => Term::flag(false),
                term if is_sure(arg, &term) => Term::flag(true),
                term => Term::opaque("can", [&term]),
            },
            (name, args) => {
                let mut args = self.eval_all(args);
                if call.expands {
                    let Some(rest) = args.last().and_then(Term::entries) else {
                        let any_read = [&self.scope.tracer().any_read];
                        let read = any_read.into_iter().filter(|_| name.contains("file"));
                        self.scope.call(name, &[Term::opaque("arguments", &args)]);
                        return Term::opaque(&format!("spread {name}"), args.iter().chain(read));
                    };
                    args.pop();
                    args.extend(rest.into_iter().map(|(_, item)| item));
                }
                let impure = self.scope.call(name, &args);
                impure.unwrap_or_else(|| functions::call(self.scope.tracer(), name, &args))
            }
        }
    }

    /// The key, value and condition of one turn of a `for`; `None` if the condition surely fails.
    fn turn(&mut self, each: &For, (key, value): (Term, Term)) -> Option<[Term; 3]> {
        let outer = self.bindings.len();
        self.bindings.extend(each.key_name.clone().map(|name| (name, key)));
        self.bindings.push((each.value_name.clone(), value));
        let condition =
            each.condition.as_ref().map_or_else(|| Term::flag(true), |it| self.eval(it));
        let is_kept = exact(&condition).and_then(Value::to_bool) != Some(false);
        let turn = is_kept.then(|| {
            let key = each.key.as_ref().map_or_else(Term::null, |key| self.eval(key));
            [key, self.eval(&each.value), condition]
        });
        self.bindings.truncate(outer);
        turn
    }

    /// It has a term for each element, if its keys and conditions are all known.
    fn comprehension(&mut self, each: &For, collection: &Term) -> Term {
        let tracer = self.scope.tracer();
        let label = format!("for {} {}", each.key.is_some(), each.groups);
        let entries =
            tracer.probe.budget.spend(collection.size()).ok().and_then(|()| collection.entries());
        let Some(entries) = entries else {
            let depth = self.bindings.len();
            let symbol = |role: &str| Term::opaque(&format!("{role} {depth}"), [collection]);
            let turn = self.turn(each, (symbol("key"), symbol("value")));
            let parts = turn.iter().flatten().chain([collection]);
            return Term::opaque(&format!("any {label}"), parts);
        };
        let turns: Vec<_> = entries.into_iter().filter_map(|pair| self.turn(each, pair)).collect();
        let unknown = || Term::opaque(&label, turns.iter().flatten());
        if each.groups || turns.iter().any(|[.., kept]| exact(kept) != Some(&Value::Bool(true))) {
            return unknown();
        }
        if each.key.is_none() {
            return Term::list(turns.iter().map(|[_, value, _]| value.clone()).collect());
        }
        let fields =
            turns.iter().map(|[key, value, _]| Some((exact(key)?.to_text()?, value.clone())));
        match fields.collect::<Option<BTreeMap<_, _>>>() {
            Some(fields) if fields.len() == turns.len() => Term::object(fields),
            // A key comes twice.
            Some(_) => tracer.doubt(unknown()),
            None => unknown(),
        }
    }
}

fn exact(term: &Term) -> Option<&Value> {
    term.value().filter(|_| !term.is_approximate())
}
