//! Finding the tests that show a change: each fails on the base's code, and passes now.

use tribunal_core::gate::{GateRun, GateStatus};
use tribunal_core::ids::Revision;
use tribunal_core::proof::{self, Proof, Shown, lookups};
use tribunal_core::test_result::{TestResult, TestStatus};
use tribunal_runtime::Flow;

use super::subject::{Choice, Subject, focus_on, test_gates};

/// A test that takes this many times as long as on the new code, and then some, has hung.
const SLOWER: u64 = 3;
const GRACE_MS: u64 = 10_000;

/// Tests that may show the change, and how to run them.
pub struct Candidates {
    pub shown: Vec<Shown>,
    /// Whether they pass without the rest of the suite.
    pub can_run_alone: bool,
    pub limit_ms: u64,
}

impl Candidates {
    pub fn choice(&self) -> Choice {
        let mut choice = focus_on(self.shown.iter().map(|it| (&it.gate, &it.test)));
        choice.values_mut().for_each(|it| it.tests.retain(|_| self.can_run_alone));
        choice
    }
}

/// How each fared in a run.
pub fn results_of(shown: &[Shown], run: &GateRun) -> Vec<Option<TestResult>> {
    proof::results_in(shown.iter().map(|it| (&it.gate, &it.test)), run)
}

pub fn passed(result: &Option<TestResult>) -> bool {
    result.as_ref().is_some_and(|it| it.status == TestStatus::Passed)
}

impl Subject<'_> {
    pub async fn show(&self, head: &GateRun, proof: &mut Proof) -> Flow<()> {
        let old_code = self.new_tests_on_old_code(head).await?;
        let revision = old_code.as_ref().unwrap_or(self.base);
        let (mut found, before) = match &old_code {
            Some(old_code) if old_code.tree == self.revision.tree => return Ok(()),
            Some(old_code) => self.try_on_old_code(old_code, head).await?,
            None => (self.candidates(head, &self.baseline, head), self.baseline.clone()),
        };
        found.shown.retain(|it| !proof.flaky.iter().any(|flaky| flaky == it.label()));

        // An old test's failure may have been chance. Where one test cannot be run, that costs too much to tell.
        let is_cheap = |it: &Shown| {
            let gate = before.gate(&it.gate).filter(|gate| gate.status != GateStatus::TimedOut);
            let is_old = self.edits.concerned(std::slice::from_ref(&it.test)).is_empty();
            !it.is_weak()
                && gate.is_some_and(|it| {
                    (it.can_focus && is_old) || tribunal_runtime::lacks_a_service(it)
                })
        };
        if found.shown.iter().any(is_cheap) {
            let purpose = ("confirm", "confirm on old code");
            let again =
                self.try_tests(revision, &found.choice(), Some(found.limit_ms), purpose).await?;
            let mut again = results_of(&found.shown, &again).into_iter();
            found.shown.retain(|_| !again.next().is_some_and(|it| passed(&it)));
        }
        let shown = self.noticing(found, head, proof).await?;
        self.compare_on_one_machine(&shown, proof, head, (revision, &before)).await?;

        let label = |it: &Shown| it.label().to_owned();
        proof.fail_to_pass = shown.iter().map(label).collect();
        proof.weak = shown.iter().filter(|it| it.is_weak()).map(label).collect();
        proof.tests_ran |= !shown.is_empty();
        let sources = shown.iter().filter_map(|it| proof::source_of(&it.test, &self.edits.after));
        proof.test_values =
            self.product.comparisons_with(&Vec::from_iter(sources.flat_map(|it| &it.words)));
        Ok(())
    }

    /// The tests that are new, edited or newly passing; then, while none shows the change, those
    /// beside an edited table, and the whole suite if a helper or a fixture has changed.
    async fn try_on_old_code(
        &self,
        old_code: &Revision,
        head: &GateRun,
    ) -> Flow<(Candidates, GateRun)> {
        let purpose = ("new-tests", "new tests, old code");
        let mut need_the_others = false;
        let mut choices = [false, true].map(|wide| self.new_tests(head, wide)).to_vec();
        choices.dedup();
        loop {
            let choice = choices.remove(0);
            let is_whole = |gate: &String| choice.get(gate).is_some_and(|it| it.tests.is_empty());
            let mut narrowed = choice.clone();
            narrowed.retain(|gate, _| !is_whole(gate));
            // A test may fail only because it is run apart from the others.
            let mut alone = self
                .try_tests(self.revision, &narrowed, None, ("alone", "new tests alone"))
                .await?;
            alone.results.extend(test_gates(head).filter(|it| is_whole(&it.name)).cloned());

            let before =
                self.try_tests(old_code, &choice, Some(limit_ms(head, &alone)), purpose).await?;
            let mut found = self.candidates(head, &before, &alone);
            found.shown.retain(|it| choice.contains_key(&it.gate));
            let (all, mut results) =
                (found.shown.len(), results_of(&found.shown, &alone).into_iter());
            found.shown.retain(|_| results.next().is_some_and(|it| passed(&it)));
            found.can_run_alone = !need_the_others || !narrowed.is_empty();
            need_the_others |= found.shown.len() < all;

            let may_tell_more = (need_the_others || self.edits.support_changed)
                && !test_gates(head).all(|it| is_whole(&it.name));
            if choices.is_empty() && may_tell_more {
                choices.push(
                    test_gates(head).map(|it| (it.name.clone(), Default::default())).collect(),
                );
            }
            if !found.shown.is_empty() || choices.is_empty() {
                return Ok((found, before));
            }
        }
    }

    fn new_tests(&self, head: &GateRun, with_neighbours: bool) -> Choice {
        let (mut choice, is_edited) = (Choice::new(), self.edits.edited());
        for gate in test_gates(head) {
            let tests = gate.tests.as_deref().unwrap_or_default();
            let on_base = tests.iter().zip(lookups(tests, &gate.name, Some(&self.baseline)));
            let is_new = |(test, before): &(&TestResult, Option<TestResult>)| {
                let is_another_row = |it: &TestResult| it.without_line() != test.without_line();
                !passed(before) || before.as_ref().is_some_and(is_another_row) || is_edited(test)
            };
            let neighbours = if with_neighbours { self.edits.concerned(tests) } else { Vec::new() };
            let due = on_base.filter(is_new).map(|(it, _)| it).chain(neighbours);
            choice.extend(focus_on(
                due.filter(|it| it.status == TestStatus::Passed).map(|it| (&gate.name, it)),
            ));
            if !gate.has_names() || (!gate.can_focus && choice.contains_key(&gate.name)) {
                choice.insert(gate.name.clone(), Default::default());
            }
        }
        choice
    }

    fn candidates(&self, head: &GateRun, old_code: &GateRun, alone: &GateRun) -> Candidates {
        let shown = proof::shown(&self.baseline, head, old_code, &self.edits);
        Candidates { shown, can_run_alone: true, limit_ms: limit_ms(head, alone) }
    }
}

pub fn duration_ms(run: &GateRun) -> u64 {
    test_gates(run).map(|gate| gate.duration_ms).sum()
}

/// The whole suite's time stands for that of a build.
fn limit_ms(whole: &GateRun, alone: &GateRun) -> u64 {
    duration_ms(whole) + SLOWER * duration_ms(alone) + GRACE_MS
}
