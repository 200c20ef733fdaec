//! The engine's reports as text.

mod lists;
mod project;
pub mod receipt;
mod steps;
mod summary;

use tribunal_core::Error;
use tribunal_core::budget::Usage;
use tribunal_core::event::StepStatus;
use tribunal_core::gate::Checks;
use tribunal_core::run::Outcome;
use tribunal_core::text::count;

use crate::page::{Cell, Page, Tone};

pub use lists::{cost, diff_stat, patch, status};
pub use project::{applied, cleaned, diagnoses, saved_setting, settings};
pub use steps::{details, step};
pub use summary::{answered, evidence, next, plan, question_text, summary, text};

pub fn error(error: &Error) -> Page {
    let mut page = Page::progress();
    page.add(Tone::Bad, "error: ").line(Tone::Plain, &error.message);
    if let Some(hint) = &error.hint {
        page.add(Tone::Command, "hint: ").line(Tone::Plain, hint);
    }
    page
}

pub fn checks(page: &mut Page, checks: &Checks) {
    let within = |dir: &str| if dir.is_empty() { String::new() } else { format!("  (in {dir})") };
    page.section(
        "Setup",
        checks
            .installs
            .iter()
            .map(|install| plain(format!("{}{}", install.command, within(&install.dir)))),
    );
    page.section(
        "Gates",
        checks
            .gates
            .iter()
            .map(|gate| plain(format!("{}: {}{}", gate.name, gate.command, within(&gate.dir)))),
    );
    if checks.gates.is_empty() {
        page.row("Gates", "none");
    }
}

pub fn spending(usage: &Usage) -> String {
    format!("{}, {}", count(usage.turns as usize, "turn"), usage.cost_in_words())
}

pub fn step_mark(status: StepStatus) -> (Tone, &'static str) {
    match status {
        StepStatus::Pending => (Tone::Quiet, "○"),
        StepStatus::Running => (Tone::Command, ">"),
        StepStatus::Done => (Tone::Good, "✓"),
        StepStatus::Noted => (Tone::Quiet, "·"),
        StepStatus::Failed => (Tone::Bad, "✗"),
        StepStatus::Stopped => (Tone::Caution, "-"),
    }
}

pub fn outcome_tone(outcome: Outcome) -> Tone {
    match outcome {
        Outcome::Verified | Outcome::Planned | Outcome::Reviewed => Tone::Good,
        Outcome::Running => Tone::Command,
        Outcome::Paused | Outcome::Waiting | Outcome::Unverified | Outcome::Cancelled => {
            Tone::Caution
        }
        Outcome::Failed => Tone::Bad,
    }
}

pub fn plain(text: impl Into<String>) -> Cell {
    (Tone::Plain, text.into())
}

pub fn quiet(text: impl Into<String>) -> Cell {
    (Tone::Quiet, text.into())
}

pub fn at_most(cells: impl ExactSizeIterator<Item = Cell>) -> Vec<Cell> {
    const LISTED: usize = 8;
    let more = cells.len().saturating_sub(LISTED);
    cells.take(LISTED).chain((more > 0).then(|| quiet(format!("and {more} more")))).collect()
}
