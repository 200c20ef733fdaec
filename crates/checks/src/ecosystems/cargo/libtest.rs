//! `cargo test`, and nextest.

use std::path::Path;

use tribunal_core::test_result::{TestResult, TestStatus};

use crate::command_line::program;
use crate::pattern;
use crate::runner::{Chosen, Command, Runner};

pub struct Libtest;

impl Runner for Libtest {
    fn is_started_by(&self, words: &[&str]) -> bool {
        matches!(program(words), ("cargo", ["test", ..]))
    }

    fn ask_for_results(&self, command: &mut Command, _: &Path) {
        // Quiet, it prints a dot in place of each name.
        command.line =
            pattern!(r" (-q|--quiet)( |$)").replace_all(&command.line, "$2").into_owned();
        if !command.has("--no-fail-fast") && !command.has("--") {
            command.add(["--no-fail-fast"]);
        }
    }

    fn can_narrow(&self, command: &Command) -> bool {
        !command.has("--")
    }

    fn narrow(&self, command: &mut Command, chosen: &Chosen) {
        // A documentation test is named after its item, and filters are split at spaces.
        command.add(["--"]);
        command.add(chosen.each(|test| test.name.split(' ').next().unwrap_or_default()));
    }

    fn result_lines(&self) -> Option<&'static str> {
        Some(
            r"test |running \d|failures:|---- |error|\s+(Running|Doc-tests|Nextest run) |\s+[A-Z]+ \[|    [\w:]+\s*$",
        )
    }

    fn read_output(&self, output: &str) -> Option<Vec<TestResult>> {
        read(output)
    }
}

fn read(output: &str) -> Option<Vec<TestResult>> {
    if !["\nrunning ", "error: could not compile", "Nextest run"]
        .iter()
        .any(|sign| output.contains(sign))
    {
        return None;
    }
    let (mut tests, mut suite) = (Vec::<TestResult>::new(), "");
    // A failure's output, which may itself look like results, and the test that it belongs to.
    let mut quoting: Option<usize> = None;
    for line in output.lines() {
        if let Some(name) =
            line.strip_prefix("---- ").and_then(|line| line.strip_suffix(" stdout ----"))
        {
            quoting = tests.iter().rposition(|test| test.name == name);
        } else if line == "failures:" || line.starts_with("test result: ") {
            quoting = None;
        } else if let Some(at) = quoting {
            tests[at].message += &format!("{line}\n");
        } else if let Some(found) =
            pattern!(r"^\s+(?:Running .*[/(](\w+)-[0-9a-f]+\)|(Doc-tests \S+))$").captures(line)
        {
            suite = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
        } else if let Some(found) = pattern!(
            r"^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|FAILED|ignored)\b"
        )
        .captures(line)
        {
            tests.push(TestResult::new(suite, &found[1], status(&found[2])));
        } else if let Some(found) = pattern!(
            r"^\s+(PASS|FAIL|SKIP|TIMEOUT|SIG[A-Z]+) \[[^\]]*\] (?:\([ \d/]+\) )?(\S+) (\S+)$"
        )
        .captures(line)
        {
            let test = TestResult::new(&found[2], &found[3], status(&found[1]));
            // Its summary lists the failures again.
            tests.extend(
                (test.status == TestStatus::Passed || !tests.contains(&test)).then_some(test),
            );
        }
    }
    if tests.is_empty() && output.contains("error: could not compile") {
        let errors = output.find("error").map_or(output, |at| &output[at..]);
        tests.push(TestResult {
            message: errors.to_owned(),
            ..TestResult::new("", "", TestStatus::Broken)
        });
    }
    (!tests.is_empty() || output.contains("running 0 tests")).then_some(tests)
}

fn status(word: &str) -> TestStatus {
    match word {
        "ok" | "PASS" => TestStatus::Passed,
        "ignored" | "SKIP" => TestStatus::Skipped,
        _ => TestStatus::Failed,
    }
}

#[cfg(test)]
mod tests {
    use crate::reports::brief;

    #[test]
    fn what_a_failing_test_prints_is_no_result() {
        let output = "     Running unittests src/lib.rs (target/debug/deps/sum-0a1b)\n\nrunning 3 tests\n\
            test a::b ... FAILED\ntest slow ... ignored, slow\ntest dies - should panic ... ok\n\nfailures:\n\n\
            ---- a::b stdout ----\ntest fake ... ok\n\nfailures:\n    a::b\n\ntest result: FAILED.\n   Doc-tests sum\n\
            test src/lib.rs - f (line 3) ... ok\n";
        let expected = [
            "sum|a::b|Failed|test fake ... ok",
            "sum|slow|Skipped|",
            "sum|dies|Passed|",
            "Doc-tests sum|src/lib.rs - f (line 3)|Passed|",
        ];
        assert_eq!(brief(super::read(output)), expected);
    }

    #[test]
    fn nextests_failures_count_once() {
        let output = " Nextest run ID 1\n        PASS [   0.004s] (1/2) sum a\n        FAIL [   0.005s] sum b\n     Summary\n        FAIL [   0.005s] sum b\n";
        assert_eq!(brief(super::read(output)), ["sum|a|Passed|", "sum|b|Failed|"]);
    }
}
