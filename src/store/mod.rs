//! Where tfripple keeps things between jobs and between runs.

mod deployments;
mod git_ref;
mod results_dir;

use std::collections::BTreeMap;

use anyhow::Result;

use crate::app::ports::{Forge, LedgerPlace, LedgerWrite, Refs, Store, StoreKind, Stored};
use crate::config::DEFAULT_LEDGER_REF;
use crate::wire::result::UnitResult;
pub use results_dir::ResultsDir;

/// The ledger's ref where that exists, and else the store that is `preferred`. So once a ref
/// exists, a workflow that still asks for deployments cannot apply behind its back.
pub struct Stores<'a> {
    pub refs: &'a dyn Refs,
    pub forge: &'a dyn Forge,
    pub preferred: StoreKind,
}

impl Store for Stores<'_> {
    fn read(&self, place: &LedgerPlace) -> Result<Stored> {
        let own = git_ref::read(self.refs, &place.ref_name, place)?;
        if own.ledger.is_some() {
            return Ok(own);
        }
        // A ref's first write takes over what its former name, the usual ref or the deployments hold.
        let mut others = vec![place.former_ref_name.as_deref(), Some(DEFAULT_LEDGER_REF)];
        others.dedup();
        for name in others.into_iter().flatten().filter(|name| *name != place.ref_name) {
            if let Some(ledger) = git_ref::read(self.refs, name, place)?.ledger {
                return Ok(Stored { ledger: Some(ledger), ..own });
            }
        }
        let deployed = deployments::read(self.forge, place, self.preferred)?;
        Ok(match self.preferred {
            StoreKind::Deployments => deployed,
            StoreKind::Ref => Stored { kind: own.kind, version: own.version, ..deployed },
        })
    }

    fn swap(&self, place: &LedgerPlace, read: &Stored, write: &LedgerWrite) -> Result<bool> {
        match read.kind {
            StoreKind::Ref => git_ref::swap(self.refs, place, read, write),
            StoreKind::Deployments => deployments::swap(self.forge, place, read, write),
        }
    }

    fn kept_reviews(&self, pulls: &[u64]) -> Result<BTreeMap<u64, Vec<UnitResult>>> {
        git_ref::kept_reviews(self.refs, pulls)
    }
}
