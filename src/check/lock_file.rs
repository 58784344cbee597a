//! Reads .terraform.lock.hcl.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use crate::diagnostic::{Code, Diagnostic};
use crate::hcl::{self, SyntaxError};
use crate::model::{Engine, Location, RepoPath, Unit};
use crate::tree::Tree;

/// The versions that one lock file pins.
#[derive(Debug, Default)]
pub struct Lock {
    /// By `host/namespace/name`, in lower case.
    pub pins: BTreeMap<String, Pin>,
}

#[derive(Debug)]
pub struct Pin {
    pub version: String,
    pub line: u32,
}

impl Lock {
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        let document = hcl::parse(text);
        document.error.map_or(Ok(()), Err)?;
        let pins = document.body.blocks_of("provider").map(|block| {
            let attribute = block.body.attribute("version");
            let pin = attribute.and_then(|version| {
                Some(Pin { version: version.value.as_literal_str()?.into(), line: version.line })
            });
            let fault = SyntaxError::new(block.line, "this provider has no version");
            Ok((block.name().to_lowercase(), pin.ok_or(fault)?))
        });
        Ok(Self { pins: pins.collect::<Result<_, _>>()? })
    }

    /// The entry for a required `source`. One that names no host is looked up in the engine's own
    /// registry first, and then in the other's.
    pub fn pin_for(&self, source: &str, engine: Option<Engine>) -> Option<&Pin> {
        let own = engine.unwrap_or(Engine::Terraform);
        let in_registry = |engine| self.pins.get(&format!("{}/{source}", registry(engine)));
        self.pins.get(source).or_else(|| in_registry(own)).or_else(|| in_registry(other(own)))
    }

    /// The pins by [`short_name`], so that the two engines' locks can be compared.
    pub fn by_name(&self, engine: Option<Engine>) -> BTreeMap<&str, &Pin> {
        let names = self.pins.keys().map(|address| short_name(address));
        names.filter_map(|name| Some((name, self.pin_for(name, engine)?))).collect()
    }
}

pub fn registry(engine: Engine) -> &'static str {
    match engine {
        Engine::Terraform => "registry.terraform.io",
        Engine::Tofu => "registry.opentofu.org",
    }
}

pub fn other(engine: Engine) -> Engine {
    match engine {
        Engine::Terraform => Engine::Tofu,
        Engine::Tofu => Engine::Terraform,
    }
}

/// An address without the host of either public registry.
pub fn short_name(address: &str) -> &str {
    let is_public = |host| Engine::ALL.map(registry).contains(&host);
    address.split_once('/').filter(|(host, _)| is_public(host)).map_or(address, |(_, name)| name)
}

/// The effective and hidden lock files of some units. Copies are parsed once.
pub struct LockFiles {
    locks: HashMap<RepoPath, Arc<Lock>>,
    faults: Vec<Diagnostic>,
}

impl LockFiles {
    pub fn read<'a>(tree: &Tree, units: impl IntoIterator<Item = &'a Unit>) -> Self {
        let paths = units.into_iter().flat_map(|unit| [&unit.locks.effective, &unit.locks.hidden]);
        let mut files = Self { locks: HashMap::new(), faults: Vec::new() };
        let mut by_content = HashMap::new();
        for path in paths.flatten().collect::<BTreeSet<_>>() {
            let content = tree.content_of(path);
            let parsed = by_content.entry(content).or_insert_with(|| match tree.read_text(path) {
                Ok(text) => Lock::parse(&text).map(Arc::new),
                Err(error) => Err(SyntaxError::new(1, error.to_string())),
            });
            match parsed {
                Ok(lock) => drop(files.locks.insert(path.clone(), lock.clone())),
                Err(error) => files.faults.push(unreadable(path, error)),
            }
        }
        files
    }

    pub fn get(&self, path: &RepoPath) -> Option<&Lock> {
        self.locks.get(path).map(Arc::as_ref)
    }

    /// The lock that `init` will see, if there is one and it can be read.
    pub fn effective<'a>(&'a self, unit: &'a Unit) -> Option<(&'a RepoPath, &'a Lock)> {
        let path = unit.locks.effective.as_ref()?;
        Some((path, self.get(path)?))
    }

    /// The locked version of each provider of `unit`, by [`short_name`].
    pub fn versions<'a>(&'a self, unit: &'a Unit) -> BTreeMap<&'a str, &'a str> {
        let pins = self.effective(unit).into_iter().flat_map(|(_, lock)| lock.by_name(unit.engine));
        pins.map(|(name, pin)| (name, &*pin.version)).collect()
    }

    pub fn faults(&self) -> &[Diagnostic] {
        &self.faults
    }
}

fn unreadable(path: &RepoPath, error: &SyntaxError) -> Diagnostic {
    Diagnostic::error(Code::ParseError, format!("cannot read this lock file: {}", error.message))
        .at(&Location::new(path, error.line))
        .remedy("mend it, or delete it and run `init` to write a new one")
}
