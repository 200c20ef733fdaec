//! The commands to type next.

use tribunal_core::question::Question;
use tribunal_core::run::Outcome;
use tribunal_engine::{Debated, Report};

use crate::forge::render as forge;
use crate::page::{Cell, Tone};

pub fn next(report: &Report) -> Vec<Cell> {
    let log = report.forge.as_ref().filter(|_| report.outcome.is_final());
    let stage = log
        .filter(|log| !log.actions.is_empty())
        .and_then(|log| forge::next_stage(log.number?, log.phase?));
    let stage = stage.map(|(tone, command)| match log.and_then(|log| log.pull_request.as_ref()) {
        Some(pull) if command.contains(" close ") => {
            (tone, format!("{command}  # once pull request {} is merged", pull.number))
        }
        _ => (tone, command),
    });
    let is_open = log.is_some_and(|log| log.pull_request.is_some());
    let commands: &[&str] = match (report.outcome, &report.way_out) {
        (Outcome::Verified, _) if is_open => &[],
        _ if log.is_some()
            && report.branch.is_none()
            && (report.outcome != Outcome::Failed || report.usage.turns == 0) =>
        {
            &[]
        }
        (Outcome::Paused, Some(way_out)) => return vec![(Tone::Command, way_out.replace('`', ""))],
        (Outcome::Paused | Outcome::Waiting, _) => &["resume"],
        (Outcome::Planned, _) if report.plan.is_some() => &["act"],
        (Outcome::Planned, _) if matches!(report.debated, Some(Debated::Meeting { .. })) => {
            &["meetings --transcript"]
        }
        (Outcome::Planned | Outcome::Reviewed | Outcome::Done, _) => &["show"],
        (Outcome::Running, _) => &["status --watch"],
        _ if report.branch.is_none() => &["show"],
        (Outcome::Verified, _) => &["diff", "apply"],
        (Outcome::Unverified | Outcome::Failed | Outcome::Cancelled, _) => &["show", "diff"],
    };
    let answer = |question: &Question| {
        let mut names = question.choice.options.clone();
        if has_wordy_options(question) {
            names = (1..=names.len()).map(|number| number.to_string()).collect();
        }
        format!("tribunal answer {} {}", question.id, names.join("|"))
    };
    let commands = commands.iter().map(|command| format!("tribunal {command} {}", report.run));
    let commands = report.questions.iter().map(answer).chain(commands);
    commands.map(|command| (Tone::Command, command)).chain(stage).collect()
}

/// Such options are chosen by their numbers.
pub fn has_wordy_options(question: &Question) -> bool {
    let is_word = |option: &String| option.chars().all(|c| c.is_alphanumeric() || c == '-');
    !question.choice.options.iter().all(is_word)
}
