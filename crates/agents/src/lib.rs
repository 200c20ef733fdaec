//! Driving agents. Each backend is a module in `backends` that implements `driver::Driver`.
//!
//! Internal to Tribunal: this crate offers no stable API.

mod any_backend;
mod backends;
mod call;
mod driver;
pub mod instructions;
mod json_lines;
mod models;
mod own_files;
mod paths;
mod ping;
mod probe;
mod prose;
mod restrictions;
mod runner;
mod settings;

pub use any_backend::*;
pub use backends::claude::deny_rules;
pub use backends::{capabilities, configure, host, program_names, provider_names};
pub use call::{Answer, Call};
pub use driver::{Capabilities, OtherVendors};
pub use ping::ping;

pub use restrictions::inside_a_turn;

pub use settings::BackendSettings;
