//! What a run takes over from earlier ones.

use serde::{Deserialize, Serialize};

use crate::RunId;
use crate::examined::Allowance;
use crate::finding::Finding;
use crate::finding::likeness::{NEAR_LINES, Terms, family};
use crate::ids::Revision;
use crate::reply::Reported;
use crate::turn::Conversation;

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
    /// Then the earlier tests have shown the earlier work, and show nothing of this.
    pub was_verified: bool,
    /// They block until they are mended, ruled on or dismissed.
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
                || (own.line.zip(other.line).is_none_or(|(a, b)| a.abs_diff(b) <= NEAR_LINES)
                    && names_in_code(other)
                        .all(|name| names_in_code(own).any(|known| known == name))
                    && terms(own).likeness(&terms(other)) >= SAME))
    }
}

/// The words in snake or camel case, by which one sentence is about two functions.
fn names_in_code(finding: &Reported) -> impl Iterator<Item = &str> {
    let words = [&finding.title, &finding.detail]
        .into_iter()
        .flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
    words.filter(|word| {
        word.contains('_')
            || word
                .chars()
                .zip(word.chars().skip(1))
                .any(|(a, b)| a.is_lowercase() && b.is_uppercase())
    })
}
