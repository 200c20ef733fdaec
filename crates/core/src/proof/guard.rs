//! The guard on tests: which of the base's were lost, skipped or weakened.

use super::fate::{Fate, Passing};
use super::lookup::{is_whole_gate, lookups, on_base_code, tests_of};
use super::{Edits, Runs, TestSource, Violation, ViolationKind, source_of};
use crate::gate::{GateKind, GateRun};
use crate::test_result::TestStatus::{Broken, Failed, Passed, Skipped};
use crate::test_result::{TestResult, TestStatus, pair};

#[derive(Debug, Default)]
pub struct Guarded {
    pub violations: Vec<Violation>,
    /// They expect something else now, which the base's code does not give.
    pub changed: Vec<String>,
    /// Those of `changed` that pass through a new snapshot.
    pub regenerated: Vec<String>,
    pub doubts: Vec<Doubt>,
}

/// An edited test whose original form fails now, and whose file does not load on the base's code.
/// One new import does that, so only running it apart tells whether it expects anything new.
#[derive(Debug)]
pub struct Doubt {
    pub gate: String,
    pub test: TestResult,
    pub before: TestSource,
    pub after: TestSource,
}

pub fn guard(runs: Runs, edits: &Edits) -> Guarded {
    let mut guarded = Guarded::default();
    for gate in runs.head.results.iter().filter(|gate| gate.kind == GateKind::Test) {
        let new = tests_of(gate);
        let old = old_tests(&gate.name, &new, runs, edits);
        let new_on_base = on_base_code(&new, &gate.name, runs);
        let on_base = |test: &TestResult| {
            let at = new.iter().position(|new| new == test)?;
            new_on_base[at].as_ref().map(|seen| seen.status)
        };
        let is_newcomer =
            |(test, old): &(&TestResult, Option<_>)| old.is_none() && !test.name.is_empty();
        let mut newcomers: Vec<&TestResult> =
            new.iter().zip(pair(&new, &old)).filter(is_newcomer).map(|(test, _)| test).collect();

        let on_the_base = runs.base.gate(&gate.name).map(tests_of).unwrap_or_default();
        let unloaded_on_base: Vec<String> = on_the_base
            .into_iter()
            .filter(|test| test.name.is_empty() && test.status == Broken)
            .map(|test| test.suite)
            .collect();
        let now = lookups(&old, &gate.name, Some(runs.head));
        let unedited = lookups(&old, &gate.name, runs.old_tests_on_head);
        for ((test, now), unedited) in old.iter().zip(now).zip(unedited) {
            let vanished =
                Vanished { test, unedited: unedited.as_ref().map(|seen| seen.status), edits };
            // A suite that could not load on the base either is not where a test of the base went.
            let is_old_excuse = |now: &TestResult| {
                now.name.is_empty()
                    && !test.name.is_empty()
                    && test.status != Broken
                    && unloaded_on_base.contains(&now.suite)
            };
            let now = now.filter(|now| !is_old_excuse(now)).or_else(|| {
                let at = newcomers.iter().position(|new| vanished.became(new, on_base(new)))?;
                Some(newcomers.remove(at).clone())
            });
            let fate = match &now {
                _ if test.status == Skipped => Fate::Kept,
                None if vanished.was_regrouped() => Fate::Kept,
                None => Fate::Violated(ViolationKind::Lost, "no longer runs"),
                Some(now) if now.status == Skipped => {
                    Fate::Violated(ViolationKind::Skipped, "is now skipped")
                }
                Some(_)
                    if is_whole_gate(test) && gate.tests.is_none() && edits.test_file_deleted =>
                {
                    Fate::Violated(ViolationKind::Lost, "has lost a test file")
                }
                Some(now) if now.status == Passed => {
                    let passing = Passing { test, now, unedited, edits };
                    let fate = passing.fate(|| on_base(now));
                    if matches!(fate, Fate::Changed) {
                        guarded.doubts.extend(passing.doubt(&gate.name, on_base(now)));
                    }
                    fate
                }
                Some(_) => Fate::Kept,
            };
            guarded.enter(if is_whole_gate(test) { &gate.name } else { test.label() }, fate);
        }
    }
    guarded
}

