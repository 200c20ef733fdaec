//! Ecosystems, test runners, gates, and what a change's files say about its tests. This crate
//! knows nothing of agents.
//!
//! Internal to Tribunal: this crate offers no stable API.

pub mod artifacts;
mod command_line;
pub mod declared;
mod ecosystems;
pub mod environment;
mod focus;
mod gate;
pub mod home;
pub mod install;
pub mod layout;
pub mod mix;
mod outside;
pub mod path_dependencies;
mod reading;
pub mod reports;
mod runner;
pub mod secret_files;
pub mod secret_scan;
mod sequence;
pub mod sources;
mod startable;
pub mod testable;
mod tool_settings;
mod transcript;
mod versions;

pub use command_line::quote;
pub use gate::{GateContext, run_gate};
pub use outside::run_outside_reviewer;
pub use runner::command_for_one_test;
pub use startable::{Unstartable, check_startable};

/// Empty if there is no such file.
fn read_text(path: &std::path::Path) -> String {
    // A link could lead to a device that never ends.
    let bytes = path.is_file().then(|| std::fs::read(path).ok()).flatten().unwrap_or_default();
    tribunal_core::text::decode(&bytes).text
}

fn write_program(dir: &std::path::Path, name: &str, script: &str) -> tribunal_core::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    use tribunal_core::Context;
    let file = tribunal_process::Spool::at(dir.to_owned()).write(name, script)?;
    std::fs::set_permissions(file, PermissionsExt::from_mode(0o755))
        .could_not(format_args!("prepare {name}"))
}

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
