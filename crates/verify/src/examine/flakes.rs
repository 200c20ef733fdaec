//! Telling chance from the change, by running tests again.

use tribunal_core::gate::{GateKind, GateRun};
use tribunal_core::proof::{Failure, Proof, gist, results_in};
use tribunal_core::test_result::{TestResult, TestStatus, steady};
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
        };
        let all_pass = |failures: &[Failure], run: &GateRun| {
            fared(failures, run).all(|it| it.is_some_and(|it| it.status == TestStatus::Passed))
        };
        // With a failure that is certain, the attempt goes back anyway.
        if proof.failures.is_empty()
            || !proof.failures.iter().all(is_suspect)
            || !all_pass(&proof.failures, &self.baseline)
        {
            return Ok(());
        }
        let choice = focus_on(proof.failures.iter().map(|it| (&it.gate, &it.test)));
        // The last time is among the others, since one of them may be the cause.
        let whole: Choice = choice.keys().map(|gate| (gate.clone(), Default::default())).collect();
        let mut passed = 0;
        while passed < RUNS {
            let (choice, key) =
                (if passed + 1 < RUNS { &choice } else { &whole }, format!("again/{passed}"));
            let again =
                self.try_tests(self.revision, choice, None, (&key, "the failures again")).await?;
            if !all_pass(&proof.failures, &again) {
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
                let mut results = fared(&proof.failures, &base);
                let fails = |_: &mut Failure| {
                    results.next().flatten().is_some_and(|it| it.status == TestStatus::Failed)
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
        let error = |it: Option<TestResult>| it.map(|it| gist(&it.message).join(" "));
        let before = Vec::from_iter(fared(&proof.preexisting, &self.baseline).map(error));
        let is_in_doubt = |at: &usize| {
            let it = &proof.preexisting[*at];
            it.error_changed
                && !it.hides_tests()
                && before[*at].as_deref().map(steady)
                    == Some(steady(&gist(&it.test.message).join(" ")))
        };
        let places = Vec::from_iter((0..before.len()).filter(is_in_doubt));
        let doubted = Vec::from_iter(places.iter().map(|at| proof.preexisting[*at].clone()));
        let choice = focus_on(doubted.iter().map(|it| (&it.gate, &it.test)));
        let again = self
            .try_tests(self.base, &choice, None, ("old-failures", "old failures again"))
            .await?;
        for (at, again) in places.into_iter().zip(fared(&doubted, &again)) {
            proof.preexisting[at].error_changed = error(again) == before[at];
        }
        Ok(())
    }
}

fn fared(failures: &[Failure], run: &GateRun) -> std::vec::IntoIter<Option<TestResult>> {
    results_in(failures.iter().map(|it| (&it.gate, &it.test)), run).into_iter()
}
