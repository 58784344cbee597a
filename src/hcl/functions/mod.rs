//! Terraform's functions that need nothing but their arguments.
//!
//! A result is known only as far as the real one must agree with it. Where that leaves little, the
//! likely result is given as one alternative beside an unknown. A set that holds an uncertain
//! element has an unknown order and size. Values carry no types, so a number or bool may stand
//! where the engine has converted it to text.

mod answer;
mod arguments;
mod compare;
mod convert;
mod encodings;
mod format;
mod json;
mod lists;
mod maps;
mod numbers;
mod paths;
mod patterns;
mod sets;
mod strings;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod with_tools;
mod yaml;

use std::ops::RangeInclusive;

use super::{Budget, Fault, Outcome, Value};
use arguments::{Answer, Args, Stop};

/// Calls the function `name`; `None` when it is not one of these.
///
/// No argument is itself a `OneOf`: the evaluator calls once for each combination.
pub fn call(name: &str, args: &[Value], budget: &Budget) -> Option<Outcome> {
    let (arity, function) = find(name.strip_prefix("core::").unwrap_or(name))?;
    if !arity.contains(&args.len()) {
        return Some(Err(Fault::Invalid));
    }
    Some(settle(function(&Args { values: args, budget })))
}

pub fn exists(name: &str) -> bool {
    find(name).is_some()
}

/// `a == b`, which is unknown where the values are.
pub fn equal(a: &Value, b: &Value, budget: &Budget) -> Outcome {
    settle(compare::equal(a, b, budget).map(arguments::truth))
}

fn settle(answer: Answer) -> Outcome {
    match answer {
        Ok(value) => Ok(value),
        Err(Stop::Doubt) => Ok(Value::Unknown),
        Err(Stop::Fault(fault)) => Err(fault),
    }
}

type Function = fn(&Args) -> Answer;

/// A function, and how many arguments it takes.
fn find(name: &str) -> Option<(RangeInclusive<usize>, Function)> {
    const MANY: usize = usize::MAX;
    Some(match name {
        "abs" => (1..=1, |args| Ok(Value::Number(args.number(0)?.abs()))),
        "alltrue" => (1..=1, |args| lists::any_is(args, false)),
        "anytrue" => (1..=1, |args| lists::any_is(args, true)),
        "base64decode" => (1..=1, |args| encodings::from_base64(args, "UTF-8")),
        "base64encode" => (1..=1, |args| encodings::to_base64(args, "UTF-8")),
        "base64sha256" => (1..=1, encodings::base64_digest::<sha2::Sha256>),
        "base64sha512" => (1..=1, encodings::base64_digest::<sha2::Sha512>),
        "basename" => (1..=1, paths::basename),
        "ceil" => (1..=1, |args| Ok(Value::Number(args.number(0)?.ceil()))),
        "chomp" => (1..=1, strings::chomp),
        "chunklist" => (2..=2, lists::chunklist),
        "coalesce" => (1..=MANY, lists::coalesce),
        "coalescelist" => (1..=MANY, lists::coalescelist),
        "compact" => (1..=1, lists::compact),
        "concat" => (1..=MANY, lists::concat),
        "constraint_check" => (2..=2, strings::constraint_check),
        "contains" => (2..=2, sets::contains),
        "csvdecode" => (1..=1, encodings::csvdecode),
        "deep_merge" => (0..=MANY, maps::deep_merge),
        "dirname" => (1..=1, paths::dirname),
        "distinct" => (1..=1, sets::distinct),
        "element" => (2..=2, lists::element),
        "endswith" => (2..=2, strings::endswith),
        "flatten" => (1..=1, lists::flatten),
        "floor" => (1..=1, |args| Ok(Value::Number(args.number(0)?.floor()))),
        "format" => (1..=MANY, format::format),
        "formatlist" => (1..=MANY, format::formatlist),
        "indent" => (2..=2, strings::indent),
        "index" => (2..=2, lists::index),
        "join" => (2..=MANY, strings::join),
        "jsondecode" => (1..=1, json::jsondecode),
        "jsonencode" => (1..=1, |args| json::encode(&args.values[0], args.budget).map(Value::text)),
        "keys" => (1..=1, |args| maps::listed(args, |key, _| Value::String(key.clone()))),
        "length" => (1..=1, lists::length),
        "log" => (2..=2, numbers::log),
        "lookup" => (2..=3, maps::lookup),
        "lower" => (1..=1, strings::lower),
        "matchkeys" => (3..=3, sets::matchkeys),
        "max" => (1..=MANY, |args| numbers::extreme(args, f64::max)),
        "merge" => (0..=MANY, maps::merge),
        "min" => (1..=MANY, |args| numbers::extreme(args, f64::min)),
        "nonsensitive" | "sensitive" => (1..=1, |args| Ok(args.values[0].clone())),
        "one" => (1..=1, lists::one),
        "parseint" => (2..=2, numbers::parseint),
        "pow" => (2..=2, numbers::pow),
        "range" => (1..=3, numbers::range),
        "regex" => (2..=2, patterns::regex),
        "regexall" => (2..=2, patterns::regexall),
        "replace" => (3..=3, strings::replace),
        "reverse" => (1..=1, lists::reverse),
        "setintersection" => (1..=MANY, |args| sets::filter(args, true)),
        "setproduct" => (2..=MANY, sets::setproduct),
        "setsubtract" => (2..=2, |args| sets::filter(args, false)),
        "setunion" => (1..=MANY, sets::setunion),
        "sha256" => (1..=1, encodings::hex_digest::<sha2::Sha256>),
        "sha512" => (1..=1, encodings::hex_digest::<sha2::Sha512>),
        "signum" => (1..=1, |args| Ok(Value::Number(args.whole(0)?.signum() as f64))),
        "slice" => (3..=3, lists::slice),
        "sort" => (1..=1, lists::sort),
        "split" => (2..=2, strings::split),
        "startswith" => (2..=2, strings::startswith),
        "strcontains" => (2..=2, strings::strcontains),
        "strrev" => (1..=1, strings::strrev),
        "substr" => (3..=3, strings::substr),
        "sum" => (1..=1, numbers::sum),
        "textdecodebase64" => (2..=2, |args| encodings::from_base64(args, &args.known(1)?)),
        "textencodebase64" => (2..=2, |args| encodings::to_base64(args, &args.known(1)?)),
        "title" => (1..=1, strings::title),
        "tobool" => (1..=1, convert::tobool),
        "tolist" => (1..=1, convert::tolist),
        "tomap" => (1..=1, convert::tomap),
        "tonumber" => (1..=1, convert::tonumber),
        "toset" => (1..=1, convert::toset),
        "tostring" => (1..=1, convert::tostring),
        "transpose" => (1..=1, maps::transpose),
        "trim" => (2..=2, strings::trim),
        "trimprefix" => (2..=2, strings::trimprefix),
        "trimspace" => (1..=1, strings::trimspace),
        "trimsuffix" => (2..=2, strings::trimsuffix),
        "upper" => (1..=1, strings::upper),
        "urldecode" => (1..=1, encodings::urldecode),
        "urlencode" => (1..=1, encodings::urlencode),
        "values" => (1..=1, |args| maps::listed(args, |_, value| value.clone())),
        "yamldecode" => (1..=1, yaml::yamldecode),
        "yamlencode" => (1..=1, yaml::yamlencode),
        "zipmap" => (2..=2, maps::zipmap),
        _ => return None,
    })
}
