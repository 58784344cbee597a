//! What the functions do with doubt and with large input. Known results are held to the engine's in
//! the integration tests.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::call;
use crate::hcl::{Budget, Fault, Outcome, Value, partial};
use crate::model::UNKNOWN_PART;

/// A string in which `?` is an unknown part.
fn text(text: &str) -> Value {
    Value::text(text.replace('?', &UNKNOWN_PART.to_string()))
}

fn texts(texts: &[&str]) -> Value {
    Value::list(texts.iter().map(|item| text(item)))
}

fn run(name: &str, args: &[Value]) -> Outcome {
    call(name, args, &Budget::default()).unwrap()
}

/// Whether `real`, which is wholly known, is among the values that `claim` stands for.
fn allows(claim: &Value, real: &Value) -> bool {
    match (claim, real) {
        (Value::Unknown, _) => true,
        (Value::OneOf(options), _) => options.iter().any(|option| allows(option, real)),
        (Value::Partial(claim), Value::String(real)) => partial::may_equal(claim, real),
        (Value::List(claims), Value::List(reals)) => {
            claims.len() == reals.len()
                && claims.iter().zip(reals.iter()).all(|(a, b)| allows(a, b))
        }
        (Value::Set(claims), Value::Set(reals)) => {
            claims.iter().all(|claim| reals.iter().any(|real| allows(claim, real)))
                && reals.iter().all(|real| claims.iter().any(|claim| allows(claim, real)))
        }
        (Value::Object(claims) | Value::Open(claims), Value::Object(reals)) => {
            (claim.is_uncertain() || claims.len() == reals.len())
                && claims
                    .iter()
                    .all(|(key, claim)| reals.get(key).is_some_and(|v| allows(claim, v)))
        }
        (Value::Number(_), Value::String(_)) => claim.to_text() == real.to_text(),
        _ => claim == real,
    }
}

#[test]
fn known_parts_of_a_string_come_through() {
    let table: &[(&str, &[&str], &str)] = &[
        ("format", &["%s/%s.json", "env", "?"], "env/?.json"),
        ("upper", &["a?b"], "A?B"),
        ("replace", &["a_b/?/c_d", "_", "-"], "a-b/?/c-d"),
        ("replace", &["live/?/app", "live/", ""], "?app"),
        ("trimprefix", &["live/?", "live/"], "?"),
        ("trimsuffix", &["a/?/b.hcl", ".hcl"], "a/?/b"),
        ("trimspace", &[" a ? "], "a?"),
        ("basename", &["?/live/app"], "app"),
        ("dirname", &["live/x?/app"], "live/x?"),
    ];
    for (name, args, expected) in table {
        let args: Vec<_> = args.iter().map(|arg| text(arg)).collect();
        assert_eq!(run(name, &args), Ok(text(expected)), "{name}{args:?}");
    }
    assert_eq!(run("join", &[text("/"), texts(&["a", "?", "b"])]), Ok(text("a/?/b")));
    assert_eq!(run("startswith", &[text("git::?"), text("../")]), Ok(Value::Bool(false)));
}

#[test]
fn an_unknown_map_may_override_only_what_came_before_it() {
    let map = |key: &str| Value::object([(key, text("x"))]);
    let merged = run("merge", &[map("before"), Value::Unknown, map("after")]).unwrap();
    let look_up = |key| run("lookup", &[merged.clone(), text(key), text("default")]).unwrap();
    assert_eq!(look_up("after"), text("x"));
    assert_eq!(look_up("before"), Value::one_of([text("x"), Value::Unknown]));
    assert_eq!(look_up("other"), Value::one_of([text("default"), Value::Unknown]));
}

