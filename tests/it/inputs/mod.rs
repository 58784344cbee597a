//! What a change selects: units, inputs, edges and removals.

pub mod cases;
mod limits;
mod monorepo;
mod provider_upgrade;
mod saved_forms;
mod secrets;
mod values;
mod why;
mod with_tools;
