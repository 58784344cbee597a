//! The server that holds the pull requests.

pub mod github;
