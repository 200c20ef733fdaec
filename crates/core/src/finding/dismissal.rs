//! Findings that a person has ruled out for later runs.

use serde::{Deserialize, Serialize};

use super::likeness::{NEAR_LINES, Terms, family};
use crate::reply::Reported;

/// Far above what makes two findings of one change alike: a wrong match here would hide a bug.
const SAME: f64 = 0.6;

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
    let is_hump = |(a, b): (char, char)| a.is_lowercase() && b.is_uppercase();
    words.filter(move |it| it.contains('_') || it.chars().zip(it.chars().skip(1)).any(is_hump))
}
