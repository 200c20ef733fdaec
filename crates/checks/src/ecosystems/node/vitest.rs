//! Vitest. The hook has it write Jest's JSON.

use crate::command_line::program;
use crate::runner::{Chosen, Command, Runner};

pub struct Vitest;

impl Runner for Vitest {
    fn is_started_by(&self, words: &[&str]) -> bool {
        program(words).0 == "vitest"
    }

    fn can_narrow(&self, _: &Command) -> bool {
        true
    }

    fn narrow(&self, command: &mut Command, chosen: &Chosen) {
        command.add(chosen.each(|test| &test.suite).into_iter().chain(chosen.test_files()));
    }
}
