//! The JSON Schema of the settings. `UPDATE_DOCS=1 cargo test config::` writes it to docs/.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::deserializer::MapOr;
use super::globs::Globs;
use super::template::Template;
use crate::diagnostic::Code;
use crate::model::{Engine, RepoPath};

/// Gives a schema to a type whose reader is not derived.
macro_rules! schema_of {
    ($($kind:ty: $schema:tt;)*) => {$(
        impl JsonSchema for $kind {
            fn schema_name() -> Cow<'static, str> {
                stringify!($kind).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

schema_of! {
    RepoPath: {"type": "string"};
    Template: {"type": ["string", "number", "boolean"]};
    Globs: {"type": "array", "items": {"type": "string"}};
    Engine: {"enum": ["terraform", "tofu", "opentofu"]};
    Code: {"enum": Code::ALL.iter().map(|code| code.name()).collect::<Vec<_>>()};
}

impl<M: JsonSchema, S: JsonSchema> JsonSchema for MapOr<M, S> {
    fn schema_name() -> Cow<'static, str> {
        format!("{}Or{}", M::schema_name(), S::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [generator.subschema_for::<M>(), generator.subschema_for::<S>()]})
    }
}

pub(super) fn generate() -> serde_json::Value {
    /// Adds what the deserializer does for every map and list.
    fn follow_the_reader(schema: &mut Schema) {
        if schema.get("properties").is_some() {
            schema.insert("additionalProperties".into(), false.into());
        }
        if schema.get("default").is_some_and(|value| !value.is_boolean() && !value.is_number()) {
            schema.remove("default");
        }
        // The list that this makes has `minItems`, so that it is not wrapped again.
        if schema.get("minItems").is_none()
            && let Some(item) = schema.remove("items")
        {
            schema.remove("type");
            let list = json_schema!({"type": "array", "minItems": 0, "items": item});
            schema.insert("anyOf".into(), serde_json::json!([list, item]));
        }
    }

    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(follow_the_reader));
    let mut schema = settings.into_generator().into_root_schema_for::<super::model::Config>();
    schema.insert("title".into(), super::written::FILE_NAME.into());
    schema.to_value()
}
