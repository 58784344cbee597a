//! `for` expressions.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Evaluator;
use crate::hcl::syntax::For;
use crate::hcl::{Fault, Outcome, Value};

/// What one turn of a `for` gives.
struct Turn {
    key: Option<Value>,
    value: Value,
    /// The condition is unknown, so the element may be left out.
    is_doubtful: bool,
}

impl Evaluator<'_> {
    pub(super) fn comprehend(&mut self, each: &For) -> Outcome {
        let collection = self.eval(&each.collection)?;
        let outcomes: Vec<_> =
            collection.alternatives().iter().map(|value| self.over(each, value)).collect();
        self.either(outcomes)
    }

    fn over(&mut self, each: &For, collection: &Value) -> Outcome {
        let mut turns = Vec::new();
        for (key, value) in collection.entries().ok_or(Fault::Invalid)? {
            turns.extend(self.turn(each, key, value)?);
        }
        let is_complete = !collection.is_uncertain();
        if each.key.is_some() {
            return gather_object(turns, each.groups, is_complete);
        }
        let has_doubt = turns.iter().any(|turn| turn.is_doubtful);
        let list = Value::list(turns.into_iter().map(|turn| turn.value));
        Ok(match (is_complete, has_doubt) {
            (true, false) => list,
            // The longest list is kept, so that whatever it names is still found.
            (true, true) => Value::one_of([list, Value::Unknown]),
            (false, _) => Value::Unknown,
        })
    }

    fn turn(&mut self, each: &For, key: Value, value: Value) -> Result<Option<Turn>, Fault> {
        let outer = self.bindings.len();
        self.bindings.extend(each.key_name.clone().map(|name| (name, key)));
        self.bindings.push((each.value_name.clone(), value));
        let turn = self.bound_turn(each);
        self.bindings.truncate(outer);
        turn
    }

    fn bound_turn(&mut self, each: &For) -> Result<Option<Turn>, Fault> {
        let is_kept = match &each.condition {
            Some(condition) => self.eval(condition)?.truth()?,
            None => Some(true),
        };
        if is_kept == Some(false) {
            return Ok(None);
        }
        let key = each.key.as_ref().map(|key| self.eval(key)).transpose()?;
        Ok(Some(Turn { key, value: self.eval(&each.value)?, is_doubtful: is_kept.is_none() }))
    }
}

fn gather_object(turns: Vec<Turn>, groups: bool, mut is_complete: bool) -> Outcome {
    let has_doubt = turns.iter().any(|turn| turn.is_doubtful);
    let mut grouped = BTreeMap::<Arc<str>, Vec<Value>>::new();
    for Turn { key, value, .. } in turns {
        match key.filter(|key| !key.is_uncertain()) {
            Some(key) => {
                grouped.entry(key.to_text().ok_or(Fault::Invalid)?).or_default().push(value)
            }
            None => is_complete = false,
        }
    }
    if !groups && !has_doubt && grouped.values().any(|values| values.len() > 1) {
        return Err(Fault::Invalid);
    }
    let join = |values| if groups { Value::list(values) } else { Value::one_of(values) };
    let fields = grouped.into_iter().map(|(key, values)| (key, join(values)));
    let object = Value::from_fields(fields.collect(), !is_complete);
    Ok(if has_doubt { Value::one_of([object, Value::Unknown]) } else { object })
}
