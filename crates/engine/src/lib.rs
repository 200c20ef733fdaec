//! The workflows, and the one API that every front end calls.
//!
//! - `api` is what front ends see: [`Engine`] and its reports.
//! - `run` is what workflows stand on: keyed steps, the choke point for turns, gates.
//! - `workflows` are plain async functions over those steps.
//!
//! Internal to Tribunal: this crate offers no stable API.

mod api;
mod detect;
mod run;
mod workflows;

pub use api::*;
