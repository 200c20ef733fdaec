//! What the user reads on coming back: what changed, what was shown, the cost, what to type.

use tribunal_core::finding::{Finding, FindingStatus};
use tribunal_core::gate::{GateResult, GateStatus};
use tribunal_core::run::Outcome;
use tribunal_core::text::{count, one_line};
use tribunal_engine::Report;

use super::lists::file_change;
use super::{outcome_tone, plain, quiet, spending};
use crate::page::{Cell, Page, Tone, elapsed_ms};

const MOST_LISTED: usize = 8;

pub fn summary(report: &Report) -> Page {
    let mut page = evidence(report);
    page.section("Next", next(report));
    page
}

/// The summary without its advice.
pub fn evidence(report: &Report) -> Page {
    let mut page = Page::result();
    page.add(outcome_tone(report.outcome), report.outcome.name())
        .add(Tone::Strong, format!(" {}: ", report.run));
    page.line(Tone::Plain, one_line(&report.title, 100));
    page.row("Why", &report.reason);
    page.row("Branch", report.branch.clone().unwrap_or_default());
    page.section("Changed", at_most(report.files.iter().map(|file| plain(file_change(file)))));
    page.section("Shown", report.gates.iter().flat_map(|gate| shown(gate, report)));
    page.section("Review", review(report));
    let other_gaps = report.gaps.iter().filter(|gap| !report.reason.contains(&gap.reason));
    page.section("Gaps", other_gaps.map(|gap| (Tone::Caution, gap.reason.clone())));
    page.section("Notes", report.notes.iter().map(plain));
    if !report.summary.is_empty() {
        page.section("Agent", [quiet(format!("\"{}\"", one_line(&report.summary, 400)))]);
    }
    page.row("Cost", format!("{}, {}", spending(&report.usage), elapsed_ms(report.duration_ms)));
    page
}

fn shown(gate: &GateResult, report: &Report) -> Vec<Cell> {
    let on_base =
        report.baseline.iter().find(|before| before.name == gate.name).map(|before| before.status);
    let history = match (on_base, gate.status) {
        (Some(GateStatus::Passed), GateStatus::Passed) => ", as on the base",
        (Some(_), GateStatus::Passed) => "; it failed on the base",
        (Some(GateStatus::Passed), _) => "; it passed on the base",
        (Some(_), _) => ", as on the base",
        (None, _) => "",
    };
    let tone = if gate.status == GateStatus::Passed { Tone::Good } else { Tone::Bad };
    let lines: Vec<&str> = gate.output.lines().filter(|line| !line.trim().is_empty()).collect();
    let last_lines = lines[lines.len().saturating_sub(5)..]
        .iter()
        .map(|line| quiet(format!("  {}", one_line(line, 160))));
    [(tone, format!("{} {}{history}", gate.name, gate.status.in_words()))]
        .into_iter()
        .chain(last_lines)
        .collect()
}

fn review(report: &Report) -> Vec<Cell> {
    let mut cells = Vec::new();
    if let Some(review) = report
        .review
        .as_ref()
        .filter(|review| !review.reviewed.is_empty() || report.gaps.is_empty())
    {
        let findings = if report.findings.is_empty() {
            "no findings".to_owned()
        } else {
            count(report.findings.len(), "finding")
        };
        cells.push(plain(format!(
            "{} read by a model, {findings}",
            count(review.reviewed.len(), "file")
        )));
        cells.extend(at_most(
            review
                .skipped
                .iter()
                .map(|skipped| quiet(format!("skipped {}: {}", skipped.file, skipped.rule))),
        ));
    }
    let mut findings: Vec<&Finding> = report.findings.iter().collect();
    findings
        .sort_by_key(|finding| (finding.status != FindingStatus::Open, finding.reported.severity));
    cells.extend(at_most(findings.into_iter().map(finding)));
    cells
}

pub fn finding(finding: &Finding) -> Cell {
    let (tone, status) = match finding.status {
        FindingStatus::Open if finding.blocks() => (Tone::Bad, "open"),
        FindingStatus::Open => (Tone::Caution, "open"),
        FindingStatus::Fixed => (Tone::Quiet, "fixed"),
    };
    let what = &finding.reported;
    let line = what.line.map_or(String::new(), |line| format!(":{line}"));
    (
        tone,
        format!(
            "{} {}, {status}: {} ({}{line})",
            finding.id,
            what.severity.name(),
            what.title,
            one_line(&what.file, 100)
        ),
    )
}

fn next(report: &Report) -> Vec<Cell> {
    let commands: &[&str] = match (report.outcome, &report.way_out) {
        (Outcome::Paused, Some(way_out)) => return vec![(Tone::Command, way_out.replace('`', ""))],
        (Outcome::Paused, None) => &["resume"],
        (Outcome::Running, _) => &["cancel"],
        _ if report.branch.is_none() => &["show"],
        (Outcome::Verified, _) => &["diff", "apply"],
        (Outcome::Unverified | Outcome::Failed | Outcome::Cancelled, _) => &["show", "diff"],
    };
    commands
        .iter()
        .map(|command| (Tone::Command, format!("tribunal {command} {}", report.run)))
        .collect()
}

fn at_most(cells: impl ExactSizeIterator<Item = Cell>) -> Vec<Cell> {
    let more = cells.len().saturating_sub(MOST_LISTED);
    cells.take(MOST_LISTED).chain((more > 0).then(|| quiet(format!("and {more} more")))).collect()
}
