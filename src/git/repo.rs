use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::bail;

use super::objects::Objects;
use super::program::Access;

/// A repository on disk. It is cheap to clone, and threads may share it.
#[derive(Clone)]
pub struct Repo {
    pub(super) objects: Arc<Objects>,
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
