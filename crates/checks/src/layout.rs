//! What part a file plays in a project, by its path.

use std::path::Path;

use tribunal_core::gate::{Checks, file_name};
use tribunal_core::run::NamedPaths;

use crate::command_line::{commands, script_file};
use crate::ecosystems::{listing, matches};
use crate::mix::{may_be_mixed, with_tests_of};
use crate::pattern;
use crate::sources::syntax_of;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Code,
    Docs,
    /// The settings of a CI service.
    Ci,
    /// Tests, with their helpers and fixtures.
    Test,
    Snapshot,
    /// It decides how tests are run.
    Runner,
}

pub struct Layout {
    /// The test scripts that the gates run.
    scripts: Vec<String>,
    /// The files that a runner is told to load, each without its extension.
    set_up: Vec<String>,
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
        let mut layout = Self { scripts, set_up: Vec::new(), named: named.clone() };
        checks.gates.iter().for_each(|gate| layout.read_settings(&gate.dir, &gate.command));
        layout
    }

    /// Whether a file may name set-up files.
    pub fn has_runner_settings(path: &str) -> bool {
        let is_source = syntax_of(path).is_some();
        listing(|facts| facts.runner_settings, path).is_some()
            || (listing(|facts| facts.mixed, path).is_some() && !is_source)
            || matches(&["conftest.py", "vite.config.*"], path)
    }

    /// Of a manifest or a script, only the test runner's part is read.
    pub fn read_settings_file(&mut self, path: &str, text: &str) {
        let dir = path.rsplit_once('/').map_or("", |(dir, _)| dir);
        if may_be_mixed(path) {
            let empty = if path.ends_with(".json") { "{}" } else { "" };
            self.read_settings(dir, &with_tests_of(path, empty, text).unwrap_or_default());
        } else {
            self.read_settings(dir, text);
        }
    }

    /// Takes the files that a runner's settings in `dir` name as set-up for test files.
    fn read_settings(&mut self, dir: &str, text: &str) {
        let option = pattern!(concat!(
            r"(?:\b(?:setupFiles\w*|globalSetup|globalTeardown|testEnvironment|require|preload|bootstrap|pytest_plugins)",
            r#"["']?\s*[:=]|\bfile["']?:|(?:^|[\s"'])(?:-r|-p|--require|--import|--file|--preload|--setupFiles\w*)[ =])"#,
            r"\s*(\[[^\]]*\]|(?:- \S+\s*)+|\S+)"
        ));
        let is_for_a_runner = |found: &regex::Captures| {
            let (start, option) = (
                found.get_match().start(),
                found[0].trim_start_matches([' ', '\n', '\t', '"', '\'']),
            );
            let line =
                text[..text.ceil_char_boundary(start + 1)].rsplit('\n').next().unwrap_or_default();
            // A short flag means something else to each program.
            !option.starts_with('-')
                || pattern!(r"^\W*$|^\s*-|addopts|pytest|mocha|jest|vitest|node|tsx|bun|rspec|ruby")
                    .is_match(line)
        };
        for value in option.captures_iter(text).filter(is_for_a_runner) {
            for name in pattern!(r"[\w.][\w./-]*").find_iter(&value[1].replace("<rootDir>", ".")) {
                let name = name.as_str().trim_start_matches("./");
                // With or without its extension, or as a Python module.
                for name in [stem(name), name, &name.replace('.', "/")] {
                    self.set_up.push(format!("{dir}/{name}").trim_start_matches('/').to_owned());
                }
            }
        }
    }

    pub fn part(&self, path: &str) -> Part {
        let name = file_name(path);
        let is_under =
            |paths: &[String]| paths.iter().any(|named| Path::new(path).starts_with(named));
        if is_under(&self.named.code) {
            Part::Code
        } else if is_under(&self.named.support) {
            Part::Test
        } else if matches(CI, path) && !self.scripts.iter().any(|script| script == path) {
            Part::Ci
        } else if is_snapshot(path) {
            Part::Snapshot
        } else if listing(|facts| facts.runner_settings, path).is_some()
            || self.scripts.iter().any(|script| script == path)
        {
            Part::Runner
        } else if (is_test_path(path) && !(in_docs(path) && is_docs(path, name)))
            || (syntax_of(path).is_some() && self.set_up.iter().any(|it| it == stem(path)))
        {
            Part::Test
        } else if is_docs(path, name) {
            Part::Docs
        } else {
            Part::Code
        }
    }
}

