//! The use cases against a world in memory: the real code, with stand-ins behind every trait.

mod cloud;
mod commands;
mod commenting;
mod forge;
mod freezes;
pub mod job;
mod locks;
mod merges;
mod repo;
mod simulation;
mod team;
