//! Toolchains, gates, test reports, and what a change's files say about its tests. This crate
//! knows nothing of agents.
//!
//! Internal to Tribunal: this crate offers no stable API.

mod command_line;
pub mod environment;
mod gate;
pub mod install;
pub mod layout;
pub mod mix;
mod outside;
pub mod reports;
mod runners;
pub mod secret_scan;
pub mod sources;
mod startable;
pub mod toolchains;

pub use gate::{Site, run_gate};
pub use outside::run_outside_reviewer;
pub use startable::check_startable;

/// A regular expression that is compiled at its first use.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new($source).expect("the tests use every pattern")
        });
        &*PATTERN
    }};
}
pub(crate) use pattern;
