//! Findings, and the ledger that follows them from one review to the next.

mod dismissal;
mod ledger;
pub mod likeness;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use dismissal::Dismissal;
pub use ledger::{Known, Ledger, Next, Proposal};

use crate::reply::{Reported, Ruling, Validity};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Critical,
    High,
    Medium,
    Low,
}

impl Severity {
    pub fn blocks(self) -> bool {
        self.reaches(Self::High)
    }

    pub fn reaches(self, least: Self) -> bool {
        self <= least
    }

    pub fn name(self) -> &'static str {
        crate::text::name_of(&self)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingStatus {
    #[default]
    Open,
    /// A fix was made, and the next review ruled that it works.
    Fixed,
    FalsePositive,
    /// The code that it describes is no longer there.
    Stale,
    NeedsDecision,
    /// By a person, in an earlier run.
    Dismissed,
}

impl FindingStatus {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Fixed => "fixed",
            Self::FalsePositive => "false positive",
            Self::Stale => "stale",
            Self::Dismissed => "dismissed",
            Self::NeedsDecision => "needs a decision",
        }
    }

    pub fn is_unresolved(self) -> bool {
        matches!(self, Self::Open | Self::NeedsDecision)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// Empty until the ledger has it.
    pub id: String,
    pub status: FindingStatus,
    /// Its `file` is a path of the reviewed change, or empty.
    #[serde(flatten)]
    pub reported: Reported,
    /// The place that the reviewer gave, if that does not exist.
    pub claimed_place: Option<String>,
    /// The lines around it, with their numbers.
    pub excerpt: Vec<(u32, String)>,
    /// The roles and outside reviewers that reported it.
    pub by: Vec<String>,
    /// What the others said, since pooling can be wrong.
    pub also: Vec<Reported>,
    /// Those that reported it.
    pub passes: Vec<u32>,
    pub confirmed: bool,
    /// The validator's.
    pub reason: Option<String>,
    pub fix_tried: bool,
    /// Why the developer holds it to be mistaken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dispute: Option<String>,
}

impl Finding {
    pub fn new(reported: Reported, by: &str) -> Self {
        Self {
            id: String::new(),
            status: FindingStatus::Open,
            reported,
            claimed_place: None,
            excerpt: Vec::new(),
            by: vec![by.to_owned()],
            also: Vec::new(),
            passes: Vec::new(),
            confirmed: false,
            reason: None,
            fix_tried: false,
            dispute: None,
        }
    }

    pub fn blocks(&self) -> bool {
        self.is_unresolved_at(Severity::High)
    }

    pub fn is_unresolved_at(&self, least: Severity) -> bool {
        self.status.is_unresolved() && self.reported.severity.reaches(least)
    }

    /// Only if each voice in it is, since pooling can be wrong.
    pub fn covered_by<'a>(&self, dismissals: &'a [Dismissal]) -> Option<&'a Dismissal> {
        let covering = |reported| dismissals.iter().find(|dismissal| dismissal.covers(reported));
        covering(&self.reported).filter(|_| {
            self.also.iter().all(|other| !other.severity.blocks() || covering(other).is_some())
        })
    }

    fn take(&mut self, ruling: &Ruling) {
        self.confirmed = ruling.verdict == Validity::Confirmed;
        self.reason = Some(ruling.reason.clone());
        self.status = match ruling.verdict {
            Validity::Confirmed => FindingStatus::Open,
            Validity::FalsePositive => FindingStatus::FalsePositive,
            Validity::Stale if self.fix_tried => FindingStatus::Fixed,
            Validity::Stale => FindingStatus::Stale,
            Validity::NeedsDecision => FindingStatus::NeedsDecision,
        };
    }

    /// A review is to say whether its fix worked.
    pub fn awaits_review(&self) -> bool {
        self.status == FindingStatus::Open && self.fix_tried
    }

    /// For people to read, never to open.
    pub fn place(&self) -> String {
        match (&self.claimed_place, self.reported.line) {
            (Some(claimed), _) => format!("{claimed}, which does not exist"),
            (None, Some(line)) => format!("{}:{line}", self.reported.file),
            (None, None) if self.reported.file.is_empty() => "the whole change".to_owned(),
            (None, None) => self.reported.file.clone(),
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn found(title: &str, severity: Severity) -> Finding {
        let (file, category, detail) = ("a.rs".into(), "bug".into(), String::new());
        Finding::new(
            Reported { file, line: None, severity, category, title: title.into(), detail },
            "reviewer",
        )
    }
}
