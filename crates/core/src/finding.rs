//! Findings, and the ledger that follows them from one review to the next.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::reply::Reported;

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
        matches!(self, Self::Critical | Self::High)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Critical => "critical",
            Self::High => "high",
            Self::Medium => "medium",
            Self::Low => "low",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingStatus {
    Open,
    Fixed,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub id: String,
    pub status: FindingStatus,
    #[serde(flatten)]
    pub reported: Reported,
}

impl Finding {
    pub fn blocks(&self) -> bool {
        self.status == FindingStatus::Open && self.reported.severity.blocks()
    }
}

/// Every finding of a run. None is ever dropped.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledger(Vec<Finding>);

impl Ledger {
    /// Enters one review. Only a `complete` one can show that a blocking finding is gone.
    pub fn record(&mut self, reports: Vec<Reported>, complete: bool) {
        let mut seen = vec![false; self.0.len()];
        for reported in reports {
            let earlier = (0..seen.len())
                .find(|&at| !seen[at] && same_problem(&self.0[at].reported, &reported));
            if let Some(at) = earlier {
                seen[at] = true;
                self.0[at].reported = reported;
                self.0[at].status = FindingStatus::Open;
            } else {
                let id = format!("f{}", self.0.len() + 1);
                self.0.push(Finding { id, status: FindingStatus::Open, reported });
            }
        }
        for (finding, seen) in self.0.iter_mut().zip(seen) {
            if complete && !seen && finding.blocks() {
                finding.status = FindingStatus::Fixed;
            }
        }
    }

    pub fn all(&self) -> &[Finding] {
        &self.0
    }

    pub fn blocking(&self) -> Vec<&Finding> {
        self.0.iter().filter(|finding| finding.blocks()).collect()
    }
}

fn same_problem(a: &Reported, b: &Reported) -> bool {
    a.file == b.file && a.title.trim().to_lowercase() == b.title.trim().to_lowercase()
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn reported(title: &str, severity: Severity) -> Reported {
        let (file, category, detail) = ("a.rs".into(), "bug".into(), String::new());
        Reported { file, line: None, severity, category, title: title.into(), detail }
    }

    #[test]
    fn a_repeated_finding_keeps_its_id_and_an_absent_one_is_fixed() {
        let mut ledger = Ledger::default();
        ledger.record(vec![reported("A", Severity::High), reported("B", Severity::High)], true);
        ledger.record(vec![reported("b ", Severity::High)], true);
        assert_eq!(ledger.all()[0].status, FindingStatus::Fixed);
        assert_eq!(ledger.blocking().iter().map(|f| &f.id).collect::<Vec<_>>(), ["f2"]);
    }

    #[test]
    fn an_incomplete_review_closes_nothing() {
        let mut ledger = Ledger::default();
        ledger.record(vec![reported("A", Severity::Critical)], true);
        ledger.record(vec![], false);
        assert_eq!(ledger.blocking().len(), 1);
    }

    #[test]
    fn a_mild_twin_in_the_same_review_hides_nothing() {
        let mut ledger = Ledger::default();
        ledger.record(vec![reported("A", Severity::High)], true);
        ledger.record(vec![reported("A", Severity::High), reported("A", Severity::Low)], true);
        assert_eq!(ledger.blocking().len(), 1);
    }
}
