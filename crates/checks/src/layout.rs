//! What part a file plays in a project, by its path.

use std::path::Path;

use tribunal_core::gate::{Checks, file_name};
use tribunal_core::run::NamedPaths;

use crate::command_line::{commands, script_file};
use crate::ecosystems::listing;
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
    named: NamedPaths,
}

impl Layout {
    pub fn of(checks: &Checks, named: &NamedPaths) -> Self {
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
        Self { scripts, named: named.clone() }
    }

    pub fn part(&self, path: &str) -> Part {
        let name = file_name(path);
        let is_under =
            |paths: &[String]| paths.iter().any(|named| Path::new(path).starts_with(named));
        if is_under(&self.named.code) {
            Part::Code
        } else if is_under(&self.named.support) {
            Part::Test
        } else if is_snapshot(path) {
            Part::Snapshot
        } else if listing(|facts| facts.runner_settings, path).is_some()
            || self.scripts.iter().any(|script| script == path)
        {
            Part::Runner
        } else if is_test_path(path) && !(in_docs(path) && is_docs(path, name)) {
            Part::Test
        } else if is_docs(path, name) {
            Part::Docs
        } else {
            Part::Code
        }
    }
}

pub fn is_test_path(path: &str) -> bool {
    const SUPPORT: &[&str] = &[
        "fixtures",
        "mocks",
        "test",
        "test-helpers",
        "test-utils",
        "testdata",
        "testhelpers",
        "testing",
        "tests",
        "testutil",
        "testutils",
    ];
    let name = file_name(path);
    let stem = name.split('.').next().unwrap_or_default();
    let is_test_folder = |folder: &str| {
        SUPPORT.contains(&folder.trim_matches('_'))
            || matches!(folder, "e2e" | "test_helpers" | "test_utils")
    };
    path.split('/').rev().skip(1).any(is_test_folder)
        || SUPPORT.contains(&stem)
        || stem.starts_with("test_")
        || ["_tests", "-test"].iter().any(|end| stem.ends_with(end))
        // A file that may hold both says by itself which parts are tests.
        || (stem.ends_with("_test") && listing(|facts| facts.mixed, path).is_none())
        || [".test.", ".test-d."].iter().any(|part| name.contains(part))
        || listing(|facts| facts.tests, path).is_some()
}

pub fn is_linter_config(path: &str) -> bool {
    listing(|facts| facts.linter_settings, path).is_some()
        || file_name(path) == ".pre-commit-config.yaml"
}

fn in_docs(path: &str) -> bool {
    path.split('/').rev().skip(1).any(|folder| matches!(folder, "doc" | "docs"))
}

fn is_snapshot(path: &str) -> bool {
    [".snap", ".golden", ".ambr"].iter().any(|end| path.ends_with(end))
        || path.contains("__snapshots__/")
        || path.contains(".approved.")
}

fn is_docs(path: &str, name: &str) -> bool {
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let in_docs = in_docs(path);
    let is_notice =
        ["AUTHORS", "CHANGE", "CONTRIBUTING", "COPYING", "LICEN", "NEWS", "NOTICE", "README"]
            .iter()
            .any(|start| stem.starts_with(start));
    match extension {
        "adoc" | "markdown" | "md" | "rst" => true,
        "" | "txt" => {
            is_notice || (in_docs && extension == "txt" && !crate::install::is_manifest(path))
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
        let layout = Layout::of(
            &Checks { gates: vec![gate], ..Checks::default() },
            &NamedPaths { code: vec!["pkg/testing".into()], support: vec!["expected".into()] },
        );
        for (part, paths) in [
            (
                Part::Code,
                "src/latest.py app.py checksum.txt docs/conf.py requirements.txt contest/a.go app/openapi_spec.py src/ab_test.rs pkg/testing/a.py",
            ),
            (Part::Docs, "README LICENSE.txt docs/a.png docs/tests/a.md guide.md"),
            (
                Part::Test,
                "tests/data.md fixtures/a.json testutils.py expected/a a/b_test.go src/a.spec.ts src/a/tests.rs src/test/java/A.java",
            ),
            (Part::Snapshot, "src/__snapshots__/a.test.js.snap testdata/out.golden"),
            (Part::Runner, "ci/check.sh web/jest.config.js Makefile .cargo/config.toml"),
        ] {
            paths.split(' ').for_each(|path| assert_eq!(layout.part(path), part, "{path}"));
        }
    }
}
