//! Tribunal's behaviour, through the real binary, git and SQLite. The agent is scripted.

#![expect(clippy::unwrap_used, reason = "a helper that cannot do its job should fail the test")]

mod apply;
mod checkouts;
mod commands;
mod config;
mod crashes;
mod gates;
mod processes;
mod repositories;
mod turns;
mod workflow;

use tribunal_testkit::World;

fn bare() -> World {
    World::bare(env!("CARGO_BIN_EXE_tribunal"))
}

/// A project with one failing test, and an agent that mends it.
fn world() -> World {
    bare().with_project().with_agent()
}
