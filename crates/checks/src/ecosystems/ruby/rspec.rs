//! RSpec, through its JSON formatter.

use std::path::Path;

use serde_json::Value;
use tribunal_core::Result;
use tribunal_core::test_result::{TestResult, TestStatus};
use tribunal_process::Spool;

use crate::command_line::{program, quote};
use crate::declared::strings;
use crate::environment::Environment;
use crate::runner::{Missing, Runner};

pub struct Rspec;

const REPORT: &str = "rspec.tests.json";

impl Runner for Rspec {
    fn is_started_by(&self, words: &[&str]) -> bool {
        program(words).0 == "rspec"
    }

    fn one_test(&self, _: &[&str]) -> Option<&'static str> {
        Some("rspec FILE:LINE")
    }

    fn prepare(&self, _: &Path, reports: &Path, environment: &mut Environment) -> Result<()> {
        let report = quote(&reports.join(REPORT).to_string_lossy());
        let script = include_str!("../../../ruby/tribunal_rspec.rb");
        let hook = Spool::at(reports.join("ruby")).write("tribunal_rspec.rb", script)?;
        let hook = quote(&hook.to_string_lossy());
        let options = format!("--no-fail-fast -f progress -f json --out {report} --require {hook}");
        environment.append("SPEC_OPTS", &options);
        Ok(())
    }

    fn narrows_itself(&self) -> bool {
        true
    }

    fn read_file(&self, name: &str, text: &str) -> Option<Vec<TestResult>> {
        let report: Value =
            serde_json::from_str(Some(text).filter(|_| name.ends_with(REPORT))?).ok()?;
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
    let message = match status {
        TestStatus::Skipped => text(&example["pending_message"]),
        _ => format!("{}: {}", text(&error["class"]), text(&error["message"])),
    };
    let is_hook = |line: &&str| line.contains("run_before_");
    let in_setup = strings(&error["backtrace"]).iter().any(is_hook);
    TestResult { message, in_setup, ..TestResult::new(file, name, status) }
}
