//! The providers that code requires, by declaring or by using them.

use std::collections::BTreeMap;

use crate::hcl::syntax::{Attribute, Block, Body, Expr, Name};
use crate::model::{Location, ProviderNeed, RepoPath};

#[derive(Debug)]
pub struct ProviderUse {
    local_name: Name,
    source: Option<String>,
    constraint: Option<String>,
    line: u32,
}

pub fn provider_uses(body: &Body) -> Vec<ProviderUse> {
    let mut uses: Vec<ProviderUse> = Vec::new();
    for block in &body.blocks {
        match block.kind.as_str() {
            "terraform" => {
                let lists = block.body.blocks_of("required_providers");
                uses.extend(lists.flat_map(|list| &list.body.attributes).map(declared));
            }
            "provider" | "resource" | "data" | "ephemeral" => {
                let local_name = used_name(block);
                let version = block.body.literal("version").filter(|_| block.kind == "provider");
                let constraint = version.map(str::to_owned);
                if constraint.is_some() || uses.iter().all(|known| known.local_name != local_name) {
                    let (local_name, line) = (local_name.into(), block.line);
                    uses.push(ProviderUse { local_name, source: None, constraint, line });
                }
            }
            _ => {}
        }
    }
    uses
}

fn declared(attribute: &Attribute) -> ProviderUse {
    let field = |name| match &attribute.value {
        Expr::Object(items) => {
            items.iter().find(|(key, _)| key.as_literal_str() == Some(name))?.1.as_literal_str()
        }
        legacy => legacy.as_literal_str().filter(|_| name == "version"),
    };
    ProviderUse {
        local_name: attribute.name.clone(),
        source: field("source").map(str::to_lowercase),
        constraint: field("version").map(str::to_owned),
        line: attribute.line,
    }
}

fn used_name(block: &Block) -> &str {
    let label = block.first_label();
    if block.kind == "provider" {
        return label;
    }
    let chosen = block.body.attribute("provider").and_then(|provider| match &provider.value {
        Expr::Reference(reference) => Some(reference.root.as_str()),
        quoted => quoted.as_literal_str()?.split('.').next(),
    });
    chosen.or(label.split('_').next()).unwrap_or(label)
}

/// Resolves local names across one module's files. Generated code comes with the line of its `generate` block.
pub fn provider_needs<'a>(
    files: impl Iterator<Item = (&'a RepoPath, &'a [ProviderUse], Option<u32>)> + Clone,
) -> Vec<ProviderNeed> {
    let all = files.clone().flat_map(|(_, uses, _)| uses);
    let sources: BTreeMap<_, _> =
        all.filter_map(|used| Some((&used.local_name, used.source.as_deref()?))).collect();
    let mut needs: Vec<ProviderNeed> = Vec::new();
    for (path, uses, generated_on) in files {
        for used in uses {
            let source = sources.get(&used.local_name).copied().unwrap_or(&used.local_name);
            let source = if source.contains('/') {
                source.to_owned()
            } else {
                format!("hashicorp/{source}")
            };
            let is_built_in =
                source == "hashicorp/terraform" || source.starts_with("terraform.io/builtin/");
            let adds_nothing =
                used.constraint.is_none() && needs.iter().any(|need| need.source == source);
            if !is_built_in && !adds_nothing {
                let at = Location::new(path, generated_on.unwrap_or(used.line));
                let (constraint, generated) = (used.constraint.clone(), generated_on.is_some());
                needs.push(ProviderNeed { source, constraint, at, generated });
            }
        }
    }
    needs
}
