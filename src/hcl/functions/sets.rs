//! Functions that ask whether elements are the same.

use std::collections::HashSet;

use super::arguments::{
    Answer, Args, INVALID, Stop, is_opaque, is_settled, likely, survivors, truth,
};
use super::compare::{equal, fingerprint};
use super::convert::{set, unify};
use crate::hcl::{Budget, Value};

/// Values of one type, to look others up in.
#[derive(Default)]
struct Pool<'a> {
    prints: HashSet<String>,
    all: Vec<&'a Value>,
    doubtful: Vec<&'a Value>,
}

impl<'a> Pool<'a> {
    fn of(items: &'a [Value], budget: &Budget) -> Answer<Self> {
        let mut pool = Self::default();
        items.iter().try_for_each(|item| pool.add(item, budget))?;
        Ok(pool)
    }

    fn add(&mut self, item: &'a Value, budget: &Budget) -> Answer<()> {
        self.all.push(item);
        match fingerprint(item, budget)? {
            Some(print) => {
                self.prints.insert(print);
            }
            None => self.doubtful.push(item),
        }
        Ok(())
    }

    fn holds(&self, item: &Value, budget: &Budget) -> Answer<Option<bool>> {
        match fingerprint(item, budget)? {
            Some(print) if self.prints.contains(&print) => Ok(Some(true)),
            Some(_) => search(self.doubtful.iter().copied(), item, budget),
            None => search(self.all.iter().copied(), item, budget),
        }
    }
}

fn search<'a>(
    items: impl Iterator<Item = &'a Value>,
    wanted: &Value,
    budget: &Budget,
) -> Answer<Option<bool>> {
    let mut found = Some(false);
    for item in items {
        match equal(item, wanted, budget)? {
            Some(true) => return Ok(Some(true)),
            Some(false) => {}
            None => found = None,
        }
    }
    Ok(found)
}

pub fn contains(args: &Args) -> Answer {
    // A null of no type is an error, and one with a type is not.
    if matches!(args.values[1], Value::Null) {
        return Err(Stop::Doubt);
    }
    search(args.members(0)?.iter(), &args.values[1], args.budget).map(truth)
}

pub fn distinct(args: &Args) -> Answer {
    let items = unify(args.members(0)?, args.budget)?;
    let (mut seen, mut kept) = (Pool::default(), Vec::new());
    for item in &items {
        let is_repeat = seen.holds(item, args.budget)?;
        if is_repeat != Some(true) {
            kept.push((item.clone(), is_repeat.is_some()));
            seen.add(item, args.budget)?;
        }
    }
    let lists = survivors(&kept, args.budget, |items| Ok(Value::list(items)))?;
    Ok(likely(lists, is_settled(&args.values[0], args.budget)?))
}

pub fn setunion(args: &Args) -> Answer {
    let known = (0..args.values.len()).filter(|index| !is_opaque(&args.values[*index]));
    let items = known.map(|index| args.members(index)).collect::<Answer<Vec<_>>>()?.concat();
    let union = set(unify(&items, args.budget)?, args.budget)?;
    Ok(likely(union, !args.values.iter().any(is_opaque)))
}

/// The elements of the first set for which being in each other set is `wanted`.
pub fn filter(args: &Args, wanted: bool) -> Answer {
    let sets = (0..args.values.len()).map(|index| args.members(index));
    let sets = unify_together(&sets.collect::<Answer<Vec<_>>>()?, args.budget)?;
    let mut kept: Vec<_> = sets[0].iter().map(|item| (item.clone(), true)).collect();
    for other in &sets[1..] {
        let pool = Pool::of(other, args.budget)?;
        for (item, stays) in std::mem::take(&mut kept) {
            let held = pool.holds(&item, args.budget)?;
            if held != Some(!wanted) {
                kept.push((item, stays && held.is_some()));
            }
        }
    }
    survivors(&kept, args.budget, |items| set(items, args.budget))
}

pub fn matchkeys(args: &Args) -> Answer {
    let values = unify(args.sequence(0)?, args.budget)?;
    let lists = unify_together(&[args.sequence(1)?, args.members(2)?], args.budget)?;
    if values.len() != lists[0].len() {
        return Err(INVALID);
    }
    let (wanted, mut kept) = (Pool::of(&lists[1], args.budget)?, Vec::new());
    for (value, key) in values.into_iter().zip(&lists[0]) {
        let held = wanted.holds(key, args.budget)?;
        if held != Some(false) {
            kept.push((value, held.is_some()));
        }
    }
    survivors(&kept, args.budget, |items| Ok(Value::list(items)))
}

fn unify_together(lists: &[&[Value]], budget: &Budget) -> Answer<Vec<Vec<Value>>> {
    let mut items = unify(&lists.concat(), budget)?.into_iter();
    Ok(lists.iter().map(|list| items.by_ref().take(list.len()).collect()).collect())
}

pub fn setproduct(args: &Args) -> Answer {
    let count = args.values.len();
    let factors = (0..count).map(|index| unify(args.members(index)?, args.budget));
    let factors = factors.collect::<Answer<Vec<_>>>()?;
    let size = factors.iter().fold(1_usize, |size, factor| size.saturating_mul(factor.len()));
    args.budget.spend(size.saturating_mul(count))?;
    let row = |mut number: usize| {
        let mut row = Vec::with_capacity(count);
        for factor in factors.iter().rev() {
            row.push(factor[number % factor.len()].clone());
            number /= factor.len();
        }
        Value::list(row.into_iter().rev())
    };
    let rows = (0..size).map(row);
    if args.values.iter().any(|value| matches!(value, Value::Set(_))) {
        set(rows.collect(), args.budget)
    } else {
        Ok(Value::list(rows))
    }
}
