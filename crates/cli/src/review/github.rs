//! A review or a receipt as workflow commands, which GitHub Actions shows at their lines.

use tribunal_core::finding::Severity;
use tribunal_core::proof::Violation;
use tribunal_core::run::Outcome;
use tribunal_engine::{Receipt, ReviewReport};

use super::text::{explanation, headline};
use crate::page::{Page, Tone};

pub fn annotations(review: &ReviewReport) -> Page {
    let mut page = Page::result();
    let mut annotate = |level: &str, properties: &[(&str, String)], message: &str| {
        page.line(Tone::Plain, annotation(level, properties, message));
    };
    for finding in review.unresolved_issues().map(|issue| &issue.finding) {
        let what = &finding.reported;
        let level = match what.severity {
            Severity::Critical | Severity::High => "error",
            Severity::Medium => "warning",
            Severity::Low => "notice",
        };
        let title = format!("{} {}: {}", finding.id, what.severity.name(), what.title);
        let line = what.line.map(|line| line.to_string()).unwrap_or_default();
        let mut message = [vec![what.title.clone()], explanation(finding)].concat();
        if finding.claimed_place.is_some() {
            message.push(format!("The reviewer named {}.", finding.place()));
        }
        let properties = [("file", what.file.clone()), ("line", line), ("title", title)];
        annotate(level, &properties, &message.join("\n"));
    }
    let title = [("title", "Tribunal review".to_owned())];
    review.error.iter().for_each(|error| annotate("error", &title, error));
    let (reviewed, changed) = (review.meta.reviewed_files.len(), review.meta.total_changed);
    let mut summary =
        format!("{}: {reviewed} of {changed} changed files reviewed", headline(review));
    for skipped in &review.meta.skipped {
        summary += &format!("\nnot reviewed: {} ({})", skipped.file, skipped.reason);
    }
    annotate(if review.meta.capped { "error" } else { "notice" }, &title, &summary);
    page
}

/// What fails, and what needs a ruling.
pub fn of_receipt(receipt: &Receipt) -> Page {
    let (mut page, proof) = (Page::result(), &receipt.executed.proof);
    let is_open =
        |it: &&Violation| !receipt.allowances.iter().any(|allowance| allowance.covers(it));
    for item in proof.violations.iter().filter(is_open) {
        let properties = [("file", item.file.clone()), ("title", "Needs a look".to_owned())];
        let parts = [("Before", &item.before), ("After", &item.after), ("Failure", &item.failure)];
        let parts = parts.iter().filter(|(_, text)| !text.is_empty());
        let parts = String::from_iter(parts.map(|(name, text)| format!("\n\n{name}:\n{text}")));
        page.line(Tone::Plain, annotation("warning", &properties, &format!("{item}{parts}")));
    }
    for failure in &proof.failures {
        let title = [("title", format!("{} fails", failure.label()))];
        page.line(Tone::Plain, annotation("error", &title, &failure.test.message));
    }
    let level = if receipt.outcome == Outcome::Verified { "notice" } else { "error" };
    let (title, outcome) = ([("title", "Tribunal".to_owned())], receipt.outcome.name());
    page.line(
        Tone::Plain,
        annotation(level, &title, format!("{outcome} {}", receipt.reason).trim()),
    );
    page
}

fn annotation(level: &str, properties: &[(&str, String)], message: &str) -> String {
    let property = |(name, value): &(&str, String)| {
        format!("{name}={}", data(value).replace(':', "%3A").replace(',', "%2C"))
    };
    let properties = properties.iter().filter(|(_, value)| !value.is_empty()).map(property);
    format!("::{level} {}::{}", properties.collect::<Vec<_>>().join(","), data(message))
}

/// A line break would let the text start a command of its own.
fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}
