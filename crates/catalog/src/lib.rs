//! Configuration, roles, skills, rules and routing, and other tools' formats for them. This crate
//! knows nothing of runs.
//!
//! Internal to Tribunal: this crate offers no stable API.

mod catalog;
pub mod config;
pub mod entries;
mod foreign;
pub mod front_matter;
pub mod guidance;
pub mod init;
pub mod input;
mod keys;
pub mod language;
mod layers;
pub mod new;
pub mod output;
pub mod places;
pub mod prompts;
pub mod route;
pub mod sync;
mod triggers;
mod words;

pub use catalog::{Catalog, Listed};
pub use foreign::{idd, pr_config};
pub use keys::{Names, Remarks, Unsupported};
pub use layers::Project;
pub use triggers::{Changed, glob_matches};
