//! A review as Markdown, for a pull request or a job summary.

use tribunal_catalog::prompts::fenced;
use tribunal_engine::{Report, ReviewReport};

use super::text::{explanation, headline, provenance, sections};
use crate::page::{Page, Tone};
use tribunal_core::outward::escaped;

pub fn page(report: &Report, review: &ReviewReport) -> Page {
    let mut lines = vec![
        format!("## Review of {}: {}", escaped(&review.scope.in_words), escaped(&headline(review))),
        String::new(),
    ];
    for (label, cells) in sections(report, review) {
        match &cells[..] {
            [] => {}
            [(_, only)] => lines.push(format!("- **{label}:** {}", escaped(only))),
            _ => {
                lines.push(format!("- **{label}:**"));
                lines.extend(cells.iter().map(|(_, text)| format!("  - {}", escaped(text))));
            }
        }
    }
    for finding in review.unresolved_issues().map(|issue| &issue.finding) {
        let (severity, title) = (finding.reported.severity.name(), &finding.reported.title);
        lines.push(format!("\n### {} {severity}: {}", finding.id, escaped(title)));
        lines.push(format!("\n{} ({})", escaped(&finding.place()), escaped(&provenance(finding))));
        let source: String =
            finding.excerpt.iter().map(|(number, text)| format!("{number:>5} {text}\n")).collect();
        lines.extend((!source.is_empty()).then(|| format!("\n{}", fenced(&source))));
        for part in explanation(finding) {
            lines.extend(part.split("\n\n").map(|paragraph| format!("\n{}", escaped(paragraph))));
        }
    }
    let mut page = Page::result();
    page.line(Tone::Plain, lines.join("\n"));
    page
}
