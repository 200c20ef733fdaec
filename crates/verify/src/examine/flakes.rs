//! A flaky test is excused only when it is flaky on the base too.

use tribunal_core::gate::GateKind;
use tribunal_core::proof::{Failure, Proof, status_of};
use tribunal_core::test_result::TestStatus;
use tribunal_runtime::{Flow, Trial, Wanted};

use super::subject::{Subject, focus_on};

/// The chances that a test gets to fail on the base.
const BASE_RUNS: u32 = 5;

impl Subject<'_> {
    pub async fn excuse_flakes(&self, proof: &mut Proof) -> Flow<()> {
        let is_suspect = |failure: &&Failure| {
            let is_test =
                self.baseline.gate(&failure.gate).is_some_and(|gate| gate.kind == GateKind::Test);
            is_test
                && failure.test.status == TestStatus::Failed
                && status_of(&failure.test, &failure.gate, &self.baseline)
                    == Some(TestStatus::Passed)
        };
        // With a failure that is certain, the attempt goes back anyway.
        if !proof.failures.iter().all(|failure| is_suspect(&failure)) {
            return Ok(());
        }
        let focus = focus_on(proof.failures.iter().map(|failure| (&failure.gate, &failure.test)));
        let trial = Trial::focused(self.revision, &self.checks, focus.clone());
        let again = self
            .run
            .try_gates(&trial.step("again", "the failures again")?, &trial, Wanted::Either)
            .await?;
        if !proof.failures.iter().all(|failure| {
            status_of(&failure.test, &failure.gate, &again) == Some(TestStatus::Passed)
        }) {
            return Ok(());
        }

        let trial = Trial::focused(self.base, &self.checks, focus);
        for number in 1..=BASE_RUNS {
            if proof.failures.is_empty() {
                break;
            }
            let step = trial.step(&format!("flaky-on-base/{number}"), "flaky on the base?")?;
            let base = self.run.try_gates(&step, &trial, Wanted::Either).await?;
            let fails_there = |failure: &mut Failure| {
                status_of(&failure.test, &failure.gate, &base) == Some(TestStatus::Failed)
            };
            proof.flaky.extend(
                proof
                    .failures
                    .extract_if(.., fails_there)
                    .map(|failure| failure.label().to_owned()),
            );
        }
        for failure in &mut proof.failures {
            failure
                .test
                .message
                .insert_str(0, "It fails only sometimes, and never did before the change.\n");
        }
        Ok(())
    }
}
