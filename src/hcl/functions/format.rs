//! `format` and `formatlist`.

use super::arguments::{Answer, Args, INVALID, Stop, is_opaque, text_of};
use super::{arguments, convert, json, strings};
use crate::hcl::{Budget, Value};
use crate::model::UNKNOWN_PART;

/// A double says nothing of the digits after these.
const MAX_DIGITS: usize = 15;

pub fn format(args: &Args) -> Answer {
    render(&args.known(0)?, &args.values[1..], args.budget)
}

pub fn formatlist(args: &Args) -> Answer {
    let (template, values) = (args.known(0)?, &args.values[1..]);
    let mut length = None;
    for index in (1..args.values.len()).filter(|index| args.values[*index].as_items().is_some()) {
        let count = args.sequence(index)?.len();
        if *length.get_or_insert(count) != count {
            return Err(INVALID);
        }
    }
    if length.is_none() && values.iter().any(is_opaque) {
        return Err(Stop::Doubt);
    }
    let rows = (0..length.unwrap_or(1)).map(|row| {
        args.budget.spend(values.len() + template.len() / 16)?;
        let cell = |value: &Value| value.as_items().map_or(value, |items| &items[row]).clone();
        render(&template, &values.iter().map(cell).collect::<Vec<_>>(), args.budget)
    });
    Ok(Value::list(rows.collect::<Answer<Vec<_>>>()?))
}

fn render(template: &str, values: &[Value], budget: &Budget) -> Answer {
    let (mut out, mut rest) = (String::new(), template);
    let (mut next, mut used) = (0, 0);
    while let Some((text, after)) = rest.split_once('%') {
        out.push_str(text);
        if let Some(after) = after.strip_prefix('%') {
            out.push('%');
            rest = after;
            continue;
        }
        let verb;
        (verb, rest) = Verb::parse(after).ok_or(INVALID)?;
        budget.spend(1 + verb.width.max(verb.precision.unwrap_or(0)) / 16)?;
        next = verb.argument.unwrap_or(next + 1);
        used = used.max(next);
        let value = next.checked_sub(1).and_then(|index| values.get(index)).ok_or(INVALID)?;
        match verb.spell(value, budget) {
            Err(Stop::Doubt) => out.push(UNKNOWN_PART),
            text => out.push_str(&text?),
        }
    }
    if used < values.len() { Err(INVALID) } else { Ok(Value::text(out + rest)) }
}

/// What follows a `%`.
struct Verb<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    /// Counted from 1.
    argument: Option<usize>,
    letter: char,
}

impl<'a> Verb<'a> {
    fn parse(text: &'a str) -> Option<(Self, &'a str)> {
        let number = |text: &'a str| {
            let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
            Some((if digits.is_empty() { 0 } else { digits.parse().unwrap_or(usize::MAX) }, rest))
        };
        let (flags, rest) = text.split_at(text.find(|c| !"0#-+ ".contains(c))?);
        let (width, mut rest) = number(rest)?;
        let (mut precision, mut argument) = (None, None);
        if let Some((digits, after)) = rest.strip_prefix('.').and_then(number) {
            (precision, rest) = (Some(digits), after);
        }
        if let Some((index, after)) = rest.strip_prefix('[').and_then(number) {
            (argument, rest) = (Some(index), after.strip_prefix(']')?);
        }
        let letter = rest.chars().next().filter(char::is_ascii)?;
        Some((Self { flags, width, precision, argument, letter }, &rest[1..]))
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn spell(&self, value: &Value, budget: &Budget) -> Answer<String> {
        let text = match (self.letter, value) {
            ('v', Value::String(_) | Value::Partial(_)) if !self.has('#') => {
                text_of(value, budget)?.to_string()
            }
            ('v', Value::Number(number)) if !self.has('#') => {
                format!("{}{}", if *number < 0.0 { "-" } else { "" }, general(number.abs(), None))
            }
            ('v', _) => json::encode(value, budget)?,
            ('s', _) => self.cut(value, budget)?,
            ('q', _) => json::encode(&Value::text(self.cut(value, budget)?), budget)?,
            ('t', _) => return Ok(convert::bool_of(value)?.to_string()),
            ('b' | 'd' | 'o' | 'x' | 'X', _) => {
                return Ok(self.integer(arguments::whole(arguments::number_of(value, budget)?)?));
            }
            ('e' | 'E' | 'f' | 'g' | 'G', _) => {
                return self.float(arguments::number_of(value, budget)?);
            }
            _ => return Err(INVALID),
        };
        if self.width == 0 {
            return Ok(text);
        }
        let missing = self.width.saturating_sub(strings::clusters(&text, budget)?.len());
        let padding = if self.has('0') { "0" } else { " " }.repeat(missing);
        Ok(if self.has('-') { text + &padding } else { padding + &text })
    }

