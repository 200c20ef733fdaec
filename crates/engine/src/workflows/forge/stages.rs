//! An issue's stages: each is a workflow that exists, and a posting.

use tribunal_core::forge::{Brief, Handover, Phase, Stage, Stages};
use tribunal_core::ids::Revision;
use tribunal_core::outward::{escaped, prose};
use tribunal_core::plan::Plan;
use tribunal_core::question::Choice;
use tribunal_core::review::{Requirement, StopReason};
use tribunal_core::run::{Effort, Outcome};
use tribunal_core::text::excerpt;
use tribunal_core::verdict::Verdict;
use tribunal_core::{CommitId, Span};
use tribunal_forge::thread::{REQUIREMENTS, Work};
use tribunal_git::ApplyPlace;
use tribunal_steps::refs;

use super::desk::{Desk, Posting, bullets, post_title, section};
use super::{close, diagnose, filing, plan_post, publish, secrets};
use crate::run::{Flow, Halt, Remark, Run, Step};
use crate::workflows::conclude::conclude;
use crate::workflows::deliver::{deliver, judge};
use crate::workflows::examine::Examiner;
use crate::workflows::planned::build;
use crate::workflows::planning::{Aim, Approval, PLAN, Planner};
use crate::workflows::review::Reviews;

pub async fn go_through(desk: &Desk<'_>, spec: &Stages) -> Flow<Verdict> {
    let (run, has) = (desk.run, |stage| spec.stages.contains(&stage));
    let none = Brief::default();
    let issue = spec.issue.as_ref().unwrap_or(&none);
    if has(Stage::Close) {
        return close::close(desk, issue).await;
    } else if spec.stages.is_empty() {
        run.note(format!("it is {} already", issue.phase.map_or("", Phase::name)));
        return Ok(Verdict { outcome: Outcome::Done, reason: String::new() });
    }
    outline(desk, spec)?;
    if has(Stage::Implement) {
        // Gates that cannot start refuse the run, which they may only do before it has paid.
        Examiner::prepare(run).await?;
    }
    let handover = handover(desk, spec).await?;
    refuse_secrets(desk, spec, handover).await?;
    let failed = || {
        Ok(Verdict { outcome: Outcome::Failed, reason: run.progress().evidence.first_obstacle() })
    };
    if has(Stage::Diagnose) {
        desk.reach(Stage::Diagnose.name())?;
        if !diagnose::diagnose(desk, issue).await? {
            return failed();
        }
    }
    let (mut planner, mut plan) = (Planner::new(run), issue.plan.clone());
    if has(Stage::Plan) {
        desk.reach(Stage::Plan.name())?;
        let approval = if has(Stage::Implement) { Approval::UnlessSmall } else { Approval::Always };
        let Some(made) = planner.plan(&Aim::first(run), approval).await? else { return failed() };
        desk.post(Posting::of(Stage::Plan, Phase::Planning, plan_post::comment(&made))).await?;
        plan = Some(made);
    }
    let verdict = match &spec.head {
        Some(head) => examine_and_review(desk, spec, head).await?,
        None if has(Stage::Implement) => implement(desk, spec, planner, plan).await?,
        None => {
            let gap = run.progress().evidence.gaps.first().map(|gap| gap.reason.clone());
            return Ok(Verdict {
                outcome: gap.as_ref().map_or(Outcome::Planned, |_| Outcome::Unverified),
                reason: gap.unwrap_or_default(),
            });
        }
    };
    let is_judged = has(Stage::Verify) && (spec.head.is_some() || is_complete(run));
    if is_judged {
        desk.reach(Stage::Verify.name())?;
        desk.post(verification(desk, spec, issue, &verdict)?).await?;
    }
    match handover {
        Handover::Branch => {}
        Handover::Commit => commit(run, &verdict).await?,
        Handover::PullRequest => {
            if let Some(reason) = publish::deliver_as_a_pull(desk, spec, &verdict).await? {
                return Ok(Verdict { outcome: Outcome::Failed, reason });
            }
        }
    }
    if is_judged {
        filing::follow_ups(desk, issue.number, spec.follow_ups).await?;
    }
    Ok(verdict)
}

fn outline(desk: &Desk<'_>, spec: &Stages) -> Flow<()> {
    let mut titles: Vec<&str> = spec
        .stages
        .iter()
        .flat_map(|stage| {
            [stage.name()].into_iter().chain(spec.posts.then(|| post_title(stage.name())))
        })
        .collect();
    titles.extend((spec.handover == Some(Handover::PullRequest)).then_some(publish::TITLE));
    desk.outline(&titles)?;
    Ok(())
}

