//! An issue's stages: each is a workflow that exists, and a posting.

use tribunal_core::candidate::Candidate;
use tribunal_core::forge::{Brief, Handover, Phase, Stage, Stages};
use tribunal_core::ids::Revision;
use tribunal_core::outward::{escaped, prose};
use tribunal_core::plan::Plan;
use tribunal_core::progress::ProgressEvent;
use tribunal_core::question::Choice;
use tribunal_core::review::Requirement;
use tribunal_core::run::{Effort, Outcome};
use tribunal_core::text::excerpt;
use tribunal_core::verdict::Verdict;
use tribunal_core::{CommitId, HumanDuration};
use tribunal_forge::thread::{Implementation, REQUIREMENTS};
use tribunal_git::ApplyPlace;
use tribunal_journal::keys::PLAN;
use tribunal_runtime::{Flow, Halt, Remark, Run, Step};
use tribunal_steps::refs;
use tribunal_verify::Examiner;
use tribunal_workflows::build::build;
use tribunal_workflows::context::{BuildContext, Goal};
use tribunal_workflows::deliver::{Delivered, judge};
use tribunal_workflows::planning::{Approval, PlanRequest, Planner};
use tribunal_workflows::quick;

use crate::publisher::{Posting, Publisher, bullets, post_title, section};
use crate::{close, diagnose, new_issue, open_pull, plan_post, secrets, ticket_post, watch};

pub async fn go_through(publisher: &Publisher<'_>, spec: &Stages) -> Flow<Verdict> {
    let (run, has) = (publisher.run, |stage| spec.stages.contains(&stage));
    let none = Brief::default();
    let issue = spec.issue.as_ref().unwrap_or(&none);
    if has(Stage::Close) {
        return close::close(publisher, issue).await;
    } else if spec.stages.is_empty() {
        run.note(format!("it is {} already", issue.phase.map_or("", Phase::name)));
        if spec.watch.is_some() {
            run.note("follow its pull request with `tribunal watch PR`".to_owned());
        }
        return Ok(Verdict::new(Outcome::Done, ""));
    }
    outline(publisher, spec)?;
    if has(Stage::Implement) {
        // Gates that cannot start refuse the run, which they may only do before it has paid.
        Examiner::prepare(run).await?;
    }
    let handover = handover(publisher, spec).await?;
    refuse_secrets(publisher, spec, handover).await?;
    let mut goal = Goal::of(run);
    if has(Stage::Diagnose) {
        publisher.reach(Stage::Diagnose.name())?;
        let Some(diagnosed) = diagnose::diagnose(publisher, &goal, issue).await? else {
            return Ok(Verdict::new(Outcome::Failed, run.first_gap().unwrap_or_default()));
        };
        goal = diagnosed;
    }
    let (mut planner, mut plan) = (Planner::new(run, goal), issue.plan.clone());
    if has(Stage::Plan) {
        publisher.reach(Stage::Plan.name())?;
        let approval = if has(Stage::Implement) { Approval::UnlessSmall } else { Approval::Always };
        let made = match planner.plan(&PlanRequest::first(run), approval).await? {
            Ok(made) => made,
            Err(no_plan) => return Ok(no_plan.verdict(run)),
        };
        publisher
            .post(Posting::of(Stage::Plan, Phase::Planning, plan_post::comment(&made)))
            .await?;
        plan = Some(made);
    }
    let delivered = match &spec.head {
        Some(head) => examine_and_review(publisher, spec, planner.goal, head).await?,
        None if has(Stage::Implement) => implement(publisher, spec, planner, plan).await?,
        None => return Ok(Planner::verdict(run)),
    };
    let is_judged =
        has(Stage::Verify) && (spec.head.is_some() || is_complete(&delivered.candidate));
    if is_judged {
        publisher.reach(Stage::Verify.name())?;
        publisher.post(verification(publisher, spec, issue, &delivered)?).await?;
    }
    let mut pull = None;
    match handover {
        Handover::Branch => {}
        Handover::Commit => commit(run, &delivered).await?,
        Handover::PullRequest => {
            match open_pull::deliver_as_a_pull(publisher, spec, &delivered).await? {
                Ok(opened) => pull = opened,
                Err(reason) => return Ok(Verdict::new(Outcome::Failed, reason)),
            }
        }
    }
    if let Some(ticket) = spec.ticket.as_ref().filter(|_| spec.posts) {
        ticket_post::post(publisher, ticket, &delivered.verdict, pull.as_ref()).await?;
    }
    if is_judged {
        new_issue::follow_ups(
            publisher,
            issue.number,
            spec.follow_ups,
            delivered.review.findings.all(),
        )
        .await?;
    }
    match pull.zip(spec.watch) {
        Some((pull, options)) if delivered.verdict.outcome == Outcome::Verified => {
            let watching = watch::after_delivery(publisher, pull.number, options, &delivered);
            let (verdict, evidence) = Box::pin(watching).await?;
            let newer = evidence.filter(|(_, it, _)| it.revision != delivered.candidate.revision);
            if let (Some((base, candidate, review)), true, Outcome::Verified) =
                (newer, is_judged, verdict.outcome)
            {
                // Or the issue would count as changed since its verification.
                let newer = Delivered { candidate, review, ..delivered };
                let posting = verification(publisher, spec, issue, &newer)?;
                let work = posting.work.map(|it| Implementation { base: base.commit, ..it });
                publisher.post(Posting { key: "verify-again", work, ..posting }).await?;
            }
            return Ok(verdict);
        }
        Some((pull, _)) => run.note(format!(
            "it is not watched, since it is not verified; `tribunal watch {}` does so all the same",
            pull.number
        )),
        None => {}
    }
    Ok(delivered.verdict)
}

