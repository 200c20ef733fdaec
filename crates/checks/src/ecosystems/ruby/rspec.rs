//! RSpec, through its JSON formatter.

use std::path::Path;

use serde_json::Value;
use tribunal_core::Result;
use tribunal_core::test_result::{TestResult, TestStatus};

use crate::command_line::{program, quote};
use crate::declared::strings;
use crate::environment::Environment;
use crate::runner::{Chosen, Command, Missing, Runner};

pub struct Rspec;

const REPORT: &str = "rspec.tests.json";

impl Runner for Rspec {
    fn is_started_by(&self, words: &[&str]) -> bool {
        program(words).0 == "rspec"
    }

    fn prepare(&self, _: &Path, reports: &Path, environment: &mut Environment) -> Result<()> {
        let report = quote(&reports.join(REPORT).to_string_lossy());
        environment
            .append("SPEC_OPTS", &format!("--no-fail-fast -f progress -f json --out {report}"));
        Ok(())
    }

    fn can_narrow(&self, command: &Command) -> bool {
        !command.has("-e") && !command.has("--example")
    }

    fn narrow(&self, command: &mut Command, chosen: &Chosen) {
        let changed = chosen.test_files().filter(|file| file.ends_with("_spec.rb"));
        command.add(chosen.each(|test| &test.suite).into_iter().chain(changed));
    }

    fn read_file(&self, name: &str, text: &str) -> Option<Vec<TestResult>> {
        let report: Value = serde_json::from_str(Some(text).filter(|_| name == REPORT)?).ok()?;
        // A file that does not load, or a failing hook of the suite, is only among the messages.
        let outside = strings(&report["messages"]).into_iter().filter_map(|message| {
            let found = crate::pattern!(r"An error occurred (?:while loading (?:\./)?(.+)\.\n)?")
                .captures(message)?;
            let file = found.get(1).map_or("", |file| file.as_str());
            Some(TestResult {
                message: message.to_owned(),
                ..TestResult::new(file, "", TestStatus::Broken)
            })
        });
        Some(report["examples"].as_array()?.iter().map(example).chain(outside).collect())
    }

    fn missing(&self, message: &str) -> Option<Missing> {
        super::missing(message)
    }

    fn may_lack_a_package(&self, message: &str) -> bool {
        message.contains("uninitialized constant")
    }
}

fn example(example: &Value) -> TestResult {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let status = match example["status"].as_str() {
        Some("passed") => TestStatus::Passed,
        Some("failed") => TestStatus::Failed,
        _ => TestStatus::Skipped,
    };
    let (own, full) = (text(&example["description"]), text(&example["full_description"]));
    let name = full
        .strip_suffix(&own)
        .map_or(full.clone(), |groups| format!("{} > {own}", groups.trim_end()));
    // A shared example's `file_path` is where it was written; its id names the file that runs it.
    let id = text(&example["id"]);
    let file = id.trim_start_matches("./").split('[').next().unwrap_or_default();
    let error = &example["exception"];
    let message = format!("{}: {}", text(&error["class"]), text(&error["message"]));
    TestResult { message, ..TestResult::new(file, name, status) }
}