/// Those that a push would send with the work, before the work is paid for.
async fn refuse_secrets(desk: &Desk<'_>, spec: &Stages, handover: Handover) -> Flow<()> {
    let run = desk.run;
    if let (Handover::PullRequest, Some(onto), 0) = (handover, &spec.onto, run.usage().turns)
        && let Some(reason) = secrets::refusal(
            &secrets::secrets_in(desk, &run.spec.base, run.spec.start(), onto).await?,
        )
    {
        return Err(Halt::Refused(tribunal_core::Error::usage(reason)));
    }
    Ok(())
}

/// Asked first, so that the person can then walk away. `--yes` takes the one that changes nothing.
async fn handover(desk: &Desk<'_>, spec: &Stages) -> Flow<Handover> {
    if let Some(handover) = spec.handover {
        return Ok(handover);
    }
    let own = desk.run.spec.base_branch.as_deref().filter(|_| !spec.wants_pr);
    let push = desk
        .spec
        .remote
        .as_ref()
        .map_or(String::new(), |remote| format!("push it to {remote} and "));
    let commit = own.map_or(String::new(), |own| {
        format!("\n- commit: once it is verified, commit it on {own}")
    });
    let text = format!(
        "What is to become of the work?\n- pr: {push}open a pull request{commit}\n- branch: leave it on a branch here"
    );
    let options: Vec<&str> =
        ["pr"].into_iter().chain(own.map(|_| "commit")).chain(["branch"]).collect();
    Ok(
        match desk.run.ask("handover", Choice::new(text, &options, "branch")).await?.choice.as_str()
        {
            "pr" => Handover::PullRequest,
            "commit" => Handover::Commit,
            _ => Handover::Branch,
        },
    )
}

async fn implement<'a>(
    desk: &Desk<'a>,
    spec: &Stages,
    planner: Planner<'a>,
    plan: Option<Plan>,
) -> Flow<Verdict> {
    let run = desk.run;
    desk.reach(Stage::Implement.name())?;
    if let Some(plan) = plan.as_ref().filter(|_| run.effort() == Effort::Auto) {
        run.progress().effort =
            Some(if plan.tasks.len() == 1 { Effort::Quick } else { Effort::Standard });
    }

    build(run, planner, plan).await?;
    let verdict = deliver(run).await?;
    let progress = run.progress().clone();
    let changes = section("Changes", &prose(&excerpt(&progress.summary, 4000)));
    let files = section(
        "Files Changed",
        &bullets("-", progress.files.iter().take(200).map(|file| &file.path)),
    );
    let place = progress.branch.as_ref().zip(progress.head.as_ref()).map(|(branch, head)| {
        format!("The work is on {}, at {}.\n\n", escaped(branch), head.commit.short())
    });
    let (work, place) = (work(run, spec), place.unwrap_or_default());
    let posting = if is_complete(run) {
        let tasks = run
            .recall::<Plan>(PLAN)?
            .map(|plan| plan.tasks.into_iter().map(|task| task.title).collect());
        let checklist = section(
            "Checklist",
            &bullets(
                "- [x]",
                tasks.unwrap_or(Vec::from_iter(spec.issue.iter().map(|issue| issue.title.clone()))),
            ),
        );
        let receipt = if spec.stages.contains(&Stage::Verify) {
            String::new()
        } else {
            format!("Its run ended {}.\n{}", verdict.outcome.name(), (desk.receipt)(&verdict)?)
        };
        Posting {
            work,
            status: place.clone(),
            ..Posting::of(
                Stage::Implement,
                Phase::Implemented,
                [place, checklist, changes, files, receipt].concat(),
            )
        }
    } else {
        Posting {
            key: Stage::Implement.name(),
            stage: None,
            text: [place, changes, (desk.receipt)(&verdict)?].concat(),
            work,
            status: String::new(),
        }
    };
    desk.post(posting).await?;
    Ok(verdict)
}

/// Whether all of it was built, and passes the gates. A review may still find fault.
fn is_complete(run: &Run) -> bool {
    let progress = run.progress();
    let (evidence, head) = (&progress.evidence, progress.head.as_ref());
    let proof =
        head.and_then(|head| evidence.examined_on(&head.tree)).map(|examined| &examined.proof);
    evidence.blocked.is_none()
        && evidence.unfinished.is_empty()
        && evidence.not_begun.is_empty()
        && proof.is_some_and(|proof| proof.failures.is_empty() && proof.objections.is_empty())
}

