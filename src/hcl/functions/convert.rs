//! Conversions, and the engines' way of giving a collection's elements one type.

use std::cmp::Ordering;
use std::sync::Arc;

use super::arguments::{
    Answer, Args, INVALID, Stop, descend, is_opaque, is_settled, likely, refusal,
};
use super::compare::fingerprint;
use crate::hcl::{Budget, Value};

pub fn tostring(args: &Args) -> Answer {
    unless_null(args, || args.text(0).map(Value::text))
}

pub fn tonumber(args: &Args) -> Answer {
    unless_null(args, || args.number(0).map(Value::Number))
}

pub fn tobool(args: &Args) -> Answer {
    unless_null(args, || bool_of(&args.values[0]).map(Value::Bool))
}

pub fn tolist(args: &Args) -> Answer {
    unless_null(args, || {
        let list = Value::list(unify(args.members(0)?, args.budget)?);
        Ok(likely(list, is_settled(&args.values[0], args.budget)?))
    })
}

pub fn toset(args: &Args) -> Answer {
    unless_null(args, || set(unify(args.members(0)?, args.budget)?, args.budget))
}

pub fn tomap(args: &Args) -> Answer {
    let map = &args.values[0];
    unless_null(args, || {
        let values: Vec<_> = map.as_fields().ok_or(refusal(map))?.values().cloned().collect();
        refill(map, unify(&values, args.budget)?, args.budget)
    })
}

/// A set of `items`, which have one type. Those in doubt come last.
pub fn set(items: Vec<Value>, budget: &Budget) -> Answer {
    let (mut known, mut doubtful) = (Vec::new(), Vec::new());
    for item in items {
        match fingerprint(&item, budget)? {
            Some(print) => known.push((item, print)),
            None => doubtful.push(item),
        }
    }
    known.sort_by(|a, b| order(&a.0, &b.0).then_with(|| a.1.cmp(&b.1)));
    known.dedup_by(|a, b| a.1 == b.1);
    Ok(Value::Set(Arc::new(known.into_iter().map(|(item, _)| item).chain(doubtful).collect())))
}

fn order(a: &Value, b: &Value) -> Ordering {
    let rank = |value: &Value| match value {
        Value::Number(_) => 0,
        Value::String(_) => 1,
        Value::Null => 3,
        _ => 2,
    };
    match (a, b) {
        (Value::String(a), Value::String(b)) => a.cmp(b),
        (Value::Number(a), Value::Number(b)) => (a + 0.0).total_cmp(&(b + 0.0)),
        _ => rank(a).cmp(&rank(b)),
    }
}

fn unless_null(args: &Args, convert: impl Fn() -> Answer) -> Answer {
    if matches!(args.values[0], Value::Null) { Ok(Value::Null) } else { convert() }
}

pub fn bool_of(value: &Value) -> Answer<bool> {
    let may_be = is_opaque(value) || matches!(value, Value::Partial(_));
    value.to_bool().ok_or(if may_be { Stop::Doubt } else { INVALID })
}

/// Gives `items` one type: beside a string, numbers and bools become strings, at any depth.
pub fn unify(items: &[Value], budget: &Budget) -> Answer<Vec<Value>> {
    unify_at(items, 0, budget)
}

fn unify_at(items: &[Value], depth: usize, budget: &Budget) -> Answer<Vec<Value>> {
    budget.spend(items.len())?;
    let has = |test: fn(&Value) -> bool| items.iter().any(test);
    let text = has(|item| matches!(item, Value::String(_) | Value::Partial(_)));
    let number = has(|item| matches!(item, Value::Number(_)));
    let flag = has(|item| matches!(item, Value::Bool(_)));
    let list = has(|item| item.as_items().is_some());
    let map = has(|item| item.as_fields().is_some());
    let kinds = [text || number || flag, list, map].into_iter().filter(|kind| *kind).count();
    if kinds > 1 || number && flag && !text && !has(is_opaque) {
        // Deeper down, the engine has other types to try.
        return Err(if depth == 0 { INVALID } else { Stop::Doubt });
    }
    if list || map {
        return unify_collections(items, descend(depth, budget)?, budget);
    }
    let convert = |item: &Value| match (item, item.to_text()) {
        (Value::Number(_) | Value::Bool(_), Some(spelled)) if text => Value::String(spelled),
        _ => item.clone(),
    };
    Ok(items.iter().map(convert).collect())
}

/// Collections of one shape are unified place by place, and others all together.
fn unify_collections(items: &[Value], depth: usize, budget: &Budget) -> Answer<Vec<Value>> {
    let is_collection = |item: &Value| item.as_items().is_some() || item.as_fields().is_some();
    let mut rows: Vec<(&Value, Vec<Value>)> = Vec::new();
    for item in items.iter().filter(|item| is_collection(item)) {
        budget.spend(item.children().count())?;
        rows.push((item, item.children().cloned().collect()));
    }
    let keys = |value: &'_ Value| {
        value.as_fields().map(|fields| fields.keys().cloned().collect::<Vec<_>>())
    };
    let alike = rows
        .windows(2)
        .all(|pair| pair[0].1.len() == pair[1].1.len() && keys(pair[0].0) == keys(pair[1].0));
    if rows.len() < 2 || !alike && items.iter().any(|item| matches!(item, Value::Open(_))) {
        return Ok(items.to_vec());
    }
    let groups = if alike { rows[0].1.len() } else { 1 };
    let mut columns = vec![Vec::new(); groups];
    for (place, child) in rows.iter().flat_map(|(_, row)| row.iter().enumerate()) {
        columns[place % groups].push(child.clone());
    }
    let unified = columns.iter().map(|column| Ok(unify_at(column, depth, budget)?.into_iter()));
    let mut columns = unified.collect::<Answer<Vec<_>>>()?;
    let rebuild = |item: &Value| {
        let size = if is_collection(item) { item.children().count() } else { 0 };
        let children = (0..size).filter_map(|place| columns[place % groups].next());
        refill(item, children.collect(), budget)
    };
    items.iter().map(rebuild).collect()
}

/// A collection like `shape` that holds `children`.
fn refill(shape: &Value, children: Vec<Value>, budget: &Budget) -> Answer {
    Ok(match shape {
        Value::List(_) => Value::list(children),
        Value::Set(_) => set(children, budget)?,
        Value::Object(old) | Value::Open(old) => {
            Value::from_fields(old.keys().cloned().zip(children).collect(), shape.is_uncertain())
        }
        other => other.clone(),
    })
}
