//! Telling an environment in which tests cannot run from tests that fail.

use std::collections::BTreeSet;

use tribunal_core::gate::{GateKind, GateResult, GateStatus};
use tribunal_core::proof::{Acceptance, fits};
use tribunal_core::test_result::{TestResult, TestStatus};
use tribunal_core::text::{last_lines, list, one_line};

use crate::command_line::commands as commands_of;
use crate::ecosystems::runners;
use crate::pattern;
use crate::runner::{Missing, starts_a_reporter};

/// Why a gate's tests could not run.
#[derive(Debug, PartialEq)]
pub struct Fault {
    pub what: String,
    /// The files that do not load, or whose tests lack a package; none if the gate got to no test at all.
    pub files: Vec<String>,
    /// False where files fail to load and do not say why, so that the code may be at fault after all.
    pub is_certain: bool,
}

impl Fault {
    /// What the person can accept it by.
    pub fn names<'a>(&'a self, gate: &'a GateResult) -> &'a [String] {
        if self.files.is_empty() { std::slice::from_ref(&gate.name) } else { &self.files }
    }

    pub fn is_accepted(&self, gate: &GateResult, accepted: &[Acceptance]) -> bool {
        self.names(gate).iter().all(|name| accepted.iter().any(|it| fits(&it.name, name)))
    }
}

/// A shell's exit codes for a program that it cannot start.
const CANNOT_START: [i32; 2] = [126, 127];

/// Nothing where tests ran, or where the project's own code keeps them from it: that may be what a
/// change is to fix.
pub fn fault(gate: &GateResult) -> Option<Fault> {
    if gate.kind != GateKind::Test || gate.status != GateStatus::Failed || gate.setup_failed {
        return None;
    }
    let tests = gate.tests.as_deref().unwrap_or_default();
    let lacks_a_dependency = |text: &str| missing(text) == Some(Missing::Dependency);
    let cannot_run = |test: &&TestResult| match test.name.is_empty() {
        true => missing(&test.message).or(missing(&gate.output)) != Some(Missing::Code),
        false => lacks_a_dependency(&test.message),
    };
    let broken =
        tests.iter().filter(|test| test.status == TestStatus::Broken && !test.suite.is_empty());
    let files =
        Vec::from_iter(BTreeSet::from_iter(broken.filter(cannot_run).map(|it| it.suite.clone())));
    if !files.is_empty() {
        let is_certain = tests
            .iter()
            .map(|test| &test.message)
            .chain([&gate.output])
            .any(|it| lacks_a_dependency(it));
        let loads = !unloadable(gate).any(|file| files.contains(file));
        let what = if loads { "lacks a package for tests in" } else { "cannot load" };
        return Some(Fault {
            what: format!("`{}` {what} {}", gate.name, list(&files)),
            is_certain,
            files,
        });
    }
    let (commands, tests): (Vec<_>, Vec<_>) = tests.iter().partition(|test| is_command(test));
    let starts_a_runner = |command: &&TestResult| starts_a_reporter(&commands_of(&command.suite));
    let ran_none = if !tests.is_empty() {
        tests.iter().all(|test| lacks_a_dependency(&test.message))
    } else if gate.tests.is_some() && (commands.is_empty() || commands.iter().any(starts_a_runner))
    {
        missing(&gate.output) != Some(Missing::Code)
    } else {
        gate.exit_code.is_some_and(|code| CANNOT_START.contains(&code))
            || lacks_a_dependency(&gate.output)
    };
    ran_none.then(|| Fault {
        what: format!("`{}` runs no test", gate.name),
        files,
        is_certain: true,
    })
}

/// Whether an entry stands for a command or a crash, and not for a test or a file that does not load.
fn is_command(test: &TestResult) -> bool {
    test.name.is_empty() && test.status == TestStatus::Failed
}

/// Whether a gate's own program is missing.
pub fn cannot_start(gate: &GateResult) -> bool {
    gate.exit_code.is_some_and(|code| CANNOT_START.contains(&code))
        || (gate.output.lines().count() == 1 && missing(&gate.output) == Some(Missing::Dependency))
}

/// For a set-up that lacks declared packages. Some languages report those as any other unknown name.
pub fn fault_of_a_fallback(gate: &GateResult) -> Option<Fault> {
    let lacks = |text: &str| runners().any(|runner| runner.may_lack_a_package(text));
    let tests = Vec::from_iter(gate.tests.iter().flatten().filter(|test| !is_command(test)));
    let lacking = tests.iter().filter(|test| lacks(&test.message)).map(|test| test.suite.clone());
    let files = Vec::from_iter(BTreeSet::from_iter(lacking));
    let place = if files.is_empty() { "its tests".to_owned() } else { list(&files) };
    let what = format!("the set-up fails, and `{}` lacks a package for {place}", gate.name);
    let is_lacking = !files.is_empty() || (tests.is_empty() && lacks(&gate.output));
    (gate.kind == GateKind::Test && is_lacking).then_some(Fault { what, files, is_certain: true })
}

/// The line of a failing command's output that best says why.
pub fn cause(output: &str) -> String {
    let signs = [
        pattern!(r"^\W*(\w*(Error|Exception)\b.*:|(?i:error|fatal)\b.*\w.* \w)"),
        pattern!(r"(?i)cannot|can't|could not|not found|no such|no module|unsupported|denied"),
    ];
    let lines = || output.lines().filter(|line| line.contains(char::is_alphabetic));
    let first = signs.iter().find_map(|sign| lines().find(|line| sign.is_match(line)));
    one_line(first.or(lines().next_back()).unwrap_or("it prints nothing"), 160)
}

/// The test files that do not load, whatever the cause.
pub fn unloadable(gate: &GateResult) -> impl Iterator<Item = &String> {
    let is_file = |test: &&TestResult| {
        test.status == TestStatus::Broken && test.name.is_empty() && !test.suite.is_empty()
    };
    gate.tests.iter().flatten().filter(is_file).map(|test| &test.suite)
}

/// The fault, and what the gate said.
pub fn explained(gate: &GateResult, fault: &Fault) -> String {
    let of_file = gate.tests.iter().flatten().find(|test| fault.files.contains(&test.suite));
    let said = of_file
        .map(|test| last_lines(&test.message, 10))
        .filter(|said| !gate.output.contains(said));
    let parts = [fault.what.clone()].into_iter().chain(said).chain([last_lines(&gate.output, 20)]);
    Vec::from_iter(parts).join("\n")
}

pub(crate) fn missing(message: &str) -> Option<Missing> {
    let said = Vec::from_iter(runners().filter_map(|runner| runner.missing(message)));
    [Missing::Dependency, Missing::Code].into_iter().find(|kind| said.contains(kind))
}
