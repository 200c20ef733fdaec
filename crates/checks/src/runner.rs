//! Asking a test runner for each test's result, and for some tests only.
//!
//! Both are asked for through the environment wherever that works, since it reaches a runner behind
//! `make` or a script too. Arguments reach only the last command of a script.

use std::path::{Path, PathBuf};

use tribunal_core::Result;
use tribunal_core::test_result::TestResult;

use crate::command_line::{commands, last_command, quote, script_of, strs, unwrapped};
use crate::ecosystems::runners;
use crate::environment::Environment;
pub(crate) use crate::focus::Chosen;

/// Only the first method is required. `words` are a command's, without wrappers such as `npx`.
pub(crate) trait Runner: Sync {
    fn is_started_by(&self, words: &[&str]) -> bool;

    /// What a person would type to run a single test, with the parts to fill in in capitals.
    fn one_test(&self, _words: &[&str]) -> Option<&'static str> {
        None
    }

    /// Asks for results through the environment. `reports` is a fresh folder, whose files are read.
    fn prepare(&self, _dir: &Path, _reports: &Path, _environment: &mut Environment) -> Result<()> {
        Ok(())
    }

    /// Any command of a test gate, changed so that it does not undo `prepare`.
    fn keep_prepared(&self, line: String) -> String {
        line
    }

    /// Asks for results through the command line.
    fn ask_for_results(&self, _command: &mut Command, _reports: &Path) {}

    /// Whether it learns the focus from its environment: `narrow_by_environment`, or a script of ours.
    fn narrows_itself(&self) -> bool {
        false
    }

    fn narrow_by_environment(&self, _chosen: &Chosen, _environment: &mut Environment) {}

    /// By arguments. Not where the command has a filter of its own, which ours would replace or widen.
    fn can_narrow(&self, _command: &Command) -> bool {
        false
    }

    fn narrow(&self, _command: &mut Command, _chosen: &Chosen) {}

    /// Nothing for a file that is not this runner's.
    fn read_file(&self, _name: &str, _text: &str) -> Option<Vec<TestResult>> {
        None
    }

    /// Nothing for output that is not this runner's. It is not asked if `read_file` gave results.
    fn read_output(&self, _output: &str) -> Option<Vec<TestResult>> {
        None
    }

    /// A pattern for the start of each line that `read_output` needs, however long the output is.
    fn result_lines(&self) -> Option<&'static str> {
        None
    }

    /// Whether only `ask_for_results` makes it name its tests.
    fn needs_arguments(&self) -> bool {
        false
    }

    /// False if a project can turn the results off, so that their absence says nothing.
    fn always_reports(&self) -> bool {
        true
    }

    /// What a failure's message says is not there, if that is why the test never got to its checks.
    fn missing(&self, _message: &str) -> Option<Missing> {
        None
    }

    /// Whether it misses a name that a package could supply as well as the project.
    fn may_lack_a_package(&self, _message: &str) -> bool {
        false
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Missing {
    /// A function or a type, or code that compiles: no set-up can supply it.
    Code,
    /// A package or a module.
    Dependency,
}

/// A gate's command line, to which arguments for its runner can be added.
#[derive(Default)]
pub(crate) struct Command {
    pub line: String,
    /// Where it runs.
    pub dir: PathBuf,
    /// The runner's own, which may stand in a script.
    words: Vec<String>,
    added: Vec<String>,
}

impl Command {
    pub fn has(&self, flag: &str) -> bool {
        self.words.iter().any(|word| word.split('=').next() == Some(flag))
    }

    pub fn value_of(&self, flags: &[&str]) -> Option<&str> {
        self.words.iter().enumerate().find_map(|(at, word)| match word.split_once('=') {
            Some((flag, value)) => flags.contains(&flag).then_some(value),
            None => self
                .words
                .get(at + 1)
                .filter(|_| flags.contains(&word.as_str()))
                .map(String::as_str),
        })
    }

    pub fn add(&mut self, arguments: impl IntoIterator<Item = impl Into<String>>) {
        self.added.extend(arguments.into_iter().map(Into::into));
    }
}

#[derive(Default)]
pub(crate) struct Instrumented {
    pub command: String,
    pub can_focus: bool,
    /// It starts a runner that always names its tests.
    pub must_report: bool,
    /// It starts a runner that names its tests only because of our arguments.
    pub needs_arguments: bool,
}

pub(crate) fn started_by(words: &[String]) -> Option<&'static dyn Runner> {
    let words = strs(unwrapped(words));
    runners().find(|runner| runner.is_started_by(&words))
}

/// Whether one of the commands is a runner that always names its tests.
pub(crate) fn starts_a_reporter(commands: &[Vec<String>]) -> bool {
    commands.iter().any(|words| started_by(words).is_some_and(Runner::always_reports))
}

/// Those of a line, with a package's script in place of the command that runs it.
fn commands_within(line: &str, dir: &Path) -> Vec<Vec<String>> {
    let within =
        |words: Vec<String>| script_of(&words, dir).map_or(vec![words], |it| commands(&it.line));
    commands(line).into_iter().flat_map(within).collect()
}

