//! Tests that cannot run on the base, and cannot for the same reason now, say nothing about a change.

use tribunal_checks::quote;
use tribunal_checks::testable::{self, Fault};
use tribunal_core::Error;
use tribunal_core::gate::{GateResult, GateRun};
use tribunal_core::proof::{Failure, Proof};
use tribunal_runtime::{BASELINE, Flow, Halt, Step};

use super::subject::Subject;
use crate::recipe;

impl Subject<'_> {
    /// Pauses the run, since no turn could help. Where there are no turns, it is missing evidence.
    pub fn require_environment(&self, step: &Step, head: &GateRun, proof: &mut Proof) -> Flow<()> {
        let (run, accepted) = (self.run, self.run.acceptances()?);
        let fault = |gate: &GateResult| {
            testable::fault_of_a_fallback(gate)
                .filter(|_| self.checks.is_fallback)
                .or_else(|| testable::fault(gate))
        };
        let as_on_base = |gate: &'_ GateResult| -> Option<Fault> {
            let (now, before) = (fault(gate)?, fault(self.baseline.gate(&gate.name)?)?);
            (now == before || now.files.iter().any(|file| before.files.contains(file)))
                .then_some(now)
                .filter(|now| now.is_certain && !now.is_accepted(gate, &accepted))
        };
        let faults =
            Vec::from_iter(head.results.iter().filter_map(|gate| Some((gate, as_on_base(gate)?))));
        let Some((gate, fault)) = faults.first() else {
            let idle = head.results.iter().find(|gate| {
                gate.tests.as_ref().is_some_and(Vec::is_empty)
                    && self.checks.idle_gates.contains(&gate.name)
            });
            proof.unmeasured =
                idle.map(|it| format!("no tests ran in `{}`, though it has test files", it.name));
            return Ok(());
        };
        let blame = "the environment is at fault, not the change: on the base too,";
        if run.spec.assignments.is_empty() || run.spec.allow_unverified {
            let ran_nothing = |failure: &Failure| {
                faults
                    .iter()
                    .any(|(gate, fault)| gate.name == failure.gate && fault.files.is_empty())
            };
            proof.failures.retain(|failure| !ran_nothing(failure));
            proof.untestable = Some(format!("{blame} {}", fault.what));
            return Ok(());
        }
        recipe::distrust(run)?;
        [&step.key, BASELINE].into_iter().try_for_each(|key| run.forget(key))?;
        Err(Halt::Paused(Error::failed(format!("{blame} {}", testable::explained(gate, fault))).hint(format!(
            "supply what is missing, or do without these tests by `tribunal accept {1}`; then `tribunal resume {0}`. `tribunal cancel {0}` keeps the work unverified",
            run.id,
            Vec::from_iter(fault.names(gate).iter().map(|it| quote(it))).join(" ")
        ))))
    }
}
