//! Reads commits and the work tree, and fetches what a clone lacks.
//!
//! Objects are read with libgit2. The git program does what libgit2 cannot: fetching, reftable
//! references, and history in a shallow clone. Commits are named by their full ids.

mod commit;
mod history;
mod index;
mod objects;
mod program;
mod remote_refs;
mod repo;
mod repository;
mod revision;
pub mod sample;
mod work_tree;

pub use program::{Access, Credential};
pub use remote_refs::RemoteRefs;
pub use repo::Repo;
