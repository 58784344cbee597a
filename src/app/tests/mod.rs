//! The use cases against a world in memory: the real code, with stand-ins behind every trait.

mod cloud;
mod forge;
pub mod job;
mod merges;
mod repo;
mod simulation;
mod team;
