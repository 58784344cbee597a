//! Gives the YAML tree to serde, with errors that name the line and the nearest right word.
//!
//! A key that holds null counts as absent, one value stands for a list of it, and any scalar can
//! be read as text, just as it is spelled.

use std::iter::once;

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde::{Deserialize, forward_to_deserialize_any};

use super::document::{Read, YamlFile};
use super::written::{LINE_OF_TEXT, from_serde};
use crate::diagnostic::Diagnostic;
use crate::yaml::{Entry, Node};

/// A setting that is written either as a map or in a shorter form.
#[derive(Deserialize)]
pub(super) enum MapOr<M, S> {
    Map(M),
    Short(S),
}

pub(super) fn deserialize<T: DeserializeOwned>(file: &YamlFile, node: &Node) -> Read<T> {
    let value = T::deserialize(NodeReader { file, node, key: "", is_item: false });
    value.map_err(|Error(fault)| Box::new(fault.in_file(&file.path)))
}

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct Error(#[from] Box<Diagnostic>);

impl de::Error for Error {
    fn custom<T: std::fmt::Display>(text: T) -> Self {
        Self(Box::new(from_serde(text.to_string())))
    }

    fn missing_field(key: &'static str) -> Self {
        Self(Box::new(from_serde(format!("this entry has no `{key}`")).remedy("add that key")))
    }
}

#[derive(Clone, Copy)]
struct NodeReader<'a> {
    file: &'a YamlFile,
    node: &'a Node,
    /// The nearest key above the node; empty for the whole file.
    key: &'a str,
    is_item: bool,
}

impl<'a> NodeReader<'a> {
    /// The node's name in an error about its keys.
    fn name(self) -> String {
        match self.key {
            "" => "the file".into(),
            key if self.is_item => format!("an entry of `{key}`"),
            key => format!("`{key}`"),
        }
    }

    fn mismatch(self, expected: &str) -> Error {
        self.file.mismatch(self.node, self.key, expected).into()
    }

    /// An error that has no line yet gets that of the map.
    fn visit_entries<'de, V: Visitor<'de>>(
        self,
        entries: impl Iterator<Item = &'a Entry>,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let pairs = entries.map(|entry| {
            (&*entry.name, Self { node: &entry.value, key: &entry.name, is_item: false, ..self })
        });
        visitor.visit_map(MapDeserializer::new(pairs)).map_err(|Error(mut fault)| {
            fault.line.get_or_insert(self.node.line);
            Error(fault)
        })
    }
}

impl IntoDeserializer<'_, Error> for NodeReader<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for NodeReader<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_string(self.file.written(self.node, self.key)?.text)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_bool(self.node.as_bool().ok_or_else(|| self.mismatch("true or false"))?)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let number = self.node.as_integer().and_then(|number| u64::try_from(number).ok());
        visitor.visit_u64(number.ok_or_else(|| self.mismatch("a whole number"))?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let nodes = self.node.as_list().unwrap_or(std::slice::from_ref(self.node));
        let items = nodes.iter().map(|node| Self { node, is_item: true, ..self });
        visitor.visit_seq(SeqDeserializer::new(items))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.file.open_section(self.node, &self.name())?;
        self.visit_entries(self.node.entries().iter(), visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.file.section(self.node, &self.name(), keys)?;
        let given = self.node.entries().iter().filter(|entry| !entry.value.is_null());
        self.visit_entries(given, visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        if name != LINE_OF_TEXT {
            return visitor.visit_newtype_struct(self);
        }
        let text = self.file.written(self.node, self.key)?.text;
        visitor.visit_newtype_struct(MapDeserializer::new(once((text, self.node.line))))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        words: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if name == "MapOr" {
            let form = if self.node.is_map() { "Map" } else { "Short" };
            let chosen = MapDeserializer::new(once((form, self)));
            return visitor.visit_enum(MapAccessDeserializer::new(chosen));
        }
        let choices: Vec<_> = words.iter().map(|word| (*word, *word)).collect();
        visitor.visit_enum(self.file.choice(self.node, self.key, &choices)?.into_deserializer())
    }

    forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 f32 f64 char str string bytes byte_buf unit unit_struct tuple
        tuple_struct identifier ignored_any
    }
}
