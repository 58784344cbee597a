//! Plumbing that several adapters share.

pub mod files;
pub mod http;

/// An environment variable. Runners and shells often set one to the empty string for "none".
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
