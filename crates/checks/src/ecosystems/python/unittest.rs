//! unittest, and Django's runner, which is built on it. The start-up script reports their results.
//! A script that sets its own `PYTHONPATH` cuts that off, and is read by what it prints.

use std::path::Path;

use tribunal_core::Result;
use tribunal_core::test_result::{TestResult, TestStatus};

use crate::command_line::program;
use crate::environment::Environment;
use crate::pattern;
use crate::runner::{Command, Runner};

pub struct Unittest;

impl Runner for Unittest {
    fn is_started_by(&self, words: &[&str]) -> bool {
        matches!(
            program(words),
            ("unittest" | "runtests.py", _)
                | ("manage.py" | "django" | "django-admin", ["test", ..])
        )
    }

    fn one_test(&self, words: &[&str]) -> Option<&'static str> {
        Some(match program(words).0 {
            "unittest" => "python -m unittest MODULE.CLASS.NAME",
            "manage.py" => "python manage.py test MODULE.CLASS.NAME",
            _ => return None,
        })
    }

    fn prepare(&self, _: &Path, reports: &Path, environment: &mut Environment) -> Result<()> {
        environment.set("TRIBUNAL_UNITTEST", reports);
        super::environment::add_startup_script(&reports.join("python"), environment)
    }

    /// A command that sets its own `PYTHONPATH` would cut the start-up script off.
    fn keep_prepared(&self, line: String) -> String {
        let own = pattern!(r"^((?:export |env )?(?:\w+=[\w./:-]* +)*PYTHONPATH=)([^~\s])");
        own.replace(&line, r#"$1"$$TRIBUNAL_STARTUP":$2"#).into_owned()
    }

    fn ask_for_results(&self, command: &mut Command, _: &Path) {
        if command.has("unittest") && !command.has("-v") {
            command.add(["-v"]);
        } else if command.has("test") && !command.has("-v") && !command.has("--verbosity") {
            command.add(["--verbosity=2"]);
        }
    }

    fn narrows_itself(&self) -> bool {
        true
    }

    fn read_file(&self, name: &str, text: &str) -> Option<Vec<TestResult>> {
        serde_json::from_str(Some(text).filter(|_| name.ends_with(".unittest.tests.json"))?).ok()
    }

    fn result_lines(&self) -> Option<&'static str> {
        Some(
            r"\s*\w+ \([\w.]+\)|.*\.\.\. (skipped|expected)|skipped |expected failure|={70}|-{70}|UNEXPECTED SUCCESS: |Ran \d",
        )
    }

    fn read_output(&self, output: &str) -> Option<Vec<TestResult>> {
        read(output)
    }
}

fn read(output: &str) -> Option<Vec<TestResult>> {
    let ran = output
        .contains("\nRan ")
        .then(|| pattern!(r"(?m)^Ran (\d+) tests? in ").captures(output))??;
    let (listing, failures) =
        output.split_once(&format!("\n{}\n", "=".repeat(70))).unwrap_or((output, ""));
    // A test's own output can come between its name and its result, so only the exceptions are read.
    let starts: Vec<_> =
        pattern!(r"(?m)^(\w+) \(([\w.]+)\)(?: \.\.\. |\n)").captures_iter(listing).collect();
    let ends = starts.iter().skip(1).map(|start| start.get_match().start()).chain([listing.len()]);
    let mut tests: Vec<TestResult> = Vec::new();
    for (start, end) in starts.iter().zip(ends) {
        let rest = &listing[start.get_match().start()..end];
        let is_skipped =
            pattern!(r"(?m)(^|\.\.\. )(skipped [\x22']|expected failure$)").is_match(rest);
        tests.push(named(
            &start[1],
            &start[2],
            if is_skipped { TestStatus::Skipped } else { TestStatus::Passed },
        ));
    }
    // Without -v only the failures have names, and every other test would look lost.
    if tests.is_empty() && &ran[1] != "0" {
        return None;
    }
    for report in failures.split(&format!("{}\n", "=".repeat(70))) {
        let Some(found) =
            pattern!(r"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\w+) \(([\w.]+)\)(?: [\[(](.*)[\])])?")
                .captures(report)
        else {
            continue;
        };
        let message = report.split(&"-".repeat(70)).nth(1).unwrap_or_default().to_owned();
        let in_setup = found[1].starts_with("setUp") || message.contains(", in setUp\n");
        let mut failed =
            TestResult { message, in_setup, ..named(&found[1], &found[2], TestStatus::Failed) };
        found.get(3).iter().for_each(|row| failed.name += &format!("[{}]", row.as_str()));
        tests.retain(|test| (&test.suite, &test.name) != (&failed.suite, &failed.name));
        tests.push(failed);
    }
    Some(tests)
}

/// Python 3.11 repeats the name after the class; older versions do not.
fn named(name: &str, place: &str, status: TestStatus) -> TestResult {
    if let Some(module) = place.strip_prefix("unittest.loader._FailedTest") {
        return TestResult::new(
            Some(module.trim_start_matches('.'))
                .filter(|module| !module.is_empty())
                .unwrap_or(name),
            "",
            status,
        );
    }
    let class = place.strip_suffix(&format!(".{name}")).unwrap_or(place);
    let (module, class) = class.rsplit_once('.').unwrap_or(("", class));
    TestResult::new(module, format!("{class}::{name}"), status)
}

#[cfg(test)]
mod tests {
    #[test]
    fn results_survive_docstrings_and_prints() {
        let (thick, thin) = ("=".repeat(70), "-".repeat(70));
        let output = format!(
            "test_a (m.T.test_a)\nIts docstring. ... noise\nok\ntest_b (m.T) ... skipped 'later'\ntest_c (m.T.test_c) ... FAIL\n\
             n (unittest.loader._FailedTest.n) ... ERROR\n\n{thick}\nERROR: n (unittest.loader._FailedTest.n)\n{thin}\nImportError: x\n\n\
             {thick}\nFAIL: test_c (m.T.test_c)\n{thin}\nAssertionError: 1\n\n{thin}\nRan 4 tests in 0.001s\n"
        );
        let expected = [
            "m|T::test_a|Passed|",
            "m|T::test_b|Skipped|",
            "n||Broken|ImportError: x",
            "m|T::test_c|Failed|AssertionError: 1",
        ];
        assert_eq!(crate::reports::brief(super::read(&output)), expected);
    }
}