fn work(run: &Run, spec: &Stages) -> Option<Work> {
    let progress = run.progress();
    Some(Work {
        branch: progress.branch.clone(),
        onto: spec.onto.clone(),
        base: run.spec.base.commit.clone(),
        head: progress.head.as_ref()?.commit.clone(),
    })
}

async fn examine_and_review(desk: &Desk<'_>, spec: &Stages, head: &Revision) -> Flow<Verdict> {
    let run = desk.run;
    desk.reach(Stage::Verify.name())?;
    run.repo.set_ref(&refs::delivered(&run.id), &head.commit).await?;
    let examiner = Examiner::prepare(run).await?;
    {
        let mut progress = run.progress();
        (progress.head, progress.branch) = (Some(head.clone()), spec.branch.clone());
    }
    let proof = examiner.examine(head).await?.proof;
    // No model is shown a secret, or paid to read what the gates have refused.
    if proof.failures.is_empty() && proof.objections.is_empty() {
        examiner.probe(head).await?;
        let reason = Reviews::new(run).review(head, head, None).await?;
        if reason != StopReason::Error && run.progress().evidence.findings.blocking().is_empty() {
            conclude(run, &examiner).await?;
        }
    }
    judge(run, head).await
}

fn verification(desk: &Desk<'_>, spec: &Stages, issue: &Brief, verdict: &Verdict) -> Flow<Posting> {
    let (run, has_passed) = (desk.run, verdict.outcome == Outcome::Verified);
    let assessed = run.progress().review.requirements.clone();
    let line = |text: &String| {
        let found = assessed.iter().find(|it| it.text == *text);
        let evidence = found.map_or("not assessed", |it| &it.assessment.evidence);
        format!(
            "- [{}] {}\n  - {}\n",
            if found.is_some_and(Requirement::is_met) { 'x' } else { ' ' },
            escaped(text),
            escaped(evidence)
        )
    };
    let requirements =
        section(REQUIREMENTS, &issue.requirements.iter().map(line).collect::<String>());
    let text = format!(
        "**Verdict: {}** ({})\n\n{}{}",
        if has_passed { "PASS" } else { "FAIL" },
        verdict.outcome.name(),
        requirements.trim_end(),
        format_args!("\n{}", (desk.receipt)(verdict)?)
    );
    let head = run.progress().head.as_ref().map_or(CommitId::new(""), |head| head.commit.clone());
    let mut status = format!("The verification saw {}.\n\n", head.short());
    if !has_passed {
        status += &section("Tasks", &bullets("- [ ]", [&verdict.reason]));
    }
    let phase = if has_passed { Phase::Verified } else { Phase::NeedsFix };
    Ok(Posting { work: work(run, spec), status, ..Posting::of(Stage::Verify, phase, text) })
}

async fn commit(run: &Run, verdict: &Verdict) -> Flow<()> {
    let Some(head) = run.progress().head.clone() else { return Ok(()) };
    let is_allowed = verdict.outcome == Outcome::Verified
        || (verdict.outcome == Outcome::Unverified && run.spec.allow_unverified);
    let committing = async {
        if run.stop.is_requested() {
            return Err(Halt::Stopped);
        } else if !is_allowed {
            return Ok(Err("it is not verified".to_owned()));
        } else if run.repo.branch().await? != run.spec.base_branch {
            return Ok(Err("you have switched branches".to_owned()));
        } else if run.spec.includes_dirty {
            return Ok(Err("it started from uncommitted edits".to_owned()));
        }
        Ok(match run.repo.apply(&run.spec.base, &head, Span::minutes(5), &run.stop).await {
            Ok(applied) => Ok((
                if let ApplyPlace::Commit(commit) = applied.place {
                    commit
                } else {
                    head.commit.clone()
                },
                applied.tree,
            )),
            Err(error) => Err(error.message),
        })
    };
    let remark = |done: &Result<(CommitId, _), String>| {
        Remark::new(
            done.is_ok(),
            done.as_ref().map_or_else(String::as_str, |(commit, _)| commit.short()),
        )
    };
    run.note(
        match run.step(&Step::new("commit", "commit"), &head.tree, committing, remark).await? {
            Ok((commit, tree)) if tree == head.tree => {
                format!("committed as {}, and not pushed", commit.short())
            }
            Ok((commit, _)) => format!(
                "committed as {} on your newer commits, which the evidence is not about",
                commit.short()
            ),
            Err(why) => format!("it stays on its branch: {why}"),
        },
    );
    Ok(())
}
