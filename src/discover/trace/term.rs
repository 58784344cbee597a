//! What an expression stands for, in a form that two trees can compare.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, Hasher, RandomState};
use std::sync::{Arc, LazyLock};

use crate::hcl::Value;
use crate::hcl::syntax::Name;

pub type Digest = u64;

/// Digests never leave the process, so a random key keeps anyone from crafting two that are equal.
static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);

fn digest(label: &str, text: &[u8], parts: impl IntoIterator<Item = Digest>) -> Digest {
    let mut hasher = KEY.build_hasher();
    hasher.write_u64((label.len() as u64) << 32 | text.len() as u64);
    hasher.write(label.as_bytes());
    hasher.write(text);
    parts.into_iter().for_each(|part| hasher.write_u64(part));
    hasher.finish()
}

/// Two terms with one digest have one value, whatever the cloud and the environment hold.
///
/// An object keeps a term for each field, so that a reference to one field leaves the others out.
#[derive(Clone)]
pub struct Term(Arc<Node>);

#[derive(Clone, Default)]
struct Node {
    digest: Digest,
    /// Two terms with one shape have one type.
    shape: Digest,
    form: Form,
    value: Option<Value>,
    /// It is a map or a list, whose elements have one type.
    is_typed: bool,
    /// Its value is not the whole truth: `path.module` has several spellings, and a text may be
    /// marked as sensitive.
    is_approximate: bool,
    /// The labels of the `data` and `dependency` blocks that it draws on.
    sources: Option<Arc<BTreeSet<Name>>>,
}

#[derive(Clone, Default)]
pub enum Form {
    #[default]
    Opaque,
    /// The engine surely rejects it, so `try` moves on.
    Invalid,
    Object(BTreeMap<Arc<str>, Term>),
    List(Vec<Term>),
    /// Merged objects, not all of which are known. The last wins, unless the merge is deep.
    Layers {
        layers: Vec<Term>,
        is_deep: bool,
    },
}

