//! Units of one module that run different provider versions.

use std::collections::BTreeMap;

use super::lock_file::LockFiles;
use crate::diagnostic::{Code, Diagnostic, some_of};
use crate::discover::Discovery;
use crate::model::{RepoPath, Unit, UnitId};

pub struct Skew<'a> {
    pub module: &'a RepoPath,
    pub units: Vec<&'a UnitId>,
    /// For each provider that differs, each unit's locked version.
    pub versions: BTreeMap<&'a str, Vec<Option<&'a str>>>,
}

pub fn find<'a>(discovery: &'a Discovery, locks: &'a LockFiles) -> Vec<Skew<'a>> {
    let mut by_module = BTreeMap::<_, Vec<&Unit>>::new();
    for unit in &discovery.units {
        if let Some(module) = &unit.module {
            by_module.entry(module).or_default().push(unit);
        }
    }
    let skews = by_module.into_iter().map(|(module, units)| {
        let mut versions = BTreeMap::new();
        for (index, unit) in units.iter().enumerate() {
            for (name, version) in locks.versions(unit) {
                versions.entry(name).or_insert_with(|| vec![None; units.len()])[index] =
                    Some(version);
            }
        }
        versions.retain(|_, column| column.iter().flatten().min() != column.iter().flatten().max());
        Skew { module, units: units.iter().map(|unit| &unit.id).collect(), versions }
    });
    skews.filter(|skew| !skew.versions.is_empty()).collect()
}

impl Skew<'_> {
    pub fn finding(&self) -> Diagnostic {
        let providers = self.versions.iter().map(|(name, column)| {
            let mut distinct: Vec<_> = column.iter().flatten().collect();
            distinct.sort_by(|a, b| crate::model::version::order(a, b));
            distinct.dedup();
            format!("{name} {}", some_of(distinct))
        });
        let providers = providers.collect::<Vec<_>>().join("; ");
        let message = format!("the units of {} run different versions: {providers}", self.module);
        let finding = Diagnostic::warning(Code::ProviderVersionSkew, message)
            .in_file(self.module)
            .remedy("run `init -upgrade` in the units that are behind, or keep one lock with the module");
        self.units.iter().fold(finding, |finding, unit| finding.about(unit))
    }
}
