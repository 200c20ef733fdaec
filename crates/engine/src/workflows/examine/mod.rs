//! Examining a revision: everything that can be shown about it without a model.

mod crossed;
mod diff_rules;
mod doubts;
mod environment;
mod flakes;
mod follow_up;
mod linters;
mod machines;
mod probes;
mod services;

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tribunal_checks::layout::{Layout, Part};
use tribunal_core::Result;
use tribunal_core::gate::{Checks, Focus, GateKind, GateResult, GateRun, GateStatus};
use tribunal_core::ids::Revision;
use tribunal_core::proof::{self, Failure, Proof, Runs};
use tribunal_core::test_result::{TestCounts, TestResult};
use tribunal_core::text::one_line;
use tribunal_core::verdict::Examined;
use tribunal_git::FilePatch;
use tribunal_process::Stop;

use super::recipe;
use super::setbacks::Setback;
use crate::detect::declared;
use crate::run::{Flow, Halt, Run, Step, Trial, Wanted};
use crossed::Crossed;

pub struct Examiner<'a> {
    run: &'a Run,
    /// Those of the run's checks that can start.
    checks: Checks,
}

/// One revision under examination.
struct Subject<'a> {
    run: &'a Run,
    revision: &'a Revision,
    /// What it is held against.
    base: &'a Revision,
    /// The run's, and for a project's first tests those that the revision brings.
    checks: Checks,
    layout: Layout,
    patches: Vec<FilePatch>,
    baseline: GateRun,
}

impl<'a> Examiner<'a> {
    /// Refuses a run that could not be checked, before it has paid for anything. A detected gate
    /// that cannot start is only a gap, as long as there is a point in going on.
    pub async fn prepare(run: &'a Run) -> Flow<Self> {
        let (spec, step) = (&run.spec, Step::new(recipe::PREFLIGHT, "prepare"));
        let mut checks = recipe::settle(run).await?;
        let obstacles = match run.obstacles(&step, &Trial::of_all(&spec.base, &checks)).await {
            // Workers that are away may come back.
            Err(Halt::Paused(error)) if spec.workers.is_none() => {
                return Err(Halt::Refused(error.into_usage()));
            }
            obstacles => obstacles?,
        };
        follow_up::tell_reviewers(run);
        for obstacle in &obstacles {
            checks.gates.retain(|gate| !obstacle.gates.contains(&gate.name));
            checks.installs.retain(|install| obstacle.install.as_ref() != Some(&install.dir));
        }
        let can_go_on = checks.detected && (checks.has_tests() || spec.allow_unverified);
        for obstacle in obstacles.into_iter().filter(|obstacle| !obstacle.gates.is_empty()) {
            if !can_go_on || checks.goal.as_ref().is_some_and(|goal| obstacle.gates.contains(goal))
            {
                run.forget(&step.key)?;
                return Err(Halt::Refused(obstacle.error));
            }
            run.gap(&step.key, obstacle.error.to_string());
        }
        Ok(Self { run, checks })
    }

    pub fn checks(&self) -> &Checks {
        &self.checks
    }

    /// What every writing turn is told.
    pub fn turn_input(&self, attempt: u32, setbacks: &[Setback]) -> Value {
        let (run, gates) = (self.run, self.checks.gates.iter());
        json!({
            "request": run.request(),
            "attempt": attempt,
            "subfolder": run.spec.subfolder,
            "gates": gates.map(|gate| json!({"command": gate.command, "dir": gate.dir})).collect::<Vec<_>>(),
            "recent_subjects": run.spec.recent_subjects.iter().take(3).map(|subject| one_line(subject, 100)).collect::<Vec<_>>(),
            "setbacks": setbacks,
            "approach": "",
        })
    }

    pub async fn baseline(&self, stop: &Stop) -> Flow<GateRun> {
        let baseline = self.run.baseline(&self.checks, stop).await?;
        self.run.progress().evidence.baseline =
            baseline.results.iter().map(GateResult::in_brief).collect();
        Ok(baseline)
    }

    /// Whether the tests that failed before still do. They alone are run, where a runner allows it,
    /// with the packages that changed since; nothing means that the whole suite has to tell.
    pub async fn failing_again(
        &self,
        revision: &Revision,
        before: &Examined,
    ) -> Flow<Option<Vec<Failure>>> {
        let (run, failed) = (self.run, &before.proof.failures);
        let can_focus =
            |name: &String| before.gates.iter().any(|gate| gate.name == *name && gate.can_focus);
        if failed.is_empty()
            || !failed
                .iter()
                .all(|failure| can_focus(&failure.gate) && !failure.test.name.is_empty())
        {
            return Ok(None);
        }
        let changed = run.repo.changed_paths(&before.tree, &revision.tree).await?;
        let mut focus = focus_on(failed.iter().map(|failure| (&failure.gate, &failure.test)));
        for gate in &self.checks.gates {
            let within = changed
                .iter()
                .filter_map(|change| change.path.as_path().strip_prefix(&gate.dir).ok());
            focus.entry(gate.name.clone()).and_modify(|focus| {
                focus.files = within.map(|path| path.display().to_string()).collect()
            });
        }
        let trial = Trial::focused(revision, &self.checks, focus);
        let gates = run
            .try_gates(&trial.step("failed-tests", "the failed tests")?, &trial, Wanted::Green)
            .await?;
        let mut again =
            proof::failures(&self.baseline(&run.stop).await?, &gates, run.due_request()).new;
        again.retain(|failure| failed.iter().any(|old| old.label() == failure.label()));
        Ok(Some(again).filter(|again| {
            !again.is_empty() && !gates.failures().any(crate::run::lacks_a_service)
        }))
    }

