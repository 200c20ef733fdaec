//! What one call on one reviewer has brought.

use tribunal_core::reply::{Reported, ReviewReply};
use tribunal_runtime::{Flow, Step};

pub struct ReviewerResult {
    pub key: String,
    pub by: String,
    pub files: Vec<String>,
    pub reports: Vec<Reported>,
    pub is_outside: bool,
    /// The reason for a gap, if there is one.
    pub gap: Flow<Option<String>>,
    /// A panelist's, with only the answers that it was asked for.
    pub reply: Option<ReviewReply>,
}

impl ReviewerResult {
    pub fn new(step: &Step, files: Vec<String>) -> Self {
        Self {
            key: step.key.clone(),
            by: step.role.clone().unwrap_or_default(),
            files,
            reports: Vec::new(),
            is_outside: false,
            gap: Ok(None),
            reply: None,
        }
    }
}