/// For the first runner that a gate's line starts in `dir`, started as the line starts it.
pub fn command_for_one_test(line: &str, dir: &Path) -> Option<String> {
    commands_within(line, dir).iter().find_map(|words| {
        let usual = started_by(words)?.one_test(&strs(unwrapped(words)))?;
        let (program, arguments) = usual.split_once(' ')?;
        // Such as `./mvnw` or `vendor/bin/phpunit`.
        let is_it =
            |word: &String| word.rsplit('/').next().is_some_and(|it| it.starts_with(program));
        let (before, after) = match words.iter().position(is_it) {
            Some(at) => (&words[..=at], arguments),
            None => (&words[..words.len() - unwrapped(words).len()], usual),
        };
        Some(before.iter().map(|word| quote(word) + " ").collect::<String>() + after)
    })
}

/// `dir` is where the command runs.
pub(crate) fn instrument(
    line: &str,
    dir: &Path,
    reports: &Path,
    chosen: Option<&Chosen>,
) -> Instrumented {
    let line = &runners().fold(line.to_owned(), |line, runner| runner.keep_prepared(line));
    let must_report = starts_a_reporter(&commands_within(line, dir));
    let unchanged =
        Instrumented { command: line.trim().to_owned(), must_report, ..Instrumented::default() };

    let Some(outer) = last_command(line) else { return unchanged };
    let script = script_of(&outer, dir);
    let words = script.as_ref().map_or(Some(outer.clone()), |script| last_command(&script.line));
    let words = words.unwrap_or_default();
    let Some(runner) = started_by(&words) else { return unchanged };

    let mut command =
        Command { line: unchanged.command, dir: dir.to_owned(), words, added: Vec::new() };
    // Each command has a folder of its own, so that none writes over another's report.
    let _ = std::fs::create_dir(reports);
    runner.ask_for_results(&mut command, reports);
    let can_focus = runner.can_narrow(&command);
    if let Some(chosen) = chosen.filter(|_| can_focus) {
        runner.narrow(&mut command, chosen);
    }
    let Command { mut line, added, .. } = command;
    if script.is_some_and(|script| script.needs_dashes)
        && !added.is_empty()
        && !strs(&outer).contains(&"--")
    {
        line += " --";
    }
    added.iter().for_each(|argument| line += &format!(" {}", quote(argument)));
    Instrumented {
        command: line,
        can_focus,
        must_report,
        needs_arguments: runner.needs_arguments(),
    }
}

#[cfg(test)]
mod tests {
    use tribunal_core::gate::Focus;
    use tribunal_core::test_result::TestStatus;

    use super::*;

    /// `line` in a tree of `files`, narrowed to tests that are given as `suite|name`.
    fn narrowed(line: &str, files: &[(&str, &str)], tests: &[&str]) -> String {
        let tree = tempfile::tempdir().unwrap();
        let dir = tree.path();
        for (name, text) in files {
            std::fs::create_dir_all(dir.join(name).parent().unwrap()).unwrap();
            std::fs::write(dir.join(name), text).unwrap();
        }
        let tests = tests.iter().filter_map(|test| test.split_once('|'));
        let tests = tests.map(|(suite, name)| TestResult::new(suite, name, TestStatus::Failed));
        let focus = Focus { tests: tests.collect(), files: Vec::new() };
        instrument(line, dir, dir, Chosen::of(&focus, dir, dir).as_ref()).command
    }

    #[test]
    fn go_is_given_only_the_packages_that_the_tree_has() {
        let files = [("go.mod", "module shop\n"), ("a/a.go", ""), ("b/b.go", "")];
        let go = |tests| narrowed("go test ./... -race", &files, tests);
        assert_eq!(go(&["shop/a|TestA", "shop/new|TestB"]), "go test ./a -race");
        assert_eq!(go(&["shop/new|TestB"]), "go test ./... -race");
    }

    #[test]
    fn cargo_is_given_only_the_targets_that_the_tree_has() {
        let files = [
            ("Cargo.toml", "[workspace]\nmembers = ['crates/*']\n"),
            ("crates/a/Cargo.toml", "[package]\nname = 'my-shop'\n"),
            ("crates/a/src/lib.rs", ""),
            ("crates/a/tests/api/main.rs", ""),
        ];
        for (tests, expected) in [
            (&["my_shop|m::a", "api|b"][..], "--lib '--test=api' -- b m::a"),
            (&["api|"], "'--test=api'"),
            (&["api|b", "new|c"], "--tests -- b c"),
            (&["Doc-tests my_shop|src/lib.rs - f (line 3)"], "--doc -- src/lib.rs"),
            (&["api|b", "Doc-tests my_shop|src/lib.rs - f (line 3)"], "-- b src/lib.rs"),
        ] {
            let line = narrowed("cargo test", &files, tests);
            assert_eq!(line, format!("cargo test --no-fail-fast {expected}"));
        }
    }
}
