use std::sync::Arc;

use super::providers::{ProviderUse, provider_uses};
use super::sites::{Site, is_state_reader, sites_in};
use super::uses::{OutputUse, output_uses};
use crate::discover::names::trimmed;
use crate::hcl::syntax::{Attribute, Block, Body, Expr, Name};
use crate::hcl::{Document, SyntaxError};
use crate::model::{Location, RepoPath};

/// The parts of one `.tf` file that detection needs. Of resources, the bulk of most, little is kept.
#[derive(Debug, Default)]
pub struct CodeFile {
    pub error: Option<SyntaxError>,
    pub locals: Vec<Arc<Attribute>>,
    /// `variable`, `output`, `module`, `backend` and `cloud` blocks, and readers of state.
    pub blocks: Vec<Arc<Block>>,
    /// `resource` and `data` blocks by address, with only the arguments that name their objects.
    pub named: Vec<(Arc<str>, Arc<Block>)>,
    pub provider_blocks: Vec<Block>,
    pub sites: Vec<Arc<Site>>,
    pub uses: Vec<OutputUse>,
    pub providers: Vec<ProviderUse>,
    pub required_versions: Vec<(String, u32)>,
    /// The first line that reads `terraform.workspace`.
    pub workspace_line: Option<u32>,
    pub has_resources: bool,
}

fn workspace_line(body: &Body) -> Option<u32> {
    let is_workspace = |expr: &Expr| {
        matches!(expr, Expr::Reference(name)
            if matches!(name.root.as_str(), "terraform" | "tofu") && name.field(0) == Some("workspace"))
    };
    let mut line = None;
    body.each_attribute(&mut |attribute| {
        if line.is_none() && attribute.value.any(&is_workspace) {
            line = Some(attribute.line);
        }
    });
    line
}

/// `aws_vpc.main` for a resource, and the kind with the labels for any other block.
pub fn address_of(block: &Block) -> String {
    let kind = Some(&block.kind).filter(|kind| *kind != "resource");
    let parts: Vec<_> = kind.into_iter().chain(&block.labels).map(Name::as_str).collect();
    parts.join(".")
}

impl CodeFile {
    pub fn new(Document { body, error }: Document) -> Self {
        let mut file = Self {
            error,
            sites: sites_in(&body),
            uses: output_uses(&body),
            providers: provider_uses(&body),
            workspace_line: workspace_line(&body),
            ..Self::default()
        };
        for block in body.blocks {
            file.keep(block);
        }
        file
    }

    fn keep(&mut self, mut block: Block) {
        self.has_resources |=
            matches!(block.kind.as_str(), "resource" | "module" | "output" | "import" | "removed");
        match block.kind.as_str() {
            "locals" => self.locals.extend(block.body.attributes.into_iter().map(Arc::new)),
            "provider" => {
                let is_kept =
                    |inner: &Block| inner.kind == "assume_role" || inner.kind == "default_tags";
                block.body.blocks.retain(is_kept);
                self.provider_blocks.push(block);
            }
            "terraform" => {
                let version = block.body.attribute("required_version");
                self.required_versions.extend(version.and_then(|version| {
                    Some((version.value.as_literal_str()?.to_owned(), version.line))
                }));
                let is_backend = |inner: &Block| inner.kind == "backend" || inner.kind == "cloud";
                self.blocks.extend(block.body.blocks.into_iter().filter(is_backend).map(Arc::new));
            }
            "variable" | "output" => {
                block.body.blocks = Vec::new();
                block.body.attributes.retain(|attribute| attribute.name != "description");
                self.blocks.push(Arc::new(block));
            }
            "module" => self.blocks.push(Arc::new(block)),
            "data" if is_state_reader(&block) => self.blocks.push(Arc::new(block)),
            "data" | "resource" => {
                let named =
                    trimmed(block).map(|block| (address_of(&block).into(), Arc::new(block)));
                self.named.extend(named);
            }
            "check" => block
                .body
                .blocks
                .into_iter()
                .filter(is_state_reader)
                .for_each(|inner| self.keep(inner)),
            _ => {}
        }
    }
}

#[derive(Clone, Debug)]
pub struct ModuleFile {
    /// Its name in the module's directory.
    pub name: Name,
    /// Where its text is: a symlink's target, or the file that generates it.
    pub path: RepoPath,
    /// The line of the `generate` block that makes it.
    pub generated_on: Option<u32>,
    /// The text that the `generate` block gives it.
    pub generated_text: Option<Arc<str>>,
    pub code: Arc<CodeFile>,
}

/// A block and the file that holds it.
#[derive(Clone, Debug)]
pub struct Declared<T> {
    pub path: RepoPath,
    pub item: Arc<T>,
    pub(super) generated_on: Option<u32>,
}

impl<T> Declared<T> {
    pub fn at(&self, line: u32) -> Location {
        Location::new(&self.path, self.generated_on.unwrap_or(line))
    }
}

impl ModuleFile {
    pub fn at(&self, line: u32) -> Location {
        Location::new(&self.path, self.generated_on.unwrap_or(line))
    }

    pub(super) fn declare<T>(&self, item: &Arc<T>) -> Declared<T> {
        Declared { path: self.path.clone(), item: item.clone(), generated_on: self.generated_on }
    }

    fn native_name(&self) -> &str {
        self.name.strip_suffix(".json").unwrap_or(&self.name)
    }

    pub(super) fn is_tofu(&self) -> bool {
        self.native_name().ends_with(".tofu")
    }

    pub fn is_override(&self) -> bool {
        self.native_name()
            .rsplit_once('.')
            .is_some_and(|(stem, _)| stem == "override" || stem.ends_with("_override"))
    }
}
