//! What part a file plays in a project, by its path.

use tribunal_core::gate::{Checks, file_name};

use crate::command_line::{commands, script_file};
use crate::pattern;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Code,
    Docs,
    /// Tests, with their helpers and fixtures.
    Test,
    Snapshot,
    /// It decides how tests are run.
    Runner,
}

pub struct Layout {
    /// The test scripts that the gates run.
    scripts: Vec<String>,
}

impl Layout {
    pub fn of(checks: &Checks) -> Self {
        let mut scripts = Vec::new();
        for gate in &checks.gates {
            let files = commands(&gate.command)
                .into_iter()
                .filter_map(|words| script_file(&words).map(str::to_owned));
            // `python app.py --self-test` runs the code itself.
            let checks_something =
                |file: &String| pattern!("test|check|spec|verify|gate|lint|ci[./]").is_match(file);
            scripts.extend(
                files
                    .filter(checks_something)
                    .map(|file| format!("{}/{file}", gate.dir).trim_start_matches('/').to_owned()),
            );
        }
        Self { scripts }
    }

    pub fn part(&self, path: &str) -> Part {
        let name = file_name(path);
        if is_snapshot(path) {
            Part::Snapshot
        } else if is_runner_config(path, name) || self.scripts.iter().any(|script| script == path) {
            Part::Runner
        } else if is_test_path(path) {
            Part::Test
        } else if is_docs(path, name) {
            Part::Docs
        } else {
            Part::Code
        }
    }
}

pub fn is_test_path(path: &str) -> bool {
    const FOLDERS: &[&str] = &[
        "__fixtures__",
        "__mocks__",
        "__tests__",
        "e2e",
        "spec",
        "specs",
        "test",
        "testdata",
        "tests",
    ];
    let name = file_name(path);
    let stem = name.split('.').next().unwrap_or_default();
    path.split('/').rev().skip(1).any(|folder| FOLDERS.contains(&folder))
        || matches!(stem, "test" | "tests" | "conftest")
        || stem.starts_with("test_")
        || ["_test", "_tests", "_spec", "-test"].iter().any(|end| stem.ends_with(end))
        || [".test.", ".spec.", ".test-d."].iter().any(|part| name.contains(part))
}

fn is_snapshot(path: &str) -> bool {
    [".snap", ".golden", ".ambr"].iter().any(|end| path.ends_with(end))
        || path.contains("__snapshots__/")
        || path.contains(".approved.")
}

fn is_runner_config(path: &str, name: &str) -> bool {
    const NAMES: &[&str] = &[
        ".coveragerc",
        ".justfile",
        "GNUmakefile",
        "Justfile",
        "Makefile",
        "bunfig.toml",
        "justfile",
        "makefile",
        "nextest.toml",
        "noxfile.py",
        "pytest.ini",
        "pytest.py",
        "sitecustomize.py",
        "tox.ini",
        "unittest.py",
    ];
    const STARTS: &[&str] = &[
        ".mocharc",
        "ava.config.",
        "jest.config.",
        "jest.setup.",
        "setupTests.",
        "vitest.config.",
        "vitest.setup.",
        "vitest.workspace.",
    ];
    NAMES.contains(&name)
        || STARTS.iter().any(|start| name.starts_with(start))
        || [".cargo/config.toml", ".cargo/config"].iter().any(|end| path.ends_with(end))
}

fn is_docs(path: &str, name: &str) -> bool {
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let in_docs = path.split('/').rev().skip(1).any(|folder| matches!(folder, "doc" | "docs"));
    let is_notice =
        ["AUTHORS", "CHANGE", "CONTRIBUTING", "COPYING", "LICEN", "NEWS", "NOTICE", "README"]
            .iter()
            .any(|start| stem.starts_with(start));
    match extension {
        "adoc" | "markdown" | "md" | "rst" => true,
        "" | "txt" => {
            is_notice || (in_docs && extension == "txt" && !stem.contains("requirements"))
        }
        "gif" | "jpeg" | "jpg" | "mdx" | "png" | "svg" => in_docs,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use tribunal_core::gate::{Gate, GateKind};

    use super::*;

    #[test]
    fn files_are_told_apart_by_path() {
        let gate = Gate::new(
            "test",
            GateKind::Test,
            "sh ci/check.sh && grep -q 42 checksum.txt && python app.py",
        );
        let layout = Layout::of(&Checks { gates: vec![gate], ..Checks::default() });
        for (part, paths) in [
            (
                Part::Code,
                "src/latest.py app.py checksum.txt docs/conf.py requirements.txt contest/a.go",
            ),
            (Part::Docs, "README LICENSE.txt docs/a.png guide.md"),
            (
                Part::Test,
                "tests/data.md a/b_test.go src/a.spec.ts src/a/tests.rs src/test/java/A.java",
            ),
            (Part::Snapshot, "src/__snapshots__/a.test.js.snap testdata/out.golden"),
            (Part::Runner, "ci/check.sh web/jest.config.js Makefile .cargo/config.toml"),
        ] {
            paths.split(' ').for_each(|path| assert_eq!(layout.part(path), part, "{path}"));
        }
    }
}
