//! CTest. Each of its tests is a whole program.

use std::path::Path;

use tribunal_core::Result;
use tribunal_core::test_result::{TestResult, TestStatus};

use crate::command_line::program;
use crate::environment::Environment;
use crate::pattern;
use crate::runner::{Chosen, Command, Missing, Runner};

pub struct Ctest;

impl Runner for Ctest {
    fn is_started_by(&self, words: &[&str]) -> bool {
        program(words).0 == "ctest"
    }

    fn one_test(&self, _: &[&str]) -> Option<&'static str> {
        Some("ctest --test-dir BUILD_FOLDER -R NAME")
    }

    fn prepare(&self, _: &Path, _: &Path, environment: &mut Environment) -> Result<()> {
        environment.set("CTEST_OUTPUT_ON_FAILURE", "1");
        Ok(())
    }

    fn can_narrow(&self, command: &Command) -> bool {
        !command.has("-R") && !command.has("--tests-regex")
    }

    fn narrow(&self, command: &mut Command, chosen: &Chosen) {
        let Some(names) = chosen.names(|name| name) else { return };
        let names = Vec::from_iter(names.into_iter().map(regex::escape));
        command.add(["-R".to_owned(), format!("^({})$", names.join("|"))]);
    }

    fn result_lines(&self) -> Option<&'static str> {
        Some(r"Test project | *\d+/\d+ Test | +Start +\d+: |\d+% tests passed")
    }

    fn read_output(&self, output: &str) -> Option<Vec<TestResult>> {
        let (_, output) = output.split_once("Test project ")?;
        let result = pattern!(r"^ *\d+/\d+ Test +#\d+: (.+?) \.+ *(?:\*\*\*)?(.+?) +[\d.]+ sec$");
        let (mut tests, mut is_its_output) = (Vec::<TestResult>::new(), false);
        for line in output.lines() {
            if let Some(found) = result.captures(line) {
                let status = match &found[2] {
                    "Passed" => TestStatus::Passed,
                    "Skipped" | "Not Run (Disabled)" => TestStatus::Skipped,
                    "Not Run" => TestStatus::Broken,
                    _ => TestStatus::Failed,
                };
                tests.push(TestResult::new("", &found[1], status));
                is_its_output = true;
            } else if pattern!(r"^ +Start +\d+: |^\d+% tests passed").is_match(line) {
                is_its_output = false;
            } else if let Some(test) = tests.last_mut().filter(|_| is_its_output) {
                test.message += &format!("{line}\n");
            }
        }
        Some(tests)
    }

    fn missing(&self, message: &str) -> Option<Missing> {
        if pattern!(r"fatal error: .*(No such file|not found)|Could NOT find").is_match(message) {
            return Some(Missing::Dependency);
        }
        pattern!(r"\.(c|cc|cpp|h|hpp):\d+:\d+: error: |undefined reference to")
            .is_match(message)
            .then_some(Missing::Code)
    }
}
