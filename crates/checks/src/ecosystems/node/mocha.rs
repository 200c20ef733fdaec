//! Mocha. The hook gives it a reporter that writes Jest's JSON.

use crate::command_line::program;
use crate::runner::Runner;

pub struct Mocha;

impl Runner for Mocha {
    fn is_started_by(&self, words: &[&str]) -> bool {
        matches!(program(words).0, "mocha" | "_mocha")
    }

    fn one_test(&self, _: &[&str]) -> Option<&'static str> {
        Some("mocha FILE -g NAME")
    }
}
