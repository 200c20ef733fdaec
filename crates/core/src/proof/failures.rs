//! Telling the failures that a change brought from those that were there.

use super::Failure;
use super::lookup::{is_whole_gate, lookups, tests_of};
use crate::gate::{GateKind, GateResult, GateRun, GateStatus};
use crate::test_result::{TestResult, TestStatus, steady};

#[derive(Debug, Default)]
pub struct Failures {
    pub new: Vec<Failure>,
    pub preexisting: Vec<Failure>,
}

pub fn failures(base: &GateRun, head: &GateRun, request: &str) -> Failures {
    let mut failures = Failures::default();
    for gate in head.failures() {
        let mut tests = tests_of(gate);
        if gate.status == GateStatus::TimedOut && !tests.iter().any(is_whole_gate) {
            tests.push(TestResult {
                message: gate.output.clone(),
                ..TestResult::new("", "", TestStatus::Failed)
            });
        }
        let on_base = base.results.iter().find(|before| before.name == gate.name);
        for (test, before) in tests.iter().zip(lookups(&tests, &gate.name, Some(base))) {
            if !test.status.is_red() {
                continue;
            }
            let before = before.filter(|before| {
                before.status.is_red() && before.name.is_empty() == test.name.is_empty()
            });
            let was_there = match (&before, on_base) {
                (Some(_), Some(on_base)) if is_whole_gate(test) => fails_as_before(gate, on_base),
                (Some(before), Some(_)) => {
                    !is_whole_gate(before)
                        && (gate.kind != GateKind::Test || !is_named(test, request))
                }
                _ => false,
            };
            let error_changed = was_there
                && before.is_some_and(|before| gist(&before.message) != gist(&test.message));
            let failure = Failure { gate: gate.name.clone(), test: test.clone(), error_changed };
            if was_there { &mut failures.preexisting } else { &mut failures.new }.push(failure);
        }
    }
    failures
}

/// For a gate whose failure no test explains.
fn fails_as_before(gate: &GateResult, on_base: &GateResult) -> bool {
    let some_passed = |gate: &GateResult| {
        gate.tests.iter().flatten().any(|test| test.status == TestStatus::Passed)
    };
    let known: Vec<String> = on_base.output.lines().map(steady).collect();
    let comparable = match gate.kind {
        // Behind an exit code alone, any number of new failures could hide.
        GateKind::Test => {
            some_passed(gate) && some_passed(on_base) && tests_of(on_base).iter().any(is_whole_gate)
        }
        GateKind::Setup => false,
        GateKind::Build | GateKind::Lint | GateKind::Types => {
            gate.output.lines().all(|line| known.contains(&steady(line)))
        }
    };
    comparable && gate.status == GateStatus::Failed
}

/// Whether the request mentions a test or its file, in words that are no accident.
fn is_named(test: &TestResult, request: &str) -> bool {
    let is_specific =
        |name: &&str| name.len() >= 6 && name.chars().skip(1).any(|c| !c.is_lowercase());
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let stands_alone = |name: &str| {
        request.match_indices(name).any(|(at, _)| {
            let rest = &request[at + name.len()..];
            !request[..at].ends_with(is_word)
                && !rest.starts_with(is_word)
                && !rest.starts_with("::")
        })
    };
    let file = Some(crate::gate::file_name(&test.suite)).filter(|name| name.contains('.'));
    [test.leaf(), test.function()].into_iter().chain(file).filter(is_specific).any(stands_alone)
}

/// An error without its places and timings, but with the values that it compares.
pub(super) fn gist(message: &str) -> Vec<&str> {
    let varies = |word: &&str| {
        let is_place =
            word.split(':').skip(1).any(|part| part.starts_with(|c: char| c.is_ascii_digit()));
        let is_thread_id = word.starts_with('(') && word.ends_with(')');
        is_place
            || is_thread_id
            || word.contains("0x")
            || word.contains('/')
            || word.ends_with("ms")
    };
    let lines =
        message.lines().filter(|line| !line.contains("duration") && !line.contains(", line "));
    lines.flat_map(str::split_whitespace).filter(|word| !varies(word)).collect()
}
