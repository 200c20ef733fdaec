//! `bun test`.

use std::path::Path;

use crate::command_line::program;
use crate::runner::{Chosen, Command, Runner};

pub struct Bun;

impl Runner for Bun {
    fn is_started_by(&self, words: &[&str]) -> bool {
        matches!(program(words), ("bun", ["test", ..]))
    }

    fn ask_for_results(&self, command: &mut Command, reports: &Path) {
        if !command.has("--reporter-outfile") {
            let report = format!("--reporter-outfile={}", reports.join("bun.xml").display());
            command.add(["--reporter=junit", &report]);
        }
    }

    fn needs_arguments(&self) -> bool {
        true
    }

    /// Arguments reach only the last command of a line.
    fn always_reports(&self) -> bool {
        false
    }

    fn can_narrow(&self, _: &Command) -> bool {
        true
    }

    fn narrow(&self, command: &mut Command, chosen: &Chosen) {
        command.add(chosen.each(|test| &test.suite).into_iter().chain(chosen.test_files()));
    }
}
