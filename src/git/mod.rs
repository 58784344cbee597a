//! Reads commits and the work tree, and fetches what a clone lacks.
//!
//! Objects are read with libgit2. The git program does what libgit2 cannot: fetching, reftable
//! references, and history in a shallow clone. Commits are named by their full ids.

mod commit;
mod history;
mod index;
mod objects;
mod program;
mod repository;
mod revision;
pub mod sample;
mod work_tree;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::bail;

use objects::Objects;
pub use program::{Access, Credential};

/// A repository on disk. It is cheap to clone, and threads may share it.
#[derive(Clone)]
pub struct Repo {
    objects: Arc<Objects>,
}

impl Repo {
    /// Opens the repository that holds `dir`, if one does.
    pub fn find(dir: &Path, access: Access) -> anyhow::Result<Option<Self>> {
        match Objects::open(dir, access) {
            Ok(objects) => Ok(Some(Self { objects: Arc::new(objects) })),
            Err(error) if error.code() == git2::ErrorCode::NotFound => Ok(None),
            Err(error) => {
                bail!("cannot open the repository at {}: {}", dir.display(), error.message())
            }
        }
    }

    /// The top of the work tree; the repository itself when it is bare.
    pub fn root(&self) -> PathBuf {
        self.objects.git.root.clone()
    }

    pub fn is_bare(&self) -> bool {
        self.objects.bare
    }
}

/// A file name as text. Bytes that are not UTF-8 are spelled out, so that names stay distinct.
fn decode_name(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    let spell = |chunk: std::str::Utf8Chunk<'_>| {
        format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())
    };
    match std::str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => bytes.utf8_chunks().map(spell).collect::<String>().into(),
    }
}
