//! What every file in the results directory has in common.

use serde::Deserialize;
use serde::de::DeserializeOwned;

pub const SCHEMA: u32 = 1;
pub const MAX_STORED_BYTES: u64 = 512 << 20;

#[derive(Debug, thiserror::Error)]
pub enum StoredError {
    #[error("it is larger than the limit of 512 MiB")]
    TooLarge,
    #[error(
        "it has schema {0}, and this tfripple reads schema {SCHEMA}; use one version in all jobs"
    )]
    Schema(u32),
    #[error("it is damaged ({0}); delete it, or run the job that wrote it again")]
    Damaged(serde_json::Error),
}

/// Refuses a file by its length, before it is loaded.
pub fn check_size(bytes: u64) -> Result<(), StoredError> {
    if bytes > MAX_STORED_BYTES { Err(StoredError::TooLarge) } else { Ok(()) }
}

pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, StoredError> {
    #[derive(Deserialize)]
    struct Header {
        schema: u32,
    }
    check_size(bytes.len() as u64)?;
    match serde_json::from_slice(bytes).map_err(StoredError::Damaged)? {
        Header { schema: SCHEMA } => serde_json::from_slice(bytes).map_err(StoredError::Damaged),
        Header { schema } => Err(StoredError::Schema(schema)),
    }
}
