//! The terms of function calls.

use super::term::{Form, Term};
use super::tracer::Tracer;
use crate::discover::reading::{MAX_TEXT_BYTES, Place, locate};
use crate::hcl::{self, Fault, Value};
use crate::model::RepoPath;

/// The functions whose number or bool no conversion can have made of a text.
const MEASURES: [&str; 13] = [
    "alltrue",
    "anytrue",
    "ceil",
    "contains",
    "endswith",
    "floor",
    "length",
    "max",
    "min",
    "startswith",
    "strcontains",
    "tobool",
    "tonumber",
];

/// Calls a function that needs nothing but its arguments.
pub fn call(tracer: &Tracer, name: &str, args: &[Term]) -> Term {
    let size: usize = args.iter().map(Term::size).sum();
    if tracer.probe.budget.spend(size).is_err() {
        return Term::null();
    }
    let structural = match (name, args) {
        ("merge", _) if args.iter().all(may_be_object) => Some(Term::merged(args.to_vec(), false)),
        ("lookup", [map, key, default @ ..]) => lookup(map, key, default.first()),
        ("keys", [map]) => map
            .fields()
            .map(|fields| Term::list(fields.keys().map(|name| Term::text(name)).collect())),
        ("values", [map]) => {
            map.fields().map(|fields| Term::list(fields.values().cloned().collect()))
        }
        ("concat", lists) => concat(lists),
        ("length", [collection]) if collection.is_collection() => {
            Some(Term::number(collection.size() as f64))
        }
        ("tomap", [map]) => map.unified(&Term::text(name)).filter(|_| map.fields().is_some()),
        ("yamldecode" | "jsondecode", [text]) => decode(tracer, name, text),
        _ => None,
    };
    structural.unwrap_or_else(|| fold(tracer, name, args))
}

fn may_be_object(term: &Term) -> bool {
    !matches!(term.form(), Form::List(_) | Form::Invalid)
        && term.value().is_none_or(|value| value.to_text().is_none())
}

/// Only tuples keep their elements' types.
fn concat(lists: &[Term]) -> Option<Term> {
    let mut all = Vec::new();
    for list in lists {
        match list.form() {
            Form::List(items) if !list.is_typed() => all.extend_from_slice(items),
            _ => return None,
        }
    }
    Some(Term::list(all))
}

fn lookup(map: &Term, key: &Term, default: Option<&Term>) -> Option<Term> {
    let (fields, name) = (map.fields()?, key.value()?.to_text()?);
    let default = || {
        // A map converts the default to the type of its elements, which spares a string or a null.
        let default = default?;
        let is_kept =
            !map.is_typed() || default.as_str().is_some() || default.value() == Some(&Value::Null);
        Some(if is_kept {
            default.clone()
        } else {
            Term::opaque("default", [default, &map.shape()])
        })
    };
    fields.get(&name).cloned().or_else(default)
}

fn decode(tracer: &Tracer, name: &str, text: &Term) -> Option<Term> {
    let (key, value) =
        (Term::opaque(name, [text]), text.value().filter(|_| !text.is_approximate())?);
    tracer.known.get(&key.digest()).or_else(|| {
        let decoded = hcl::functions::call(name, std::slice::from_ref(value), tracer.probe.budget);
        let decoded = decoded?.ok().filter(|decoded| !decoded.is_uncertain())?;
        Some(tracer.known.insert(&key.digest(), Term::of(&decoded, &key)))
    })
}

/// The call as it is written, with its value where that is sure to be the engine's.
fn fold(tracer: &Tracer, name: &str, args: &[Term]) -> Term {
    let term = Term::call(name, args);
    // A value does not say whether it is marked.
    if name.contains("sensitive") {
        return term;
    }
    let values: Vec<_> =
        args.iter().map(|it| it.value().cloned().unwrap_or(Value::Unknown)).collect();
    let are_known = args.iter().all(|arg| arg.value().is_some());
    match hcl::functions::call(name, &values, tracer.probe.budget) {
        Some(Err(Fault::Invalid)) if are_known && !term.is_approximate() => {
            tracer.doubt(Term::invalid(&term))
        }
        Some(Ok(_)) if !are_known => term,
        Some(Ok(value)) if holds_only_strings(&value, tracer) => term.known_as(value),
        Some(Ok(value)) if value.is_uncertain() => tracer.doubt(term),
        Some(Ok(value)) if MEASURES.contains(&name) => term.known_as(value),
        Some(Ok(_)) => term,
        _ => tracer.doubt(term),
    }
}

/// The engine may have turned any number or bool in a result into a string.
fn holds_only_strings(value: &Value, tracer: &Tracer) -> bool {
    match value {
        Value::String(_) => true,
        Value::List(_) | Value::Set(_) | Value::Object(_) => {
            tracer.probe.budget.spend(1).is_ok()
                && value.children().all(|child| holds_only_strings(child, tracer))
        }
        _ => false,
    }
}

/// The existing files that `path` may name from one of `bases`; `None` when the path is not known.
pub fn files_at(tracer: &Tracer, path: &Term, bases: &[&RepoPath]) -> Option<Vec<RepoPath>> {
    let mut found = Vec::new();
    for base in bases {
        match locate(base, path.as_str()?) {
            Place::Inside(path) => found.push(path),
            Place::Outside => {}
            Place::Below { .. } | Place::Unknown => return None,
        }
    }
    found.dedup();
    found.retain(|path| tracer.probe.context.tree.is_file(path));
    Some(found)
}

/// Calls a function that reads files; `None` for any other. `find` is as [`files_at`].
pub fn call_file_function(
    tracer: &Tracer,
    name: &str,
    args: &[Term],
    find: &dyn Fn(&Term) -> Option<Vec<RepoPath>>,
) -> Option<Term> {
    if !name.starts_with("file") && !name.ends_with("file") {
        return None;
    }
    let (probe, mut operands) = (tracer.probe, args.to_vec());
    let found = args.first().filter(|_| name != "fileset").and_then(find);
    let Some(found) = found else {
        operands.push(tracer.any_read.clone());
        return Some(Term::call(name, &operands));
    };
    let found: Vec<_> = found.iter().filter_map(|path| probe.real(path, None)).collect();
    if let ("file", [only]) = (name, &found[..]) {
        return Some(text_of(tracer, only));
    }
    for real in &found {
        operands.push(if name == "fileexists" { Term::flag(true) } else { tracer.content(real) });
        let may_read_more = |text: &str| text.contains("file");
        if name == "templatefile" && text_of(tracer, real).as_str().is_none_or(may_read_more) {
            operands.push(tracer.any_read.clone());
        }
    }
    let term = Term::call(name, &operands);
    Some(if name == "templatefile" || found.is_empty() { tracer.doubt(term) } else { term })
}

fn text_of(tracer: &Tracer, real: &RepoPath) -> Term {
    let content = tracer.content(real);
    tracer.known.get_or_make(&content.digest(), || {
        match tracer.probe.context.tree.read_text(real) {
            Ok(text) if text.len() <= MAX_TEXT_BYTES => {
                content.clone().with_value(Value::String(text.into()))
            }
            _ => content.clone(),
        }
    })
}
