//! The files that `generate` blocks write.

use std::sync::Arc;

use super::layer::{Layer, Section};
use crate::discover::layout::{is_auto_var_file, is_code};
use crate::discover::reading::Probe;
use crate::discover::terraform::{CodeFile, ModuleFile, values_in};
use crate::hcl::{JsonKind, Value, parse_file};

/// Each file's block, name and possible texts.
fn files(layer: &Layer) -> impl Iterator<Item = (&Section, &str, &[Value])> {
    let enabled =
        layer.sections("generate").filter(|section| section.may_be("disable", false, false));
    enabled.filter_map(|section| {
        let name = section.get("path")?.as_str()?.trim_start_matches("./");
        (!name.contains('/')).then_some((section, name, section.get("contents")?.alternatives()))
    })
}

pub fn generated_files(probe: &Probe, layer: &Layer) -> Vec<ModuleFile> {
    let mut generated = Vec::new();
    for (section, name, texts) in files(layer).filter(|(_, name, _)| is_code(name)) {
        for text in texts.iter().filter_map(Value::to_text) {
            let summarise = || Arc::new(CodeFile::new(parse_file(name, &text, JsonKind::Code)));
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
    let values_of = |name: &str, text: &Value| match text.to_text() {
        Some(known) if *text != Value::Unknown => {
            values_in(&parse_file(name, &known, JsonKind::Values))
        }
        _ => Value::Unknown,
    };
    let var_files = files(layer).filter(|(_, name, _)| is_auto_var_file(name));
    var_files
        .map(|(_, name, texts)| (name, Value::one_of(texts.iter().map(|it| values_of(name, it)))))
        .collect()
}
