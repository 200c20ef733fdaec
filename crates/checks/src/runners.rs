//! Asking a test runner for each test's result, and for some tests only.
//!
//! Reports are asked for through the environment wherever that works, since it reaches a runner
//! behind `make` or a script too. Arguments reach only the last command of a gate's line.

use std::collections::BTreeSet;
use std::path::Path;

use tribunal_core::gate::{Focus, file_name};

use crate::command_line::{last_command, package_script, quote};
use crate::layout::is_test_path;

/// To be written to the folder for reports. Node loads the first.
pub const NODE_HOOKS: [(&str, &str); 2] = [
    ("report.cjs", include_str!("../node/report.cjs")),
    ("mocha-reporter.cjs", include_str!("../node/mocha-reporter.cjs")),
];

/// More than this make too long a command line, and are hardly faster than the whole suite.
const MOST_FOCUSED: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Runner {
    Bun,
    Cargo,
    Go,
    Jest,
    Mocha,
    Node,
    Pytest,
    Unittest,
    Vitest,
}

#[derive(Debug, Default)]
pub struct Instrumented {
    pub command: String,
    pub env: Vec<(&'static str, String)>,
    pub can_focus: bool,
}

/// `dir` is where the command runs, and `reports` a fresh folder for the runner's files.
pub fn instrument(
    command: &str,
    dir: &Path,
    reports: &Path,
    focus: Option<&Focus>,
) -> Instrumented {
    let mut instrumented = Instrumented {
        command: command.trim().to_owned(),
        env: reporting_env(command, dir, reports),
        ..Instrumented::default()
    };
    let Some(outer) = last_command(command) else { return instrumented };
    let script = package_script(&outer, dir);
    let words = script.as_deref().map_or(Some(outer.clone()), last_command).unwrap_or_default();
    let Some(runner) = Runner::of(&words) else { return instrumented };

    let mut arguments = runner.reporting(&words, reports);
    if runner == Runner::Cargo {
        // Quiet, it prints a dot in place of each name.
        instrumented.command = crate::pattern!(r" (-q|--quiet)( |$)")
            .replace_all(&instrumented.command, "$2")
            .into_owned();
    }
    instrumented.can_focus = runner.can_focus(&words);
    let is_usable = |focus: &&Focus| {
        (1..=MOST_FOCUSED).contains(&focus.tests.len())
            && focus.tests.iter().all(|test| !test.name.is_empty())
    };
    if let Some(focus) = focus.filter(is_usable).filter(|_| instrumented.can_focus) {
        let narrowing = runner.narrowing(focus, dir);
        if runner == Runner::Go {
            instrumented.command = instrumented.command.replace(" ./...", "");
        }
        arguments.extend(narrowing);
    }
    if script.is_some()
        && outer[0] == "npm"
        && !arguments.is_empty()
        && !outer.contains(&"--".to_owned())
    {
        instrumented.command += " --";
    }
    arguments.iter().for_each(|argument| instrumented.command += &format!(" {}", quote(argument)));
    instrumented
}

fn reporting_env(command: &str, dir: &Path, reports: &Path) -> Vec<(&'static str, String)> {
    let report = quote(&format!("--junitxml={}", reports.join("pytest.xml").display()));
    let pytest =
        format!("{report} -o junit_family=xunit1 --maxfail=0 --continue-on-collection-errors");
    let mut env = vec![
        ("PYTEST_ADDOPTS", appended("PYTEST_ADDOPTS", &pytest)),
        ("TRIBUNAL_REPORTS", reports.display().to_string()),
    ];
    let mut node = format!("--require {}", serde_json::json!(reports.join(NODE_HOOKS[0].0)));
    // Since version 23, Node's own runner no longer prints TAP by default.
    let scripts = std::fs::read_to_string(dir.join("package.json")).unwrap_or_default() + command;
    if crate::pattern!(r"node( --?\S+)* --test\b").is_match(&scripts)
        && !scripts.contains("--test-reporter")
    {
        node += " --test-reporter=tap";
    }
    env.push(("NODE_OPTIONS", appended("NODE_OPTIONS", &node)));
    env.push(("TRIBUNAL_REPORT", String::new()));
    if dir.join("go.mod").exists() {
        env.push(("GOFLAGS", appended("GOFLAGS", "-v")));
    }
    env
}

fn appended(variable: &str, more: &str) -> String {
    format!("{} {more}", std::env::var(variable).unwrap_or_default()).trim().to_owned()
}

impl Runner {
    /// Looks past wrappers such as `npx`, `uv run` and `python -m`.
    fn of(words: &[String]) -> Option<Self> {
        const WRAPPERS: &[&str] = &[
            "-m",
            "bunx",
            "c8",
            "coverage",
            "cross-env",
            "env",
            "exec",
            "node",
            "npx",
            "nyc",
            "pnpm",
            "poetry",
            "run",
            "uv",
            "yarn",
        ];
        for (at, word) in words.iter().enumerate() {
            let next = words.get(at + 1).map_or("", String::as_str);
            return Some(match (file_name(word), next) {
                ("bun", "test") => Self::Bun,
                ("cargo", "test") => Self::Cargo,
                ("go", "test") => Self::Go,
                ("jest" | "jest.js", _) | ("react-scripts", "test") => Self::Jest,
                ("mocha" | "_mocha", _) => Self::Mocha,
                ("node", _) if words.iter().any(|word| word == "--test") => Self::Node,
                ("pytest" | "py.test", _) => Self::Pytest,
                ("unittest", _) => Self::Unittest,
                ("vitest", _) => Self::Vitest,
                (name, _)
                    if WRAPPERS.contains(&name)
                        || name.starts_with("python")
                        || word.starts_with('-')
                        || word.contains('=') =>
                {
                    continue;
                }
                _ => return None,
            });
        }
        None
    }

