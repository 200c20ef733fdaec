//! pytest. The start-up script gives it a plugin that reports and narrows. Where a project cuts
//! that off, its JUnit report is read.

use std::path::Path;

use tribunal_core::Result;
use tribunal_core::test_result::{TestResult, TestStatus};

use crate::command_line::{program, quote};
use crate::environment::Environment;
use crate::reports::junit;
use crate::runner::{Missing, Runner};

pub struct Pytest;

impl Runner for Pytest {
    fn is_started_by(&self, words: &[&str]) -> bool {
        matches!(program(words).0, "pytest" | "py.test")
    }

    fn one_test(&self, _: &[&str]) -> Option<&'static str> {
        Some("pytest FILE::NAME")
    }

    fn prepare(&self, _: &Path, reports: &Path, environment: &mut Environment) -> Result<()> {
        // pytest fills in the variable, so each command of a line has its own file.
        let file = reports.join("$TRIBUNAL_COMMAND.pytest.xml");
        let report = quote(&format!("--junitxml={}", file.display()));
        let to_the_end = "--maxfail=0 --continue-on-collection-errors";
        environment
            .append("PYTEST_ADDOPTS", &format!("{report} -o junit_family=xunit1 {to_the_end}"));
        environment.set("TRIBUNAL_PYTEST", reports);
        Ok(())
    }

    fn narrows_itself(&self) -> bool {
        true
    }

    /// JUnit by its content, since a project's own `--junitxml` takes the place of ours.
    fn read_file(&self, name: &str, text: &str) -> Option<Vec<TestResult>> {
        if name.ends_with(".pytest.tests.json") {
            return serde_json::from_str(text).ok();
        } else if name.ends_with(".xml") && text.contains("<property name=\"tribunal-reported\"") {
            return Some(Vec::new());
        }
        let is_own = name.ends_with("pytest.xml")
            || (name.ends_with(".xml") && text.contains("<testsuite name=\"pytest\""));
        junit::read_with(&junit::parse(Some(text).filter(|_| is_own)?)?, |case| match case.file {
            // How it reports a file that it could not import, or that skips itself whole.
            Some(file) if case.class.is_empty() && case.status != TestStatus::Passed => {
                (file.into(), String::new())
            }
            Some(file) => {
                let last = case.class.rsplit('.').next();
                let class = last
                    .filter(|last| file.ends_with(".py") && !file.ends_with(&format!("{last}.py")));
                (
                    file.into(),
                    class.map_or(case.name.into(), |class| format!("{class}::{}", case.name)),
                )
            }
            None => (case.class.into(), case.name.into()),
        })
    }

    fn missing(&self, message: &str) -> Option<Missing> {
        let lacks_a_plugin = crate::pattern!(r"(?m)^E\s+fixture '\w+' not found").is_match(message);
        super::missing(message).or(lacks_a_plugin.then_some(Missing::Dependency))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_has_its_file_its_class_and_its_parameters() {
        let xml = r#"<testsuites><testsuite>
            <testcase classname="t.test_a.Sums" name="test_x[1]" file="t/test_a.py"><failure message="short">long</failure></testcase>
            <testcase classname="t.test_a" name="test_y" file="t/test_a.py"><skipped/></testcase>
            <testcase classname="" name="t.test_b" file="t/test_b.py"><error message="collection failure"/></testcase>
            </testsuite></testsuites>"#;
        let expected = [
            "t/test_a.py|Sums::test_x[1]|Failed|long",
            "t/test_a.py|test_y|Skipped|",
            "t/test_b.py||Broken|collection failure",
        ];
        assert_eq!(crate::reports::brief(Pytest.read_file("pytest.xml", xml)), expected);
    }
}
