//! A database that is down is no fault of the change, and no turn can fix it.

use tribunal_core::Error;
use tribunal_core::gate::{Gate, GateKind, GateResult, GateRun, sounds_unreachable};
use tribunal_core::progress::ProgressEvent;
use tribunal_core::proof::Failure;
use tribunal_core::text::one_line;
use tribunal_runtime::{Flow, Halt, Step, Trial, Wanted, lacks_a_service, may_be_chance};

use super::subject::Subject;

const REASON: &str = "a service that the gates need is unreachable";
/// After that, a refused connection is taken for the bug itself.
const PAUSES_ON_A_GUESS: usize = 2;

impl Subject<'_> {
    /// Pauses the run if `failures` come from a service that the base cannot reach now either.
    pub async fn require_services(
        &self,
        step: &Step,
        head: &GateRun,
        failures: &[Failure],
    ) -> Flow<()> {
        let run = self.run;
        let sounds_so = |gate: &GateResult| {
            failures.iter().any(|failure| {
                failure.gate == gate.name && sounds_unreachable(&failure.test.message)
            })
        };
        let Some(suspect) = head.failures().find(|gate| gate.setup_failed || sounds_so(gate))
        else {
            return Ok(());
        };
        if !suspect.setup_failed && run.pauses_for(REASON)? >= PAUSES_ON_A_GUESS {
            return Ok(());
        }
        let trial = Trial::of_some(self.base, &self.checks, |gate| gate.name == suspect.name);
        let check = Step::new(format!("{}/service", step.key), "service reachable?");
        if !run
            .try_gates(&check, &trial, Wanted::Either)
            .await?
            .gate(&suspect.name)
            .is_some_and(lacks_a_service)
        {
            return Ok(());
        }
        [&step.key, &check.key].into_iter().try_for_each(|key| run.forget(key))?;
        let said = suspect
            .output
            .lines()
            .rfind(|line| sounds_unreachable(line))
            .or(suspect.output.lines().last())
            .unwrap_or_default();
        let reason = format!("{REASON}: `{}` says: {}", suspect.name, one_line(said, 300));
        Err(Halt::Paused(
            Error::failed(reason).hint(format!("start it, then `tribunal resume {}`", run.id)),
        ))
    }

    /// A baseline that failed by the machine's fault would make every test look fixed, and would
    /// name none of the old tests.
    pub async fn renew_doubtful_baseline(&mut self, head: &GateRun) -> Flow<()> {
        let run = self.run;
        let is_over =
            |gate: &GateResult| head.gate(&gate.name).is_none_or(|now| !may_be_chance(now));
        if *self.base == run.spec.base
            && self.baseline.failures().any(|gate| may_be_chance(gate) && is_over(gate))
        {
            let was_there = |gate: &Gate| run.checks().gates.contains(gate);
            let trial = Trial::of_some(&run.spec.base, &self.checks, was_there);
            let step = trial.step("baseline", "the base again")?;
            self.baseline = run.try_gates(&step, &trial, Wanted::Either).await?;
            run.report(ProgressEvent::Baseline(
                self.baseline.results.iter().map(GateResult::in_brief).collect(),
            ));
            if let Some(setup) = self.baseline.failures().find(|gate| gate.kind == GateKind::Setup)
            {
                run.forget(&step.key)?;
                let reason = format!("the setup `{}` no longer works on the base", setup.command);
                return Err(Halt::Paused(
                    Error::failed(reason)
                        .hint(format!("see `tribunal doctor`, then `tribunal resume {}`", run.id)),
                ));
            }
        }
        Ok(())
    }
}
