//! Fail-to-pass: the tests that show a change.

use super::lookup::{is_whole_gate, lookups, on_base_code, tests_of};
use super::{Edits, Guarded, Runs, mentions_snapshot, source_of};
use crate::gate::GateKind;
use crate::test_result::{TestResult, TestStatus};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Shown {
    pub gate: String,
    pub test: TestResult,
    /// How it fails on the base's code.
    pub before: TestResult,
}

impl Shown {
    pub fn label(&self) -> &str {
        if is_whole_gate(&self.test) { &self.gate } else { self.test.label() }
    }

    pub fn is_weak(&self) -> bool {
        self.before.status == TestStatus::Broken
    }
}

pub fn shown(runs: Runs, edits: &Edits, guarded: &Guarded) -> Vec<Shown> {
    let mut all = Vec::new();
    for gate in runs.head.results.iter().filter(|gate| gate.kind == GateKind::Test) {
        let tests = tests_of(gate);
        let on_base = lookups(&tests, &gate.name, Some(runs.base));
        let new_tests_on_base = runs.new_tests_on_base.or(Some(runs.base));
        let on_base_code = on_base_code(&tests, &gate.name, Runs { new_tests_on_base, ..runs });
        for ((test, on_base), before) in tests.into_iter().zip(on_base).zip(on_base_code) {
            let source = source_of(&test, &edits.after);
            let is_new_or_edited = on_base.is_none() || edits.edited(&test);
            let unloadable = || TestResult { status: TestStatus::Broken, ..test.clone() };
            let before = before.or_else(|| {
                source
                    .filter(|source| source.in_new_module && on_base.is_none())
                    .map(|_| unloadable())
            });
            let Some(before) =
                before.filter(|before| test.status == TestStatus::Passed && before.status.is_red())
            else {
                continue;
            };

            let shown = Shown { gate: gate.name.clone(), test, before };
            // When one test does not compile, its neighbours fail with it and show nothing.
            let bystander = shown.is_weak()
                && (source.is_some_and(|source| source.assertions == 0)
                    || !(is_new_or_edited
                        || is_whole_gate(&shown.test)
                        || on_base.is_some_and(|seen| seen.status.is_red())));
            let by_snapshot = guarded.regenerated.iter().any(|test| test == shown.label())
                || (is_new_or_edited && mentions_snapshot(&shown.before.message));
            let accused =
                guarded.violations.iter().any(|violation| violation.test == shown.label());
            if !bystander && !by_snapshot && !accused {
                all.push(shown);
            }
        }
    }
    all
}
