//! What governs a unit apart from its input files, in a form that two trees can compare.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::atlantis::Project;
use super::candidate::Candidate;
use crate::config::Config;
use crate::model::{Unit, VersionPin};

#[derive(Clone, Debug, Default)]
pub struct SettingsDigest {
    /// A digest of what tfripple.yaml says about the unit.
    pub config: u64,
    /// A digest of what atlantis.yaml says about the unit.
    pub atlantis: u64,
    /// A digest of its source and values in a stack; `None` where they are not all known.
    pub stack: Option<u64>,
    pub pins: Vec<VersionPin>,
}

impl SettingsDigest {
    pub fn of(candidate: &Candidate, unit: &Unit, config: &Config) -> Self {
        let variant = &candidate.variant;
        let projects = variant.projects.iter().map(|project| {
            let patterns = project.when_modified.as_ref().map(|patterns| &patterns.patterns);
            let names: Vec<_> = project.depends_on.iter().map(|name| &name.text).collect();
            let version = project.engine_version.as_ref().map(|pin| &pin.version);
            let Project { order_group, engine, var_files, backend_config, .. } = project;
            let order_group = order_group.unwrap_or(0);
            (patterns, names, order_group, engine, version, var_files, backend_config)
        });
        Self {
            config: FxBuildHasher.hash_one((
                variant.rules_digest,
                config.engine_of(unit),
                &unit.stage,
                &config.plan.args,
                &config.plan.init_args,
            )),
            atlantis: FxBuildHasher.hash_one(projects.collect::<Vec<_>>()),
            stack: candidate.stack_fingerprint,
            pins: candidate.pins.clone(),
        }
    }
}
