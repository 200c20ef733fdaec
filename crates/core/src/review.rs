//! A review: what it covers, and how it went.

use serde::{Deserialize, Serialize};

use crate::finding::{Ledger, Severity};
use crate::ids::Revision;
use crate::reply::Assessment;

/// Of `tribunal review`. The run's own base is the tree that fixes start from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReviewSpec {
    /// The flag that chose the scope, without its dashes.
    pub scope: String,
    pub scope_in_words: String,
    /// Resolved once, so that fixes stay in scope.
    pub base: Revision,
    /// What the first pass sees.
    pub subject: Revision,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub max_files: u32,
    pub fix: bool,
    /// Nothing means that no finding fails the review.
    pub fail_on: Option<Severity>,
    /// Whether the run's request says what the change is for, and is more than a title.
    pub has_request: bool,
    pub ledger: Ledger,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    Clean,
    NoFiles,
    Reviewed,
    Repeated,
    NothingActionable,
    ChecksFailed,
    PassBudget,
    Incomplete,
    Error,
}

impl StopReason {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Clean => "the last pass found nothing",
            Self::NoFiles => "there was nothing to review",
            Self::Reviewed => "the review is complete",
            Self::Repeated => "what is left has come up before, so another fix would not help",
            Self::NothingActionable => "nothing is left that a fix could put right",
            Self::ChecksFailed => "a fix did not pass the checks, and was taken back",
            Self::PassBudget => "the passes are spent",
            Self::Incomplete => "part of the work was not done",
            Self::Error => "a step gave no result",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReviewLog {
    pub passes: u32,
    /// Nothing while it has not ended.
    pub stop_reason: Option<StopReason>,
    /// Those that were to be reviewed.
    pub files: Vec<String>,
    pub capped: bool,
    /// Everyone who was asked.
    pub panel: Vec<String>,
    pub fixes: Vec<Fix>,
    /// The newest fixed tree that passed the checks and was reviewed.
    pub checked: Option<Revision>,
    /// As the last pass found them.
    pub requirements: Vec<Requirement>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fix {
    /// The pass that found them.
    pub pass: u32,
    pub findings: Vec<String>,
    pub status: FixStatus,
    /// The agent's own account.
    pub summary: String,
    pub files: Vec<String>,
    /// The tests that show it.
    pub fail_to_pass: Vec<String>,
    /// Why it was taken back.
    pub faults: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FixStatus {
    /// It passed the checks, and no review has seen it.
    Unreviewed,
    /// It passed the checks and was reviewed, but is not in the user's files.
    Checked,
    Applied,
    Reverted,
    /// The agent changed nothing, or gave up.
    NotMade,
}

impl FixStatus {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Unreviewed => "not reviewed, so not applied",
            Self::Checked => "checked, but not applied",
            Self::Applied => "applied",
            Self::Reverted => "taken back",
            Self::NotMade => "not made",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Requirement {
    pub text: String,
    #[serde(flatten)]
    pub assessment: Assessment,
}

impl Requirement {
    pub fn is_met(&self) -> bool {
        self.assessment.status == crate::reply::Fulfilment::Met
    }
}
