//! A test that is red on one worker and green on another shows only that the two differ.

use tribunal_core::gate::GateRun;
use tribunal_core::ids::Revision;
use tribunal_core::proof::{Proof, Shown, status_of};
use tribunal_core::test_result::{TestResult, TestStatus};
use tribunal_core::text::list;
use tribunal_runtime::{Flow, Trial, Wanted};

use super::subject::{Subject, focus_on};

/// Whether a test was red on the old code and on the new.
type Reds = (bool, bool);

impl Subject<'_> {
    /// What proves the change, and what excuses a failure, must also hold on a single machine.
    pub async fn compare_on_one_machine(
        &self,
        shown: &[Shown],
        proof: &Proof,
        head: &GateRun,
        old_code: (&Revision, &GateRun),
    ) -> Flow<()> {
        let base = (self.base, &self.baseline);
        let proving = shown.iter().map(|it| (&it.gate, &it.test, it.label())).collect();
        self.require(old_code, head, proving, |reds| reds == (true, false)).await?;
        let excused = proof.preexisting.iter().map(|it| (&it.gate, &it.test, it.label())).collect();
        self.require(base, head, excused, |reds| reds != (false, true)).await
    }

    async fn require(
        &self,
        (old, before): (&Revision, &GateRun),
        head: &GateRun,
        tests: Vec<(&String, &TestResult, &str)>,
        holds: fn(Reds) -> bool,
    ) -> Flow<()> {
        if tests.is_empty() || before.worker == head.worker {
            return Ok(());
        }
        let focus = focus_on(tests.iter().map(|(gate, test, _)| (*gate, *test)));
        let trial = Trial { then: Some(self.revision), ..Trial::focused(old, &self.checks, focus) };
        let step = trial.step("one-machine", "both on one worker")?;
        let both = self.run.try_gates(&step, &trial, Wanted::Either).await?;
        let differs = |(gate, test, _): &&(&String, &TestResult, &str)| {
            let is_red = |run: Option<&GateRun>| {
                run.and_then(|run| status_of(test, gate, run)) != Some(TestStatus::Passed)
            };
            !holds((is_red(Some(&both)), is_red(both.then.as_deref())))
        };
        let names: Vec<&str> = tests.iter().filter(differs).map(|(_, _, name)| *name).collect();
        if !names.is_empty() {
            self.run.gap(
                &step.key,
                format!(
                    "the workers do not agree on {}; give them the same tools and settings",
                    list(&names)
                ),
            );
        }
        Ok(())
    }
}
