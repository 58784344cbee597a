//! A digest of all that would select a unit if it changed, so that two runs can compare their code
//! without a commit in common.

use std::collections::{BTreeMap, BTreeSet};

use sha2::{Digest, Sha256};

use crate::config;
use crate::discover::{Changes, Discovery, atlantis, is_markdown};
use crate::model::{RepoPath, Target, UnitId, hex};
use crate::tree::Tree;

/// The digest of each of `ids` that is a unit of `discovery`.
pub fn fingerprints<'a>(
    tree: &Tree,
    discovery: &Discovery,
    ids: impl Iterator<Item = &'a UnitId>,
) -> BTreeMap<UnitId, String> {
    let paths: Vec<_> = tree.entries().map(|(path, _)| path.clone()).collect();
    let flipped = Default::default();
    let every_file = Changes::new(&paths, &[&discovery.owners], &flipped);
    // What the settings files say of a unit is in its settings.
    let is_code = |path: &RepoPath| {
        !is_markdown(path) && ![config::FILE_NAME, atlantis::FILE_NAME].contains(&path.file_name())
    };
    let fingerprint = |position: usize| {
        let (unit, settings) = (&discovery.units[position], &discovery.settings[position]);
        let mut files = BTreeSet::new();
        for input in unit.inputs.iter() {
            let is_named = !matches!(input.target, Target::Owned(_));
            files.extend(
                every_file.matching(input).into_iter().filter(|it| is_named || is_code(it)),
            );
        }
        let mut digest = Sha256::new();
        digest.update(format!("{} {} {:?}\n", settings.config, settings.atlantis, settings.stack));
        for (path, entry) in files.into_iter().filter_map(|path| Some((path, tree.entry(path)?))) {
            digest.update(format!("{path}\0{}\n", hex(&entry.content)));
        }
        (unit.id.clone(), hex(&digest.finalize()[..16]))
    };
    ids.filter_map(|id| discovery.position(id.as_str())).map(fingerprint).collect()
}
