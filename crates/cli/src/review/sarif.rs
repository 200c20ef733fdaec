//! A review as SARIF 2.1.0.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use tribunal_core::finding::likeness::family;
use tribunal_core::finding::{FindingStatus, Severity};
use tribunal_engine::{Issue, ReviewReport};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn log(review: &ReviewReport) -> Value {
    let rules: BTreeSet<String> = review.unresolved_issues().map(rule).collect();
    let errors =
        review.error.iter().map(|error| json!({"level": "error", "message": {"text": error}}));
    let skipped = review.meta.skipped.iter().map(|skipped| {
        json!({"level": "note", "message": {"text": format!("not reviewed: {}", skipped.reason)}, "locations": [location(&skipped.file, None)]})
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "Tribunal",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.iter().map(|id| json!({"id": id})).collect::<Vec<_>>(),
            }},
            "invocations": [{
                "executionSuccessful": review.error.is_none() && !review.meta.capped,
                "toolExecutionNotifications": errors.chain(skipped).collect::<Vec<_>>(),
            }],
            "results": review.unresolved_issues().map(result).collect::<Vec<_>>(),
            "properties": {"stop_reason": review.stop_reason, "passes": review.passes},
        }],
    })
}

fn rule(issue: &Issue) -> String {
    Some(family(&issue.finding.reported.category))
        .filter(|name| !name.is_empty())
        .unwrap_or("quality".to_owned())
}

fn result(issue: &Issue) -> Value {
    let (finding, what) = (&issue.finding, &issue.finding.reported);
    json!({
        "ruleId": rule(issue),
        "kind": if finding.status == FindingStatus::NeedsDecision { "review" } else { "fail" },
        "level": match what.severity {
            _ if finding.status == FindingStatus::NeedsDecision => "none",
            Severity::Critical | Severity::High => "error",
            Severity::Medium => "warning",
            Severity::Low => "note",
        },
        "message": {"text": issue.issue_content},
        "locations": Vec::from_iter((!what.file.is_empty()).then(|| location(&what.file, what.line))),
        "properties": {"id": finding.id, "severity": what.severity, "status": finding.status, "by": finding.by},
    })
}

fn location(file: &str, line: Option<u32>) -> Value {
    let mut place =
        json!({"artifactLocation": {"uri": utf8_percent_encode(file, ESCAPED).to_string()}});
    if let Some(line) = line {
        place["region"] = json!({"startLine": line});
    }
    json!({"physicalLocation": place})
}
