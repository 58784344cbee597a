//! Converts a term to the type of the variable that it is given to.

use std::collections::BTreeMap;

use super::expression::{Scope, as_written, trace};
use super::term::Term;
use crate::hcl::syntax::{Call, Expr};
use crate::hcl::{self, Value};

/// Where a field's type does not depend on the others', it keeps a term of its own.
pub fn convert(term: &Term, kind: &Expr, scope: &dyn Scope) -> Term {
    let tracer = scope.tracer();
    let whole = || Term::opaque("converted", [term, &as_written(kind, scope)]);
    let is_known = term.is_collection() || term.value().is_some();
    let converted = match kind {
        _ if is_any(kind) => return term.clone(),
        Expr::Call(call) if call.name == "optional" => return optional(term, call, scope),
        _ if term.value() == Some(&Value::Null) => return whole().with_value(Value::Null),
        _ if !is_known || tracer.probe.budget.spend(1).is_err() => return whole(),
        Expr::Reference(name) => primitive(term, &name.root),
        Expr::Call(call) => collection(term, call, kind, scope),
        _ => None,
    };
    converted.unwrap_or_else(|| tracer.doubt(whole()))
}

pub fn is_any(kind: &Expr) -> bool {
    kind.refers_to("any")
}

fn optional(term: &Term, call: &Call, scope: &dyn Scope) -> Term {
    let Some(kind) = call.args.first() else { return term.clone() };
    let term = match (call.args.get(1), term.value()) {
        (Some(default), Some(Value::Null)) => trace(default, scope),
        (Some(default), None) if !term.is_collection() => {
            Term::opaque("or else", [term, &trace(default, scope)])
        }
        _ => term.clone(),
    };
    convert(&term, kind, scope)
}

fn primitive(term: &Term, kind: &str) -> Option<Term> {
    let value = term.value()?;
    let value = match kind {
        "string" => Value::String(value.to_text()?),
        "bool" => Value::Bool(value.to_bool()?),
        "number" => Value::written_number(value.to_number()?),
        _ => return None,
    };
    (!value.is_uncertain()).then(|| Term::opaque(kind, [term]).known_as(value))
}

fn collection(term: &Term, call: &Call, kind: &Expr, scope: &dyn Scope) -> Option<Term> {
    let (inner, written) = (call.args.first()?, as_written(kind, scope));
    let is_keyed = term.fields().is_some() || matches!(term.value(), Some(Value::Object(_)));
    if is_keyed != matches!(call.name.as_str(), "map" | "object") {
        return None;
    }
    let Some(entries) = term.entries() else {
        let is_scalar = term.value().is_some_and(|value| value.to_text().is_some());
        return (!is_scalar).then(|| Term::opaque("converted", [term, &written]));
    };
    if let ("object", Expr::Object(kinds)) = (call.name.as_str(), inner) {
        let field = |(name, kind): &(Expr, Expr)| {
            let name = name.as_literal_str()?;
            let given = Some(term.at(&Term::text(name))).filter(|given| !given.is_invalid());
            let given = given.or_else(|| kind.calls("optional").then(Term::null))?;
            Some((name.into(), convert(&given, kind, scope)))
        };
        return kinds.iter().map(field).collect::<Option<_>>().map(Term::object);
    }
    let items = entries.iter().map(|(_, item)| convert(item, inner, scope));
    let converted = match call.name.as_str() {
        "map" => {
            let names = entries.iter().filter_map(|(key, _)| key.value()?.to_text());
            Term::object(names.zip(items).collect::<BTreeMap<_, _>>())
        }
        "list" | "set" => Term::list(items.collect()),
        _ => return None,
    };
    if call.name == "set" {
        return Some(set(&converted, &written, scope));
    }
    if inner.any(&is_any) { converted.unified(&written) } else { Some(converted.typed(&written)) }
}

fn set(items: &Term, kind: &Term, scope: &dyn Scope) -> Term {
    let set = Term::opaque("set", [items, kind]);
    let are_strings = |list: &&Value| list.children().all(|item| item.as_str().is_some());
    let sorted = items.value().filter(are_strings).and_then(|list| {
        hcl::functions::call("toset", std::slice::from_ref(list), scope.tracer().probe.budget)?.ok()
    });
    match sorted {
        Some(sorted) => set.with_value(sorted),
        None => set,
    }
}
