//! Connects the use cases to the real world.

use std::path::PathBuf;

use anyhow::{Context as _, Result};

use crate::app::context::{self, Context};
use crate::app::ports::{Repository, StoreKind};
use crate::app::results::Results;
use crate::ci::{self, actions};
use crate::engine::Processes;
use crate::forge::github::{self, GitHub};
use crate::git::{Access, Credential, RemoteRefs, Repo};
use crate::store::{ResultsDir, Stores};
use crate::wire::result::Phase;

/// The repository that holds the current directory, if one does.
pub fn find_repo() -> Result<Option<Repo>> {
    let credential = |token| Credential { server_url: actions::server_url(), token };
    let access =
        Access { ci_checkout: actions::is_active(), credential: github::token().map(credential) };
    Repo::find(&std::env::current_dir().context("cannot read the current directory")?, access)
}

pub fn open_repo() -> Result<Repo> {
    find_repo()?.ok_or_else(context::no_repository)
}

/// What a command's flags say about the world.
#[derive(Default)]
pub struct World {
    /// The results directory, if not the usual one.
    pub results: Option<PathBuf>,
    /// Where a first ledger is written.
    pub store: StoreKind,
}

impl World {
    /// Builds the one [`Context`] of this process, for the repository around the current directory.
    pub fn run<T>(&self, work: impl FnOnce(Context) -> Result<T>) -> Result<T> {
        self.run_in(find_repo()?.as_ref(), work)
    }

    pub fn run_in<T>(
        &self,
        repo: Option<&Repo>,
        work: impl FnOnce(Context) -> Result<T>,
    ) -> Result<T> {
        let run = actions::run_info()?;
        let root = repo.map_or_else(PathBuf::new, Repo::root);
        let forge = GitHub::new(run.url.clone());
        let folder = ResultsDir::new(self.results.as_deref(), &root);
        work(Context {
            repository: repo.map(|repo| repo as &dyn Repository),
            run: &run,
            ci: ci::current(),
            forge: &forge,
            store: &Stores { refs: &RemoteRefs::new(repo), forge: &forge, preferred: self.store },
            engine: &Processes { root },
            results: Results { folder: &folder, phase: Phase::Plan },
        })
    }
}
