//! Jest, and its JSON, which the hook has Vitest and Mocha write too.

use serde_json::Value;
use tribunal_core::test_result::{TestResult, TestStatus};

use crate::command_line::program;
use crate::runner::{Chosen, Command, Runner};

pub struct Jest;

impl Runner for Jest {
    fn is_started_by(&self, words: &[&str]) -> bool {
        matches!(program(words), ("jest" | "jest.js", _) | ("react-scripts", ["test", ..]))
    }

    fn can_narrow(&self, _: &Command) -> bool {
        true
    }

    fn narrow(&self, command: &mut Command, chosen: &Chosen) {
        command.add(["--findRelatedTests"]);
        command.add(chosen.each(|test| &test.suite).into_iter().chain(chosen.files.clone()));
    }

    fn read_file(&self, name: &str, text: &str) -> Option<Vec<TestResult>> {
        let report: Value =
            serde_json::from_str(Some(text).filter(|_| name.ends_with(".json"))?).ok()?;
        Some(report["testResults"].as_array()?.iter().flat_map(jest_file).collect())
    }
}

fn jest_file(file: &Value) -> Vec<TestResult> {
    let test = |test: &Value| {
        let status = match text(&test["status"]) {
            "passed" => TestStatus::Passed,
            "failed" => TestStatus::Failed,
            _ => TestStatus::Skipped,
        };
        let titles = items(&test["ancestorTitles"])
            .chain([&test["title"]])
            .map(text)
            .filter(|title| !title.is_empty());
        let message = items(&test["failureMessages"]).map(text).collect::<Vec<_>>().join("\n");
        TestResult {
            message,
            ..TestResult::new(text(&file["name"]), titles.collect::<Vec<_>>().join(" > "), status)
        }
    };
    let mut tests: Vec<TestResult> = items(&file["assertionResults"]).map(test).collect();
    if file["status"] == "failed" && !tests.iter().any(|test| test.status.is_red()) {
        tests.push(TestResult {
            message: text(&file["message"]).to_owned(),
            ..TestResult::new(text(&file["name"]), "", TestStatus::Broken)
        });
    }
    tests
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
