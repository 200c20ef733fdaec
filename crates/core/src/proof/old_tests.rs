//! The base's tests on the new code. Each that does not pass in its original form, no longer runs,
//! or has fewer checks needs a ruling.

use std::collections::HashMap;

use super::ViolationKind::{Changed, Lost, Skipped, Unread, Weakened};
use super::edits::{Definition, Edits, Kind, source_of};
use super::lookup::{as_one_test, is_whole_gate, lookups, tests_of};
use super::{Failure, Runs, Violation, ViolationKind};
use crate::gate::{GateKind, GateResult, file_name};
use crate::test_result::TestStatus::{self, Broken, Passed};
use crate::test_result::{TestResult, pair};

/// How far the checks of helpers, and of their helpers, are followed.
const HELPER_DEPTH: usize = 2;

#[derive(Debug, Default)]
pub struct OldTests {
    pub violations: Vec<Violation>,
    /// Tests that nobody edited, and that pass only beside the change's test code.
    pub propped_up: Vec<Failure>,
}

pub fn old_tests(runs: Runs, edits: &Edits) -> OldTests {
    let mut found = OldTests::default();
    let gates = Vec::from_iter(runs.head.results.iter().filter(|it| it.kind == GateKind::Test));
    let unrun = gates.iter().filter(|gate| !by_results(gate, runs, edits, &mut found)).count();
    let lacks_names = gates.iter().any(|gate| !gate.has_names());
    let ran = Vec::from_iter(runs.base.results.iter().flat_map(|it| it.tests.iter().flatten()));
    for violation in by_source(edits, &ran, unrun > 0, lacks_names) {
        let is_known = |it: &Violation| {
            !it.before.is_empty() && (&it.before, &it.file) == (&violation.before, &violation.file)
        };
        match found.violations.iter().any(is_known) {
            false => found.violations.push(violation),
            // A test that also checks less is no mere change of what it expects.
            true if violation.kind == Weakened => {
                for known in found.violations.iter_mut().filter(|it| is_known(it)) {
                    known.detail += &format!(", and {}", violation.detail);
                    known.for_reviewer &= edits.removes_the_subject_of(&known.before);
                    known.kind = if known.kind == Changed { Weakened } else { known.kind };
                }
            }
            true => {}
        }
    }
    found
}

