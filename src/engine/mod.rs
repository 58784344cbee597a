//! Runs terraform, tofu and Terragrunt.
//!
//! A session supervises processes and puts the work tree back. Every call of an engine goes
//! through the [`shim`], which is this same program under the engine's name: Terragrunt decides
//! where and with which inputs the engine runs, and the shim is there when it does.

mod arguments;
mod base;
mod dir_locks;
mod disk;
mod document;
mod install;
mod job;
mod log;
mod names;
mod overlay;
mod process;
mod processes;
mod programs;
mod providers;
mod restore;
mod script;
mod session;
mod session_dir;
mod setup;
mod shim;
mod signals;
mod terragrunt;
mod trace;
mod unit_run;
mod view;

use crate::discover::LOCK_FILE;
use names::{DATA_DIR, TERRAGRUNT_CACHE, WORKSPACES_DIR, hex_digest};

pub use arguments::with_variables_of_plan;
pub use processes::{Processes, exec, wait};
pub use programs::installed_engine;
pub use script::script;
pub use shim::shim;
