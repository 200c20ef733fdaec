//! The tests that may show a change: they pass now, and do not on the base's code.

use super::Edits;
use super::lookup::{is_whole_gate, lookups, tests_of};
use crate::gate::{GateKind, GateRun, GateStatus};
use crate::test_result::{TestResult, TestStatus};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Shown {
    pub gate: String,
    pub test: TestResult,
    /// How it fares on the base's code.
    pub before: TestResult,
}

impl Shown {
    pub fn label(&self) -> &str {
        if is_whole_gate(&self.test) { &self.gate } else { self.test.label() }
    }

    /// It did not get as far as its checks on the base's code.
    pub fn is_weak(&self) -> bool {
        self.before.status == TestStatus::Broken
    }
}

/// `old_code` is a run of the change's tests on the base's code.
pub fn shown(base: &GateRun, head: &GateRun, old_code: &GateRun, edits: &Edits) -> Vec<Shown> {
    let (mut all, is_edited) = (Vec::new(), edits.edited());
    for gate in head.results.iter().filter(|gate| gate.kind == GateKind::Test) {
        let tests = tests_of(gate);
        let hung = old_code.gate(&gate.name).is_some_and(|it| it.status == GateStatus::TimedOut);
        let [on_base, before] = [base, old_code].map(|run| lookups(&tests, &gate.name, Some(run)));
        for ((test, on_base), before) in tests.into_iter().zip(on_base).zip(before) {
            // When one test does not build, its neighbours fail with it and show nothing.
            let is_no_bystander = is_whole_gate(&test)
                || is_edited(&test)
                || on_base.as_ref().is_none_or(|it| it.status != TestStatus::Passed);
            let as_if = |status| TestResult { status, ..test.clone() };
            let before = match before {
                Some(it) if it.status == TestStatus::Failed => it,
                Some(it) if it.status == TestStatus::Passed => continue,
                _ if !is_no_bystander => continue,
                _ if hung => as_if(TestStatus::Failed),
                Some(it) if it.status.is_red() => it,
                // It skips itself there, or stands in new code, as an example in a comment does.
                _ if on_base.is_none() || is_edited(&test) => {
                    TestResult::new("", "", TestStatus::Broken)
                }
                _ => continue,
            };
            if test.status == TestStatus::Passed {
                all.push(Shown { gate: gate.name.clone(), test, before });
            }
        }
    }
    all
}