const CI: &[&str] = &[
    "{.buildkite,.circleci,.forgejo,.gitea,.github,.woodpecker}/**",
    "{.appveyor,.cirrus,.drone,.gitlab-ci,.pre-commit-config,.readthedocs,.travis}.{yaml,yml}",
    "{.codecov,appveyor,azure-pipelines,bitbucket-pipelines,codecov}.yml",
    "Jenkinsfile",
];

fn stem(path: &str) -> &str {
    path.rsplit_once('.').map_or(path, |(stem, _)| stem)
}

/// Styles, assets, settings and dependencies. What is not known to be one is source code.
pub fn is_settings(path: &str) -> bool {
    const PATTERNS: &[&str] = &[
        "*.{css,less,sass,scss,styl}",
        "*.{avif,gif,ico,jpeg,jpg,mo,mp3,mp4,otf,pdf,png,po,svg,ttf,webp,woff,woff2}",
        "*.{cfg,conf,in,ini,json,json5,jsonc,properties,toml,xml,yaml,yml}",
        "{CODEOWNERS,Dockerfile*,py.typed}",
    ];
    matches(PATTERNS, path)
        || (file_name(path).starts_with('.') && !file_name(path).contains(".sh"))
        || crate::install::is_manifest(path)
}

/// Whether a file holds no code in any language.
pub fn is_data(path: &str) -> bool {
    let is_fixture =
        path.split('/').any(|it| matches!(it.trim_matches('_'), "data" | "fixtures" | "testdata"));
    is_fixture
        || is_settings(path)
        || matches(&["*.{csv,html,jsonl,md,pem,rst,stderr,stdout,tsv,txt}"], path)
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
        || (self::stem(name).ends_with("_test") && listing(|facts| facts.mixed, path).is_none())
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
    fn what_a_runner_loads_is_a_test_file() {
        for (settings, path) in [
            ("setupFilesAfterEnv: [\n  '<rootDir>/config/a.js',\n]", "web/config/a.js"),
            (r#""test": "mocha -r ./boot""#, "web/boot.js"),
            ("require:\n  - boot.js\n", "web/boot.js"),
            ("addopts = -p tools.hooks", "web/tools/hooks.py"),
            (r#"<phpunit bootstrap="boot.php">"#, "web/boot.php"),
        ] {
            let mut layout = Layout::of(&Checks::default(), &NamedPaths::default());
            layout.read_settings("web", &format!("const a = require('./app');\n{settings}"));
            assert_eq!([path, "web/app.js"].map(|it| layout.part(it)), [Part::Test, Part::Code]);
        }
    }

    #[test]
    fn what_other_settings_name_is_still_code() {
        let mut layout = Layout::of(&Checks::default(), &NamedPaths::default());
        layout.read_settings_file(
            "package.json",
            r#"{"exports": {"require": "./a.js"}, "mocha": {"require": "./b.js"}}"#,
        );
        layout.read_settings_file("Makefile", "types:\n\tmypy -p c\n");
        assert_eq!(
            ["a.js", "b.js", "c.py"].map(|it| layout.part(it)),
            [Part::Code, Part::Test, Part::Code]
        );
    }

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
                "tests/data.md fixtures/a.json testutils.py expected/a a/b_go1.21_test.go src/a.spec.ts src/a/tests.rs src/test/java/A.java",
            ),
            (Part::Ci, ".github/workflows/test.yml .gitlab-ci.yml"),
            (Part::Snapshot, "src/__snapshots__/a.test.js.snap testdata/out.golden"),
            (Part::Runner, "ci/check.sh web/jest.config.js Makefile .cargo/config.toml"),
        ] {
            paths.split(' ').for_each(|path| assert_eq!(layout.part(path), part, "{path}"));
        }
    }
}