    /// Runs what is needed, and enters the result in the run's evidence.
    pub async fn examine(&self, revision: &Revision) -> Flow<Examined> {
        let mut subject = self.subject(revision).await?;
        let (mut proof, mut gates) = (Proof::default(), Vec::new());
        proof.only_docs = subject
            .patches
            .iter()
            .all(|patch| subject.layout.part(&patch.path.to_string()) == Part::Docs);
        // A tree with a secret is not run: its output would be kept.
        proof.objections = subject.objections_to_diff();
        if proof.objections.is_empty() {
            let head = subject.prove(&mut proof).await?;
            subject.prove_follow_up(&mut proof).await?;
            gates = head.results.iter().map(|gate| in_report(gate, &proof)).collect();
        }
        let allowances =
            self.run.spec.sequel.iter().flat_map(|sequel| sequel.allowances.clone()).collect();
        let examined = Examined { tree: revision.tree.clone(), gates, proof, allowances };
        self.run.progress().evidence.examined = Some(examined.clone());
        Ok(examined)
    }

    async fn subject<'s>(&'s self, revision: &'s Revision) -> Flow<Subject<'s>> {
        let run = self.run;
        let mut checks = self.checks.clone();
        if checks.detected && !run.checks().has_tests() {
            checks = self.with_first_tests(revision).await?;
        }
        let patches = run.repo.file_patches(&run.spec.base.tree, &revision.tree).await?;
        Ok(Subject {
            run,
            revision,
            base: &run.spec.base,
            layout: Layout::of(&checks, &run.spec.standards.paths),
            checks,
            patches,
            baseline: self.baseline(&run.stop).await?,
        })
    }

    /// Where the base has no tests, the change's own are the only ones that could show anything.
    async fn with_first_tests(&self, revision: &Revision) -> Result<Checks> {
        let (mut checks, found) = (
            self.checks.clone(),
            declared(&self.run.repo, &revision.tree).await?.for_sandbox(false).checks(),
        );
        // The base's rules know nothing of these installs.
        checks.installs = self.run.installs_for(&checks, revision).await?;
        checks.declared_setup = false;
        let is_new = |name: &String| self.checks.gates.iter().all(|gate| gate.name != *name);
        checks.gates.extend(
            found
                .gates
                .into_iter()
                .filter(|gate| gate.kind == GateKind::Test && is_new(&gate.name)),
        );
        let known = checks.installs.clone();
        checks.installs.extend(
            found
                .installs
                .into_iter()
                .filter(|install| known.iter().all(|it| it.dir != install.dir)),
        );
        Ok(checks)
    }
}

impl Subject<'_> {
    async fn prove(&mut self, proof: &mut Proof) -> Flow<GateRun> {
        let (run, step, head) = (self.run, self.head_step()?, self.head().await?);
        self.renew_doubtful_baseline(&head).await?;
        let failures = proof::failures(&self.baseline, &head, run.due_request());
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

    fn head_step(&self) -> Result<Step> {
        Trial::of_all(self.revision, &self.checks).step("gates", "gates")
    }

    /// All gates on the revision. They run once, however often this is called.
    async fn head(&self) -> Flow<GateRun> {
        self.run
            .try_gates(
                &self.head_step()?,
                &Trial::of_all(self.revision, &self.checks),
                Wanted::Green,
            )
            .await
    }

    fn part(&self, path: &impl ToString) -> Part {
        self.layout.part(&path.to_string())
    }

    /// A made-up tree, as a commit that gates can run on.
    async fn revision_of(&self, tree: tribunal_core::TreeId) -> Result<Revision> {
        self.run.repo.checkpoint(&tree, Some(&self.base.commit)).await
    }
}

fn focus_on<'a>(
    tests: impl IntoIterator<Item = (&'a String, &'a TestResult)>,
) -> BTreeMap<String, Focus> {
    let mut focus = BTreeMap::<String, Focus>::new();
    for (gate, test) in tests {
        focus
            .entry(gate.clone())
            .or_default()
            .tests
            .push(TestResult { message: String::new(), ..test.clone() });
    }
    focus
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

fn in_report(gate: &GateResult, proof: &Proof) -> GateResult {
    let is_excused = gate.status == GateStatus::Failed
        && !proof.failures.iter().any(|failure| failure.gate == gate.name);
    GateResult {
        status: if is_excused { GateStatus::Preexisting } else { gate.status },
        ..gate.in_brief()
    }
}
