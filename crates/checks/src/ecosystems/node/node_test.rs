//! Node's own runner. The stand-in for `node` has it write TAP to a file.

use tribunal_core::test_result::TestResult;

use crate::command_line::program;
use crate::reports::tap;
use crate::runner::Runner;

pub struct NodeTest;

impl Runner for NodeTest {
    fn is_started_by(&self, words: &[&str]) -> bool {
        matches!(program(words).0, "node" | "tsx") && words.contains(&"--test")
    }

    fn one_test(&self, _: &[&str]) -> Option<&'static str> {
        Some("node --test --test-name-pattern=NAME FILE")
    }

    fn narrows_itself(&self) -> bool {
        true
    }

    fn read_file(&self, name: &str, text: &str) -> Option<Vec<TestResult>> {
        tap::read(Some(text).filter(|_| name.ends_with(".node.tap"))?)
    }
}