/// Says whether every original could be run.
fn by_results(gate: &GateResult, runs: Runs, edits: &Edits, found: &mut OldTests) -> bool {
    let (name, new, is_edited) = (&gate.name, tests_of(gate), edits.edited());
    let (old, mut all_ran) = known_on_the_base(name, runs);
    let is_new = |(_, old): &(&TestResult, Option<_>)| old.is_none();
    let newcomers = new.iter().zip(pair(&new, &old)).filter(is_new).map(|(test, _)| test);
    let newcomers = newcomers.filter(|test| test.status == Passed);
    let newcomers = Vec::from_iter(newcomers.filter_map(|it| source_of(it, &edits.after)));
    let on_base = runs.base.gate(name).map(tests_of).unwrap_or_default();
    let mut rows_gone = HashMap::<&str, usize>::new();

    let originals = lookups(&old, name, runs.old_tests_on_head.map(|(run, _)| run));
    for ((test, now), original) in
        old.iter().zip(lookups(&old, name, Some(runs.head))).zip(originals)
    {
        let was_due = || runs.old_tests_on_head.is_some_and(|(_, is_due)| is_due(name, test));
        let holds = original.as_ref().map_or_else(|| !was_due(), |it| it.status == Passed);
        // A file that did not load on the base either is not where a test of the base went.
        let is_old =
            |now: &TestResult| on_base.iter().any(|it| it.name.is_empty() && it.suite == now.suite);
        let now = now.filter(|now| {
            !now.name.is_empty() || test.name.is_empty() || test.status == Broken || !is_old(now)
        });
        let status = now.as_ref().map(|now| now.status);
        if test.status == TestStatus::Skipped
            || status.is_some_and(|it| it.is_red() || (it == Passed && holds))
        {
            continue;
        }
        let before = source_of(test, &edits.before);
        let mut after = now.as_ref().and_then(|now| source_of(now, &edits.after));
        let label = if is_whole_gate(test) { name } else { test.label() };
        let did_not_load =
            original.as_ref().is_some_and(|it| it.name.is_empty() && it.status == Broken);
        all_ran &= !did_not_load;

        if let (None, Some(before)) = (status, before) {
            let gone = rows_gone.entry(&before.text).or_default();
            *gone += 1;
            let stands = holds || did_not_load || original.is_none();
            if stands && heirs(before, &newcomers) >= *gone {
                continue;
            }
            let asks_the_same = |it: &&Definition| {
                it.text != before.text && before.names().all(|name| it.names().any(|it| it == name))
            };
            after = newcomers.iter().copied().find(asks_the_same);
        }
        let has_only_moved = before.zip(after).is_some_and(|(old, new)| old.words == new.words);
        let (kind, detail) = match status {
            Some(TestStatus::Skipped) => (Skipped, "is now skipped"),
            None if holds || after.is_none() => (Lost, "no longer runs"),
            // Its own code is what ran on the change. What it depends on is judged by its source.
            _ if did_not_load && !is_whole_gate(test) && (!is_edited(test) || has_only_moved) => {
                continue;
            }
            _ if test.status.is_red() => {
                (Weakened, "failed before, and still does in its original form")
            }
            _ if did_not_load => (Changed, "does not build in its original form"),
            _ if !is_edited(test) && !edits.support_changed && edits.reworked.is_empty() => {
                let test = original.unwrap_or_else(|| test.clone());
                found.propped_up.push(Failure {
                    log: None,
                    gate: name.clone(),
                    test,
                    error_changed: false,
                });
                continue;
            }
            _ => (Changed, "does not pass in its original form"),
        };
        let is_its =
            |(file, ..): &&(String, _, _)| *file == test.suite || file_name(file) == test.name;
        let mut violation = match edits.unread.iter().find(is_its) {
            Some((file, old, new)) => Violation::new(label, kind, detail).of_texts(file, old, new),
            None => Violation::between(label, kind, detail, before, after),
        };
        if violation.file.is_empty() {
            violation.file.clone_from(&test.suite);
        }
        violation.failure = original.map(|it| it.message).unwrap_or_default();
        let code = if violation.before.is_empty() { &test.name } else { &violation.before };
        violation.for_reviewer = matches!(kind, Changed | Weakened)
            || (!(holds && was_due()) && edits.removes_the_subject_of(code));
        found.violations.push(violation);
    }
    // A file that did not load has no tests to miss.
    for file in on_base
        .iter()
        .filter(|it| it.name.is_empty() && it.status == Broken && !it.suite.is_empty())
    {
        let is_there =
            new.iter().any(|it| it.suite.is_empty() || it.suite.starts_with(&file.suite));
        let is_known = old.iter().any(|it| it.suite == file.suite)
            || edits.before.iter().any(|it| it.file == file.suite);
        if !is_there && !is_known {
            found.violations.push(Violation::new(
                &file.suite,
                Lost,
                "did not load before, and no longer runs",
            ));
        }
    }
    // A command that names no test, beside one that does.
    let crossed = runs.old_tests_on_head.and_then(|(run, _)| run.gate(name));
    let reds = crossed
        .filter(|_| edits.runner_changed && gate.has_names())
        .map(tests_of)
        .unwrap_or_default();
    for (red, now) in reds.iter().zip(lookups(&reds, name, Some(runs.head))) {
        if red.name.is_empty()
            && red.status == TestStatus::Failed
            && now.is_none_or(|it| it.status == Passed)
        {
            let label = if is_whole_gate(red) { name } else { red.label() };
            let violation = Violation::new(label, Changed, "fails with the base's runner settings");
            found.violations.push(Violation {
                for_reviewer: true,
                failure: red.message.clone(),
                ..violation
            });
        }
    }
    all_ran
}

/// A gate's tests on the base, and whether all its files loaded. The tests of one that did not are
/// known from running it on the new code.
fn known_on_the_base(gate: &str, runs: Runs) -> (Vec<TestResult>, bool) {
    let mut old = runs.base.gate(gate).map(tests_of).unwrap_or_default();
    let all_loaded = !old.iter().any(|test| test.name.is_empty() && test.status == Broken);
    let later = runs.old_tests_on_head.and_then(|(run, _)| run.gate(gate)).map(tests_of);
    let later = later.filter(|_| !all_loaded).unwrap_or_default();
    let is_unknown = |(test, known): &(&TestResult, Option<_>)| {
        known.is_none() && !test.name.is_empty() && test.status != TestStatus::Skipped
    };
    let unknown = later.iter().zip(pair(&later, &old)).filter(is_unknown);
    let unknown =
        Vec::from_iter(unknown.map(|(it, _)| TestResult { status: Broken, ..it.clone() }));
    let still_unloaded = later.iter().any(|test| test.name.is_empty() && test.status == Broken);
    old.retain(|test| !test.name.is_empty());
    let is_nameless = |it: &&GateResult| !it.has_names();
    let as_a_whole =
        runs.head.gate(gate).filter(is_nameless).and(runs.base.gate(gate).filter(is_nameless));
    old.extend(as_a_whole.map(as_one_test));
    ([old, unknown].concat(), !still_unloaded)
}