impl Term {
    /// The result of the operation `label`, of which nothing else is known.
    pub fn opaque<'a>(label: &str, operands: impl IntoIterator<Item = &'a Self>) -> Self {
        let (mut sources, mut is_approximate) = (None, false);
        let digests = operands.into_iter().map(|operand| {
            unite(&mut sources, &operand.0.sources);
            is_approximate |= operand.0.is_approximate;
            operand.0.digest
        });
        let digest = digest(label, &[], digests);
        Self(Arc::new(Node { digest, shape: digest, is_approximate, sources, ..Node::default() }))
    }

    /// The result of the function `name`, of which nothing else is known.
    pub fn call<'a>(name: &str, args: impl IntoIterator<Item = &'a Self>) -> Self {
        Self::opaque(&format!("call {name}"), args)
    }

    /// Stands for `bytes`, such as a file's content id.
    pub fn atom(label: &str, bytes: impl AsRef<[u8]>) -> Self {
        let digest = digest(label, bytes.as_ref(), [0]);
        Self::leaf(digest, digest, None)
    }

    fn leaf(digest: Digest, shape: Digest, value: Option<Value>) -> Self {
        Self(Arc::new(Node { digest, shape, value, ..Node::default() }))
    }

    pub fn invalid(cause: &Self) -> Self {
        Self::opaque("invalid", [cause]).edited(|node| node.form = Form::Invalid)
    }

    // The four scalars have the shapes 1 to 4.
    pub fn text(text: &str) -> Self {
        Self::leaf(digest("", text.as_bytes(), []), 1, Some(Value::String(text.into())))
    }

    pub fn flag(flag: bool) -> Self {
        Self::leaf(digest("bool", &[], [flag.into()]), 2, Some(Value::Bool(flag)))
    }

    pub fn number(number: f64) -> Self {
        Self::leaf(digest("number", &[], [number.to_bits()]), 3, Some(Value::Number(number)))
    }

    pub fn null() -> Self {
        Self::leaf(0, 4, Some(Value::Null))
    }

    /// A value as it is written. `origin` must differ wherever an unknown part of it may.
    pub fn of(value: &Value, origin: &Self) -> Self {
        let of = |value| Self::of(value, origin);
        match value {
            Value::Null => Self::null(),
            Value::Bool(flag) => Self::flag(*flag),
            Value::Number(number) => Self::number(*number),
            Value::String(text) => Self::text(text),
            Value::List(items) => Self::list(items.iter().map(of).collect()),
            Value::Object(fields) => {
                Self::object(fields.iter().map(|(name, field)| (name.clone(), of(field))).collect())
            }
            Value::Partial(text) => Self::opaque("partial", [&Self::text(text), origin]),
            Value::Open(fields) => {
                Self::opaque("open", [&of(&Value::Object(fields.clone())), origin])
            }
            Value::Set(_) | Value::OneOf(_) | Value::Unknown => {
                let children: Vec<_> = value.children().map(of).collect();
                Self::opaque("unknown", children.iter().chain([origin]))
            }
        }
    }

    pub fn object(fields: BTreeMap<Arc<str>, Self>) -> Self {
        let names = digest("names", &[], fields.keys().map(|name| digest("", name.as_bytes(), [])));
        let values =
            fields.iter().map(|(name, field)| Some((name.clone(), field.value()?.clone())));
        let value = values.collect::<Option<_>>().map(|fields| Value::Object(Arc::new(fields)));
        let shapes = fields.values().map(|field| field.0.shape);
        let shape = digest("shapes", &[], shapes.chain([names]));
        Self::opaque("object", fields.values()).edited(|node| {
            node.digest = digest("named", &[], [node.digest, names]);
            (node.shape, node.value, node.form) = (shape, value, Form::Object(fields));
        })
    }

    pub fn list(items: Vec<Self>) -> Self {
        let values = items.iter().map(|item| item.value().cloned());
        let value = values.collect::<Option<Vec<_>>>().map(Value::list);
        let shape = digest("shapes of items", &[], items.iter().map(|item| item.0.shape));
        Self::opaque("list", &items)
            .edited(|node| (node.shape, node.value, node.form) = (shape, value, Form::List(items)))
    }

    /// `layers` merged, as by `merge` or by Terragrunt's `include`.
    pub fn merged(mut layers: Vec<Self>, is_deep: bool) -> Self {
        layers.retain(|layer| layer.value() != Some(&Value::Null));
        let objects: Option<Vec<_>> = layers.iter().map(Self::fields).collect();
        if let Some(objects) = objects.filter(|_| !is_deep) {
            let fields = objects.into_iter().flatten();
            return Self::object(fields.map(|(name, it)| (name.clone(), it.clone())).collect());
        }
        Self::opaque(if is_deep { "deep merge" } else { "merge" }, &layers)
            .edited(|node| node.form = Form::Layers { layers, is_deep })
    }

    /// The same fields or items in a collection of the type `kind`.
    pub fn typed(self, kind: &Self) -> Self {
        self.edited(|node| {
            node.digest = digest("typed", &[], [node.digest, kind.0.digest]);
            node.is_typed = true;
            node.shape = digest("typed", &[], [node.shape, kind.0.digest]);
        })
    }

    /// This collection with its elements brought to one type; `None` if the engine may find none.
    pub fn unified(&self, kind: &Self) -> Option<Self> {
        let items: Vec<_> = match self.form() {
            Form::Object(fields) => fields.values().collect(),
            Form::List(items) => items.iter().collect(),
            _ => return None,
        };
        if items.windows(2).all(|pair| pair[0].has_shape_of(pair[1])) {
            return Some(self.clone().typed(kind));
        }
        let are_flat = !items.iter().any(|item| item.is_collection());
        are_flat.then(|| Self::opaque("unified", [self, kind]))
    }

    /// This result with its value. A string, number or bool then no longer says how it was made.
    pub fn known_as(self, value: Value) -> Self {
        match value {
            Value::String(_) | Value::Number(_) | Value::Bool(_) if !self.0.is_approximate => {
                Self::of(&value, &self)
            }
            _ => self.with_value(value),
        }
    }

    pub fn with_value(self, value: Value) -> Self {
        self.edited(|node| node.value = Some(value))
    }

    pub fn approximate(self) -> Self {
        self.edited(|node| node.is_approximate = true)
    }

    pub fn drawing_on(self, label: &str) -> Self {
        let own = Some(Arc::new(BTreeSet::from([label.into()])));
        self.edited(|node| unite(&mut node.sources, &own))
    }

    fn edited(mut self, edit: impl FnOnce(&mut Node)) -> Self {
        edit(Arc::make_mut(&mut self.0));
        self
    }

    pub fn digest(&self) -> Digest {
        self.0.digest
    }

    pub fn shape(&self) -> Self {
        Self::atom("shape", self.0.shape.to_le_bytes())
    }

    /// Stands for this term, and draws on none of its sources.
    pub fn sealed(&self) -> Self {
        Self::leaf(self.0.digest, self.0.digest, None)
    }

    pub fn has_shape_of(&self, other: &Self) -> bool {
        self.0.shape == other.0.shape
    }

    pub fn form(&self) -> &Form {
        &self.0.form
    }

    pub fn value(&self) -> Option<&Value> {
        self.0.value.as_ref()
    }

    pub fn as_str(&self) -> Option<&str> {
        self.value()?.as_str()
    }

    pub fn is_invalid(&self) -> bool {
        matches!(self.0.form, Form::Invalid)
    }

    pub fn is_typed(&self) -> bool {
        self.0.is_typed
    }

    pub fn is_approximate(&self) -> bool {
        self.0.is_approximate
    }

    pub fn is_collection(&self) -> bool {
        matches!(self.0.form, Form::Object(_) | Form::List(_))
    }

    /// How many fields or items it has, where that is known.
    pub fn size(&self) -> usize {
        match &self.0.form {
            Form::Object(fields) => fields.len(),
            Form::List(items) | Form::Layers { layers: items, .. } => items.len(),
            Form::Opaque | Form::Invalid => 0,
        }
    }

    pub fn fields(&self) -> Option<&BTreeMap<Arc<str>, Self>> {
        match &self.0.form {
            Form::Object(fields) => Some(fields),
            _ => None,
        }
    }

    pub fn sources(&self) -> impl Iterator<Item = &Name> {
        self.0.sources.iter().flat_map(|sources| sources.iter())
    }

    /// `self[key]`.
    pub fn at(&self, key: &Self) -> Self {
        let unknown = || Self::opaque("index", [self, key]);
        let Some(name) = key.value().and_then(Value::to_text) else { return unknown() };
        let position = || name.parse::<usize>().ok();
        let found = match (&self.0.form, self.value()) {
            (Form::Object(fields), _) => fields.get(&name).cloned(),
            (Form::List(items), _) => position().and_then(|at| items.get(at)).cloned(),
            (Form::Layers { layers, is_deep }, _) => in_layers(layers, *is_deep, key),
            (Form::Invalid, _) => None,
            (Form::Opaque, None) => Some(unknown()),
            (Form::Opaque, Some(value)) => {
                let item = match value {
                    Value::Object(fields) => fields.get(&name),
                    Value::List(items) => position().and_then(|at| items.get(at)),
                    _ => None,
                };
                item.map(|item| unknown().known_as(item.clone()))
            }
        };
        found.unwrap_or_else(|| Self::invalid(&unknown()))
    }

    /// The keys and values that `for` visits, if they are known.
    pub fn entries(&self) -> Option<Vec<(Self, Self)>> {
        let numbered = |count: usize| (0..count).map(|at| Self::number(at as f64)).collect();
        let keys: Vec<_> = match (&self.0.form, self.value()) {
            (Form::Object(fields), _) => fields.keys().map(|name| Self::text(name)).collect(),
            (Form::List(items), _) => numbered(items.len()),
            _ if self.0.is_approximate => return None,
            (_, Some(Value::Object(fields))) => fields.keys().map(|it| Self::text(it)).collect(),
            (_, Some(Value::List(items))) => numbered(items.len()),
            (_, Some(Value::Set(items))) => {
                let texts = items.iter().map(|item| item.as_str().map(Self::text));
                return texts.map(|text| text.map(|text| (text.clone(), text))).collect();
            }
            _ => return None,
        };
        Some(keys.into_iter().map(|key| (key.clone(), self.at(&key))).collect())
    }
}

fn in_layers(layers: &[Term], is_deep: bool, key: &Term) -> Option<Term> {
    let mut found = Vec::new();
    for layer in layers.iter().rev() {
        let field = layer.at(key);
        if field.is_invalid() {
            continue;
        }
        found.push(field);
        if layer.fields().is_some() && !is_deep {
            break;
        }
    }
    match found.len() {
        0 | 1 => found.pop(),
        _ => Some(Term::opaque(if is_deep { "all of" } else { "first of" }, &found)),
    }
}

fn unite(into: &mut Option<Arc<BTreeSet<Name>>>, more: &Option<Arc<BTreeSet<Name>>>) {
    match (&mut *into, more) {
        (Some(own), Some(more)) if !more.is_subset(own) => {
            Arc::make_mut(own).extend(more.iter().cloned());
        }
        (None, Some(_)) => into.clone_from(more),
        _ => {}
    }
}
