//! Toolchains and gates. This crate knows nothing of agents.
//!
//! Internal to Tribunal: this crate offers no stable API.

mod shell;
mod startable;
pub mod toolchains;

pub use shell::{Site, install_fingerprint, run_gate};
pub use startable::check_startable;
