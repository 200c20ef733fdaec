//! What `review --json` prints. `issues`, `meta`, `error` and `noFiles` are as CodeAnt has them.

use std::collections::HashSet;

use serde::Serialize;
use tribunal_core::budget::Usage;
use tribunal_core::finding::likeness::family;
use tribunal_core::finding::{Finding, Severity};
use tribunal_core::forge::ForgeLog;
use tribunal_core::gate::GateResult;
use tribunal_core::review::{Fix, Requirement, ReviewSpec, StopReason};
use tribunal_core::run::Outcome;
use tribunal_core::verdict::Gap;
use tribunal_core::{CommitId, RunId};
use tribunal_journal::RunRecord;

#[derive(Debug, Serialize)]
pub struct ReviewReport {
    pub issues: Vec<Issue>,
    pub meta: Meta,
    pub error: Option<String>,
    #[serde(rename = "noFiles")]
    pub no_files: bool,
    /// Nothing while it is running.
    pub stop_reason: Option<StopReason>,
    pub passes: u32,
    pub run: RunId,
    pub outcome: Outcome,
    pub scope: ScopeReport,
    pub panel: Vec<String>,
    pub fixes: Vec<Fix>,
    /// On the tree with the checked fixes.
    pub gates: Vec<GateResult>,
    /// Ids.
    pub unresolved: Vec<String>,
    pub fail_on: Option<Severity>,
    pub gaps: Vec<Gap>,
    pub notes: Vec<String>,
    pub usage: Usage,
    /// These are for a pull request.
    pub requirements: Vec<Requirement>,
    #[serde(flatten)]
    pub forge: Option<ForgeLog>,
}

#[derive(Debug, Serialize)]
pub struct Issue {
    pub issue_content: String,
    /// `Unknown` if it has none.
    pub relevant_file: String,
    /// 0 if it has none.
    pub start_line: u32,
    pub label: String,
    #[serde(flatten)]
    pub finding: Finding,
}

#[derive(Debug, Serialize)]
pub struct Meta {
    pub reviewed_files: Vec<String>,
    pub total_changed: usize,
    pub skipped: Vec<NotReviewed>,
    pub capped: bool,
    pub max_files: u32,
}

#[derive(Debug, Serialize)]
pub struct NotReviewed {
    pub file: String,
    pub reason: String,
}

#[derive(Debug, Serialize)]
pub struct ScopeReport {
    pub kind: String,
    pub in_words: String,
    pub base: CommitId,
    pub head: CommitId,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
}

impl ReviewReport {
    pub fn unresolved_issues(&self) -> impl Iterator<Item = &Issue> {
        self.issues.iter().filter(|issue| issue.finding.status.is_unresolved())
    }

    pub fn of(record: &RunRecord, spec: &ReviewSpec, gates: &[GateResult], usage: Usage) -> Self {
        let (log, evidence) = (&record.progress.review, &record.progress.evidence);
        let reviewed =
            evidence.last_review().map(|coverage| coverage.reviewed.clone()).unwrap_or_default();
        let by_rule = evidence.last_review().into_iter().flat_map(|coverage| &coverage.skipped);
        let mut skipped: Vec<NotReviewed> = by_rule
            .map(|skipped| NotReviewed { file: skipped.file.clone(), reason: skipped.rule.clone() })
            .collect();
        let seen: HashSet<&String> = reviewed.iter().collect();
        let unseen = log.files.iter().filter(|file| !seen.contains(file));
        skipped.extend(unseen.map(|file| NotReviewed {
            file: file.clone(),
            reason: "review did not finish".to_owned(),
        }));

        let gaps = evidence.gaps.iter().filter(|gap| gap.step.starts_with("review/"));
        let error = match (record.outcome, log.stop_reason) {
            (Outcome::Running, _) => None,
            (Outcome::Paused | Outcome::Waiting | Outcome::Cancelled, _) => {
                Some(format!("the review is {}: {}", record.outcome.name(), record.reason))
            }
            (_, Some(StopReason::Error)) => {
                Some(tribunal_core::text::list(gaps.map(|gap| &gap.reason)))
            }
            _ => None,
        };
        let mut findings = evidence.findings.all().to_vec();
        findings
            .sort_by_key(|finding| (!finding.status.is_unresolved(), finding.reported.severity));
        Self {
            unresolved: findings
                .iter()
                .filter(|finding| finding.status.is_unresolved())
                .map(|finding| finding.id.clone())
                .collect(),
            issues: findings.into_iter().map(Issue::from).collect(),
            meta: Meta {
                total_changed: reviewed.len() + skipped.len(),
                reviewed_files: reviewed,
                skipped,
                capped: log.capped,
                max_files: spec.max_files,
            },
            no_files: log.stop_reason == Some(StopReason::NoFiles),
            stop_reason: error.as_ref().map(|_| StopReason::Error).or(log.stop_reason),
            error,
            passes: log.passes,
            run: record.id.clone(),
            outcome: record.outcome,
            scope: ScopeReport {
                kind: spec.scope.clone(),
                in_words: spec.scope_in_words.clone(),
                base: spec.base.commit.clone(),
                head: spec.subject.commit.clone(),
                include: spec.include.clone(),
                exclude: spec.exclude.clone(),
            },
            panel: log.panel.clone(),
            fixes: log.fixes.clone(),
            gates: gates.to_vec(),
            fail_on: spec.fail_on,
            gaps: evidence.gaps.clone(),
            notes: record.progress.notes.clone(),
            requirements: log.requirements.clone(),
            forge: record.progress.forge.clone(),
            usage,
        }
    }
}

impl From<Finding> for Issue {
    fn from(finding: Finding) -> Self {
        let what = &finding.reported;
        let mark = finding
            .claimed_place
            .as_ref()
            .map_or(String::new(), |_| format!("(The reviewer named {}.)", finding.place()));
        let others: Vec<String> = finding
            .also
            .iter()
            .map(|other| format!("Also: {}\n{}", other.title, other.detail).trim_end().to_owned())
            .collect();
        let parts = [&what.title, &what.detail]
            .into_iter()
            .chain(&others)
            .chain([&mark])
            .filter(|part| !part.is_empty());
        let family = family(&what.category);
        let label = match family.as_str() {
            "" | "quality" => "Code Quality".to_owned(),
            name => name
                .chars()
                .take(1)
                .flat_map(char::to_uppercase)
                .chain(name.chars().skip(1))
                .collect(),
        };
        Self {
            issue_content: parts.cloned().collect::<Vec<_>>().join("\n\n"),
            relevant_file: if what.file.is_empty() {
                "Unknown".to_owned()
            } else {
                what.file.clone()
            },
            start_line: what.line.unwrap_or(0),
            label,
            finding,
        }
    }
}
