use std::collections::BTreeMap;
use std::sync::Arc;

use super::arguments::{
    Answer, Args, INVALID, Stop, descend, is_opaque, is_settled, likely, refusal, text_of,
};
use crate::hcl::{Budget, Fields, Value, partial};
use crate::model::UNKNOWN_PART;

/// `keys` and `values`.
pub fn listed(args: &Args, pick: fn(&Arc<str>, &Value) -> Value) -> Answer {
    let map = &args.values[0];
    let fields = map.as_fields().ok_or(refusal(map))?;
    args.budget.spend(fields.len())?;
    Ok(likely(Value::list(fields.iter().map(|(key, value)| pick(key, value))), !map.is_uncertain()))
}

pub fn lookup(args: &Args) -> Answer {
    let (map, key) = (&args.values[0], args.text(1)?);
    let mut options = Vec::new();
    match map.as_fields() {
        Some(fields) if key.contains(UNKNOWN_PART) => {
            args.budget.spend(fields.keys().map(|name| 1 + (name.len() + key.len()) / 16).sum())?;
            let possible = fields.iter().filter(|(name, _)| partial::may_equal(name, &key));
            options.extend(possible.map(|(_, value)| value.clone()));
        }
        Some(fields) => {
            if let Some(value) = fields.get(&key) {
                return Ok(value.clone());
            }
        }
        None if is_opaque(map) => {}
        None => return Err(INVALID),
    }
    options.extend(args.values.get(2).cloned());
    options.extend(map.is_uncertain().then_some(Value::Unknown));
    if options.is_empty() { Err(INVALID) } else { Ok(Value::one_of(options)) }
}

pub fn merge(args: &Args) -> Answer {
    merge_all(args, |_, new| Ok(new.clone()))
}

/// Terragrunt's: maps are merged at every depth, and lists are joined.
pub fn deep_merge(args: &Args) -> Answer {
    merge_all(args, |old, new| merge_deeply(old, new, 0, args.budget))
}

fn merge_all(args: &Args, combine: impl Fn(&Value, &Value) -> Answer) -> Answer {
    let mut merged = Merged::default();
    for map in args.values {
        match map {
            Value::Null => {}
            // The engines let an empty list pass, in some company.
            Value::List(items) if items.is_empty() => return Err(Stop::Doubt),
            _ => merged.add(map, args.budget, &combine)?,
        }
    }
    Ok(merged.finish())
}

fn merge_deeply(old: &Value, new: &Value, depth: usize, budget: &Budget) -> Answer {
    let depth = descend(depth, budget)?;
    if matches!(old, Value::OneOf(_)) || matches!(new, Value::OneOf(_)) {
        let pairs = old.alternatives().iter().flat_map(|old| {
            new.alternatives().iter().map(move |new| merge_deeply(old, new, depth, budget))
        });
        return Ok(Value::one_of(pairs.collect::<Answer<Vec<_>>>()?));
    }
    let may_be_map = |value: &Value| is_opaque(value) || value.as_fields().is_some();
    if let Some(added) = new.as_items() {
        let kept = old.as_items().unwrap_or_default();
        budget.spend(kept.len() + added.len())?;
        let is_sure = !is_opaque(old) && is_settled(old, budget)? && is_settled(new, budget)?;
        Ok(likely(Value::list(kept.iter().chain(added).cloned()), is_sure))
    } else if is_opaque(new) {
        Ok(likely(old.clone(), false))
    } else if may_be_map(old) && may_be_map(new) {
        let mut merged = Merged::default();
        for map in [old, new] {
            merged.add(map, budget, &|old, new| merge_deeply(old, new, depth, budget))?;
        }
        Ok(merged.finish())
    } else {
        Ok(new.clone())
    }
}

/// Maps laid over one another.
#[derive(Default)]
struct Merged {
    fields: Fields,
    is_open: bool,
}

impl Merged {
    fn add(
        &mut self,
        map: &Value,
        budget: &Budget,
        combine: &dyn Fn(&Value, &Value) -> Answer,
    ) -> Answer<()> {
        let none = Fields::new();
        let added = if is_opaque(map) { &none } else { map.as_fields().ok_or(INVALID)? };
        budget.spend(added.len())?;
        for (key, new) in added {
            let old = self.fields.get(key).or(self.is_open.then_some(&Value::Unknown));
            let value = old.map_or_else(|| Ok(new.clone()), |old| combine(old, new))?;
            self.fields.insert(key.clone(), value);
        }
        if map.is_uncertain() {
            self.open(budget, |key| !added.contains_key(key))?;
        }
        Ok(())
    }

    /// Allows for unknown fields, which may replace those that `is_exposed` accepts.
    fn open(&mut self, budget: &Budget, is_exposed: impl Fn(&str) -> bool) -> Answer<()> {
        budget.spend(self.fields.len())?;
        for (_, value) in self.fields.iter_mut().filter(|(key, _)| is_exposed(key)) {
            *value = likely(value.clone(), false);
        }
        self.is_open = true;
        Ok(())
    }

    fn finish(self) -> Value {
        Value::from_fields(self.fields, self.is_open)
    }
}

pub fn zipmap(args: &Args) -> Answer {
    let keys = args.sequence(0)?;
    let unknown = vec![Value::Unknown; keys.len()];
    let values = if is_opaque(&args.values[1]) { &unknown } else { args.list(1)? };
    if keys.len() != values.len() {
        return Err(INVALID);
    }
    let mut merged = Merged::default();
    for (key, value) in keys.iter().zip(values) {
        let key = text_of(key, args.budget)?;
        if key.contains(UNKNOWN_PART) {
            merged.open(args.budget, |_| true)?;
        } else {
            merged.fields.insert(key, value.clone());
        }
    }
    Ok(merged.finish())
}

pub fn transpose(args: &Args) -> Answer {
    let map = &args.values[0];
    let Value::Object(fields) = map else {
        return Err(if map.is_uncertain() { Stop::Doubt } else { INVALID });
    };
    args.budget.spend(fields.len())?;
    let mut transposed = BTreeMap::<_, Vec<_>>::new();
    for (key, list) in fields.iter() {
        let list = Args { values: std::slice::from_ref(list), budget: args.budget }.members(0)?;
        let list = Args { values: list, budget: args.budget };
        for index in 0..list.values.len() {
            transposed.entry(list.known(index)?).or_default().push(Value::String(key.clone()));
        }
    }
    Ok(Value::object(transposed.into_iter().map(|(key, names)| (key, Value::list(names)))))
}
