//! `cargo test`, and nextest.

use std::path::Path;

use tribunal_core::test_result::{TestResult, TestStatus};

use crate::command_line::{join, program};
use crate::pattern;
use crate::reports::crash;
use crate::runner::{Chosen, Command, Runner};

pub struct Libtest;

const OWN_PACKAGES: &str = "-p --package --exclude --manifest-path";
const OWN_TARGETS: &str =
    "--lib --bin --bins --test --tests --example --examples --bench --benches --all-targets --doc";

impl Runner for Libtest {
    fn is_started_by(&self, words: &[&str]) -> bool {
        matches!(program(words), ("cargo", ["test", ..]))
    }

    fn one_test(&self, _: &[&str]) -> Option<&'static str> {
        Some("cargo test NAME")
    }

    fn ask_for_results(&self, command: &mut Command, _: &Path) {
        // Quiet, it prints a dot in place of each name.
        command.line =
            pattern!(r" (-q|--quiet)( |$)").replace_all(&command.line, "$2").into_owned();
        if !command.has("--no-fail-fast") {
            add_for_cargo(command, &["--no-fail-fast".to_owned()]);
        }
    }

    fn can_narrow(&self, command: &Command) -> bool {
        !command.has("--exact")
    }

    fn narrow(&self, command: &mut Command, chosen: &Chosen) {
        let has = |flags: &str| flags.split(' ').any(|flag| command.has(flag));
        let suites = chosen.suites();
        let documented = suites.iter().filter(|it| it.starts_with("Doc-tests ")).count();
        let flags = if has(OWN_TARGETS) || (1..suites.len()).contains(&documented) {
            Vec::new()
        } else if documented > 0 {
            // It is an error where there is no library.
            let has_library =
                command.dir.join("src/lib.rs").exists() || !command.dir.join("src").exists();
            Vec::from_iter((has_library && !has(OWN_PACKAGES)).then(|| "--doc".to_owned()))
        } else {
            let exact = (!has(OWN_PACKAGES))
                .then(|| super::targets::flags(&suites, &command.dir, has("--workspace --all")));
            exact.flatten().map_or(vec!["--tests".to_owned()], Vec::from_iter)
        };
        add_for_cargo(command, &flags);
        // A documentation test is chosen by its file, since its line differs from tree to tree.
        if let Some(names) = chosen.names(|name| name.split(' ').next().unwrap_or_default()) {
            let dashes = (!command.has("--")).then_some("--");
            command
                .add(dashes.into_iter().chain(names.into_iter().filter(|it| !it.starts_with('-'))));
        }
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

/// They must come before a `--`, which is out of reach in a script.
fn add_for_cargo(command: &mut Command, flags: &[String]) {
    if !command.has("--") {
        command.add(flags);
    } else if let Some(at) = command.line.rfind("cargo test ") {
        command.line.insert_str(at + "cargo test ".len(), &format!("{} ", join(flags)));
    }
}

fn read(output: &str) -> Option<Vec<TestResult>> {
    if !["\nrunning ", "error: could not compile", "Nextest run"]
        .iter()
        .any(|sign| output.contains(sign))
    {
        return None;
    }
    // A binary that ends early may leave its last line open.
    let output = &*pattern!(r"(\S) *(   (Running .+-[0-9a-f]+\)|Doc-tests \S+)\n)")
        .replace_all(output, "$1 \n$2");
    let (mut tests, mut suite) = (Vec::<TestResult>::new(), "");
    // A failure's output, which may itself look like results, and the test that it belongs to.
    let mut quoting: Option<usize> = None;
    // Of a binary that has yet to give its sum: its first test, and what else it has said.
    let mut running: Option<(usize, Vec<&str>)> = None;
    // With `--nocapture`, a test's output comes between its name and its result.
    let (mut undecided, mut in_failures) = (None, false);
    for line in output.lines() {
        if let Some(name) =
            line.strip_prefix("---- ").and_then(|line| line.strip_suffix(" stdout ----"))
        {
            quoting = tests.iter().rposition(|test| test.name == name);
        } else if line == "failures:" {
            (quoting, undecided, in_failures) = (None, None, true);
        } else if line.starts_with("test result: ") {
            (quoting, undecided, in_failures, running) = (None, None, false, None);
        } else if let Some(at) = quoting {
            tests[at].message += &format!("{line}\n");
        } else if let Some(name) = line.strip_prefix("    ").filter(|_| in_failures) {
            let own = &mut tests[running.as_ref().map_or(0, |(first, _)| *first)..];
            own.iter_mut().filter(|it| it.name == name).for_each(|it| it.status = TestStatus::Failed);
        } else if let Some(found) =
            pattern!(r"^\s+(?:Running .*[/(](\w+)-[0-9a-f]+\)|(Doc-tests \S+))$").captures(line)
        {
            end_early(&mut tests, suite, running.take(), undecided.take());
            suite = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
        } else if pattern!(r"^running \d+ tests?$").is_match(line) && !suite.is_empty() {
            running = Some((tests.len(), Vec::new()));
        } else if let Some(found) = pattern!(
            r"^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (?:(ok|FAILED)(?: <.*>)?$|(ignored)\b)?"
        )
        .captures(line)
        {
            let word = found.get(2).or(found.get(3)).map(|word| word.as_str());
            if word.is_none() && found[1].contains('/') {
                // A test's own report on a file, which the list of failures will not settle.
                continue;
            }
            undecided = word.is_none().then_some(tests.len());
            tests.push(TestResult::new(suite, &found[1], status(word.unwrap_or("ok"))));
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
        } else if let Some((_, said)) = &mut running {
            said.push(line);
        }
    }
    end_early(&mut tests, suite, running, undecided);
    if tests.is_empty() && output.contains("error: could not compile") {
        let first = pattern!(r"(?m)^error").find(output);
        let errors = first.map_or(output, |first| &output[first.start()..]);
        tests.push(TestResult {
            message: errors.to_owned(),
            ..TestResult::new("", "", TestStatus::Broken)
        });
    }
    (!tests.is_empty() || output.contains("running 0 tests")).then_some(tests)
}

/// For a binary that has ended before its sum, in the test `undecided` if that is known.
fn end_early(
    tests: &mut Vec<TestResult>,
    suite: &str,
    running: Option<(usize, Vec<&str>)>,
    undecided: Option<usize>,
) {
    let Some((_, said)) = running else { return };
    let message = format!("it ended before its last test\n{}", said.join("\n"));
    if let Some(at) = undecided {
        (tests[at].status, tests[at].message) = (TestStatus::Failed, message.clone());
    }
    tests.push(crash(suite, &message));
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
    fn output_may_come_before_a_result_and_a_binary_may_end_early() {
        let output = "     Running tests/a.rs (target/debug/deps/a-0a1b)\n\nrunning 2 tests\n\
            test x ... ok then\nok\ntest y ... said\nFAILED\n\nfailures:\n    y\n\ntest result: FAILED.\n     \
            Running tests/b.rs (target/debug/deps/b-0a1b)\n\nrunning 2 tests\ntest z ... ok\n";
        let expected = [
            "a|x|Passed|",
            "a|y|Failed|",
            "b|z|Passed|",
            "b||Failed|it ended before its last test",
        ];
        assert_eq!(brief(super::read(output)), expected);
    }

    #[test]
    fn nextests_failures_count_once() {
        let output = " Nextest run ID 1\n        PASS [   0.004s] (1/2) sum a\n        FAIL [   0.005s] sum b\n     Summary\n        FAIL [   0.005s] sum b\n";
        assert_eq!(brief(super::read(output)), ["sum|a|Passed|", "sum|b|Failed|"]);
    }
}
