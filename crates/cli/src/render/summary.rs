//! What the user reads on coming back: what changed, what was shown, the cost, what to type.

use tribunal_core::question::Question;
use tribunal_core::run::Outcome;
use tribunal_core::text::one_line;
use tribunal_engine::{Answered, Receipt, Report};

use super::lists::file_change;
use super::{at_most, outcome_tone, plain, quiet, receipt, spending};
use crate::page::{Cell, Page, Tone, elapsed_ms};

pub fn summary(report: &Report) -> Page {
    let mut page = evidence(report);
    if report.review_report.is_none() {
        page.section("Next", next(report));
    }
    page
}

/// The summary without its advice.
pub fn evidence(report: &Report) -> Page {
    if let Some(review) = &report.review_report {
        return crate::review::text::page(report, review);
    }
    let (mut page, receipt) = (Page::result(), Receipt::from(report));
    page.add(outcome_tone(report.outcome), report.outcome.name())
        .add(Tone::Strong, format!(" {}: ", report.run));
    page.line(Tone::Plain, one_line(&report.title, 100));
    page.row("Why", &report.reason);
    page.row("Branch", report.branch.clone().unwrap_or_default());
    page.section("Changed", at_most(report.files.iter().map(|file| plain(file_change(file)))));
    page.section("Shown", receipt::shown(&receipt).into_iter().chain(first_failure(report)));
    page.section("Review", receipt::review(&receipt));
    let other_gaps = report.gaps.iter().filter(|gap| !report.reason.contains(&gap.reason));
    page.section("Gaps", other_gaps.map(|gap| (Tone::Caution, gap.reason.clone())));
    page.section("Notes", report.notes.iter().map(plain));
    if !report.summary.is_empty() {
        page.section("Agent", [quiet(format!("\"{}\"", one_line(&report.summary, 400)))]);
    }
    page.row("Cost", format!("{}, {}", spending(&report.usage), elapsed_ms(report.duration_ms)));
    page.section(
        "Question",
        report
            .questions
            .iter()
            .map(|question| plain(format!("{}: {}", question.id, question.choice.text))),
    );
    page
}

fn first_failure(report: &Report) -> Vec<Cell> {
    let said = report.proof.failures.first().map_or("", |failure| &failure.test.message);
    let lines: Vec<&str> = said.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(5)..]
        .iter()
        .map(|line| quiet(format!("  {}", one_line(line, 160))))
        .collect()
}

pub fn next(report: &Report) -> Vec<Cell> {
    let commands: &[&str] = match (report.outcome, &report.way_out) {
        (Outcome::Paused, Some(way_out)) => return vec![(Tone::Command, way_out.replace('`', ""))],
        (Outcome::Paused | Outcome::Waiting, _) => &["resume"],
        (Outcome::Planned | Outcome::Reviewed, _) => &["show"],
        (Outcome::Running, _) => &["cancel"],
        _ if report.branch.is_none() => &["show"],
        (Outcome::Verified, _) => &["diff", "apply"],
        (Outcome::Unverified | Outcome::Failed | Outcome::Cancelled, _) => &["show", "diff"],
    };
    let answer = |question: &Question| {
        format!("tribunal answer {} {}", question.id, question.choice.options.join("|"))
    };
    let commands = commands.iter().map(|command| format!("tribunal {command} {}", report.run));
    report
        .questions
        .iter()
        .map(answer)
        .chain(commands)
        .map(|command| (Tone::Command, command))
        .collect()
}

pub fn answered(answered: &Answered) -> Page {
    let (mut page, choice) =
        (Page::result(), answered.question.answer.as_ref().map_or("", |answer| &answer.choice));
    page.add(Tone::Plain, format!("Answered {}: {choice}.", answered.question.id));
    if answered.needs_resume {
        page.add(Tone::Plain, " Carry on with ")
            .add(Tone::Command, format!("tribunal resume {}", answered.run));
    }
    page.blank();
    page
}
