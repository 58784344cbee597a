use crate::app::ports::{ForgeError, ForgeErrorKind};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("GITHUB_REPOSITORY is not set; set it to OWNER/NAME")]
    NoRepository,
    #[error(
        "GITHUB_TOKEN is not set; in a workflow, give the step `env: {{GITHUB_TOKEN: ${{{{ github.token }}}}}}`"
    )]
    NoToken,
    #[error("cannot set up a connection to GitHub: {0}")]
    Setup(String),
    #[error("{request}: GitHub did not answer ({cause}); check GITHUB_API_URL and any proxy")]
    Unreachable { request: String, cause: String },
    #[error("{request}: GitHub answered {status} ({message}){}", remedy(*status))]
    Status { request: String, status: u16, message: String },
    #[error("{request}: GitHub's rate limit is used up; try again in {seconds} seconds")]
    RateLimited { request: String, seconds: u64 },
    #[error("{request}: GitHub's answer cannot be used: {cause}")]
    Answer { request: String, cause: String },
}

impl Error {
    /// The status of a refusal. A rate limit has none, so that 403 always means "not allowed".
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Status { status, .. } => Some(*status),
            _ => None,
        }
    }

    /// The account's plan lacks the feature.
    pub(super) fn asks_for_upgrade(&self) -> bool {
        matches!(self, Self::Status { status: 403, message, .. } if message.starts_with("Upgrade to"))
    }

    /// The request may have been carried out all the same.
    pub(super) fn is_uncertain(&self) -> bool {
        matches!(self, Self::Unreachable { .. } | Self::Status { status: 500.., .. })
    }
}

fn remedy(status: u16) -> &'static str {
    match status {
        301 | 307 | 308 => "; if the repository has moved, update GITHUB_REPOSITORY",
        401 => "; check GITHUB_TOKEN",
        403 => "; check the job's `permissions`",
        404 => "; check GITHUB_REPOSITORY, and that the token can see it",
        _ => "",
    }
}

impl From<Error> for ForgeError {
    fn from(error: Error) -> Self {
        let kind = match error.status() {
            Some(403) => ForgeErrorKind::Forbidden,
            Some(404) => ForgeErrorKind::NotFound,
            Some(422) => ForgeErrorKind::Rejected,
            _ => ForgeErrorKind::Other,
        };
        Self { kind, message: error.to_string() }
    }
}
