//! One file for each workflow, or for a part that several share.

mod build;
mod conclude;
pub mod deliver;
mod document;
pub mod draft;
mod drift;
mod examine;
pub mod forge;
mod leftovers;
pub mod meeting;
pub mod planned;
pub mod planning;
mod quick;
pub mod recipe;
pub mod review;
mod setbacks;
pub mod tasks;
pub mod tournament;
pub mod update;
pub mod verify;

const TEST_ENGINEER: &str = "test_engineer";
