//! Snapshots, private checkouts, diffs and merges, through the `git` program.
//!
//! Internal to Tribunal: this crate offers no stable API.

mod apply;
mod artifacts;
mod capture;
mod checkout;
mod command;
mod diff;
mod files;
mod history;
mod memo;
mod merge;
mod notes;
mod path;
mod pool;
mod private_repo;
mod remote;
mod repo;
mod scope;
mod screen;
mod stashed_work;
mod submodules;
mod transfer;
mod unedited;
mod worktree;

pub use apply::{Applied, ApplyPlace};
pub use artifacts::Artifacts;
pub use capture::{Captured, SaveTo};
pub use checkout::{Checkout, Traces};
pub use command::version;
pub use diff::{Change, FilePatch};
pub use files::remove;
pub use path::RepoPath;
pub use pool::{Pool, Slot};
pub use remote::Remote;
pub use repo::{DirtyState, Repo};
pub use scope::{ReviewRange, Scope};
pub use screen::Screen;
