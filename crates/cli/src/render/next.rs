//! The commands to type next.

use tribunal_core::text::name_of;
use tribunal_engine::{NextStep, Report};

use crate::page::{Cell, Tone};

pub fn next(report: &Report) -> Vec<Cell> {
    let labelled = report.next.iter().filter(|it| !it.label.is_empty());
    let width = labelled.map(|it| it.command.len()).filter(|it| *it < 40).max().unwrap_or(0);
    let line = |NextStep { command, label, .. }: &NextStep| match &**label {
        "" => (Tone::Command, command.clone()),
        label => (Tone::Command, format!("{command:width$}  # {label}")),
    };
    let help = report.not_verified.map(|why| {
        (
            Tone::Quiet,
            format!("Tribunal's own manual explains it, in not-verified.md#{}", name_of(&why)),
        )
    });
    report.next.iter().map(line).chain(help).collect()
}
