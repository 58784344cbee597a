#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ForgeError {
    pub kind: ForgeErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ForgeErrorKind {
    /// The token lacks a permission.
    Forbidden,
    NotFound,
    /// The server refuses what was sent, as it does a body that is too long.
    Rejected,
    Other,
}

impl ForgeErrorKind {
    /// The kind of the forge's error that caused `error`, if one did.
    pub fn of(error: &anyhow::Error) -> Option<Self> {
        error.downcast_ref::<ForgeError>().map(|error| error.kind)
    }
}
