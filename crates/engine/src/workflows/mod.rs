//! One file for each workflow, or for a part that several share.

mod build;
pub mod deliver;
pub mod draft;
mod examine;
pub mod quick;
pub mod review;
mod setbacks;
pub mod verify;