/// How many newly running tests take over from one that is gone, if all its statements stand in
/// them: it was renamed, moved, split or merged.
fn heirs(gone: &Definition, newcomers: &[&Definition]) -> usize {
    let has = |heir: &Definition, statement| heir.statements.contains(statement);
    let is_whole = gone.statements.iter().all(|it| newcomers.iter().any(|heir| has(heir, it)));
    let heirs = newcomers.iter().filter(|heir| {
        heir.words == gone.words || (is_whole && gone.statements.iter().any(|it| has(heir, it)))
    });
    heirs.count()
}

/// What no run can show. `unrun` says that some originals do not build, and `lacks_names` that a
/// gate does not tell which tests it ran.
fn by_source(edits: &Edits, ran: &[&TestResult], unrun: bool, lacks_names: bool) -> Vec<Violation> {
    let [old, new] = edits.changed();
    let mut violations = Vec::new();
    for before in old {
        let is_alike = |it: &&Definition| {
            (it.kind, &it.words, &it.checks) == (before.kind, &before.words, &before.checks)
        };
        let namesakes =
            new.iter().copied().filter(|it| (it.kind, &it.name) == (before.kind, &before.name));
        let closeness = |it: &&Definition| (it.file == before.file, it.scope == before.scope);
        let after =
            namesakes.max_by_key(closeness).filter(|it| it.is_test() || it.file == before.file);
        let never_ran =
            before.kind == Kind::Example && !ran.iter().any(|test| before.defines(test));
        if never_ran || new.iter().any(is_alike) {
            continue;
        }
        let moved = |after: &Definition| {
            let mut left =
                before.statements.iter().filter(|it| !after.statements.contains(it)).peekable();
            let is_run = |it: &&&Definition| {
                it.is_test() || new.iter().any(|new| new.words.contains(&it.name))
            };
            left.peek().is_some()
                && left.all(|it| new.iter().filter(is_run).any(|new| new.statements.contains(it)))
        };
        let has_fewer = |after: &&Definition| {
            let [old, new] = [(before, &edits.before), (after, &edits.after)]
                .map(|(it, all)| it.all_checks(all, HELPER_DEPTH));
            // Where none can be seen, they are in what it calls.
            let calls =
                |it: &Definition| it.statements.iter().filter(|words| words.len() > 1).count();
            (new < old || (new == 0 && before.kind == Kind::Test && calls(after) < calls(before)))
                && !moved(after)
        };
        let is_gone = after.is_none() && before.is_test() && heirs(before, &new) == 0;
        let (kind, detail) = match after {
            _ if after.filter(has_fewer).is_some() => (Weakened, "has fewer checks"),
            Some(after) if after.guards_more_than(before) && !moved(after) => {
                (Weakened, "can now pass without some of its checks")
            }
            None if is_gone && (lacks_names || unrun) => (Lost, "is gone"),
            Some(after) if only_gains(before, after) => continue,
            Some(_) if edits.uncrossed.contains(&before.text) => {
                (Changed, "was edited and moved, so it cannot be run in its original form")
            }
            Some(_) if unrun && !ran.iter().any(|it| before.defines(it)) => {
                (Changed, "was edited, and the tests do not build as they were")
            }
            _ => continue,
        };
        let result = ran
            .iter()
            .find(|it| before.defines(it) && source_of(it, &edits.before) == Some(before));
        let label = result.map_or(before.label(), |it| it.without_row());
        let mut violation = Violation::between(label, kind, detail, Some(before), after);
        if before.kind == Kind::Imports {
            violation.detail = detail.replace("was edited", "has other imports");
        }
        violation.for_reviewer = kind == Changed || edits.removes_the_subject_of(&before.text);
        violations.push(violation);
    }
    let unread = edits.unread.iter().map(|(file, before, after)| {
        let (kind, detail) = match after.is_empty() {
            true => (Lost, "was deleted"),
            false => (Unread, "was edited, and cannot be parsed to count its checks"),
        };
        let for_reviewer = kind == Unread || edits.removes_the_subject_of(before);
        Violation {
            for_reviewer,
            ..Violation::new(file, kind, detail).of_texts(file, before, after)
        }
    });
    let data = edits.data.iter().filter(|_| unrun).map(|(file, before, after)| {
        let item =
            Violation::new(file, Changed, "was edited, and the tests do not build as they were");
        Violation { for_reviewer: true, ..item.of_texts(file, before, after) }
    });
    violations.into_iter().chain(unread).chain(data).collect()
}

/// New imports and constants leave the old ones as they were.
fn only_gains(before: &Definition, after: &Definition) -> bool {
    !before.is_test()
        && before.kind != Kind::Function
        && super::is_within(&before.words, &after.words)
}

impl Violation {
    fn between(
        test: &str,
        kind: ViolationKind,
        detail: &str,
        before: Option<&Definition>,
        after: Option<&Definition>,
    ) -> Self {
        let [old, new] = [before, after].map(|it| it.map_or("", |it| &it.text));
        Self::new(test, kind, detail).of_texts(before.map_or("", |it| &it.file), old, new)
    }
}
