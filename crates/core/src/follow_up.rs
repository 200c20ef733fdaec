//! What a run takes over from earlier ones.

use serde::{Deserialize, Serialize};

use crate::RunId;
use crate::finding::Finding;
use crate::ids::Revision;
use crate::proof::Allowance;
use crate::turn::Conversation;

/// Of a follow-up or an update.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FollowUp {
    pub of: RunId,
    /// That it goes on with. Nothing once the earlier work is merged.
    pub branch: Option<String>,
    pub conversation: Option<Conversation>,
    /// Those that a person gave.
    pub allowances: Vec<Allowance>,
    /// Then the earlier tests have shown the earlier work, and show nothing of this.
    pub was_verified: bool,
    /// They block until they are fixed, ruled on or dismissed.
    pub open_findings: Vec<Finding>,
    /// The backends that were on a subscription.
    pub subscribed: Vec<String>,
}

/// `update`: the commits from `from` to `tip` are to go on the run's base.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rebase {
    pub from: Revision,
    pub tip: Revision,
}
