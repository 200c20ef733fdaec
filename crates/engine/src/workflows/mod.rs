//! One file for each workflow, or for a part that several share.

mod build;
pub mod deliver;
pub mod draft;
mod drift;
mod examine;
pub mod forge;
pub mod meeting;
pub mod planned;
pub mod planning;
mod quick;
pub mod review;
mod setbacks;
pub mod tasks;
pub mod tournament;
pub mod update;
pub mod verify;
