//! How a run's meetings and tournaments are held. It is fixed when the run starts.

use serde::{Deserialize, Serialize};

use crate::meeting::{Call, Minutes};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Debate {
    pub meeting_rounds: u32,
    /// From the repository's root. Empty means that no minutes are filed.
    pub minutes_folder: String,
    /// Of the meetings that made the plan which `act` builds.
    pub earlier_minutes: Vec<Minutes>,
    /// Whether `--tournament` was given.
    pub always_contest: bool,
    /// Of three judges each.
    pub rotations: u32,
    pub plan_rounds: u32,
    pub code_rounds: u32,
}

/// `tribunal meet`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MeetSpec {
    pub call: Call,
    /// Of the meeting that it follows.
    pub earlier_minutes: Option<String>,
    pub save: bool,
}

/// `tribunal refine`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefineSpec {
    pub text: String,
    /// The file that gets the winner.
    pub write_to: Option<String>,
    pub max_rounds: u32,
    /// In characters.
    pub max_length: usize,
}
