//! All that a use case knows of the world.

use super::ports::{Ci, Engine, Forge, Repository, RunInfo, Store};
use super::results::Results;
use crate::fault::fault;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// `None` outside a repository, where only `report` works.
    pub repository: Option<&'a dyn Repository>,
    pub run: &'a RunInfo,
    pub ci: &'a dyn Ci,
    pub forge: &'a dyn Forge,
    pub store: &'a dyn Store,
    pub engine: &'a dyn Engine,
    /// The results of the plan phase.
    pub results: Results<'a>,
}

impl<'a> Context<'a> {
    pub fn repo(&self) -> anyhow::Result<&'a dyn Repository> {
        self.repository.ok_or_else(no_repository)
    }
}

pub fn no_repository() -> anyhow::Error {
    fault(
        "not a git repository, nor inside one",
        "run tfripple in a clone, or name one with -C DIR; in Actions, run \
                 actions/checkout first, with git installed",
    )
}
