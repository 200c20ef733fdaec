//! Minitest, through a script that every Ruby process of a test gate loads. It writes Jest's JSON.

use std::path::Path;

use tribunal_core::Result;
use tribunal_process::Spool;

use crate::command_line::program;
use crate::environment::Environment;
use crate::pattern;
use crate::runner::Runner;

pub struct Minitest;

impl Runner for Minitest {
    fn is_started_by(&self, words: &[&str]) -> bool {
        match program(words) {
            ("rails", ["test", ..]) => true,
            ("ruby", arguments) => {
                arguments.iter().any(|it| pattern!(r"(^|/)test_.*\.rb$|_test\.rb$").is_match(it))
            }
            _ => false,
        }
    }

    fn one_test(&self, _: &[&str]) -> Option<&'static str> {
        Some("ruby -Ilib -Itest FILE -n NAME")
    }

    fn prepare(&self, _: &Path, reports: &Path, environment: &mut Environment) -> Result<()> {
        if environment.find("ruby").is_some() {
            let script = include_str!("../../../ruby/tribunal_minitest.rb");
            Spool::at(reports.join("ruby")).write("tribunal_minitest.rb", script)?;
            // RUBYOPT cannot hold a path with a space.
            environment.put_first("RUBYLIB", reports.join("ruby"));
            environment.append("RUBYOPT", "-rtribunal_minitest");
        }
        Ok(())
    }

    /// Such a file may be written for another framework.
    fn always_reports(&self) -> bool {
        false
    }
}
