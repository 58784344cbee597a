//! Runs terraform, tofu and Terragrunt.
//!
//! A [`Session`] supervises processes and puts the work tree back. Every call of an engine goes
//! through the [`shim`], which is this same program under the engine's name: Terragrunt decides
//! where and with which inputs the engine runs, and the shim is there when it does.

mod base;
mod dir_locks;
mod install;
mod job;
mod overlay;
mod process;
mod programs;
mod providers;
mod restore;
mod session;
mod shim;
mod signals;
mod unit_run;

use crate::model::hex;

pub use programs::installed_engine;
pub use session::{Request, Session};
pub use shim::shim;
pub use signals::interrupted;
pub use unit_run::{Dependency, Stop, UnitRun};

const LOCK_FILE: &str = ".terraform.lock.hcl";
const DATA_DIR: &str = ".terraform";
const TERRAGRUNT_CACHE: &str = ".terragrunt-cache";
const WORKSPACES_DIR: &str = "terraform.tfstate.d";

fn hex_digest(bytes: &[u8]) -> String {
    use sha2::Digest;
    hex(&sha2::Sha256::digest(bytes))
}
