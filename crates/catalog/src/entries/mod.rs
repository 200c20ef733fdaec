//! The kinds of thing that a catalog holds, each with its file format.

mod checklist;
mod common;
mod mode;
mod notes;
mod role;
mod saved;
mod skill;

pub use checklist::{Checklist, Item};
pub use common::{About, BUILT_IN, Entries, Entry, Kind, checked_name};
use common::{TURNS, text_over};
pub(crate) use common::{first_line, missing, same_name};
pub use mode::{Mode, ModeName};
pub use notes::{Asset, Rule};
pub(crate) use role::RoleFile;
pub use role::{Role, Serves, Tier};
pub use saved::Saved;
pub use skill::{Confidence, Skill};

macro_rules! entries {
    ($($kind:ty),*) => {
        $(impl Entry for $kind {
            fn about(&self) -> &About {
                &self.about
            }
        })*
    };
}
entries!(Asset, Checklist, Mode, Role, Rule, Saved, Skill);
