//! From the arguments of one block to the identity of what it makes or looks up.

use std::sync::Arc;

use super::vocabulary::{self, canonical, is_place, is_tagged, key_rank};
use super::{Identity, Key};
use crate::hcl::syntax::{Attribute, Block, Body, Expr, Name};
use crate::hcl::{Bindings, Fields, Scope, Value, evaluate_attributes};
use crate::model::UNKNOWN_PART;

/// Settings and their texts.
pub type Place = Vec<(Name, Arc<str>)>;

/// Marks the name within [`id_of`]. It is a private-use character.
const ID_OF: char = '\u{E001}';

const PARAMETER: &str = "aws_ssm_parameter";

/// Stands for the id or ARN of the object with this name. To a function, most of it is unknown.
fn id_of(name: &str) -> Value {
    Value::text(format!("{UNKNOWN_PART}{ID_OF}{name}{ID_OF}{UNKNOWN_PART}"))
}

fn name_in_id(text: &str) -> Option<&str> {
    text.trim_matches(UNKNOWN_PART).strip_prefix(ID_OF)?.strip_suffix(ID_OF)
}

/// A `resource` or `data` block with only what names and places its object; `None` if nothing does.
pub fn trimmed(mut block: Block) -> Option<Block> {
    let block_type = block.labels.first()?.clone();
    let is_nested = |name: &str| match name {
        "metadata" => block_type.starts_with("kubernetes_"),
        "filter" | "tags" => is_tagged(&block_type),
        _ => false,
    };
    let names = |name: &str| is_nested(name) || key_rank(&block_type, name).is_some();
    if block_type == "aws_route53_zone" && block.kind == "resource" {
        say_if_private(&mut block);
    }
    let body = &mut block.body;
    body.blocks.retain(|inner| is_nested(&inner.kind));
    if body.blocks.is_empty() && !body.attributes.iter().any(|it| names(&it.name)) {
        return None;
    }
    body.attributes.retain(|attribute| match attribute.name.as_str() {
        "count" | "for_each" | "provider" => true,
        // Azure's names are often built from the location of another block.
        "location" => true,
        "type" | "value" => block_type == PARAMETER,
        name => names(name) || is_place(name),
    });
    body.attributes.shrink_to_fit();
    body.blocks.shrink_to_fit();
    Some(block)
}

/// A public and a private zone often share a name. Gives a zone the argument that its readers have.
fn say_if_private(zone: &mut Block) {
    if zone.body.blocks_of("dynamic").next().is_none() && zone.body.attribute("vpc").is_none() {
        let value = Expr::Literal(Value::Bool(zone.body.blocks_of("vpc").next().is_some()));
        zone.body.attributes.push(Attribute {
            name: "private_zone".into(),
            line: zone.line,
            value,
        });
    }
}

/// The evaluated arguments of one instance of a block, or of a call of a remote module.
pub struct Arguments<'a> {
    block_type: &'a str,
    fields: Fields,
    is_module: bool,
}

/// A name, and the argument or attribute that holds it.
pub struct Spelling {
    pub identity: Identity,
    pub path: Vec<String>,
    /// The block has the id of another object there, which has this name.
    pub is_by_id: bool,
}

impl<'a> Arguments<'a> {
    pub fn of_block(block: &'a Block, scope: &dyn Scope, bindings: &Bindings) -> Self {
        let is_meta = |name: &str| matches!(name, "count" | "for_each" | "provider");
        let mut fields = evaluate_attributes(&block.body, |name| !is_meta(name), scope, bindings);
        for nested in &block.body.blocks {
            let is_kept = |name: &str| matches!(name, "name" | "namespace" | "values");
            let inner = evaluate_attributes(&nested.body, is_kept, scope, bindings);
            let all = fields.entry(nested.kind.as_str().into()).or_insert(Value::list([]));
            if let Value::List(all) = all {
                Arc::make_mut(all).push(Value::Open(Arc::new(inner)));
            }
        }
        Self { block_type: &block.labels[0], fields, is_module: false }
    }

    pub fn of_call(block_type: &'a str, call: &Body, scope: &dyn Scope, bound: &Bindings) -> Self {
        let matters = |name: &str| is_place(name) || key_rank(block_type, name).is_some();
        Self::of_inputs(block_type, evaluate_attributes(call, matters, scope, bound))
    }

    pub fn of_inputs(block_type: &'a str, fields: Fields) -> Self {
        Self { block_type, fields, is_module: true }
    }

    /// The argument that names the object, and its value.
    fn key(&self) -> Option<(Vec<String>, &Value)> {
        if let Some(metadata) = self.nested("metadata").next() {
            return Some((vec!["metadata".into(), "name".into()], metadata.field("name")?));
        }
        let given = self.fields.iter().filter(|(_, value)| **value != Value::Null);
        let ranked = given.filter_map(|it| Some((key_rank(self.block_type, it.0)?, it)));
        let (_, (argument, value)) = ranked.min_by_key(|(rank, _)| *rank)?;
        Some((vec![argument.to_string()], value))
    }

    /// The nested blocks of one kind. In JSON, one alone may be an object.
    fn nested(&self, kind: &str) -> impl Iterator<Item = &Value> {
        let value = self.fields.get(kind).into_iter();
        value.flat_map(|value| value.as_items().unwrap_or(std::slice::from_ref(value)))
    }

    /// Each filter that has one value, by its name.
    fn filters(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.nested("filter").filter_map(|filter| match filter.field("values")?.as_items()? {
            [only] => Some((filter.field("name")?.as_str()?, only)),
            _ => None,
        })
    }

