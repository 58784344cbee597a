//! What the use cases need of the world. Adapters implement these, and tests stand in for them.

mod ci;
mod engine;
mod forge;
mod forge_error;
mod pull_controls;
mod repository;
mod run_info;
mod store;

pub use ci::{Ci, Meter, UnitLog};
pub use engine::{
    ApplyOutcome, Dependency, Engine, EngineRun, EngineSession, Event, Excluded, LOG_CUT,
    LastWrite, PlanOutcome, RunPhase, Stop, UnitRequest, Watcher,
};
pub use forge::{Deployment, Forge, NewDeployment, Post, Pull, PullState, ReviewFiles};
pub use forge_error::{ForgeError, ForgeErrorKind};
pub use pull_controls::{Check, CheckState, Opinion, PlanRun, PullControls, Reaction};
pub use repository::Repository;
pub use run_info::{CommentTrigger, PullTrigger, RunInfo, Trigger};
pub use store::{
    Folder, LedgerPlace, LedgerWrite, RefFile, RefWrite, Refs, Store, StoreKind, Stored,
};
