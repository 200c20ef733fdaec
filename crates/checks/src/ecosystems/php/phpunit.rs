//! PHPUnit, and Pest, which is built on it.

use std::path::Path;

use tribunal_core::test_result::TestResult;

use crate::command_line::program;
use crate::pattern;
use crate::reports::junit;
use crate::runner::{Command, Missing, Runner};

pub struct Phpunit;

const REPORT: &str = "phpunit-results.xml";

impl Runner for Phpunit {
    fn is_started_by(&self, words: &[&str]) -> bool {
        matches!(program(words).0, "pest" | "phpunit" | "phpunit.phar" | "simple-phpunit")
    }

    fn ask_for_results(&self, command: &mut Command, reports: &Path) {
        if !command.has("--log-junit") {
            command.add([format!("--log-junit={}", reports.join(REPORT).display())]);
        }
    }

    fn read_file(&self, name: &str, text: &str) -> Option<Vec<TestResult>> {
        junit::read_with(&junit::parse(Some(text).filter(|_| name == REPORT)?)?, |case| {
            let class = case.class.rsplit('.').next().unwrap_or_default();
            let name = match case.name.split_once(" with data set ") {
                Some((function, row)) => format!("{class}::{function}[{row}]"),
                None => format!("{class}::{}", case.name),
            };
            (case.file.unwrap_or_default().to_owned(), name)
        })
    }

    fn missing(&self, message: &str) -> Option<Missing> {
        if message.contains("Failed opening required") {
            return Some(Missing::Dependency);
        }
        pattern!(r#"Error: (Call to undefined|Class \S+ not found)|ParseError: "#)
            .is_match(message)
            .then_some(Missing::Code)
    }
}
