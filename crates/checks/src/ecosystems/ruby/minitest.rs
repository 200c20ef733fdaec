//! Minitest, by what it prints with `-v`.

use std::path::Path;

use tribunal_core::Result;
use tribunal_core::test_result::{TestResult, TestStatus};

use crate::command_line::program;
use crate::environment::Environment;
use crate::pattern;
use crate::runner::{Command, Runner};

pub struct Minitest;

impl Runner for Minitest {
    fn is_started_by(&self, words: &[&str]) -> bool {
        match program(words) {
            ("rails", ["test", ..]) => true,
            ("ruby", arguments) => {
                arguments.iter().any(|it| pattern!(r"(^|/)test_.*\.rb$|_test\.rb$").is_match(it))
            }
            _ => false,
        }
    }

    fn prepare(&self, dir: &Path, _: &Path, environment: &mut Environment) -> Result<()> {
        if dir.join("Rakefile").exists() {
            environment.append("TESTOPTS", "-v");
        }
        Ok(())
    }

    fn ask_for_results(&self, command: &mut Command, _: &Path) {
        command.add(["-v"]);
    }

    /// A project's own reporter replaces the lines that are read here.
    fn always_reports(&self) -> bool {
        false
    }

    fn read_output(&self, output: &str) -> Option<Vec<TestResult>> {
        let (_, output) = output.split_once("\n# Running:\n")?;
        // What a test prints comes between its name and its result.
        let results = pattern!(r"(?m)^(\S.*?)#(test_.*?) = (?s:.*?)\d+\.\d+ s = ([.FES])$");
        let test = |found: regex::Captures| {
            let status = match &found[3] {
                "." => TestStatus::Passed,
                "S" => TestStatus::Skipped,
                _ => TestStatus::Failed,
            };
            let details = |kind: &&str| {
                let (_, rest) =
                    output.split_once(&format!("{kind}:\n{}#{}", &found[1], &found[2]))?;
                rest.split_once('\n')?.1.split("\n\n").next()
            };
            let kinds = if status.is_red() { &["Failure", "Error"][..] } else { &[] };
            let message = kinds.iter().find_map(details).unwrap_or_default().to_owned();
            // A spec's number changes when another is put before it.
            let name = pattern!(r"^test_\d{4}_").replace(&found[2], "");
            TestResult { message, ..TestResult::new("", format!("{}::{name}", &found[1]), status) }
        };
        let tests = Vec::from_iter(results.captures_iter(output).map(test));
        (!tests.is_empty() || output.contains("\n0 runs, ")).then_some(tests)
    }
}
