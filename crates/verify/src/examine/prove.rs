//! The order of the runs that make a proof: the change, the old tests on it, the new tests on the
//! old code, and the change broken on purpose.

use tribunal_core::gate::GateRun;
use tribunal_core::proof::{self, Failure, Proof, Violation, ViolationKind};
use tribunal_core::test_result::TestCounts;
use tribunal_runtime::Flow;

use super::subject::{Subject, test_gates};

impl Subject<'_> {
    pub async fn prove(&mut self, proof: &mut Proof) -> Flow<GateRun> {
        let (step, head) = (self.head_step()?, self.head().await?);
        self.renew_doubtful_baseline(&head).await?;
        let failures = proof::failures(&self.baseline, &head);
        (proof.failures, proof.preexisting) = (failures.new, failures.preexisting);
        // A `--check` that names no test can only be meant to pass, and a developer can see to that.
        let is_given =
            !self.checks.given_commands().is_empty() && !self.run.spec.assignments.is_empty();
        let misses_the_goal = |old: &mut Failure| {
            self.checks.goal.as_ref() == Some(&old.gate)
                || (is_given && head.gate(&old.gate).is_some_and(|it| !it.has_names()))
        };
        proof.failures.extend(proof.preexisting.extract_if(.., misses_the_goal));
        self.require_services(&step, &head, &proof.failures).await?;
        self.require_environment(&step, &head, proof)?;
        proof.violations.extend(skipped_for_the_sandbox(&head));
        self.set_aside_missing_linters(&head, proof);
        self.excuse_flakes(proof).await?;
        proof.objections.extend(self.objections_to_rewrites(&head));
        (proof.tests, proof.tests_on_base) = (counts(&head), counts(&self.baseline));
        proof.tests_ran = proof.tests.is_some_and(|counts| counts.passed > 0);

        self.judge_old_tests(&head, proof).await?;
        if proof.failures.is_empty() && proof.untestable.is_none() {
            self.excuse_unsteady_errors(proof).await?;
            self.show(&head, proof).await?;
            self.measure_coverage(&head, proof);
            proof.violations.extend(self.quieted_linters().await?);
            proof.violations.extend(self.product.runner_aware.iter().cloned());
            if proof.fail_to_pass.is_empty() {
                self.require_services(&step, &head, &proof.preexisting).await?;
            }
        }
        Ok(head)
    }
}

fn skipped_for_the_sandbox(gates: &GateRun) -> impl Iterator<Item = Violation> {
    test_gates(gates).flat_map(|gate| &gate.skipped_for).map(|(file, refusal)| {
        Violation::new(file, ViolationKind::Unrun, &format!("skips tests, and {refusal}"))
    })
}

fn counts(gates: &GateRun) -> Option<TestCounts> {
    let read = Vec::from_iter(test_gates(gates).filter_map(|gate| gate.tests.as_ref()));
    (!read.is_empty()).then(|| TestCounts::of(read.into_iter().flatten()))
}
