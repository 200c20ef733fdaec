//! Scratch repositories, a scripted agent and a scripted model server, for tests and benchmarks.
//!
//! Nothing started from here can find the machine's own agents or credentials: the environment is
//! cleared, HOME is a scratch folder, and PATH holds only links to the programs that are named.
//!
//! Internal to Tribunal: this crate offers no stable API.

#![expect(clippy::unwrap_used, reason = "a helper that cannot do its job should fail the test")]

mod agent;
pub mod cluster;
pub mod dashboard;
pub mod gitea;
pub mod github;
pub mod gitlab;
pub mod http;
pub mod mcp;
pub mod model;
mod outcome;
mod remote;
pub mod secrets;
mod world;

use std::time::{Duration, Instant};

pub use outcome::{Ran, Running};
pub use rustix::process::Signal;
pub use world::World;

/// Waits for something that is bound to happen. The limit only keeps a failure from hanging.
#[track_caller]
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let give_up = Instant::now() + Duration::from_secs(120);
    while !has_happened() {
        assert!(Instant::now() < give_up, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn is_alive(pid: &str) -> bool {
    let is_zombie = std::fs::read_to_string(format!("/proc/{pid}/stat"))
        .is_ok_and(|stat| stat.contains(") Z "));
    rustix::process::test_kill_process(parse_pid(pid)).is_ok() && !is_zombie
}

pub fn signal(pid: &str, signal: Signal) {
    rustix::process::kill_process(parse_pid(pid), signal).unwrap();
}

fn parse_pid(pid: &str) -> rustix::process::Pid {
    rustix::process::Pid::from_raw(pid.parse().unwrap()).unwrap()
}

/// Fails with both texts unless the first holds the second.
#[track_caller]
pub fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}
