//! One file for each workflow, or for a part that several share.

mod build;
pub mod deliver;
mod examine;
pub mod quick;
mod review;
mod setbacks;
pub mod verify;
