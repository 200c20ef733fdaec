//! The merge queue: tasks are gated together, and a red batch is halved until the culprit is alone.

use std::collections::HashSet;

use tribunal_core::gate::{GateKind, GateRun};
use tribunal_core::ids::Revision;
use tribunal_core::proof::{self, Failure};
use tribunal_core::test_result::{TestResult, TestStatus};
use tribunal_core::text::{list, one_line};
use tribunal_runtime::{Flow, Trial, Wanted, lacks_a_service};
use tribunal_steps::refs;

use super::context::TaskContext;
use super::job::{Returned, TaskJob};
use crate::feedback::{self, RetryFeedback};
use crate::leftovers::{left_out, without_generated};

/// The merged work, and the gates on it.
#[derive(Clone)]
pub struct Tip {
    pub revision: Revision,
    /// Nothing before the first merge.
    pub gates: Option<GateRun>,
}

pub enum MergeResult {
    Merged(Revision),
    Returned(Box<Returned>),
}

/// The new tip, and the result of each job. Merged jobs come in the batch's order.
pub async fn merge(
    context: &TaskContext<'_>,
    mut tip: Tip,
    batch: &[TaskJob],
) -> Flow<(Tip, Vec<MergeResult>)> {
    let (run, baseline) = (context.build.run, context.build.baseline().await?);
    if tip.gates.is_none() && tip.revision.tree != run.spec.base.tree {
        let trial = Trial::of_all(&tip.revision, context.build.examiner.checks());
        tip.gates =
            Some(run.try_gates(&trial.step("gates", "gates")?, &trial, Wanted::Either).await?);
    }
    let mut offers = Vec::new();
    for job in batch {
        left_out(run, &job.left_out, &[], &baseline);
        offers.push(without_generated(run, &job.current, &baseline).await?);
    }
    let mut results = Vec::new();
    let mut groups = Vec::from_iter((!batch.is_empty()).then_some(0..batch.len()));
    while let Some(mut group) = groups.pop() {
        let mut chain: Vec<Revision> = Vec::new();
        for at in group.clone() {
            let top = chain.last().unwrap_or(&tip.revision);
            let merge = run.repo.merge_commits(&top.commit, &offers[at].commit).await?;
            let merged = run.repo.checkpoint(&merge.tree, Some(&top.commit)).await?;
            if merge.conflicts.is_empty() {
                chain.push(merged);
                continue;
            }
            // A conflict is resolved only against work that has passed the gates.
            let rest = if chain.is_empty() { at + 1 } else { at }..group.end;
            groups.extend((!rest.is_empty()).then_some(rest));
            group.end = at;
            if chain.is_empty() {
                let files = list(&merge.conflicts);
                let what = format!(
                    "Other tasks have merged meanwhile, and conflict with this one in {files}. Keep what each side was for, and leave no marker. Where a file has no markers, git has kept one side: `git show {}:PATH` gives theirs, and `git show {}:PATH` this task's.",
                    tip.revision.commit, offers[at].commit
                );
                results.push(MergeResult::Returned(Box::new(Returned {
                    base: tip.revision.clone(),
                    merged,
                    conflicts: merge.conflicts,
                    feedback: vec![RetryFeedback::new(what)],
                })));
            }
            break;
        }
        let Some(merged) = chain.last().cloned() else { continue };
        run.repo.set_ref(&refs::merging(&run.id), &merged.commit).await?;
        let trial = Trial::of_all(&merged, context.build.examiner.checks());
        let gates = run.try_gates(&trial.step("gates", "gates")?, &trial, Wanted::Green).await?;
        let before = tip.gates.as_ref().unwrap_or(&baseline);
        let (mut broken, lost) = (broken(before, &gates), lost(&baseline, before, &gates));
        match batch[group.clone()]
            .iter()
            .find_map(|job| Some((&job.task.id, job.work.why_fewer_tests.as_ref()?)))
        {
            Some((id, why)) if !lost.is_empty() && group.len() == 1 => {
                run.note(format!(
                    "task {id} removes tests of earlier tasks ({}): {}",
                    list(lost.iter().map(Failure::label)),
                    one_line(why, 300)
                ));
            }
            _ => broken.extend(lost),
        }
        if broken.is_empty() {
            results.extend(chain.into_iter().map(MergeResult::Merged));
            tip = Tip { revision: merged, gates: Some(gates) };
        } else if group.len() == 1 {
            let feedback =
                feedback::of_failures(&broken, "fails, with this task added to the work so far");
            results.push(MergeResult::Returned(Box::new(Returned {
                base: tip.revision.clone(),
                merged,
                conflicts: Vec::new(),
                feedback,
            })));
        } else {
            let middle = group.start + group.len() / 2;
            groups.extend([middle..group.end, group.start..middle]);
        }
    }
    Ok((tip, results))
}

/// What a merge has broken. The rest is left to the examination of the whole, which can pause for
/// a service.
fn broken(before: &GateRun, now: &GateRun) -> Vec<Failure> {
    let mut failures = proof::failures(before, now).new;
    failures.retain(|failure| {
        let was_red_as_a_whole = before.failures().any(|gate| {
            gate.name == failure.gate
                && gate.kind == GateKind::Test
                && gate.tests.as_ref().is_none_or(Vec::is_empty)
        });
        !was_red_as_a_whole && !now.gate(&failure.gate).is_some_and(lacks_a_service)
    });
    failures
}

/// Tests that earlier tasks brought and that no longer run. The examination knows only the base's.
fn lost(base: &GateRun, before: &GateRun, now: &GateRun) -> Vec<Failure> {
    let mut lost = Vec::new();
    for gate in before.results.iter().filter(|gate| gate.kind == GateKind::Test) {
        let tests = |run: &'_ GateRun| {
            run.gate(&gate.name).and_then(|gate| gate.tests.clone()).unwrap_or_default()
        };
        let ran = tests(now)
            .into_iter()
            .filter(|test| test.status == TestStatus::Passed || test.status.is_red());
        // By name alone, so that a test may move to another file.
        let known: HashSet<String> =
            tests(base).into_iter().chain(ran).map(|test| test.name).collect();
        let gone = gate
            .tests
            .iter()
            .flatten()
            .filter(|test| test.status == TestStatus::Passed && !known.contains(&test.name));
        let message = "An earlier task brought this test, and it no longer runs. Restore it, or say in `why_fewer_tests` why it must go.";
        let is_unreachable = now.gate(&gate.name).is_some_and(lacks_a_service);
        lost.extend(gone.filter(|_| !is_unreachable).map(|test| Failure {
            gate: gate.name.clone(),
            test: TestResult { message: message.to_owned(), ..test.clone() },
            error_changed: false,
            log: None,
        }));
    }
    lost
}
