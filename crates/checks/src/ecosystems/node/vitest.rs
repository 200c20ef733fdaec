//! Vitest. The hook has it write Jest's JSON.

use crate::command_line::program;
use crate::runner::Runner;

pub struct Vitest;

impl Runner for Vitest {
    fn is_started_by(&self, words: &[&str]) -> bool {
        program(words).0 == "vitest"
    }

    fn one_test(&self, _: &[&str]) -> Option<&'static str> {
        Some("vitest run FILE -t NAME")
    }
}
