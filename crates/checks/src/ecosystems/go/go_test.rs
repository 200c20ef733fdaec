//! `go test -v`.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use tribunal_core::Result;
use tribunal_core::test_result::{TestResult, TestStatus};

use crate::command_line::{join, program};
use crate::environment::Environment;
use crate::focus::fits;
use crate::reports::crash;
use crate::runner::{Chosen, Command, Missing, Runner};
use crate::{pattern, read_text};

pub struct GoTest;

/// Without the count, Go would answer from its cache of results.
const FLAGS: &str = "-v -count=1";

impl Runner for GoTest {
    fn is_started_by(&self, words: &[&str]) -> bool {
        matches!(program(words), ("go", ["test", ..]))
    }

    fn one_test(&self, _: &[&str]) -> Option<&'static str> {
        Some("go test ./PACKAGE -run '^NAME$'")
    }

    fn prepare(&self, dir: &Path, _: &Path, environment: &mut Environment) -> Result<()> {
        if ["go.mod", "go.work"].iter().any(|name| dir.join(name).exists()) {
            environment.append("GOFLAGS", FLAGS);
        }
        Ok(())
    }

    fn narrows_itself(&self) -> bool {
        true
    }

    fn narrow_by_environment(&self, chosen: &Chosen, environment: &mut Environment) {
        let is_ours =
            environment.get("GOFLAGS").is_some_and(|it| it.to_string_lossy().ends_with(FLAGS));
        let functions = chosen.names(|name| name.split('/').next().unwrap_or_default());
        if let Some(functions) =
            functions.filter(|_| is_ours && changed_packages(chosen).is_empty())
        {
            let own =
                Vec::from_iter(functions.into_iter().filter(|it| pattern!(r"^\w+$").is_match(it)));
            // `go generate` would take a plain `-run` for its own.
            environment.append("GOFLAGS", &format!("-test.run=^({})$", own.join("|")));
        }
    }

    fn can_narrow(&self, command: &Command) -> bool {
        command.has("./...") && !command.has("-args")
    }

    fn narrow(&self, command: &mut Command, chosen: &Chosen) {
        let manifest = read_text(&command.dir.join("go.mod"));
        let Some(module) = pattern!(r#"(?m)^module\s+"?([^\s"]+)"#).captures(&manifest) else {
            return;
        };
        let folder =
            |suite: &str| Some(command.dir.join(Path::new(suite).strip_prefix(&module[1]).ok()?));
        let mut folders = changed_packages(chosen);
        folders.extend(chosen.suites().into_iter().filter_map(folder));
        // To name a package that is not there is an error.
        let package = |folder: &PathBuf| {
            let mut files = std::fs::read_dir(folder).ok()?.flatten();
            files.find(|file| file.file_name().to_string_lossy().ends_with(".go"))?;
            let mut within = folder.ancestors().take_while(|it| *it != command.dir);
            let path = folder.strip_prefix(&command.dir).ok()?;
            (!within.any(|it| it.join("go.mod").exists())).then(|| format!("./{}", path.display()))
        };
        let packages = Vec::from_iter(folders.iter().filter_map(package));
        if !packages.is_empty() && fits(&packages) {
            command.line = command.line.replace(" ./...", &format!(" {}", join(&packages)));
        }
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

fn changed_packages(chosen: &Chosen) -> BTreeSet<PathBuf> {
    let is_code = |file: &&PathBuf| {
        file.extension().is_some_and(|it| it == "go") && !file.iter().any(|it| it == "testdata")
    };
    chosen.files.iter().filter(is_code).filter_map(|file| Some(file.parent()?.into())).collect()
}

fn read(output: &str) -> Option<Vec<TestResult>> {
    if !["ok  \t", "FAIL\t", "?   \t"].iter().any(|sign| output.contains(sign)) {
        return None;
    }
    // A package is named after its tests.
    let (mut tests, mut of_package) = (Vec::new(), Vec::<TestResult>::new());
    let (mut said, mut speaker) = (HashMap::<&str, String>::new(), "");
    // Between a test's start and its package's last word.
    let mut is_running = false;
    for line in output.lines() {
        if let Some(name) = pattern!(r"^=== (?:RUN|CONT|NAME|PAUSE) +(\S+)")
            .captures(line)
            .and_then(|found| found.get(1))
        {
            (speaker, is_running) = (name.as_str(), true);
        } else if let Some(found) = pattern!(r"^\s*--- (PASS|FAIL|SKIP): (\S+) \(").captures(line) {
            let status = match &found[1] {
                "PASS" => TestStatus::Passed,
                "FAIL" => TestStatus::Failed,
                _ => TestStatus::Skipped,
            };
            of_package.push(TestResult::new("", &found[2], status));
        } else if let Some(found) = pattern!(r"^(ok  |FAIL|\?   )\t(\S+)").captures(line) {
            let mut package: Vec<TestResult> = std::mem::take(&mut of_package);
            if std::mem::take(&mut is_running) && &found[1] == "FAIL" {
                let last_words = said.get(speaker).map_or("", String::as_str);
                package.push(crash("", &format!("it ended in {speaker}\n{last_words}")));
            } else if &found[1] == "FAIL" && !package.iter().any(|test| test.status.is_red()) {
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
        } else if matches!(line, "PASS" | "FAIL") {
            is_running = false;
        } else {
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
