//! What `check --format json` prints.

use std::collections::BTreeMap;

use serde::Serialize;

use super::manifest::Finding;
use crate::model::{RepoPath, UnitId};

pub const SCHEMA: u32 = 1;

#[derive(Serialize)]
pub struct Findings<'a> {
    pub schema: u32,
    pub units: Vec<LockedUnit<'a>>,
    pub diagnostics: Vec<Finding>,
}

#[derive(Serialize)]
pub struct LockedUnit<'a> {
    pub id: &'a UnitId,
    pub module: Option<&'a RepoPath>,
    /// The effective lock.
    pub lock: Option<&'a RepoPath>,
    pub hidden_lock: Option<&'a RepoPath>,
    /// The locked version of each provider.
    pub providers: BTreeMap<&'a str, &'a str>,
}