fn outline(publisher: &Publisher<'_>, spec: &Stages) -> Flow<()> {
    let mut titles: Vec<&str> = spec
        .stages
        .iter()
        .flat_map(|stage| {
            [stage.name()].into_iter().chain(spec.posts.then(|| post_title(stage.name())))
        })
        .collect();
    titles.extend((spec.handover == Some(Handover::PullRequest)).then_some(open_pull::TITLE));
    publisher.outline(&titles)?;
    Ok(())
}

/// Those that a push would send with the work, before the work is paid for.
async fn refuse_secrets(publisher: &Publisher<'_>, spec: &Stages, handover: Handover) -> Flow<()> {
    let run = publisher.run;
    if let (Handover::PullRequest, Some(onto), 0) = (handover, &spec.onto, run.usage().turns)
        && let Some(reason) = secrets::refusal(
            &secrets::secrets_in(publisher, &run.spec.base, run.spec.start(), onto, &[]).await?,
        )
    {
        return Err(Halt::Refused(tribunal_core::Error::usage(reason)));
    }
    Ok(())
}

/// Asked first, so that the person can then walk away. `--yes` takes the one that changes nothing.
async fn handover(publisher: &Publisher<'_>, spec: &Stages) -> Flow<Handover> {
    if let Some(handover) = spec.handover {
        return Ok(handover);
    }
    let own = publisher.run.spec.base_branch.as_deref().filter(|_| !spec.wants_pr);
    let push = publisher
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
        match publisher
            .run
            .ask("handover", Choice::new(text, &options, "branch"))
            .await?
            .choice
            .as_str()
        {
            "pr" => Handover::PullRequest,
            "commit" => Handover::Commit,
            _ => Handover::Branch,
        },
    )
}

async fn implement<'a>(
    publisher: &Publisher<'a>,
    spec: &Stages,
    mut planner: Planner<'a>,
    plan: Option<Plan>,
) -> Flow<Delivered> {
    let run = publisher.run;
    publisher.reach(Stage::Implement.name())?;
    if let Some(plan) = plan.as_ref().filter(|_| planner.goal.effort == Effort::Auto) {
        planner.set_effort(if plan.tasks.len() == 1 { Effort::Quick } else { Effort::Standard });
    }

    let delivered = build(run, planner, plan).await?;
    let Delivered { candidate, branch, verdict, .. } = &delivered;
    let changes = section("Changes", &prose(&excerpt(&candidate.summary, 4000)));
    let files = section(
        "Files Changed",
        &bullets("-", run.changed_files(&candidate.revision).await?.iter().take(200)),
    );
    let place = branch.as_ref().map(|branch| {
        format!("The work is on {}, at {}.\n\n", escaped(branch), candidate.revision.commit.short())
    });
    let (work, place) = (work(run, spec, &delivered), place.unwrap_or_default());
    let posting = if is_complete(candidate) {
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
            format!("Its run ended {}.\n{}", verdict.outcome.name(), (publisher.receipt)(verdict)?)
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
            text: [place, changes, (publisher.receipt)(verdict)?].concat(),
            work,
            status: String::new(),
        }
    };
    publisher.post(posting).await?;
    Ok(delivered)
}

