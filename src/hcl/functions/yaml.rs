//! `yamldecode` and `yamlencode`, in the engines' own dialect.

use super::arguments;
use super::arguments::{Answer, Args, INVALID, Stop, descend, is_settled, likely};
use crate::hcl::{Budget, Fields, Value};
use crate::model::UNKNOWN_PART;
use crate::yaml::{self, Kind, Node, Rules};

/// Stands for an unknown part while parsing, since YAML forbids that character.
const STAND_IN: char = '\u{F8FE}';

/// The encoder folds quoted text at a space past this column.
const FOLD_COLUMN: usize = 80;

pub fn yamldecode(args: &Args) -> Answer {
    let text = args.text(0)?;
    let is_known = !text.contains(UNKNOWN_PART);
    args.budget.spend(text.matches([',', ':', '[', '-', '?']).count())?;
    let says_nothing = |line: &str| line.trim().is_empty() || line.trim_start().starts_with('#');
    if is_known && text.lines().all(says_nothing) {
        return Err(INVALID);
    }
    let rules = Rules { repeated_keys: true, later_documents: false };
    let parsed = yaml::parse(&text.replace(UNKNOWN_PART, &STAND_IN.to_string()), rules);
    // The engines' parser may take what this one refuses.
    match decode(&parsed.map_err(|_| Stop::Doubt)?, args.budget) {
        Err(INVALID) if !is_known => Err(Stop::Doubt),
        value => Ok(likely(value?, is_known && !may_be_refused(&text))),
    }
}

/// The engines refuse an empty second document and a list of merges, which the parser takes.
fn may_be_refused(text: &str) -> bool {
    let merges_list = |rest: &str| rest.trim_start().starts_with(['[', '-']);
    text.trim_end().ends_with("\n---") || text.split("<<:").skip(1).any(merges_list)
}

fn decode(node: &Node, budget: &Budget) -> Answer {
    budget.spend(1)?;
    let tag = node.tag.as_deref();
    if tag.is_some_and(|tag| !tag.starts_with("!!") && tag != "!") {
        return Err(INVALID);
    }
    match &node.kind {
        Kind::Scalar { text, plain } => {
            budget.spend_on_text(text.len())?;
            Ok(match tag {
                _ if text.contains(STAND_IN) => {
                    Value::text(text.replace(STAND_IN, &UNKNOWN_PART.to_string()))
                }
                None if *plain => resolve(node, text),
                None | Some("!!str") => Value::text(text),
                Some(_) => Value::Unknown,
            })
        }
        Kind::List(items) => {
            let items = items.iter().map(|item| decode(item, budget));
            Ok(Value::list(items.collect::<Answer<Vec<_>>>()?))
        }
        Kind::Map(entries) => {
            let (mut fields, mut is_open) = (Fields::new(), false);
            for entry in entries.iter() {
                let key = decode(&entry.key, budget)?.to_text().ok_or(INVALID)?;
                if key.contains(UNKNOWN_PART) {
                    is_open = true;
                } else {
                    fields.insert(key, decode(&entry.value, budget)?);
                }
            }
            Ok(Value::from_fields(fields, is_open))
        }
    }
}

/// The value of an unquoted scalar.
fn resolve(node: &Node, text: &str) -> Value {
    let in_radix = |prefix, radix| {
        let digits = text.strip_prefix(prefix)?;
        let is_number = !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix));
        let number = u32::from_str_radix(digits, radix).map(f64::from);
        is_number.then(|| number.map_or(Value::Unknown, Value::Number))
    };
    let is_decimal = text.chars().all(|c| c.is_ascii_digit() || "+-.eE".contains(c));
    match text {
        _ if node.is_null() => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Value::Bool(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Value::Bool(false),
        _ if is_decimal && text.parse::<f64>().is_ok() => {
            arguments::parse_number(text).map_or(Value::Unknown, Value::Number)
        }
        _ if [".inf", "+.inf", "-.inf", ".nan"].contains(&&*text.to_lowercase()) => Value::Unknown,
        _ => (node.as_bool().map(Value::Bool))
            .or_else(|| in_radix("0x", 16).or_else(|| in_radix("0o", 8)))
            .or_else(|| timestamp(text))
            .unwrap_or_else(|| Value::text(text)),
    }
}

