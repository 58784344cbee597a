mod aws;
pub mod gitea;
pub mod github;
mod network;
mod sandbox;
pub mod tools;

pub use aws::Aws;
pub use network::without_network;
pub use sandbox::{Ran, Sandbox};
