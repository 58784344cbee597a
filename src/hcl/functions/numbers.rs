//! Numbers are doubles here and have 512 bits in the engines, so a result that would round is a
//! doubt.

use super::arguments::{Answer, Args, INVALID, Stop, number_of};
use crate::hcl::Value;
use crate::hcl::value::MAX_EXACT;

/// The engines' own limit on `range`.
const MAX_RANGE: usize = 1024;

/// A number that the engines hold just as a double does, with room to add another.
fn exact(number: f64) -> Answer<f64> {
    let scaled = if number.fract() == 0.0 { number } else { number * 1024.0 };
    let is_exact = scaled.fract() == 0.0 && scaled.abs() < MAX_EXACT / 1024.0;
    if is_exact { Ok(number) } else { Err(Stop::Doubt) }
}

pub fn extreme(args: &Args, pick: fn(f64, f64) -> f64) -> Answer {
    let mut indices = 1..args.values.len();
    let best =
        indices.try_fold(args.number(0)?, |best, index| args.number(index).map(|n| pick(best, n)));
    best.map(Value::Number)
}

pub fn sum(args: &Args) -> Answer {
    let items = args.sequence(0)?;
    if items.is_empty() {
        return Err(INVALID);
    }
    let add = |total, item| exact(total + exact(number_of(item, args.budget)?)?);
    items.iter().try_fold(0.0, add).map(Value::Number)
}

pub fn pow(args: &Args) -> Answer {
    exact(args.number(0)?.powf(args.number(1)?)).map(Value::Number)
}

/// Known only for a power of two in base two, since the last digit depends on the platform.
pub fn log(args: &Args) -> Answer {
    let (number, base) = (args.number(0)?, args.number(1)?);
    let power = (0..=28).find(|power| base == 2.0 && f64::from(1 << power) == number);
    power.map(|power| Value::Number(f64::from(power))).ok_or(Stop::Doubt)
}

pub fn parseint(args: &Args) -> Answer {
    if matches!(args.values[0], Value::Number(_) | Value::Bool(_)) {
        return Err(INVALID);
    }
    let (text, base) = (args.known(0)?, args.whole(1)?);
    let digits = text.strip_prefix(['-', '+']).unwrap_or(&text);
    if digits.is_empty() || !(2..=62).contains(&base) {
        return Err(INVALID);
    }
    let size = digits.chars().try_fold(0.0, |size, c| {
        let offset = if base > 36 && c.is_ascii_uppercase() { 26 } else { 0 };
        let digit = c.to_digit(36).map(|digit| digit + offset).filter(|d| i64::from(*d) < base);
        digit.map(|digit| size * base as f64 + f64::from(digit)).ok_or(INVALID)
    })?;
    if size >= MAX_EXACT {
        return Err(Stop::Doubt);
    }
    Ok(Value::Number(if text.starts_with('-') { -size } else { size }))
}

pub fn range(args: &Args) -> Answer {
    let number = |index| exact(args.number(index)?);
    let count = args.values.len();
    let (start, end) = if count == 1 { (0.0, number(0)?) } else { (number(0)?, number(1)?) };
    let step = match count {
        3 => number(2)?,
        _ if end < start => -1.0,
        _ => 1.0,
    };
    if step == 0.0 && start == end {
        return Err(Stop::Doubt);
    }
    let length = ((end - start) / step).ceil();
    if (end - start) * step < 0.0 || length.abs() > MAX_RANGE as f64 {
        return Err(INVALID);
    }
    args.budget.spend(length as usize)?;
    Ok(Value::list((0..length as u32).map(|index| Value::Number(start + f64::from(index) * step))))
}
