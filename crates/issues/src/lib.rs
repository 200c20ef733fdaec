//! The workflows on a forge: a new issue, an issue's stages, `pr`, and reviewing or watching a pull request.
//! All that they send passes the [`Publisher`].
//!
//! Internal to Tribunal: this crate offers no stable API.

mod close;
mod description;
mod diagnose;
pub mod find_work;
pub mod location;
pub mod new_issue;
mod open_pull;
pub mod plan_post;
pub mod pr;
pub mod pr_review;
mod publisher;
mod secrets;
pub mod stages;
mod ticket_post;
pub mod watch;

pub use publisher::Publisher;
