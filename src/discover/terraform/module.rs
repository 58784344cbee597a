use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::file::{Declared, ModuleFile};
use super::providers::provider_needs;
use super::relays::{Origin, output_origins};
use super::uses::OutputUse;
use crate::discover::reading::Log;
use crate::hcl::Value;
use crate::hcl::syntax::{Attribute, Block, Expr, Name};
use crate::model::{Location, OutputDecl, ProviderNeed, RepoPath, VersionPin};

/// The code of one directory, with override files merged in.
#[derive(Debug, Default)]
pub struct Module {
    pub files: Vec<ModuleFile>,
    pub log: Log,
    pub locals: FxHashMap<Name, Declared<Attribute>>,
    pub variables: BTreeMap<Name, Declared<Block>>,
    pub outputs: BTreeMap<Name, Declared<Block>>,
    pub calls: BTreeMap<Name, Declared<Block>>,
    pub readers: BTreeMap<Box<[Name]>, Declared<Block>>,
    /// See `CodeFile::named`.
    pub named: BTreeMap<Arc<str>, Declared<Block>>,
    pub backend: Option<Declared<Block>>,
    pub declared_outputs: Arc<BTreeMap<String, OutputDecl>>,
    pub output_origins: Vec<(Name, Origin)>,
    pub providers: Vec<ProviderNeed>,
    pub required_versions: Vec<VersionPin>,
}

impl Module {
    pub(super) fn new(mut files: Vec<ModuleFile>) -> Self {
        // Later files win: OpenTofu's over Terraform's, and overrides over both.
        files.sort_by_key(|file| (file.is_override(), file.is_tofu()));
        let mut module = Self::default();
        for file in &files {
            module.add(file);
        }
        let outputs = module.outputs.iter().map(|(name, output)| {
            let sensitive = output.item.body.attribute("sensitive");
            let sensitive = sensitive
                .is_some_and(|flag| !matches!(flag.value, Expr::Literal(Value::Bool(false))));
            (name.to_string(), OutputDecl { sensitive, at: output.at(output.item.line) })
        });
        module.declared_outputs = Arc::new(outputs.collect());
        module.providers = provider_needs(
            files.iter().map(|file| (&file.path, &file.code.providers[..], file.generated_on)),
        );
        module.output_origins = output_origins(&module.outputs, &module.locals);
        Self { files, ..module }
    }

    fn add(&mut self, file: &ModuleFile) {
        for local in &file.code.locals {
            self.locals.insert(local.name.clone(), file.declare(local));
        }
        for (version, line) in &file.code.required_versions {
            let pin = VersionPin { version: version.clone(), at: file.at(*line) };
            self.required_versions.push(pin);
        }
        for (address, block) in &file.code.named {
            declare(&mut self.named, address.clone(), file, block);
        }
        for block in &file.code.blocks {
            let name = Name::from(block.name());
            match block.kind.as_str() {
                "variable" => declare(&mut self.variables, name, file, block),
                "output" => declare(&mut self.outputs, name, file, block),
                "module" => declare(&mut self.calls, name, file, block),
                "data" => declare(&mut self.readers, block.labels.clone(), file, block),
                _ => self.backend = Some(file.declare(block)),
            }
        }
    }

    /// This module with `more` files copied over it, as Terragrunt does.
    pub fn overlaid(self: &Arc<Self>, more: &[ModuleFile]) -> Arc<Self> {
        if more.is_empty() {
            return self.clone();
        }
        let kept =
            self.files.iter().filter(|file| more.iter().all(|other| other.name != file.name));
        self.with_files(kept.chain(more))
    }

    /// Of `x.tf` and `x.tofu`, each engine loads only its own.
    pub fn as_seen_by(self: &Arc<Self>, is_tofu: bool) -> Arc<Self> {
        if !self.has_tofu_files() {
            return self.clone();
        }
        let twins = |a: &ModuleFile, b: &ModuleFile| {
            a.name != b.name && a.name.replace(".tofu", ".tf") == b.name.replace(".tofu", ".tf")
        };
        let is_loaded = |file: &&ModuleFile| {
            file.is_tofu() == is_tofu || !self.files.iter().any(|other| twins(file, other))
        };
        self.with_files(self.files.iter().filter(is_loaded))
    }

    fn with_files<'a>(&self, files: impl Iterator<Item = &'a ModuleFile>) -> Arc<Self> {
        Arc::new(Self { log: self.log.clone(), ..Self::new(files.cloned().collect()) })
    }

    /// The first place that reads `terraform.workspace`.
    pub fn workspace_use(&self) -> Option<Location> {
        self.files.iter().find_map(|file| Some(file.at(file.code.workspace_line?)))
    }

    pub fn has_tofu_files(&self) -> bool {
        self.files.iter().any(ModuleFile::is_tofu)
    }

    pub fn uses(&self) -> impl Iterator<Item = (&RepoPath, &OutputUse)> + Clone {
        self.files.iter().flat_map(|file| file.code.uses.iter().map(move |used| (&file.path, used)))
    }
}

/// Enters `block` under `key`. In an override file, it is merged into the block that is there.
fn declare<K: Ord>(
    blocks: &mut BTreeMap<K, Declared<Block>>,
    key: K,
    file: &ModuleFile,
    block: &Arc<Block>,
) {
    if let Some(earlier) = blocks.get_mut(&key).filter(|_| file.is_override()) {
        earlier.item = Arc::new(overridden(&earlier.item, block));
    } else {
        blocks.insert(key, file.declare(block));
    }
}

fn overridden(earlier: &Block, later: &Block) -> Block {
    let mut merged = earlier.clone();
    merged.body.attributes.retain(|attribute| later.body.attribute(&attribute.name).is_none());
    for attribute in &later.body.attributes {
        merged.body.attributes.push(Attribute { line: earlier.line, ..attribute.clone() });
    }
    merged.body.blocks.extend_from_slice(&later.body.blocks);
    merged
}
