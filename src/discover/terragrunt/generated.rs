//! The files that `generate` blocks write.

use std::sync::Arc;

use super::layer::{Layer, Section};
use crate::discover::layout::{is_auto_var_file, is_code};
use crate::discover::reading::Probe;
use crate::discover::terraform::{CodeFile, ModuleFile, values_in};
use crate::hcl::{self, Document, JsonKind, Value};

/// Each file's block, name and possible texts.
fn files(layer: &Layer) -> impl Iterator<Item = (&Section, &str, &[Value])> {
    let enabled =
        layer.sections("generate").filter(|section| section.may_be("disable", false, false));
    enabled.filter_map(|section| {
        let name = section.get("path")?.as_str()?.trim_start_matches("./");
        (!name.contains('/')).then_some((section, name, section.get("contents")?.alternatives()))
    })
}

fn parse(name: &str, text: &str, kind: JsonKind) -> Document {
    if name.ends_with(".json") { hcl::parse_json(text, kind) } else { hcl::parse(text) }
}

pub fn generated_files(probe: &Probe, layer: &Layer) -> Vec<ModuleFile> {
    let mut generated = Vec::new();
    for (section, name, texts) in files(layer).filter(|(_, name, _)| is_code(name)) {
        for text in texts.iter().filter_map(Value::to_text) {
            let summarise = || Arc::new(CodeFile::new(parse(name, &text, JsonKind::Code)));
            let code = probe.context.library.generated_code.get_or_make(&text, summarise);
            generated.push(ModuleFile {
                name: name.into(),
                path: section.at.path.clone(),
                generated_on: Some(section.at.line),
                generated_text: Some(text),
                code,
            });
        }
    }
    generated
}

/// The names and values of the generated var files that the engine loads by itself.
pub fn generated_values(layer: &Layer) -> Vec<(&str, Value)> {
    let values =
        files(layer).filter(|(_, name, _)| is_auto_var_file(name)).map(|(_, name, texts)| {
            let known = |text: &Value| {
                Some(values_in(&parse(
                    name,
                    &text.to_text().filter(|_| *text != Value::Unknown)?,
                    JsonKind::Values,
                )))
            };
            (name, Value::one_of(texts.iter().map(|text| known(text).unwrap_or(Value::Unknown))))
        });
    values.collect()
}
