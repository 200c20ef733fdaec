//! One file for each workflow, or for a part that several share.

mod build;
pub mod deliver;
pub mod quick;
mod review;
