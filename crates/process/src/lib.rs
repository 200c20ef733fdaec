//! Supervised children. This crate never knows what it runs.
//!
//! Each child runs under a *supervisor*: a second copy of this binary that spools the child's output
//! to disk, enforces its time limits and ends its whole process tree. Being a process of its own,
//! the supervisor still does all that after Tribunal has been killed.
//!
//! Internal to Tribunal: this crate offers no stable API.

pub mod detach;
pub mod http;
mod job;
mod lines;
mod liveness_lock;
pub mod lock;
mod remove;
pub mod sandbox;
pub mod secrets;
mod shared_pipe;
mod spool;
pub mod supervisor;
mod tree;

pub use job::{ExitReason, Job, OutputState, Stop, inherited_git_variables};
pub use lines::Lines;
pub use liveness_lock::LivenessLock;
pub use remove::remove;
pub use sandbox::Confinement;
pub use spool::Spool;

/// This process among those of many machines.
pub fn own_name() -> String {
    format!("{}@{}", std::process::id(), rustix::system::uname().nodename().to_string_lossy())
}
