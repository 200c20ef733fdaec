//! What a run takes over from earlier ones.

use serde::{Deserialize, Serialize};

use crate::RunId;
use crate::finding::likeness::{Terms, family};
use crate::ids::Revision;
use crate::reply::Reported;
use crate::turn::Conversation;
use crate::verdict::Allowance;

/// Far above what makes two findings of one change alike: a wrong match here would hide a bug.
const SAME: f64 = 0.6;

/// Of a follow-up or an update.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sequel {
    pub of: RunId,
    /// That it goes on with. Nothing once the earlier work is merged.
    pub branch: Option<String>,
    pub conversation: Option<Conversation>,
    /// Those that a person gave.
    pub allowances: Vec<Allowance>,
}

/// `update`: the commits from `from` to `tip` are to go on the run's base.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rebase {
    pub from: Revision,
    pub tip: Revision,
}

/// A person's word that a finding is not to block.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dismissal {
    /// `RUN/FINDING`.
    pub id: String,
    #[serde(flatten)]
    pub finding: Reported,
    pub reason: String,
    pub by: String,
    pub at: String,
}

impl Dismissal {
    /// The same problem in the same file, and no graver.
    pub fn covers(&self, other: &Reported) -> bool {
        let (own, terms) =
            (&self.finding, |it: &Reported| Terms::of(&format!("{}\n{}", it.title, it.detail)));
        own.file == other.file
            && family(&own.category) == family(&other.category)
            && own.severity.reaches(other.severity)
            && ((&own.title, &own.detail) == (&other.title, &other.detail)
                || terms(own).likeness(&terms(other)) >= SAME)
    }
}
