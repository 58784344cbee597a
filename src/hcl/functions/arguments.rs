//! Takes arguments in the types that a function needs, and builds results that hold doubt.

use std::sync::Arc;

pub use super::answer::{Answer, INVALID, Stop, descend};
pub use super::compare::is_settled;
use crate::hcl::value::MAX_EXACT;
use crate::hcl::{Budget, Value};
use crate::model::UNKNOWN_PART;

/// With more doubtful elements than this, a list's possible forms are not spelled out.
const MAX_DOUBTFUL: usize = 3;

/// As many arguments as the function takes. Each accessor pays for one pass over what it gives.
pub struct Args<'a> {
    pub values: &'a [Value],
    pub budget: &'a Budget,
}

impl<'a> Args<'a> {
    /// A string, which may hold unknown parts.
    pub fn text(&self, index: usize) -> Answer<Arc<str>> {
        text_of(&self.values[index], self.budget)
    }

    /// A string with no unknown part.
    pub fn known(&self, index: usize) -> Answer<Arc<str>> {
        Some(self.text(index)?).filter(|text| !text.contains(UNKNOWN_PART)).ok_or(Stop::Doubt)
    }

    pub fn number(&self, index: usize) -> Answer<f64> {
        number_of(&self.values[index], self.budget)
    }

    pub fn whole(&self, index: usize) -> Answer<i64> {
        whole(self.number(index)?)
    }

    /// A whole number that is not negative.
    pub fn size(&self, index: usize) -> Answer<usize> {
        usize::try_from(self.whole(index)?).map_err(|_| INVALID)
    }

    /// The elements of a list or set, in any order.
    pub fn members(&self, index: usize) -> Answer<&'a [Value]> {
        let value = &self.values[index];
        let items = value.as_items().ok_or(refusal(value))?;
        self.budget.spend(items.len())?;
        Ok(items)
    }

    /// The elements of a list, or of a set whose order is known.
    pub fn sequence(&self, index: usize) -> Answer<&'a [Value]> {
        let items = self.members(index)?;
        if is_settled(&self.values[index], self.budget)? { Ok(items) } else { Err(Stop::Doubt) }
    }

    /// The elements of a list, not paid for. A set is refused.
    pub fn list(&self, index: usize) -> Answer<&'a [Value]> {
        match &self.values[index] {
            Value::List(items) => Ok(items),
            value => Err(refusal(value)),
        }
    }
}

pub fn text_of(value: &Value, budget: &Budget) -> Answer<Arc<str>> {
    let text = value.to_text().ok_or(INVALID)?;
    budget.spend_on_text(text.len())?;
    Ok(text)
}

pub fn number_of(value: &Value, budget: &Budget) -> Answer<f64> {
    match value {
        Value::Number(number) => Ok(*number),
        Value::String(_) => parse_number(&text_of(value, budget)?),
        Value::Unknown | Value::Partial(_) | Value::OneOf(_) => Err(Stop::Doubt),
        _ => Err(INVALID),
    }
}

pub fn parse_number(text: &str) -> Answer<f64> {
    let Ok(number) = text.parse::<f64>() else {
        // Go also takes a binary exponent.
        let may_parse = text.replace(['p', 'P'], "e").parse::<f64>().is_ok();
        return Err(if may_parse { Stop::Doubt } else { INVALID });
    };
    let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
    let digits = mantissa.trim_matches(['+', '-', '0', '.']).replace('.', "").len();
    let survives = digits == 0 || digits <= 15 && number.is_normal();
    if survives || number.is_finite() && number.to_string() == text {
        Ok(number)
    } else {
        Err(Stop::Doubt)
    }
}

pub fn whole(number: f64) -> Answer<i64> {
    match number {
        _ if number.fract() != 0.0 => Err(INVALID),
        _ if number.abs() >= MAX_EXACT => Err(Stop::Doubt),
        _ => Ok(number as i64),
    }
}

/// For a value that is not of the kind wanted: whether it may yet be.
pub fn refusal(value: &Value) -> Stop {
    if is_opaque(value) { Stop::Doubt } else { INVALID }
}

/// Not even its type is known.
pub fn is_opaque(value: &Value) -> bool {
    matches!(value, Value::Unknown | Value::OneOf(_))
}

pub fn truth(known: Option<bool>) -> Value {
    known.map_or(Value::Unknown, Value::Bool)
}

/// `value` when `is_sure`; otherwise it or anything else.
pub fn likely(value: Value, is_sure: bool) -> Value {
    if is_sure { value } else { Value::one_of([value, Value::Unknown]) }
}

/// Each list that `items` could leave, where one marked `false` may be dropped.
pub fn survivors(
    items: &[(Value, bool)],
    budget: &Budget,
    build: impl Fn(Vec<Value>) -> Answer,
) -> Answer {
    let doubtful = items.iter().filter(|(_, stays)| !stays).count();
    if doubtful > MAX_DOUBTFUL {
        return Ok(likely(build(items.iter().map(|(item, _)| item.clone()).collect())?, false));
    }
    budget.spend(items.len() << doubtful)?;
    let forms = (0..1_usize << doubtful).map(|dropped| {
        let mut bits = (0..).map(|bit| dropped >> bit & 1 == 0);
        let kept = items.iter().filter(|(_, stays)| *stays || bits.next() == Some(true));
        build(kept.map(|(item, _)| item.clone()).collect())
    });
    Ok(Value::one_of(forms.collect::<Answer<Vec<_>>>()?))
}
