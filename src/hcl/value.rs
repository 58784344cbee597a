use std::collections::BTreeMap;
use std::sync::Arc;

use crate::model::UNKNOWN_PART;

/// More alternatives than this collapse into an unknown.
const MAX_ALTERNATIVES: usize = 32;

/// From 2^53 on, a float no longer holds every integer.
pub const MAX_EXACT: f64 = 9_007_199_254_740_992.0;

pub type Fields = BTreeMap<Arc<str>, Value>;

pub type Outcome = Result<Value, Fault>;

/// Why an expression has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The engine would certainly reject it too, so `try` moves on.
    Invalid,
    /// The budget ran out.
    Limit,
}

/// What is known about a value without running anything. Collections may hold any variant.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Unknown,
    Null,
    Bool(bool),
    Number(f64),
    String(Arc<str>),
    /// A string in which each [`UNKNOWN_PART`] stands for any text.
    Partial(Arc<str>),
    /// A list or tuple.
    List(Arc<Vec<Value>>),
    /// In the engine's order, each element once.
    Set(Arc<Vec<Value>>),
    /// A map or object.
    Object(Arc<Fields>),
    /// An object that has these fields, and may have others.
    Open(Arc<Fields>),
    /// One of two or more values, by a condition that is unknown. None of them is a `OneOf`.
    OneOf(Arc<[Value]>),
}

impl Value {
    /// A string, which is partial if it holds an unknown part.
    pub fn text(text: impl AsRef<str>) -> Self {
        let text = text.as_ref();
        if !text.contains(UNKNOWN_PART) {
            Self::String(text.into())
        } else if text.chars().all(|c| c == UNKNOWN_PART) {
            Self::Unknown
        } else {
            Self::Partial(text.into())
        }
    }

    /// A number as it was written, unless a float has rounded it.
    pub fn written_number(number: f64) -> Self {
        if number.abs() < MAX_EXACT { Self::Number(number) } else { Self::Unknown }
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(Arc::new(items.into_iter().collect()))
    }

    pub fn object<K: Into<Arc<str>>>(fields: impl IntoIterator<Item = (K, Self)>) -> Self {
        Self::Object(Arc::new(fields.into_iter().map(|(key, value)| (key.into(), value)).collect()))
    }

    /// An object, which with `is_open` may have other fields too.
    pub fn from_fields(fields: Fields, is_open: bool) -> Self {
        if is_open { Self::Open(Arc::new(fields)) } else { Self::Object(Arc::new(fields)) }
    }

    /// Any one of `values`.
    pub fn one_of(values: impl IntoIterator<Item = Self>) -> Self {
        let mut distinct: Vec<Self> = Vec::new();
        for value in values {
            for alternative in value.alternatives() {
                if !distinct.iter().any(|kept| kept.is_plainly(alternative)) {
                    distinct.push(alternative.clone());
                }
            }
            if distinct.len() > MAX_ALTERNATIVES {
                return Self::Unknown;
            }
        }
        match distinct.as_slice() {
            [] => Self::Unknown,
            [only] => only.clone(),
            _ => Self::OneOf(distinct.into()),
        }
    }

    /// Equality that never walks a collection, whose shared parts could make that very slow.
    fn is_plainly(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::List(a), Self::List(b)) | (Self::Set(a), Self::Set(b)) => Arc::ptr_eq(a, b),
            (Self::Object(a), Self::Object(b)) | (Self::Open(a), Self::Open(b)) => {
                Arc::ptr_eq(a, b)
            }
            _ => self == other,
        }
    }

    /// The values that this may be: itself, unless it is a `OneOf`.
    pub fn alternatives(&self) -> &[Self] {
        match self {
            Self::OneOf(values) => values,
            value => std::slice::from_ref(value),
        }
    }

    /// The text of a string, number or bool, with [`UNKNOWN_PART`] for what is not known.
    pub fn to_text(&self) -> Option<Arc<str>> {
        match self {
            Self::String(text) | Self::Partial(text) => Some(text.clone()),
            Self::Bool(flag) => Some(flag.to_string().into()),
            Self::Number(number) => Some((number + 0.0).to_string().into()),
            Self::Unknown | Self::OneOf(_) => Some(UNKNOWN_PART.to_string().into()),
            _ => None,
        }
    }

    /// The text of each alternative that has one.
    pub fn possible_texts(&self) -> impl Iterator<Item = Arc<str>> {
        self.alternatives().iter().filter_map(Self::to_text)
    }

    /// The elements of each alternative. An unknown stands for those of one that is no list or set.
    pub fn possible_items(&self) -> impl Iterator<Item = &Self> {
        self.alternatives().iter().flat_map(|list| list.as_items().unwrap_or(&[Self::Unknown]))
    }

    /// A known number, converting a string as the engine does.
    pub fn to_number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::String(text) => text.parse().ok().filter(|number: &f64| number.is_finite()),
            _ => None,
        }
    }

    /// A known bool, converting a string as the engine does.
    pub fn to_bool(&self) -> Option<bool> {
        match self {
            Self::Bool(flag) => Some(*flag),
            Self::String(text) => match &**text {
                "true" | "1" => Some(true),
                "false" | "0" => Some(false),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// The elements of a list or set.
    pub fn as_items(&self) -> Option<&[Self]> {
        match self {
            Self::List(items) | Self::Set(items) => Some(items),
            _ => None,
        }
    }

    /// The known fields of an object, open or not.
    pub fn as_fields(&self) -> Option<&Fields> {
        match self {
            Self::Object(fields) | Self::Open(fields) => Some(fields),
            _ => None,
        }
    }

    /// A known field that is not null.
    pub fn field(&self, name: &str) -> Option<&Self> {
        self.as_fields()?.get(name).filter(|value| !matches!(value, Self::Null))
    }

    /// The value as a condition; `None` when it may be either.
    pub fn truth(&self) -> Result<Option<bool>, Fault> {
        let truth = self.alternatives()[0].to_bool();
        match self {
            Self::OneOf(all) => Ok(truth.filter(|_| all.iter().all(|one| one.to_bool() == truth))),
            value if value.is_uncertain() => Ok(None),
            _ => truth.map(Some).ok_or(Fault::Invalid),
        }
    }

    /// The keys and values that `for` visits. One unknown pair stands for all that are not known.
    pub fn entries(&self) -> Option<Vec<(Self, Self)>> {
        let mut entries = match self {
            Self::List(items) => {
                (0..).map(f64::from).map(Self::Number).zip(items.iter().cloned()).collect()
            }
            Self::Set(items) => items.iter().map(|item| (item.clone(), item.clone())).collect(),
            Self::Object(fields) | Self::Open(fields) => fields
                .iter()
                .map(|(key, value)| (Self::String(key.clone()), value.clone()))
                .collect(),
            Self::Unknown => Vec::new(),
            _ => return None,
        };
        entries.extend(self.is_uncertain().then_some((Self::Unknown, Self::Unknown)));
        Some(entries)
    }

    /// The elements, field values or alternatives directly inside this value.
    pub fn children(&self) -> impl Iterator<Item = &Self> {
        let items = match self {
            Self::OneOf(alternatives) => alternatives,
            value => value.as_items().unwrap_or_default(),
        };
        items.iter().chain(self.as_fields().into_iter().flat_map(Fields::values))
    }

    /// Whether this level of the value is in doubt. Its elements are not looked at.
    pub fn is_uncertain(&self) -> bool {
        matches!(self, Self::Unknown | Self::Partial(_) | Self::Open(_) | Self::OneOf(_))
    }
}
