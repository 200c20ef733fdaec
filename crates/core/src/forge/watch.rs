//! The pull request that a run opens for earlier work, or follows.

use serde::{Deserialize, Serialize};

use super::Brief;
use crate::ids::Revision;
use crate::{CommitId, HumanDuration};

/// How a pull request is followed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct WatchOptions {
    /// Whether the forge is asked to merge it.
    pub merge: bool,
    /// Of paid work.
    pub rounds: u32,
    /// The shortest time between two looks.
    pub poll: HumanDuration,
    pub time: HumanDuration,
}

/// `tribunal watch`, and `pr --run`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WatchedPull {
    pub pull: WhichPull,
    /// Nothing if it is only to be opened.
    pub options: Option<WatchOptions>,
    /// The head that an earlier run has verified.
    pub verified: Option<CommitId>,
    /// That run's.
    pub issue: Option<Brief>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhichPull {
    Open(u64),
    New(Box<RunPull>),
}

/// A pull request for the work of a run that has ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunPull {
    pub head: Revision,
    pub branch: String,
    pub onto: String,
    pub summary: String,
    pub outcome: crate::run::Outcome,
    /// Its sections, in Markdown.
    pub receipt: String,
    /// Test files whose keys the person has allowed.
    pub fixtures: Vec<String>,
}

impl Default for WatchOptions {
    fn default() -> Self {
        Self {
            merge: false,
            rounds: 10,
            poll: HumanDuration::seconds(30),
            time: HumanDuration::minutes(24 * 60),
        }
    }
}