    fn reporting(self, words: &[String], reports: &Path) -> Vec<String> {
        let has = |flag: &str| words.iter().any(|word| word.split('=').next() == Some(flag));
        let xml = reports.join("tests.xml").display().to_string();
        let line = match self {
            Self::Bun if !has("--reporter") => {
                format!("--reporter=junit\0--reporter-outfile={xml}")
            }
            Self::Cargo if !has("--no-fail-fast") && !has("--") => "--no-fail-fast".to_owned(),
            // Go would otherwise answer from its cache of results.
            Self::Go if !has("-count") && !has("-args") => "-count=1".to_owned(),
            Self::Unittest if !has("-v") => "-v".to_owned(),
            _ => return Vec::new(),
        };
        line.split('\0').map(str::to_owned).collect()
    }

    /// Not where the command has a filter of its own, which ours would replace or widen.
    fn can_focus(self, words: &[String]) -> bool {
        let has = |flag: &str| words.iter().any(|word| word.split('=').next() == Some(flag));
        match self {
            Self::Cargo => !has("--"),
            Self::Go => has("./...") && !has("-args"),
            Self::Pytest | Self::Unittest => !has("-k"),
            Self::Bun | Self::Jest | Self::Vitest => true,
            Self::Mocha | Self::Node => false,
        }
    }

    fn narrowing(self, focus: &Focus, dir: &Path) -> Vec<String> {
        let of_tests =
            |part: fn(&tribunal_core::test_result::TestResult) -> &str| -> BTreeSet<String> {
                focus.tests.iter().map(|test| part(test).to_owned()).collect()
            };
        let files = focus.files.iter().filter(|file| dir.join(file).is_file());
        let test_files = files.clone().filter(|file| is_test_path(file)).cloned();
        match self {
            Self::Cargo => {
                // A documentation test is named after its item, and filters are split at spaces.
                let filters = of_tests(|test| test.name.split(' ').next().unwrap_or_default());
                ["--".to_owned()].into_iter().chain(filters).collect()
            }
            Self::Go => {
                let package = |file: &String| {
                    format!("./{}", file.rsplit_once('/').map_or("", |(dir, _)| dir))
                };
                let changed = files
                    .filter(|file| file.ends_with(".go") && !file.contains("testdata/"))
                    .map(package);
                of_tests(|test| &test.suite).into_iter().chain(changed).collect()
            }
            Self::Pytest => {
                let modules = test_files
                    .filter(|file| file.ends_with(".py"))
                    .map(|file| file_name(&file).to_owned());
                let is_word = |name: &String| {
                    name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.'))
                };
                let names: Vec<String> =
                    of_tests(|test| test.function()).into_iter().chain(modules).collect();
                if names.iter().all(is_word) {
                    vec!["-k".to_owned(), names.join(" or ")]
                } else {
                    Vec::new()
                }
            }
            Self::Unittest => of_tests(|test| test.function())
                .into_iter()
                .flat_map(|name| ["-k".to_owned(), name])
                .collect(),
            Self::Jest => ["--findRelatedTests".to_owned()]
                .into_iter()
                .chain(of_tests(|test| &test.suite))
                .chain(files.cloned())
                .collect(),
            Self::Bun | Self::Vitest => {
                of_tests(|test| &test.suite).into_iter().chain(test_files).collect()
            }
            Self::Mocha | Self::Node => Vec::new(),
        }
    }
}
