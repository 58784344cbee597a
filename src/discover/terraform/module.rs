use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::CodeFile;
use super::providers::provider_needs;
use super::relays::{Origin, output_origins};
use super::uses::OutputUse;
use crate::discover::layout::is_code;
use crate::discover::reading::{Log, Probe};
use crate::hcl::syntax::{Attribute, Block, Expr, Name};
use crate::hcl::{Budget, JsonKind, Value};
use crate::model::{Location, OutputDecl, ProviderNeed, RepoPath, VersionPin};

#[derive(Clone, Debug)]
pub struct ModuleFile {
    /// Its name in the module's directory.
    pub name: Name,
    /// Where its text is: a symlink's target, or the file that generates it.
    pub path: RepoPath,
    /// The line of the `generate` block that makes it.
    pub generated_on: Option<u32>,
    pub code: Arc<CodeFile>,
}

/// A block and the file that holds it.
#[derive(Clone, Debug)]
pub struct Declared<T> {
    pub path: RepoPath,
    pub item: Arc<T>,
    generated_on: Option<u32>,
}

impl<T> Declared<T> {
    pub fn at(&self, line: u32) -> Location {
        Location::new(&self.path, self.generated_on.unwrap_or(line))
    }
}

/// The code of one directory, with override files merged in.
#[derive(Debug, Default)]
pub struct Module {
    pub files: Vec<ModuleFile>,
    pub log: Log,
    pub locals: FxHashMap<Name, Declared<Attribute>>,
    pub variables: FxHashMap<Name, Declared<Block>>,
    pub outputs: BTreeMap<Name, Declared<Block>>,
    pub calls: BTreeMap<Name, Declared<Block>>,
    pub readers: BTreeMap<Box<[Name]>, Declared<Block>>,
    pub backend: Option<Declared<Block>>,
    pub declared_outputs: Arc<BTreeMap<String, OutputDecl>>,
    pub output_origins: Vec<(Name, Origin)>,
    pub providers: Vec<ProviderNeed>,
    pub required_versions: Vec<VersionPin>,
}

/// The module in the directory at a real path. Its log is for the caller to replay.
pub fn load_module(probe: &Probe, dir: &RepoPath) -> Arc<Module> {
    let context = probe.context;
    context.modules.get_or_make(dir, || {
        let budget = Budget::default();
        let probe = Probe::new(context, &budget, &[]);
        let paths = context.tree.directory(dir).into_iter().flat_map(|listing| &listing.files);
        let files = paths.filter(|path| is_code(path.file_name())).filter_map(|path| {
            let real = probe.real(path, None).filter(|real| context.tree.entry(real).is_some())?;
            let json = path.as_str().ends_with(".json").then_some(JsonKind::Code);
            let summarise = || Arc::new(CodeFile::new(probe.parse(&real, json)));
            let code =
                context.library.code.get_or_make(&(probe.content_id(&real), json), summarise);
            probe.report_syntax(&real, code.error.as_ref());
            Some(ModuleFile { name: path.file_name().into(), path: real, generated_on: None, code })
        });
        let module = Module::new(files.collect());
        Arc::new(Module { log: probe.finish(), ..module })
    })
}

impl Module {
    fn new(mut files: Vec<ModuleFile>) -> Self {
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
        module.output_origins = output_origins(&module);
        Self { files, ..module }
    }

    fn add(&mut self, file: &ModuleFile) {
        for local in &file.code.locals {
            self.locals.insert(local.name.clone(), file.declare(local));
        }
        for (version, line) in &file.code.required_versions {
            self.required_versions.push(VersionPin {
                version: version.clone(),
                at: Location::new(&file.path, file.generated_on.unwrap_or(*line)),
            });
        }
        for block in &file.code.blocks {
            let name = Name::from(block.name());
            let merged = |earlier: Option<&Declared<Block>>| match earlier
                .filter(|_| file.is_override())
            {
                Some(earlier) => {
                    Declared { item: Arc::new(overridden(&earlier.item, block)), ..earlier.clone() }
                }
                None => file.declare(block),
            };
            match block.kind.as_str() {
                "variable" => {
                    drop(self.variables.insert(name.clone(), merged(self.variables.get(&name))))
                }
                "output" => {
                    drop(self.outputs.insert(name.clone(), merged(self.outputs.get(&name))))
                }
                "module" => drop(self.calls.insert(name.clone(), merged(self.calls.get(&name)))),
                "data" => drop(
                    self.readers
                        .insert(block.labels.clone(), merged(self.readers.get(&block.labels))),
                ),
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
        Arc::new(Self { log: self.log.clone(), ..Self::new(kept.chain(more).cloned().collect()) })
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
        Arc::new(Self {
            log: self.log.clone(),
            ..Self::new(self.files.iter().filter(is_loaded).cloned().collect())
        })
    }

    /// The first place that reads `terraform.workspace`.
    pub fn workspace_use(&self) -> Option<Location> {
        self.files.iter().find_map(|file| {
            let line = file.code.workspace_line?;
            Some(Location::new(&file.path, file.generated_on.unwrap_or(line)))
        })
    }

    pub fn has_tofu_files(&self) -> bool {
        self.files.iter().any(ModuleFile::is_tofu)
    }

    pub fn uses(&self) -> impl Iterator<Item = (&RepoPath, &OutputUse)> + Clone {
        self.files.iter().flat_map(|file| file.code.uses.iter().map(move |used| (&file.path, used)))
    }
}

impl ModuleFile {
    fn declare<T>(&self, item: &Arc<T>) -> Declared<T> {
        Declared { path: self.path.clone(), item: item.clone(), generated_on: self.generated_on }
    }

    fn native_name(&self) -> &str {
        self.name.strip_suffix(".json").unwrap_or(&self.name)
    }

    fn is_tofu(&self) -> bool {
        self.native_name().ends_with(".tofu")
    }

    fn is_override(&self) -> bool {
        self.native_name()
            .rsplit_once('.')
            .is_some_and(|(stem, _)| stem == "override" || stem.ends_with("_override"))
    }
}

fn overridden(earlier: &Block, later: &Block) -> Block {
    let mut merged = earlier.clone();
    merged.body.attributes.retain(|attribute| later.body.attribute(&attribute.name).is_none());
    merged.body.attributes.extend(
        later
            .body
            .attributes
            .iter()
            .map(|attribute| Attribute { line: earlier.line, ..attribute.clone() }),
    );
    merged.body.blocks.extend_from_slice(&later.body.blocks);
    merged
}
