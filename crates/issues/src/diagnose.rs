//! Diagnosis: a reading of the code, and for a bug, a test that Tribunal sees fail.

use serde_json::json;
use tribunal_catalog::prompts::fenced;
use tribunal_checks::layout::{Layout, Part};
use tribunal_core::candidate::Candidate;
use tribunal_core::forge::{Brief, Diagnosis, IssueKind, Phase, Stage};
use tribunal_core::gate::GateKind;
use tribunal_core::outward::{escaped, prose, unescaped};
use tribunal_core::proof::{self, Failure};
use tribunal_core::reply::WorkStatus;
use tribunal_core::text::{excerpt, list, name_of, one_line};
use tribunal_runtime::{Flow, Halt, Remark, Run, Step, Trial, Turn, Wanted};
use tribunal_steps::refs;
use tribunal_workflows::TEST_ENGINEER;
use tribunal_workflows::context::{BuildContext, Goal, Reproduction};

use crate::publisher::{Posting, Publisher, bullets, section};

/// Gives the goal for later stages; nothing if there is a gap in its place.
pub async fn diagnose(publisher: &Publisher<'_>, goal: &Goal, issue: &Brief) -> Flow<Option<Goal>> {
    let run = publisher.run;
    let turn = Turn::new(
        Step::new("diagnose", "diagnose").by(&run.spec.planner),
        "diagnose",
        json!({"request": goal.request}),
        &run.spec.base,
    );
    let remark = |diagnosis: &Diagnosis| Remark::new(true, &diagnosis.analysis);
    let Some(diagnosis) = run.required_reply(turn, remark).await? else { return Ok(None) };
    let is_bug = issue.is_bug || diagnosis.kind == IssueKind::Bug;
    let (reproduction, failing_test) =
        if is_bug { reproduce(run, goal, &diagnosis).await? } else { Default::default() };
    let text = [
        section("Type", name_of(&diagnosis.kind)),
        section("Root Cause / Analysis", &prose(&excerpt(&diagnosis.analysis, 12_000))),
        section("Reproduction", &reproduction),
        section("Impact", &prose(&excerpt(&diagnosis.impact, 4000))),
        section(
            "Strategy",
            &bullets("- [ ]", diagnosis.strategy.iter().take(30).map(|step| one_line(step, 500))),
        ),
        section(
            "Risks",
            &bullets("-", diagnosis.risks.iter().take(20).map(|risk| one_line(risk, 500))),
        ),
    ]
    .concat();
    let mut no_work = Candidate::new(&run.spec.base);
    no_work.summary = excerpt(&crate::publisher::without_secrets(&diagnosis.analysis), 4000);
    run.report(&no_work);
    publisher.post(Posting::of(Stage::Diagnose, Phase::Diagnosed, text.clone())).await?;
    // It was written on the base, which earlier work has left behind.
    let failing_test = failing_test.filter(|_| run.spec.earlier_work.is_none());
    // A run of an earlier release may have paid for work that did not start from the test.
    let is_old = run.was_before_upgrade("reproduce")?;
    let failing_test = failing_test.filter(|_| !is_old);
    let mut learnt = format!("The diagnosis:\n\n{}", unescaped(&text));
    if failing_test.is_some() {
        learnt += "\n\nThe work starts with that test in the checkout. It is to stay, and to pass.";
    }
    Ok(Some(Goal { reproduction: failing_test, ..Goal::with_context(run, &learnt) }))
}

/// What came of it in Markdown, and the base with the test. Only the gates can say that the bug was reproduced.
async fn reproduce(
    run: &Run,
    goal: &Goal,
    diagnosis: &Diagnosis,
) -> Flow<(String, Option<Reproduction>)> {
    let (base, not) = (&run.spec.base, |why: &str| {
        Ok((format!("Not reproduced: {}", escaped(&one_line(why, 1000))), None))
    });
    let context = match BuildContext::prepare(run, goal.clone()).await {
        Err(Halt::Refused(error)) => return not(&error.message),
        context => context?,
    };
    let checks = context.examiner.checks();
    if !checks.has_tests() {
        return not("no test command was found");
    }
    let saved = format!("{}/reproduction", refs::saved(&run.id));
    let mut input = context.turn_input(1, &[]);
    input["request"] = json!(format!(
        "{}\n\nA first reading of the code:\n{}",
        goal.request,
        excerpt(&diagnosis.analysis, 12_000)
    ));
    let step = Step {
        saved_to: Some(saved.clone()),
        ..Step::new("reproduce", "reproduce").by(TEST_ENGINEER)
    };
    let guidance = context.guidance("reproduce", &run.spec.request, &[], &[]).await?;
    let turn = Turn { step, kind: "reproduce", input, guidance, start: base };
    let turned = run.turn(turn, Remark::of_work).await?;
    let layout = Layout::of(checks, &run.spec.standards.paths);
    // A test that fails because the code was broken for it shows nothing.
    let (tests, _) = run
        .without_changes(base, &turned.revision, |change| {
            layout.part(&change.path.to_string()) != Part::Test
        })
        .await?;
    match turned.reply {
        Err(gap) => return not(&gap),
        Ok(work) if work.status == WorkStatus::Blocked => return not(&work.summary),
        Ok(_) if tests.tree == base.tree => return not("no test was written"),
        Ok(_) => run.repo.set_ref(&saved, &tests.commit).await?,
    }
    let trial = Trial::of_some(&tests, checks, |gate| gate.kind == GateKind::Test);
    let gates = run
        .try_gates(&Step::new("reproduce/gates", "run the new test"), &trial, Wanted::Either)
        .await?;
    let mut failures = proof::failures(&context.baseline().await?, &gates).new;
    failures.retain(|failure| {
        gates.gate(&failure.gate).is_some_and(|gate| {
            gate.kind == GateKind::Test && !tribunal_runtime::may_be_chance(gate)
        })
    });
    let Some(first) = failures.first() else {
        return not("with the test that was written, nothing fails that did not fail before");
    };
    let names = list(failures.iter().map(Failure::label));
    run.note(format!("reproduced by {names}; the test is in {saved}"));
    let patch = run.repo.text_patch(&base.tree, &tests.tree).await?;
    let output = Some(&first.test.message)
        .filter(|said| !said.trim().is_empty())
        .map(|said| format!("\n\n{}", fenced(&excerpt(said, 1500))));
    let text = format!(
        "Reproduced: Tribunal ran this test on {}, and {} fails.\n\n{}{}",
        base.commit.short(),
        escaped(&names),
        fenced(&excerpt(&patch, 6000)),
        output.unwrap_or_default()
    );
    let named = failures.into_iter().map(|it| it.test).filter(|it| !it.name.is_empty());
    Ok((text, Some(Reproduction { revision: tests, tests: named.collect() })))
}