/// Whether all of it was built, and passes the gates. A review may still find fault.
fn is_complete(candidate: &Candidate) -> bool {
    candidate.blocked.is_none()
        && candidate.unfinished.is_empty()
        && candidate.not_begun.is_empty()
        && candidate.examined().is_some_and(|examined| examined.has_passed())
}

fn work(run: &Run, spec: &Stages, delivered: &Delivered) -> Option<Implementation> {
    let (base, head) = (&run.spec.base, &delivered.candidate.revision);
    (head.tree != base.tree).then(|| Implementation {
        branch: delivered.branch.clone(),
        onto: spec.onto.clone(),
        base: base.commit.clone(),
        head: head.commit.clone(),
    })
}

/// For work that is on its branch already.
async fn examine_and_review(
    publisher: &Publisher<'_>,
    spec: &Stages,
    goal: Goal,
    head: &Revision,
) -> Flow<Delivered> {
    let run = publisher.run;
    publisher.reach(Stage::Verify.name())?;
    run.repo.set_ref(&refs::delivered(&run.id), &head.commit).await?;
    let context = BuildContext::prepare(run, goal).await?;
    run.report(ProgressEvent::Branch(spec.branch.clone()));
    let (candidate, review) = quick::examine_and_review(&context, head).await?;
    let verdict = judge(run, &candidate, &review).await?;
    Ok(Delivered { candidate, review, branch: spec.branch.clone(), verdict })
}

fn verification(
    publisher: &Publisher<'_>,
    spec: &Stages,
    issue: &Brief,
    delivered: &Delivered,
) -> Flow<Posting> {
    let (run, verdict, assessed) =
        (publisher.run, &delivered.verdict, &delivered.review.log.requirements);
    let has_passed = verdict.outcome == Outcome::Verified;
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
        format_args!("\n{}", (publisher.receipt)(verdict)?)
    );
    let head = &delivered.candidate.revision.commit;
    let mut status = format!("The verification saw {}.\n\n", head.short());
    if !has_passed {
        status += &section("Tasks", &bullets("- [ ]", [&verdict.reason]));
    }
    let phase = if has_passed { Phase::Verified } else { Phase::NeedsFix };
    Ok(Posting {
        work: work(run, spec, delivered),
        status,
        ..Posting::of(Stage::Verify, phase, text)
    })
}

async fn commit(run: &Run, delivered: &Delivered) -> Flow<()> {
    let (head, verdict) = (&delivered.candidate.revision, &delivered.verdict);
    if head.tree == run.spec.base.tree {
        return Ok(());
    }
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
        let applied =
            run.repo.apply(&run.spec.base, head, HumanDuration::minutes(5), &run.stop).await;
        Ok(applied.map_err(|error| error.message).map(|applied| match applied.place {
            ApplyPlace::Commit(commit) => (commit, applied.tree),
            _ => (head.commit.clone(), applied.tree),
        }))
    };
    let remark = Remark::of(|(commit, _): &(CommitId, _)| commit.short().to_owned());
    let note =
        match run.step(&Step::new("commit", "commit"), &head.tree, committing, remark).await? {
            Ok((commit, tree)) if tree == head.tree => {
                format!("committed as {}, and not pushed", commit.short())
            }
            Ok((commit, _)) => format!(
                "committed as {} on your newer commits, which the evidence is not about",
                commit.short()
            ),
            Err(why) => format!("it stays on its branch: {why}"),
        };
    run.note(note);
    Ok(())
}