    /// Each tag, with the path of the argument that holds it.
    fn tags(&self) -> Vec<(&str, Vec<String>, &Value)> {
        if !is_tagged(self.block_type) {
            return Vec::new();
        }
        let mut tags = Vec::new();
        let written = self.fields.get("tags").and_then(Value::as_fields).into_iter().flatten();
        for (tag, value) in written.filter(|_| !self.is_module) {
            tags.push((&**tag, vec!["tags".into(), tag.to_string()], value));
        }
        for (filter, value) in self.filters() {
            let path = vec!["filter".into(), "values".into()];
            tags.extend(filter.strip_prefix("tag:").map(|tag| (tag, path, value)));
        }
        // The usual modules put their `name` in that tag.
        if let Some((_, name)) = self.key().filter(|_| self.is_module) {
            tags.push(("Name", vec!["tags".into(), "Name".into()], name));
        }
        tags
    }

    /// Every way in which the object can be found, the surest first. `provider` is where its
    /// provider puts objects. An unknown name gives `None`.
    pub fn spellings(&self, provider: &Place) -> Vec<Option<Spelling>> {
        let key = self.key().or_else(|| {
            let (_, value) =
                self.filters().find(|(name, _)| ["group-name", "name"].contains(name))?;
            Some((vec!["filter".into(), "values".into()], value))
        });
        let mut tags = self.tags();
        tags.sort_by_key(|(tag, ..)| *tag != "Name");
        let place = self.place(key.as_ref().map(|(path, _)| path[0].as_str()), &tags, provider);
        let spell = |tag: Option<&str>, path, value: &Value| {
            let text = value.to_text()?;
            let name = name_in_id(&text).unwrap_or(&text);
            if name.is_empty() || name.contains([UNKNOWN_PART, ID_OF, '*']) {
                return None;
            }
            let key = Key {
                noun: vocabulary::noun_of(self.block_type).into(),
                tag: tag.map(Name::from),
                name: canonical(self.block_type, name),
            };
            let provider = vocabulary::provider_of(self.block_type).into();
            let identity = Identity { key, provider, place: place.clone() };
            Some(Spelling { identity, path, is_by_id: text.contains(ID_OF) })
        };
        let by_key = key.map(|(path, value)| spell(None, path, value));
        let by_tags = tags.into_iter().map(|(tag, path, value)| spell(Some(tag), path, value));
        by_key.into_iter().chain(by_tags).collect()
    }

    fn place(
        &self,
        key: Option<&str>,
        tags: &[(&str, Vec<String>, &Value)],
        provider: &Place,
    ) -> Place {
        let mut place = Place::new();
        let mut add = |setting: &str, value: &Value| {
            let Some(text) = value.to_text() else { return };
            let text = match name_in_id(&text) {
                Some(name) => name,
                // Azure's ids end with the name.
                None if text.starts_with("/subscriptions/") && setting.ends_with("_id") => {
                    text.rsplit('/').next().unwrap_or_default()
                }
                // An id such as `vpc-0a1b` cannot be compared with a name.
                None if setting == "vpc_id" => return,
                None => &text,
            };
            place.push((setting.into(), canonical(self.block_type, text)));
        };
        for (name, value) in self.fields.iter().filter(|(name, _)| Some(&***name) != key) {
            if is_place(name) {
                add(name, value);
            }
        }
        for metadata in self.nested("metadata") {
            add("namespace", metadata.field("namespace").unwrap_or(&Value::text("default")));
        }
        for (_, value) in self.filters().filter(|(name, _)| *name == "vpc-id") {
            add("vpc_id", value);
        }
        for (tag, _, value) in tags {
            add(&format!("tag:{tag}"), value);
        }
        for (setting, text) in provider {
            if place.iter().all(|(own, _)| own != setting) {
                place.push((setting.clone(), text.clone()));
            }
        }
        if vocabulary::is_global(self.block_type) {
            place.retain(|(setting, _)| setting != "region");
        }
        place
    }

    /// The value of an SSM parameter that is not encrypted.
    pub fn plain_value(&self) -> Option<Arc<str>> {
        let kind = self.fields.get("type")?.as_str()?;
        let value = self.fields.get("value").filter(|value| !value.is_uncertain())?.to_text()?;
        let is_plain = self.block_type == PARAMETER && matches!(kind, "String" | "StringList");
        (is_plain && !self.is_module).then_some(value)
    }
}

/// What other blocks see of an object: the arguments that it was given, and an id that holds its name.
pub fn as_reference(arguments: Arguments) -> Value {
    let tags = arguments.tags();
    let by_tag = tags.iter().find(|(tag, ..)| *tag == "Name").map(|(.., value)| *value);
    let name = arguments.key().map(|(_, value)| value).or(by_tag).and_then(Value::to_text);
    let id = name.filter(|name| !name.contains([UNKNOWN_PART, ID_OF]));
    let id = id.map(|name| match arguments.block_type {
        "aws_s3_bucket" => Value::text(name),
        _ => id_of(&name),
    });
    let Arguments { block_type, mut fields, .. } = arguments;
    fields.retain(|name, value| *value != Value::Null && &**name != "value");
    if let Some(id) = id {
        let own = format!("{}_id", vocabulary::noun_of(block_type));
        fields.entry(own.into()).or_insert(id.clone());
        if block_type != "aws_s3_bucket" {
            fields.insert("arn".into(), id.clone());
        }
        fields.insert("id".into(), id);
    }
    Value::Open(Arc::new(fields))
}
