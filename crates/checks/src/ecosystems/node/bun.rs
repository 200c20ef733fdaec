//! `bun test`.

use std::path::Path;

use crate::command_line::program;
use crate::focus::fits;
use crate::runner::{Chosen, Command, Runner};

pub struct Bun;

impl Runner for Bun {
    fn is_started_by(&self, words: &[&str]) -> bool {
        matches!(program(words), ("bun", ["test", ..]))
    }

    fn one_test(&self, _: &[&str]) -> Option<&'static str> {
        Some("bun test FILE -t NAME")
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
        // They are filters, of which one must match.
        let mut files = Vec::from_iter(chosen.suites().into_iter().map(str::to_owned));
        let changed = chosen.test_files.iter().filter_map(|it| it.strip_prefix(&command.dir).ok());
        files.extend(changed.map(|file| file.display().to_string()));
        if files.iter().any(|file| command.dir.join(file).is_file()) && fits(&files) {
            command.add(files);
        }
    }
}
