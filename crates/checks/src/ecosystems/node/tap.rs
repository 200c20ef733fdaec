//! The runner `tap`. Each of its assertions is a result.

use tribunal_core::test_result::TestResult;

use crate::command_line::program;
use crate::reports::tap;
use crate::runner::Runner;

pub struct Tap;

impl Runner for Tap {
    fn is_started_by(&self, words: &[&str]) -> bool {
        program(words).0 == "tap"
    }

    fn one_test(&self, _: &[&str]) -> Option<&'static str> {
        Some("tap FILE")
    }

    fn narrows_itself(&self) -> bool {
        true
    }

    fn read_file(&self, name: &str, text: &str) -> Option<Vec<TestResult>> {
        // Each file is the outermost group.
        let in_file = |test: TestResult| match test.name.split_once(" > ") {
            Some((file, name)) => TestResult { suite: file.into(), name: name.into(), ..test },
            None if test.suite.is_empty() => {
                TestResult { suite: test.name.clone(), name: String::new(), ..test }
            }
            None => test,
        };
        let tests = tap::read(Some(text).filter(|_| name.ends_with(".tap.tap"))?)?;
        Some(tests.into_iter().map(in_file).collect())
    }
}