/// The base's tests. Those of a suite that could not be loaded there are known from running it on
/// the changed code, or else from its source; failing both, the suite stands for them.
fn old_tests(gate: &str, new: &[TestResult], runs: Runs, edits: &Edits) -> Vec<TestResult> {
    let of_gate = |run: &GateRun| run.gate(gate).map(tests_of).unwrap_or_default();
    let (unloaded, mut old): (Vec<_>, Vec<_>) = of_gate(runs.base)
        .into_iter()
        .partition(|test| test.name.is_empty() && test.status.is_red());
    if unloaded.is_empty() {
        old.retain(|test| !test.name.is_empty() || is_whole_gate(test));
        return old;
    }
    let later = runs.old_tests_on_head.map(of_gate).unwrap_or_default();
    let is_unknown = |(test, known): &(&TestResult, Option<_>)| {
        known.is_none() && !test.name.is_empty() && test.status != Skipped
    };
    let mut found: Vec<TestResult> = later
        .iter()
        .zip(pair(&later, &old))
        .filter(is_unknown)
        .map(|(test, _)| TestResult { status: Broken, ..test.clone() })
        .collect();
    for suite in unloaded {
        let is_unaccounted = |source: &&TestSource| {
            let is_known = old.iter().chain(&found).any(|test| source.defines(test));
            suite.status == Broken
                && !source.is_example
                && !edits.after.contains(source)
                && source.may_be_in(&suite.suite)
                && !is_known
        };
        let written: Vec<TestResult> = edits
            .before
            .iter()
            .filter(is_unaccounted)
            .map(|source| TestResult { name: source.name.clone(), ..suite.clone() })
            .collect();
        found.extend(written);
        let has_tests = |tests: &[TestResult]| {
            tests.iter().any(|test| {
                !test.name.is_empty() && (test.suite.is_empty() || test.suite == suite.suite)
            })
        };
        if if is_whole_gate(&suite) {
            found.is_empty()
        } else {
            !has_tests(&found) && !has_tests(new)
        } {
            old.push(suite);
        }
    }
    [old, found].concat()
}

/// A test of the base whose name is gone.
struct Vanished<'a> {
    test: &'a TestResult,
    /// How it fares on the changed code.
    unedited: Option<TestStatus>,
    edits: &'a Edits,
}

impl Vanished<'_> {
    /// Whether `new` is this test under another name. A name may hold the expected value.
    fn became(&self, new: &TestResult, new_on_base: Option<TestStatus>) -> bool {
        let fails_now = self.unedited == Some(Failed);
        let is_red_on_base = new_on_base.is_some_and(TestStatus::is_red);
        let expects_another_value = fails_now && new_on_base == Some(Failed);
        match (source_of(self.test, &self.edits.before), source_of(new, &self.edits.after)) {
            (Some(before), Some(after)) => {
                let shared = before.words.iter().filter(|word| after.words.contains(word)).count();
                let is_alike =
                    after.assertions >= before.assertions && shared * 2 >= before.words.len();
                // The old one still holds, and the new one is about code that was not there.
                let tests_another_thing =
                    self.unedited == Some(Passed) && is_red_on_base && shared < before.words.len();
                // While it still passes, `not x` may as well become `x == []`.
                let is_spare = |value: &String| value == "false" && self.unedited == Some(Passed);
                is_alike
                    && !tests_another_thing
                    && (before.literals.difference(&after.literals).all(is_spare)
                        || (fails_now && is_red_on_base && before.shape() == after.shape())
                        || (expects_another_value && before.asks_the_same_as(after))
                        || (self.unedited == Some(Broken) && before.is_renamed_in(after)))
            }
            // With no source to read, it has to behave as the old one does, or be named much like it.
            (None, None) => {
                let words: Vec<&str> = self.test.leaf().split_whitespace().collect();
                let shared =
                    new.leaf().split_whitespace().filter(|word| words.contains(word)).count();
                (new_on_base == Some(self.test.status) && self.unedited == Some(Passed))
                    || (expects_another_value
                        && new.suite == self.test.suite
                        && shared * 2 > words.len())
            }
            _ => false,
        }
    }

    /// Whether it was split or merged: it still holds, and all of it stands in other tests.
    fn was_regrouped(&self) -> bool {
        let (rewritten, replaced) = (self.edits.rewritten(), self.edits.replaced());
        let assertions =
            |sources: &[&TestSource]| sources.iter().map(|source| source.assertions).sum::<usize>();
        let survives = |word: &String| rewritten.iter().any(|source| source.words.contains(word));
        let all_survives = source_of(self.test, &self.edits.before)
            .is_some_and(|source| source.words.iter().all(survives));
        self.test.status == Passed
            && self.unedited == Some(Passed)
            && all_survives
            && !self.edits.support_changed
            && !self.edits.after.iter().any(|source| source.defines(self.test))
            && assertions(&rewritten) >= assertions(&replaced)
    }
}

impl Guarded {
    fn enter(&mut self, test: &str, fate: Fate) {
        let test = test.to_owned();
        match fate {
            Fate::Kept => {}
            Fate::Changed => self.changed.push(test),
            Fate::Regenerated => {
                self.regenerated.push(test.clone());
                self.changed.push(test);
            }
            Fate::Violated(kind, detail) => {
                self.violations.push(Violation { test, kind, detail: detail.to_owned() })
            }
        }
    }
}
