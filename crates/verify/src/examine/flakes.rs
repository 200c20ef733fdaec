//! Telling chance from the change, by running tests again.

use tribunal_core::gate::{GateKind, GateRun};
use tribunal_core::proof::{Failure, Proof, gist, result_of, status_of};
use tribunal_core::test_result::{TestStatus, steady};
use tribunal_runtime::Flow;

use super::subject::{Choice, Subject, focus_on};

/// The chances that a test gets to fail again, on each of the two trees.
const RUNS: u32 = 5;

impl Subject<'_> {
    /// A new failure is chance if it never comes again, or if it comes on the base too.
    pub async fn excuse_flakes(&self, proof: &mut Proof) -> Flow<()> {
        let is_suspect = |it: &Failure| {
            self.baseline.gate(&it.gate).is_some_and(|gate| gate.kind == GateKind::Test)
                && it.test.status == TestStatus::Failed
                && status_of(&it.test, &it.gate, &self.baseline) == Some(TestStatus::Passed)
        };
        // With a failure that is certain, the attempt goes back anyway.
        if proof.failures.is_empty() || !proof.failures.iter().all(is_suspect) {
            return Ok(());
        }
        let choice = focus_on(proof.failures.iter().map(|it| (&it.gate, &it.test)));
        // The last time is among the others, since one of them may be the cause.
        let whole: Choice = choice.keys().map(|gate| (gate.clone(), Default::default())).collect();
        let passes = |it: &Failure, run: &GateRun| {
            status_of(&it.test, &it.gate, run) == Some(TestStatus::Passed)
        };
        let mut passed = 0;
        while passed < RUNS {
            let (choice, key) =
                (if passed + 1 < RUNS { &choice } else { &whole }, format!("again/{passed}"));
            let again =
                self.try_tests(self.revision, choice, None, (&key, "the failures again")).await?;
            if !proof.failures.iter().all(|it| passes(it, &again)) {
                break;
            }
            passed += 1;
        }
        let mut flaky = Vec::from_iter(proof.failures.extract_if(.., |_| passed == RUNS));
        for number in (1..=RUNS).filter(|_| passed > 0) {
            if !proof.failures.is_empty() {
                let key = format!("flaky-on-base/{number}");
                let base =
                    self.try_tests(self.base, &choice, None, (&key, "flaky on the base?")).await?;
                let fails = |it: &mut Failure| {
                    status_of(&it.test, &it.gate, &base) == Some(TestStatus::Failed)
                };
                flaky.extend(proof.failures.extract_if(.., fails));
            }
        }
        proof.flaky = flaky.iter().map(|it| it.label().to_owned()).collect();
        for failure in proof.failures.iter_mut().filter(|_| passed > 0) {
            let words = "It fails only sometimes, or only among the other tests, and never did before the change.\n";
            failure.test.message.insert_str(0, words);
        }
        Ok(())
    }

    /// An old failure whose numbers differ from one run of the base to the next has not changed by them.
    pub async fn excuse_unsteady_errors(&self, proof: &mut Proof) -> Flow<()> {
        let error = |it: &Failure, run| {
            result_of(&it.test, &it.gate, run).map(|it| gist(&it.message).join(" "))
        };
        let is_in_doubt = |it: &&mut Failure| {
            it.error_changed
                && !it.hides_tests()
                && error(it, &self.baseline).map(|it| steady(&it))
                    == Some(steady(&gist(&it.test.message).join(" ")))
        };
        let doubted = Vec::from_iter(proof.preexisting.iter_mut().filter(is_in_doubt));
        let choice = focus_on(doubted.iter().map(|it| (&it.gate, &it.test)));
        let again = self
            .try_tests(self.base, &choice, None, ("old-failures", "old failures again"))
            .await?;
        for failure in doubted {
            failure.error_changed = error(failure, &again) == error(failure, &self.baseline);
        }
        Ok(())
    }
}
