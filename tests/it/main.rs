//! Tests that drive the real binary. They are one crate, so that they link once.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod aws;
mod check;
mod detect;
mod inputs;
mod layers;
mod released;
mod report;
mod run;
mod support;
mod workflows;
