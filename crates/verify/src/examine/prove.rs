//! The order of the runs that make a proof: the change, then tests and code crossed with the base.

use tribunal_core::gate::{GateKind, GateRun};
use tribunal_core::proof::{self, Failure, Proof, Runs};
use tribunal_core::test_result::TestCounts;
use tribunal_runtime::Flow;

use super::crossed::Crossed;
use super::subject::Subject;

impl Subject<'_> {
    pub async fn prove(&mut self, proof: &mut Proof) -> Flow<GateRun> {
        let (step, head) = (self.head_step()?, self.head().await?);
        self.renew_doubtful_baseline(&head).await?;
        let failures = proof::failures(&self.baseline, &head, self.due);
        (proof.failures, proof.preexisting) = (failures.new, failures.preexisting);
        let misses_the_goal = |old: &mut Failure| self.checks.goal.as_ref() == Some(&old.gate);
        proof.failures.extend(proof.preexisting.extract_if(.., misses_the_goal));
        self.require_services(&step, &head, &proof.failures).await?;
        self.require_environment(&step, &head, proof)?;
        self.excuse_flakes(proof).await?;
        proof.objections.extend(self.objections_to_rewrites(&head));
        (proof.tests, proof.tests_on_base) = (counts(&head), counts(&self.baseline));
        proof.tests_ran = proof.tests.is_some_and(|counts| counts.passed > 0);

        // While tests fail, crossing them would say nothing that is still true after the next attempt.
        let crossed = if proof.failures.is_empty() && proof.untestable.is_none() {
            self.cross(&head).await?
        } else {
            Crossed::of_nothing(self.edits().await?)
        };
        let runs = Runs {
            base: &self.baseline,
            head: &head,
            new_tests_on_base: crossed.new_tests.as_ref().map(|(_, gates)| gates),
            old_tests_on_head: crossed.old_tests.as_ref(),
            doubted_on_base: None,
        };
        let doubts = proof::guard(runs, &crossed.edits).doubts;
        let apart = self.try_apart(doubts).await?;
        let runs = Runs {
            doubted_on_base: apart.as_ref().map(|(doubts, gates)| (&doubts[..], gates)),
            ..runs
        };
        let mut guarded = proof::guard(runs, &crossed.edits);
        if proof.failures.is_empty() {
            let mut shown = proof::shown(runs, &crossed.edits, &guarded);
            shown.retain(|shown| !proof.flaky.iter().any(|flaky| flaky == shown.label()));
            self.confirm(&mut shown, &head, &crossed).await?;
            self.compare_on_one_machine(&shown, proof, &head, &crossed).await?;
            proof.fail_to_pass = shown.iter().map(|shown| shown.label().to_owned()).collect();
            proof.weak = shown
                .iter()
                .filter(|shown| shown.is_weak())
                .map(|shown| shown.label().to_owned())
                .collect();
            proof.tests_ran |= !shown.is_empty();
            self.measure_coverage(&head, proof);
            guarded.violations.extend(self.quieted_linters().await?);
            if shown.is_empty() {
                self.require_services(&step, &head, &proof.preexisting).await?;
            }
        }
        (proof.violations, proof.changed_tests) = (guarded.violations, guarded.changed);
        Ok(head)
    }
}

fn counts(gates: &GateRun) -> Option<TestCounts> {
    let read: Vec<_> = gates
        .results
        .iter()
        .filter(|gate| gate.kind == GateKind::Test)
        .filter_map(|gate| gate.tests.as_ref())
        .collect();
    (!read.is_empty()).then(|| TestCounts::of(read.into_iter().flatten()))
}
