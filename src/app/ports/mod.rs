//! What the use cases need of the world. Adapters implement these, and tests stand in for them.

mod ci;
mod engine;
mod forge;
mod repository;
mod run_info;
mod store;

pub use ci::{Ci, Meter, UnitLog};
pub use engine::{
    ApplyOutcome, Dependency, Engine, EngineRun, EngineSession, Event, Excluded, LOG_CUT,
    LastWrite, PlanOutcome, RunPhase, Stop, UnitRequest, Watcher,
};
pub use forge::{
    Deployment, Forge, ForgeError, ForgeErrorKind, NewDeployment, Post, Pull, ReviewFiles,
};
pub use repository::Repository;
pub use run_info::{PullTrigger, RunInfo, Trigger};
pub use store::{
    Folder, LedgerPlace, LedgerWrite, RefFile, RefWrite, Refs, Store, StoreKind, Stored,
};
