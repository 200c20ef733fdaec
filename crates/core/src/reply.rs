//! What agents answer. Doc comments on fields reach the model as part of the schema; variants
//! have none, because those would turn a plain `enum` into a `oneOf`, which strict mode refuses.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::finding::Severity;

// The reply to `implement` and `fix`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Work {
    pub status: WorkStatus,
    /// What you changed and why, in a few sentences; or what blocks you.
    pub summary: String,
    /// A commit subject for the whole change.
    #[serde(default)]
    pub subject: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorkStatus {
    Done,
    Blocked,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    pub status: ReviewStatus,
    pub findings: Vec<Reported>,
    /// `preserving` if no behaviour changes, `docs` if only documentation does.
    #[serde(default)]
    pub change: ChangeKind,
    /// Why you could not review, if so.
    #[serde(default)]
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReviewStatus {
    Reviewed,
    CouldNotReview,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    #[default]
    Behaviour,
    Preserving,
    Docs,
}

// A finding as a reviewer words it, before it has an id.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Reported {
    pub file: String,
    /// In the new file; absent when no one line is at fault.
    #[serde(default)]
    pub line: Option<u32>,
    pub severity: Severity,
    /// One word, such as bug, security, requirement or tests.
    pub category: String,
    pub title: String,
    /// What goes wrong, for which input, and how to mend it.
    pub detail: String,
}
