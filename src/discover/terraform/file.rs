use std::sync::Arc;

use super::providers::{ProviderUse, provider_uses};
use super::sites::{Site, sites_in};
use super::uses::{OutputUse, output_uses};
use crate::hcl::syntax::{Attribute, Block, Body, Expr};
use crate::hcl::{Document, SyntaxError};

/// The parts of one `.tf` file that detection needs. Resources, the bulk of most, are dropped.
#[derive(Debug, Default)]
pub struct CodeFile {
    pub error: Option<SyntaxError>,
    pub locals: Vec<Arc<Attribute>>,
    /// `variable`, `output`, `module`, `backend` and `cloud` blocks, and readers of state.
    pub blocks: Vec<Arc<Block>>,
    pub sites: Vec<Arc<Site>>,
    pub uses: Vec<OutputUse>,
    pub providers: Vec<ProviderUse>,
    pub required_versions: Vec<(String, u32)>,
    /// The first line that reads `terraform.workspace`.
    pub workspace_line: Option<u32>,
    pub configures_provider: bool,
    pub has_resources: bool,
}

pub fn is_state_reader(block: &Block) -> bool {
    block.kind == "data"
        && block
            .labels
            .first()
            .is_some_and(|kind| kind == "terraform_remote_state" || kind == "tfe_outputs")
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
            "provider" => self.configures_provider = true,
            "terraform" => {
                let version = block.body.attribute("required_version");
                self.required_versions.extend(version.and_then(|version| {
                    Some((version.value.as_literal_str()?.to_owned(), version.line))
                }));
                let backends = block
                    .body
                    .blocks
                    .into_iter()
                    .filter(|inner| inner.kind == "backend" || inner.kind == "cloud");
                self.blocks.extend(backends.map(Arc::new));
            }
            "variable" | "output" => {
                block.body.blocks = Vec::new();
                block.body.attributes.retain(|attribute| attribute.name != "description");
                self.blocks.push(Arc::new(block));
            }
            "module" => self.blocks.push(Arc::new(block)),
            "data" if is_state_reader(&block) => self.blocks.push(Arc::new(block)),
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
