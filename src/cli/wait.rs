use super::world;
use crate::{ci, engine};

pub fn run() -> anyhow::Result<bool> {
    ci::current().message(match engine::wait(&world::open_repo()?.root())? {
        0 => "No killed run has left an engine at work.",
        _ => "The engines that a killed run left at work have ended.",
    });
    Ok(true)
}
