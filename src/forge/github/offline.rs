//! Takes the place of transport.rs in a build without the feature `network`.

use super::error::Error;
use super::request::{Answer, Request};
use crate::system::http::NO_NETWORK;

/// No value of it can be made.
pub enum Transport {}

impl Transport {
    pub fn new(_api_url: &str, _token: String) -> Result<Self, Error> {
        Err(Error::Setup(NO_NETWORK.into()))
    }

    pub fn send(&self, _request: &Request) -> Result<Answer, Error> {
        match *self {}
    }
}