/// The engines rewrite a date in RFC 3339 form.
fn timestamp(text: &str) -> Option<Value> {
    let (date, time) = text.split_once(['T', 't', ' ']).unwrap_or((text, ""));
    let parts = date.split('-').map(|part| part.parse::<u16>().ok()).collect::<Option<Vec<_>>>()?;
    let &[year, month, day] = &parts[..] else { return None };
    let is_plain_day = time.is_empty() && (1..=12).contains(&month) && (1..=28).contains(&day);
    if date.find('-') != Some(4) {
        return None;
    }
    let midnight = format!("{year:04}-{month:02}-{day:02}T00:00:00Z");
    Some(if is_plain_day { Value::text(midnight) } else { Value::Unknown })
}

pub fn yamlencode(args: &Args) -> Answer {
    let value = &args.values[0];
    let mut writer = Writer { out: String::new(), budget: args.budget };
    writer.value(value, 0, 0)?;
    let is_plain = matches!(value, Value::Null | Value::Bool(_) | Value::Number(_));
    Ok(Value::text(writer.out + if is_plain { "...\n" } else { "" }))
}

struct Writer<'a> {
    out: String,
    budget: &'a Budget,
}

impl Writer<'_> {
    fn push(&mut self, indent: usize, text: &str) -> Answer<()> {
        self.budget.spend(1 + (indent + text.len()) / 16)?;
        if self.out.ends_with('\n') && text != "\n" {
            self.out.push_str(&" ".repeat(indent));
        }
        self.out.push_str(text);
        Ok(())
    }

    /// Writes `value` from where the last line stands, through its last line break.
    fn value(&mut self, value: &Value, indent: usize, depth: usize) -> Answer<()> {
        let depth = descend(depth, self.budget)?;
        let follows_key = self.out.ends_with(':');
        let space = if follows_key { " " } else { "" };
        let line = match value {
            Value::List(items) | Value::Set(items) if items.is_empty() => "[]".into(),
            Value::Object(fields) if fields.is_empty() => "{}".into(),
            Value::List(items) | Value::Set(items) if is_settled(value, self.budget)? => {
                self.out.extend(follows_key.then_some('\n'));
                let indent = if follows_key { indent - 2 } else { indent };
                return items.iter().try_for_each(|item| {
                    self.push(indent, "- ")?;
                    self.value(item, indent + 2, depth)
                });
            }
            Value::Object(fields) => {
                self.out.extend(follows_key.then_some('\n'));
                return fields.iter().try_for_each(|(key, field)| {
                    let key = quote(key).filter(|key| key.len() <= 128).ok_or(Stop::Doubt)?;
                    self.push(indent, &format!("{key}:"))?;
                    self.value(field, indent + 2, depth)
                });
            }
            Value::String(text) if is_simple_block(text) => {
                let strip = if text.ends_with('\n') { "" } else { "-" };
                self.push(0, &format!("{space}|{strip}\n"))?;
                return text
                    .lines()
                    .try_for_each(|line| self.push(indent.max(2), &format!("{line}\n")));
            }
            Value::String(text) => {
                let column = self.out.rsplit('\n').next().map_or(0, str::len);
                let stays_whole = |quoted: &String| {
                    quoted.rfind(' ').is_none_or(|space| column + space + 1 < FOLD_COLUMN)
                };
                self.budget.spend_on_text(text.len())?;
                quote(text).filter(stays_whole).unwrap_or_else(|| UNKNOWN_PART.into())
            }
            Value::Null => "null".into(),
            Value::Bool(_) | Value::Number(_) => value.to_text().unwrap_or_default().to_string(),
            _ => return self.push(0, &format!("{UNKNOWN_PART}\n")),
        };
        self.push(0, &format!("{space}{line}\n"))
    }
}

/// `None` for text with characters whose escapes are not worked out here.
fn quote(text: &str) -> Option<String> {
    let is_plain = |c| matches!(c, '\t' | ' '..='~' | '\u{A1}'..'\u{2028}');
    text.chars().all(is_plain).then(|| serde_json::Value::from(text).to_string())
}

/// Several lines that a literal block holds with no indicator but that of its last line break.
fn is_simple_block(text: &str) -> bool {
    text.contains('\n')
        && text.chars().all(|c| matches!(c, '\n' | ' '..='~'))
        && !text.starts_with([' ', '\n'])
        && !text.ends_with("\n\n")
        && text.lines().all(|line| !line.ends_with(' '))
}
