//! AVA. The hook has it print TAP, and keeps a copy.

use tribunal_core::test_result::{TestResult, TestStatus};

use crate::command_line::program;
use crate::pattern;
use crate::reports::tap;
use crate::runner::Runner;

pub struct Ava;

impl Runner for Ava {
    fn is_started_by(&self, words: &[&str]) -> bool {
        program(words).0 == "ava"
    }

    fn one_test(&self, _: &[&str]) -> Option<&'static str> {
        Some("ava FILE --match NAME")
    }

    fn read_file(&self, name: &str, text: &str) -> Option<Vec<TestResult>> {
        let mut tests = Vec::<TestResult>::new();
        let mut last_error = String::new();
        for test in tap::read(Some(text).filter(|_| name.ends_with(".ava.tap"))?)? {
            // A file that does not load is reported as two tests: its error, and then its end.
            if let Some(file) =
                pattern!(r"^(\S+) exited with a non-zero exit code").captures(&test.name)
            {
                let message = std::mem::take(&mut last_error);
                tests.push(TestResult {
                    message,
                    ..TestResult::new(&file[1], "", TestStatus::Broken)
                });
            } else if test.status.is_red()
                && pattern!(r"^(\w*Error\b|Uncaught exception)").is_match(&test.name)
            {
                last_error += &format!("{}\n{}", test.name, test.message);
            } else {
                tests.push(TestResult { name: test.name.replace(" › ", " > "), ..test });
            }
        }
        let rest = (!last_error.is_empty()).then(|| TestResult::new("", "", TestStatus::Broken));
        tests.extend(rest.map(|test| TestResult { message: last_error, ..test }));
        Some(tests)
    }
}
