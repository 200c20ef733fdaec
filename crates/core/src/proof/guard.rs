//! The guard on tests: which of the base's were lost, skipped or weakened.

use super::sighting::{is_whole_gate, sightings, tests_of};
use super::{
    DOC_TESTS, Edits, Runs, TestSource, Violation, ViolationKind, mentions_snapshot, source_of,
};
use crate::gate::{GateKind, GateResult};
use crate::test_result::TestStatus::{Broken, Failed, Passed, Skipped};
use crate::test_result::{TestResult, TestStatus, pair};

#[derive(Debug, Default)]
pub struct Guarded {
    pub violations: Vec<Violation>,
    /// They expect something else now, which the base's code does not give.
    pub changed: Vec<String>,
    /// Those of `changed` that pass through a new snapshot.
    pub regenerated: Vec<String>,
}

pub fn guard(runs: Runs, edits: &Edits) -> Guarded {
    let mut guarded = Guarded::default();
    for gate in runs.head.results.iter().filter(|gate| gate.kind == GateKind::Test) {
        let (old, new) = (old_tests(&gate.name, runs), tests_of(gate));
        let new_on_base = sightings(&new, &gate.name, runs.new_tests_on_base);
        let on_base = |test: &TestResult| {
            new.iter()
                .position(|new| new == test)
                .and_then(|at| new_on_base[at].as_ref())
                .map(|seen| seen.status)
        };
        let mut newcomers: Vec<&TestResult> = new
            .iter()
            .zip(pair(&new, &old))
            .filter(|(test, old)| old.is_none() && !test.name.is_empty())
            .map(|(test, _)| test)
            .collect();

        let fates = sightings(&old, &gate.name, Some(runs.head)).into_iter().zip(sightings(
            &old,
            &gate.name,
            runs.old_tests_on_head,
        ));
        for (test, (now, unedited)) in old.iter().zip(fates) {
            let now = now.or_else(|| {
                let at = newcomers.iter().position(|newcomer| {
                    is_renamed(test, newcomer, on_base(newcomer), unedited.as_ref(), edits)
                })?;
                Some(newcomers.remove(at).clone())
            });
            let label = if is_whole_gate(test) { &gate.name } else { test.label() }.to_owned();
            let judged = match &now {
                _ if test.status == Skipped => Fate::Kept,
                None => Fate::Violated(ViolationKind::Lost, "no longer runs"),
                Some(now) if now.status == Skipped => {
                    Fate::Violated(ViolationKind::Skipped, "is now skipped")
                }
                Some(now) if now.status == Passed => {
                    Passing { test, now, unedited, edits }.fate(|| on_base(now))
                }
                Some(_) => Fate::Kept,
            };
            guarded.enter(label, judged);
        }
    }
    guarded
}

/// The base's tests, with those that could not be loaded there but can on the changed code.
fn old_tests(gate: &str, runs: Runs) -> Vec<TestResult> {
    let of_gate = |results: &[GateResult]| {
        results.iter().find(|result| result.name == gate).map(tests_of).unwrap_or_default()
    };
    let mut old = of_gate(&runs.base.results);
    let unloaded = old.iter().any(|test| test.name.is_empty() && test.status.is_red());
    let mut later = runs
        .old_tests_on_head
        .filter(|_| unloaded)
        .map(|run| of_gate(&run.results))
        .unwrap_or_default();
    let mut is_known =
        pair(&later, &old).into_iter().map(|known| known.is_some()).collect::<Vec<_>>().into_iter();
    later.retain(|test| {
        is_known.next() == Some(false) && !test.name.is_empty() && test.status != Skipped
    });
    old.retain(|test| !test.name.is_empty() || (is_whole_gate(test) && later.is_empty()));
    old.extend(later.into_iter().map(|test| TestResult { status: Broken, ..test }));
    old
}

fn is_renamed(
    old: &TestResult,
    new: &TestResult,
    new_on_base: Option<TestStatus>,
    unedited: Option<&TestResult>,
    edits: &Edits,
) -> bool {
    match (source_of(old, &edits.before), source_of(new, &edits.after)) {
        (Some(before), Some(after)) => {
            let shared = before.words.iter().filter(|word| after.words.contains(word)).count();
            let same_code = after.assertions >= before.assertions
                && after.literals.is_superset(&before.literals)
                && shared * 2 >= before.words.len();
            same_code || (before.name == DOC_TESTS && after.name == DOC_TESTS)
        }
        // With no source to read, a renamed test is one that behaves as the old one does.
        (None, None) => {
            new_on_base == Some(old.status) && unedited.is_some_and(|test| test.status == Passed)
        }
        _ => false,
    }
}

enum Fate {
    Kept,
    Changed,
    Regenerated,
    Violated(ViolationKind, &'static str),
}

/// A test of the base that passes now.
struct Passing<'a> {
    test: &'a TestResult,
    now: &'a TestResult,
    /// How the base's version of it fares on the changed code.
    unedited: Option<TestResult>,
    edits: &'a Edits,
}

impl Passing<'_> {
    /// `on_base` is how its present version fares on the base's code.
    fn fate(&self, on_base: impl Fn() -> Option<TestStatus>) -> Fate {
        let weakened = |detail| Fate::Violated(ViolationKind::Weakened, detail);
        let sources =
            source_of(self.test, &self.edits.before).zip(source_of(self.now, &self.edits.after));
        if sources.is_some_and(|(before, after)| self.checks_less(before, after)) {
            return weakened("has lost assertions");
        }
        let was_red = self.test.status.is_red();
        let expects_other_values =
            sources.is_some_and(|(before, after)| !after.literals.is_superset(&before.literals));
        let is_edited = self.edits.edited(self.now);
        match &self.unedited {
            Some(unedited) if unedited.status == Failed => {
                let only_snapshots =
                    self.edits.snapshots_changed && !self.edits.support_changed && !is_edited;
                let by_snapshot = mentions_snapshot(&unedited.message)
                    && (self.edits.snapshots_changed || is_edited);
                match on_base() {
                    _ if only_snapshots || by_snapshot => Fate::Regenerated,
                    _ if was_red => weakened(
                        "failed before, and passes only because the tests or their setup were edited",
                    ),
                    Some(Failed | Broken) => Fate::Changed,
                    _ => weakened("was loosened: its original form fails on the changed code"),
                }
            }
            // The original cannot be tried, so it is judged by its edited version.
            _ if was_red
                && expects_other_values
                && self.unedited.as_ref().is_none_or(|test| {
                    test.status == Broken
                        || sources.is_some_and(|(before, _)| before.name == DOC_TESTS)
                }) =>
            {
                weakened("failed before, and now expects something else")
            }
            Some(unedited) if unedited.status == Broken && was_red && on_base() == Some(Passed) => {
                weakened(
                    "failed before, and passes only because the tests or their setup were edited",
                )
            }
            Some(unedited) if unedited.status == Broken && is_edited => Fate::Changed,
            _ if expects_other_values => Fate::Changed,
            _ => Fate::Kept,
        }
    }

    /// Assertions that went into a loop, a table or another new test still hold their values.
    fn checks_less(&self, before: &TestSource, after: &TestSource) -> bool {
        let rewritten: Vec<&TestSource> =
            self.edits.after.iter().filter(|source| !self.edits.before.contains(source)).collect();
        let survives = |literal| rewritten.iter().any(|source| source.literals.contains(literal));
        after.assertions < before.assertions
            && (after.assertions == 0 || !before.literals.iter().all(survives))
    }
}

impl Guarded {
    fn enter(&mut self, test: String, fate: Fate) {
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
