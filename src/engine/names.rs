//! The names that the tools give their files, and those that we give ours.

use crate::model::hex;

pub const DATA_DIR: &str = ".terraform";
pub const TERRAGRUNT_CACHE: &str = ".terragrunt-cache";
pub const WORKSPACES_DIR: &str = "terraform.tfstate.d";

pub fn hex_digest(bytes: &[u8]) -> String {
    use sha2::Digest;
    hex(&sha2::Sha256::digest(bytes))
}
