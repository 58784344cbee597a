//! A module with every block of it, where detection keeps only some.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::grammar::odd_arguments;
use crate::discover::reading::Probe;
use crate::discover::terraform::{Module, ModuleFile, address_of};
use crate::hcl::syntax::Block;
use crate::hcl::{self, Document, JsonKind};

pub struct Code {
    pub module: Arc<Module>,
    /// One for each of the module's files.
    pub documents: Vec<Arc<Document>>,
    /// The position of each block's file, and its own within that. Override files come last.
    pub blocks: BTreeMap<String, Vec<(usize, usize)>>,
    /// What the engine may refuse: odd arguments, and names declared twice outside override files.
    pub faults: Vec<String>,
}

impl Code {
    pub fn new(probe: &Probe, module: Arc<Module>) -> Self {
        let parse = |file: &ModuleFile| match &file.generated_text {
            Some(text) => Arc::new(hcl::parse_file(&file.name, text, JsonKind::Code)),
            None => probe.document(&file.path, JsonKind::Code),
        };
        let documents: Vec<_> = module.files.iter().map(parse).collect();
        let (mut blocks, mut declared) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (file, document) in documents.iter().enumerate() {
            for (position, block) in document.body.blocks.iter().enumerate() {
                blocks.entry(address_of(block)).or_default().push((file, position));
                match block.kind.as_str() {
                    _ if module.files[file].is_override() => {}
                    "locals" => declared.extend(
                        block.body.attributes.iter().map(|it| format!("local.{}", it.name)),
                    ),
                    "module" | "output" | "variable" => declared.push(address_of(block)),
                    _ => {}
                }
            }
        }
        declared.sort();
        let twice = declared.windows(2).filter(|pair| pair[0] == pair[1]);
        let odd = documents.iter().flat_map(|it| &it.body.blocks).flat_map(odd_arguments);
        let faults = twice.map(|pair| pair[0].clone()).chain(odd).collect();
        Self { module, documents, blocks, faults }
    }

    /// The blocks at `address`, each with its file.
    pub fn at(&self, address: &str) -> impl Iterator<Item = (&ModuleFile, &Block)> {
        let positions = self.blocks.get(address).into_iter().flatten();
        positions
            .map(|(file, at)| (&self.module.files[*file], &self.documents[*file].body.blocks[*at]))
    }
}
