//! Configuration, roles and prompts. This crate knows nothing of runs.
//!
//! Internal to Tribunal: this crate offers no stable API.

pub mod config;
mod config_file;
pub mod input;
pub mod places;
pub mod prompts;
pub mod roles;
