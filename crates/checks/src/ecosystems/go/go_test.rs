//! `go test -v`.

use std::collections::HashMap;
use std::path::Path;

use tribunal_core::Result;
use tribunal_core::test_result::{TestResult, TestStatus};

use crate::command_line::program;
use crate::environment::Environment;
use crate::pattern;
use crate::runner::{Chosen, Command, Missing, Runner};

pub struct GoTest;

impl Runner for GoTest {
    fn is_started_by(&self, words: &[&str]) -> bool {
        matches!(program(words), ("go", ["test", ..]))
    }

    fn prepare(&self, dir: &Path, _: &Path, environment: &mut Environment) -> Result<()> {
        if ["go.mod", "go.work"].iter().any(|name| dir.join(name).exists()) {
            // Without the count, Go would answer from its cache of results.
            environment.append("GOFLAGS", "-v -count=1");
        }
        Ok(())
    }

    fn can_narrow(&self, command: &Command) -> bool {
        command.has("./...") && !command.has("-args")
    }

    fn narrow(&self, command: &mut Command, chosen: &Chosen) {
        let package =
            |file: &&str| format!("./{}", file.rsplit_once('/').map_or("", |(dir, _)| dir));
        let changed =
            chosen.files.iter().filter(|it| it.ends_with(".go") && !it.contains("testdata/"));
        command.line = command.line.replace(" ./...", "");
        command.add(chosen.each(|test| &test.suite));
        command.add(changed.map(package));
    }

    fn result_lines(&self) -> Option<&'static str> {
        Some(
            r"=== (RUN|CONT|NAME|PAUSE) |\s*--- (PASS|FAIL|SKIP): |(ok  |FAIL|\?   )\t|(PASS|FAIL)\s*$|panic: |fatal error: ",
        )
    }

    fn read_output(&self, output: &str) -> Option<Vec<TestResult>> {
        read(output)
    }

    fn missing(&self, message: &str) -> Option<Missing> {
        let cannot_fetch =
            pattern!(r"\.go:\d+:\d+: (missing go\.sum|no required module|\S+@v|module lookup)");
        let code =
            || pattern!(r"(?m)^\S+\.go:\d+:\d+: ").is_match(message).then_some(Missing::Code);
        cannot_fetch.is_match(message).then_some(Missing::Dependency).or_else(code)
    }
}

fn read(output: &str) -> Option<Vec<TestResult>> {
    if !["ok  \t", "FAIL\t", "?   \t"].iter().any(|sign| output.contains(sign)) {
        return None;
    }
    // A package is named after its tests.
    let (mut tests, mut of_package) = (Vec::new(), Vec::<TestResult>::new());
    let (mut said, mut speaker) = (HashMap::<&str, String>::new(), "");
    for line in output.lines() {
        if let Some(name) = pattern!(r"^=== (?:RUN|CONT|NAME|PAUSE) +(\S+)")
            .captures(line)
            .and_then(|found| found.get(1))
        {
            speaker = name.as_str();
        } else if let Some(found) = pattern!(r"^\s*--- (PASS|FAIL|SKIP): (\S+) \(").captures(line) {
            let status = match &found[1] {
                "PASS" => TestStatus::Passed,
                "FAIL" => TestStatus::Failed,
                _ => TestStatus::Skipped,
            };
            of_package.push(TestResult::new("", &found[2], status));
        } else if let Some(found) = pattern!(r"^(ok  |FAIL|\?   )\t(\S+)").captures(line) {
            let mut package: Vec<TestResult> = std::mem::take(&mut of_package);
            if &found[1] == "FAIL" && !package.iter().any(|test| test.status.is_red()) {
                // It did not build, or died outside a test.
                let message = [speaker, ""]
                    .iter()
                    .find_map(|name| said.get(name))
                    .cloned()
                    .unwrap_or_default();
                package.push(TestResult { message, ..TestResult::new("", "", TestStatus::Broken) });
            }
            for test in package {
                let message = if test.name.is_empty() {
                    test.message
                } else {
                    said.remove(test.name.as_str()).unwrap_or_default()
                };
                tests.push(TestResult { suite: found[2].to_owned(), message, ..test });
            }
            said.retain(|name, _| name.is_empty());
            speaker = "";
        } else if !matches!(line, "PASS" | "FAIL") {
            *said.entry(speaker).or_default() += &format!("{line}\n");
        }
    }
    Some(tests)
}

#[cfg(test)]
mod tests {
    #[test]
    fn tests_belong_to_the_package_that_is_named_after_them() {
        let output = "# m/c\nc/c_test.go:5:2: undefined: X\n=== RUN   TestA\n=== RUN   TestA/half\n    a_test.go:9: got 12\n--- FAIL: TestA (0.00s)\n    \
            --- FAIL: TestA/half (0.00s)\nFAIL\nFAIL\tm/a\t0.002s\n?   \tm/b\t[no test files]\nFAIL\tm/c [build failed]\n";
        assert_eq!(
            crate::reports::brief(super::read(output)),
            ["m/a|TestA|Failed|", "m/a|TestA/half|Failed|a_test.go:9: got 12", "m/c||Broken|# m/c"]
        );
    }
}