    fn cut(&self, value: &Value, budget: &Budget) -> Answer<String> {
        let text = text_of(value, budget)?;
        Ok(match self.precision {
            Some(length @ 1..) => {
                strings::clusters(&text, budget)?.into_iter().take(length).collect()
            }
            _ => text.to_string(),
        })
    }

    fn integer(&self, number: i64) -> String {
        let size = number.unsigned_abs();
        let (prefix, digits) = match self.letter {
            'b' => ("0b", format!("{size:b}")),
            'o' => ("0", format!("{size:o}")),
            'x' => ("0x", format!("{size:x}")),
            'X' => ("0X", format!("{size:X}")),
            _ => ("", size.to_string()),
        };
        if self.precision == Some(0) && size == 0 {
            return String::new();
        }
        let zeros = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len()));
        let prefix = if self.has('#') { prefix } else { "" };
        self.pad_number(number < 0, prefix, &(zeros + &digits), self.precision.is_none())
    }

    fn float(&self, number: f64) -> Answer<String> {
        let (size, precision) = (number.abs(), self.precision.unwrap_or(6));
        let whole_digits = if self.letter == 'f' { format!("{size:.0}").len() } else { 1 };
        // A decimal tie rounds by bits that a double lacks.
        let may_tie = (size * 1024.0).fract() != 0.0 && shortest_digits(size).ends_with('5');
        if precision.saturating_add(whole_digits) > MAX_DIGITS
            || may_tie && self.precision.is_some()
        {
            return Err(Stop::Doubt);
        }
        let digits = match self.letter {
            'f' => format!("{size:.precision$}"),
            'e' | 'E' => with_long_exponent(&format!("{size:.precision$e}")),
            _ => general(size, self.precision),
        };
        let digits = if self.letter.is_uppercase() { digits.to_uppercase() } else { digits };
        Ok(self.pad_number(number < 0.0, "", &digits, true))
    }

    fn pad_number(&self, is_negative: bool, prefix: &str, digits: &str, zeros: bool) -> String {
        let signs = [("-", is_negative), ("+", self.has('+')), (" ", self.has(' '))];
        let sign = signs.into_iter().find(|(_, applies)| *applies).map_or("", |(sign, _)| sign);
        let missing = self.width.saturating_sub(sign.len() + prefix.len() + digits.len());
        if self.has('-') {
            [sign, prefix, digits, &" ".repeat(missing)].concat()
        } else if zeros && self.has('0') {
            [sign, prefix, &"0".repeat(missing), digits].concat()
        } else {
            [&" ".repeat(missing), sign, prefix, digits].concat()
        }
    }
}

fn shortest_digits(size: f64) -> String {
    format!("{size:e}").chars().take_while(|c| *c != 'e').collect()
}

/// Go's `%g`, for a number that is not negative.
fn general(size: f64, precision: Option<usize>) -> String {
    let precision = precision.map(|digits| digits.max(1));
    let rounded = precision.and_then(|digits| format!("{size:.*e}", digits - 1).parse().ok());
    let size: f64 = rounded.unwrap_or(size);
    let scientific = format!("{size:e}");
    let exponent = scientific.split_once('e').and_then(|(_, power)| power.parse().ok());
    if (-4..precision.unwrap_or(6) as i64).contains(&exponent.unwrap_or(0)) {
        size.to_string()
    } else {
        with_long_exponent(&scientific)
    }
}

/// `1e6` becomes `1e+06`.
fn with_long_exponent(scientific: &str) -> String {
    let (mantissa, power) = scientific.split_once('e').unwrap_or((scientific, "0"));
    format!("{mantissa}e{:+03}", power.parse::<i32>().unwrap_or(0))
}
