//! The roles that agents play.

use tribunal_core::turn::Access;
use tribunal_core::{Error, Result};

use crate::input::suggest;

pub struct Role {
    pub name: &'static str,
    pub access: Access,
    pub prompt: &'static str,
}

pub const DEVELOPER: Role = Role {
    name: "developer",
    access: Access::Write,
    prompt: include_str!("../roles/developer.md"),
};
pub const REVIEWER: Role =
    Role { name: "reviewer", access: Access::Read, prompt: include_str!("../roles/reviewer.md") };
pub const ALL: &[Role] = &[DEVELOPER, REVIEWER];

pub fn find(name: &str) -> Result<&'static Role> {
    ALL.iter().find(|role| role.name == name).ok_or_else(|| {
        let names: Vec<&str> = ALL.iter().map(|role| role.name).collect();
        Error::usage(format!("there is no role `{name}`")).hint(suggest(name, &names))
    })
}
