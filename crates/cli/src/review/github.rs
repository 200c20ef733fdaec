//! A review as workflow commands, which GitHub Actions shows at their lines.

use tribunal_core::finding::Severity;
use tribunal_engine::ReviewReport;

use super::text::{explanation, headline};
use crate::page::{Page, Tone};

pub fn annotations(review: &ReviewReport) -> Page {
    let mut page = Page::result();
    let mut annotate = |level: &str, properties: &[(&str, String)], message: &str| {
        let property = |(name, value): &(&str, String)| {
            format!("{name}={}", data(value).replace(':', "%3A").replace(',', "%2C"))
        };
        let properties: Vec<String> =
            properties.iter().filter(|(_, value)| !value.is_empty()).map(property).collect();
        page.line(Tone::Plain, format!("::{level} {}::{}", properties.join(","), data(message)));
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

/// A line break would let the text start a command of its own.
fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}
