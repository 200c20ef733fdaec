//! What every workflow stands on: keyed steps and their replay, the choke point for turns, gates,
//! questions and events. It knows no workflow. Start with [`Run::step`].
//!
//! Internal to Tribunal: this crate offers no stable API.

mod budget;
mod calls;
mod comments;
mod conventions;
pub mod declared;
mod fallback;
mod gates;
mod outline;
mod payers;
mod questions;
mod run;
mod session;
mod shared;
mod step;
mod turns;

pub use budget::batch_is_out_of;
pub use gates::{BASELINE, Trial, Wanted, lacks_a_service, may_be_chance};
pub use run::{ProgressReader, Run};
pub use session::{Asker, BatchSlot, Given, Reporter, Session};
pub use shared::Shared;
pub use step::{Flow, Halt, MAIN_LINE, Remark, Step, Turned};
pub use tribunal_journal::keys::OUTLINE;
pub use turns::{Guidance, Turn};