#[test]
fn deep_merge_joins_lists_and_merges_maps() {
    let decode = |json| run("jsondecode", &[text(json)]).unwrap();
    let maps = [
        decode(r#"{"a": [1], "b": {"c": 1, "d": 2}, "e": 1, "f": {"g": 1}}"#),
        Value::Null,
        decode(r#"{"a": [2, 1], "b": {"c": 3}, "e": null, "f": 2}"#),
    ];
    let expected = decode(r#"{"a": [1, 2, 1], "b": {"c": 3, "d": 2}, "e": null, "f": 2}"#);
    assert_eq!(run("deep_merge", &maps), Ok(expected));
}

#[test]
fn work_past_the_budget_is_refused_before_it_is_done() {
    let doubled = (0..60).fold(texts(&["x"]), |inner, _| Value::list([inner.clone(), inner]));
    let deep = (0..200).fold(texts(&["x"]), |inner, _| Value::list([inner]));
    let thousand = run("range", &[Value::Number(1000.0)]).unwrap();
    let long = text(&"a".repeat(100_000));
    let mut calls = vec![
        ("setproduct", vec![thousand; 4]),
        ("format", vec![text("%99999999999s"), text("a")]),
        ("format", vec![text("%.99999999999d"), Value::Number(1.0)]),
        ("indent", vec![Value::Number(1e12), text("a\nb")]),
        ("replace", vec![long.clone(), text("a"), long.clone()]),
        ("replace", vec![long.clone(), text("/a/"), long]),
        ("toset", vec![doubled.clone()]),
    ];
    calls.extend(["flatten", "jsonencode", "yamlencode"].map(|name| (name, vec![deep.clone()])));
    calls.extend(["flatten", "jsonencode", "yamlencode"].map(|name| (name, vec![doubled.clone()])));
    for (name, args) in calls {
        let budget = Budget::default();
        budget.spend(4_900_000).unwrap();
        assert!(call(name, &args, &budget) == Some(Err(Fault::Limit)), "{name}");
    }
}

/// A known value, and the same with parts of it hidden.
fn veiled() -> impl Strategy<Value = (Value, Value)> {
    let piece = ("[ab/ ]{0,3}", prop::bool::weighted(0.25));
    let string = prop::collection::vec(piece, 1..4).prop_map(|pieces: Vec<(String, bool)>| {
        let shown = pieces.iter().map(|(piece, hidden)| if *hidden { "?" } else { piece.as_str() });
        let real = pieces.iter().map(|(piece, _)| piece.as_str());
        (text(&real.collect::<String>()), text(&shown.collect::<String>()))
    });
    let number = (-2..4).prop_map(|n: i32| (Value::Number(n.into()), Value::Number(n.into())));
    let list = prop::collection::vec(string.clone(), 0..4).prop_map(|items| {
        let (real, shown): (Vec<_>, Vec<_>) = items.into_iter().unzip();
        (Value::list(real), Value::list(shown))
    });
    let set = list.clone().prop_map(|(real, shown)| {
        (run("toset", &[real]).unwrap(), run("toset", &[shown]).unwrap())
    });
    let field = prop_oneof![string.clone(), list.clone()];
    let map = prop::collection::btree_map("[ab]{0,2}", field, 0..3).prop_map(|fields| {
        let real = Value::object(fields.iter().map(|(key, pair)| (key.as_str(), pair.0.clone())));
        (real, Value::object(fields.iter().map(|(key, pair)| (key.as_str(), pair.1.clone()))))
    });
    let value = prop_oneof![5 => string, 1 => number, 2 => list, 1 => set, 2 => map];
    (value, prop::bool::weighted(0.1))
        .prop_map(|((real, shown), hidden)| (real, if hidden { Value::Unknown } else { shown }))
}

const WITH_DOUBT: &str = "basename chomp chunklist coalesce coalescelist compact concat contains \
    deep_merge dirname distinct element endswith flatten formatlist indent index join jsonencode keys \
    length lookup matchkeys merge one replace reverse setintersection setproduct setsubtract setunion \
    slice sort split startswith strcontains substr title tolist tomap toset transpose trim trimprefix \
    trimspace trimsuffix upper urlencode values yamlencode zipmap";

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn hiding_part_of_an_argument_never_contradicts_the_real_result(
        args in prop::collection::vec(veiled(), 1..4),
    ) {
        let (real, shown): (Vec<_>, Vec<_>) = args.into_iter().unzip();
        for name in WITH_DOUBT.split(' ') {
            if let Ok(expected) = run(name, &real).as_ref() && !expected.is_uncertain() {
                let claim = run(name, &shown);
                let holds = claim.as_ref().is_ok_and(|claim| allows(claim, expected));
                prop_assert!(holds, "{name}{shown:?} gave {claim:?}; {real:?} gives {expected:?}");
            }
        }
    }
}
