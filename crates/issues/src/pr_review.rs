//! `review --pr`: the panel on a pull request's head, its CI, and a review that names that head.

use tribunal_core::commit_message::{Style, compose};
use tribunal_core::finding::{Finding, FindingStatus, Severity};
use tribunal_core::forge::{Ci, PrReview, PullLog, Recommendation};
use tribunal_core::gate::GateStatus;
use tribunal_core::ids::Revision;
use tribunal_core::outward::{escaped, prose};
use tribunal_core::patch::hunks;
use tribunal_core::review::{Fix, FixStatus, Requirement, ReviewLog, ReviewSpec, StopReason};
use tribunal_core::run::Outcome;
use tribunal_core::text::{excerpt, list};
use tribunal_core::verdict::Verdict;
use tribunal_core::{CommitId, Result};
use tribunal_forge::{NewReview, State};
use tribunal_runtime::{Flow, Remark, Run, Step, Trial, Wanted};
use tribunal_verify::Examiner;
use tribunal_workflows::deliver::for_the_forge;
use tribunal_workflows::review::standalone::{review_scope, verdict};

use crate::open_pull;
use crate::publisher::{Publisher, bullets, section, without_secrets};

const POST: &str = "post the review";
const MOVED: &str = "a commit arrived during the review, and was not reviewed";

struct Conclusion {
    head: Revision,
    ci: Ci,
    /// The checks that are not green.
    checks: Vec<String>,
    /// Those that the head still has.
    findings: Vec<Finding>,
    requirements: Vec<Requirement>,
    /// Why the review cannot approve, whatever it found.
    doubt: Option<String>,
}

pub async fn review(
    publisher: &Publisher<'_>,
    spec: &ReviewSpec,
    pull: &PrReview,
) -> Flow<Verdict> {
    let run = publisher.run;

    publisher.log(|log| (log.number, log.url) = (Some(pull.number), Some(pull.url.clone())));
    publisher.outline(&["review", "CI status", POST][..2 + usize::from(pull.posts)])?;
    publisher.reach("review")?;
    let mut review = review_scope(run, spec).await?;
    let fixed = review.log.checked.clone();
    let pushed = match &fixed {
        Some(fixed) => push_fixes(publisher, pull, fixed, &review.log.fixes).await?,
        None => None,
    };
    let mut findings = review.findings.all().to_vec();
    if pushed.is_some() {
        review.mark_fixes_applied();
    } else if fixed.is_some() {
        // The pull request has neither the fixes nor what they brought.
        review.findings.reopen_fixed();
        findings.retain(|finding| finding.passes.contains(&1));
        findings
            .iter_mut()
            .filter(|finding| matches!(finding.status, FindingStatus::Fixed | FindingStatus::Stale))
            .for_each(|finding| finding.status = FindingStatus::Open);
    }
    run.report(&review);
    findings.retain(|finding| finding.status.is_unresolved());
    findings.sort_by_key(|finding| finding.reported.severity);
    let due: Vec<Finding> =
        findings.iter().filter(|finding| ticket(pull, finding).is_none()).cloned().collect();
    let mut verdict = verdict(run, spec, &review.log, &due);
    let is_of_the_head = fixed.is_none() || pushed.is_some();
    let head = pushed.unwrap_or(spec.subject.clone());

    publisher.reach("CI status")?;
    let (ci, checks, has_moved) = status(publisher, pull, &head).await?;
    let doubt = has_moved
        .then(|| MOVED.to_owned())
        .or(doubt(run, spec, &review.log))
        .or((!is_of_the_head).then(|| "its fixes are not pushed".to_owned()));
    let mut conclusion =
        Conclusion { head, ci, checks, findings, requirements: review.log.requirements, doubt };
    if pull.posts {
        let is_current = post(publisher, pull, spec, &conclusion, is_of_the_head).await?;
        conclusion.doubt = if is_current { conclusion.doubt } else { Some(MOVED.to_owned()) };
    }
    let (recommendation, body) = (conclusion.recommendation(pull), conclusion.body(pull));
    publisher.log(|log| {
        log.pull_request = Some(PullLog {
            number: pull.number,
            url: pull.url.clone(),
            draft: pull.draft,
            ci: Some(ci),
            recommendation: Some(recommendation),
        });
        log.unposted = (!pull.posts).then_some(body);
    });
    match (&conclusion.doubt, verdict.outcome) {
        (_, Outcome::Failed) => {}
        _ if ci == Ci::Fail => {
            verdict =
                Verdict::new(Outcome::Failed, format!("CI fails: {}", list(&conclusion.checks)))
        }
        (Some(doubt), Outcome::Reviewed) => verdict = Verdict::new(Outcome::Unverified, doubt),
        _ => {}
    }
    Ok(verdict)
}

/// A critical finding cannot be deferred.
fn ticket<'a>(pull: &'a PrReview, finding: &Finding) -> Option<&'a String> {
    pull.deferred.get(&finding.id).filter(|_| finding.reported.severity != Severity::Critical)
}

fn doubt(run: &Run, spec: &ReviewSpec, log: &ReviewLog) -> Option<String> {
    match log.stop_reason {
        _ if let Some(gap) = run.first_gap() => Some(gap),
        _ if log.capped || !spec.include.is_empty() || !spec.exclude.is_empty() => {
            Some("only some of its files were reviewed".to_owned())
        }
        Some(reason @ (StopReason::NoFiles | StopReason::Error)) => {
            Some(reason.in_words().to_owned())
        }
        _ => None,
    }
}

/// The new head, if the fixes have gone to the pull request.
async fn push_fixes(
    publisher: &Publisher<'_>,
    pull: &PrReview,
    fixed: &Revision,
    fixes: &[Fix],
) -> Flow<Option<Revision>> {
    let run = publisher.run;
    let Some(branch) = pull.branch.as_ref().filter(|_| pull.pushes) else {
        run.note(format!("the fixes are not pushed; see them with `tribunal diff {0}`, and take them with `tribunal apply {0}` on that branch", run.id));
        return Ok(None);
    };
    let committing = async {
        let summaries: Vec<String> = fixes
            .iter()
            .filter(|fix| fix.status == FixStatus::Checked)
            .map(|fix| fix.summary.clone())
            .collect();
        let message = compose(
            Style::of(&run.spec.recent_subjects),
            Some("fix what the review found"),
            "",
            &summaries.join("\n\n"),
        );
        Ok(run
            .repo
            .commit(&fixed.tree, &run.spec.base.commit, &for_the_forge(&run.spec, message))
            .await?)
    };
    let head = run
        .step(
            &Step::new("commit", "commit the fixes"),
            &fixed.tree,
            committing,
            |head: &Revision| Remark::new(true, head.commit.short()),
        )
        .await?;
    run.repo.set_ref(&tribunal_steps::refs::derived(&run.id, &head.commit), &head.commit).await?;
    if !publisher.spec.pulls.has_remote() {
        publisher
            .send(
                Step::new("advance", "add the fixes"),
                run.repo.advance_branch(branch, &head.commit),
                |()| format!("add the fixes to {branch}"),
            )
            .await?;
    }
    open_pull::push(publisher, &head, branch).await?;

    Ok(Some(head))
}

/// And whether the pull request has another head by now. The local tracker's CI is the gates.
async fn status(
    publisher: &Publisher<'_>,
    pull: &PrReview,
    head: &Revision,
) -> Flow<(Ci, Vec<String>, bool)> {
    let (run, step) = (publisher.run, Step::new("ci", "CI status"));
    let asking = async {
        let (ci, checks) =
            if !publisher.pulls.capabilities().has_ci && !run.spec.checks.gates.is_empty() {
                let examiner = Examiner::prepare(run).await?;
                let gates = run
                    .try_gates(
                        &Step::new("ci/gates", "gates"),
                        &Trial::of_all(head, examiner.checks()),
                        Wanted::Green,
                    )
                    .await?;
                let red: Vec<String> = gates
                    .results
                    .iter()
                    .filter(|gate| gate.status != GateStatus::Passed)
                    .map(|gate| gate.name.clone())
                    .collect();
                (if red.is_empty() { Ci::Pass } else { Ci::Fail }, red)
            } else {
                tribunal_forge::ci_of(&publisher.pulls.checks(&head.commit).await?)
            };
        Ok((ci, checks, !is_current(publisher, pull, &head.commit).await?))
    };
    // What was true before a pause must not approve after it.
    if run.recall::<bool>(POST)?.is_none() {
        run.forget(&step.key)?;
    }
    run.step(&step, &(), asking, |(ci, checks, _)| {
        Remark::new(*ci != Ci::Fail, format!("{} {}", ci.name(), list(checks)))
    })
    .await
}

async fn is_current(publisher: &Publisher<'_>, pull: &PrReview, head: &CommitId) -> Result<bool> {
    let now = publisher.pulls.pull(pull.number).await?;
    Ok(now.head == *head && now.issue.state == State::Open)
}

/// False if the head has moved meanwhile, in which case an approval is taken back.
async fn post(
    publisher: &Publisher<'_>,
    pull: &PrReview,
    spec: &ReviewSpec,
    conclusion: &Conclusion,
    is_of_the_head: bool,
) -> Flow<bool> {
    let (run, marker, event) =
        (publisher.run, publisher.marker("review"), conclusion.recommendation(pull));
    let posting = async {
        let mut posted_as = event;
        if !publisher
            .pulls
            .reviews(pull.number)
            .await?
            .iter()
            .any(|post| post.is_posting(&marker.id))
        {
            let inline =
                if is_of_the_head { inline(run, spec, conclusion).await? } else { Vec::new() };
            let body = marker.clone().under(&conclusion.body(pull));
            let review =
                NewReview { commit: &conclusion.head.commit, event, body: &body, inline: &inline };
            posted_as =
                publisher.pulls.review(&publisher.pulls.pull(pull.number).await?, &review).await?;
        }
        run.remember(POST, &true)?;
        let is_current = is_current(publisher, pull, &conclusion.head.commit).await?;
        if !is_current {
            publisher
                .pulls
                .withdraw_approval(
                    pull.number,
                    &marker.id,
                    &format!(
                        "Tribunal's review was of {}: {MOVED}.",
                        conclusion.head.commit.short()
                    ),
                )
                .await?;
        }
        Ok((posted_as, is_current))
    };
    let in_words = |(posted_as, _): &(Recommendation, bool)| {
        format!("post a review on #{}, as {}", pull.number, posted_as.name())
    };
    let (posted_as, is_current) =
        publisher.send(Step::new("post/review", POST), posting, in_words).await?;
    if posted_as != event && publisher.pulls.capabilities().has_approvals {
        run.note(
            "it went as a comment: this login may not approve the pull request, or ask for changes"
                .to_owned(),
        );
    }
    Ok(is_current)
}

/// GitHub takes a comment only on a line of the diff.
async fn inline(
    run: &Run,
    spec: &ReviewSpec,
    conclusion: &Conclusion,
) -> Result<Vec<(String, u32, String)>> {
    let patches = run.repo.file_patches(&spec.base.tree, &conclusion.head.tree).await?;
    let comment = |finding: &Finding| {
        let (what, line) = (&finding.reported, finding.reported.line?);
        let patch =
            patches.iter().find(|patch| patch.path.to_string() == what.file)?.text.as_deref()?;
        hunks(patch)
            .iter()
            .find(|hunk| (hunk.start..hunk.start + hunk.length).contains(&(line as usize)))?;
        let text = format!(
            "**{}**: {}\n\n{}",
            what.severity.name(),
            escaped(&what.title),
            prose(&what.detail)
        );
        Some((what.file.clone(), line, without_secrets(text.trim_end())))
    };
    Ok(conclusion.findings.iter().filter_map(comment).take(50).collect())
}

impl Conclusion {
    fn recommendation(&self, pull: &PrReview) -> Recommendation {
        let has_blockers =
            self.findings.iter().any(|finding| finding.blocks() && ticket(pull, finding).is_none());
        Recommendation::of(self.ci, has_blockers, self.doubt.is_none())
    }

    fn body(&self, pull: &PrReview) -> String {
        let recommendation = self.recommendation(pull);
        let issue = |finding: &Finding| {
            let (what, deferred) = (
                &finding.reported,
                ticket(pull, finding).map(|ticket| format!(" (deferred to {})", escaped(ticket))),
            );
            let detail = Some(&what.detail)
                .filter(|detail| !detail.is_empty())
                .map(|detail| format!("  - {}\n", escaped(&excerpt(detail, 600))));
            format!(
                "- [{}]: {} — {} ({}){}\n{}",
                what.severity.name(),
                escaped(&what.title),
                escaped(&finding.place()),
                finding.id,
                deferred.unwrap_or_default(),
                detail.unwrap_or_default()
            )
        };
        let issues: String = self.findings.iter().take(60).map(issue).collect();
        let met = self
            .requirements
            .iter()
            .map(|it| bullets(if it.is_met() { "- [x]" } else { "- [ ]" }, [&it.text]));
        let why = self
            .doubt
            .clone()
            .or(matches!(self.ci, Ci::Pending | Ci::None).then(|| "CI has not passed".to_owned()));
        let why = why
            .filter(|_| recommendation == Recommendation::Comment)
            .map(|why| format!("Not approved: {}.\n\n", escaped(&why)));
        without_secrets(&format!(
            "## Review: {}\n\n### CI Status: {}\n\n{}### Issues Found:\n\n{}\n{}### Recommendation: {}\n\n{}Tribunal's panel of models read {}.\n",
            if recommendation == Recommendation::RequestChanges {
                "CHANGES_REQUESTED"
            } else {
                recommendation.name()
            },
            self.ci.name(),
            if self.checks.is_empty() { String::new() } else { bullets("-", &self.checks) + "\n" },
            if issues.is_empty() { "None.\n" } else { &issues },
            section("Acceptance Criteria", &met.collect::<String>()),
            recommendation.name(),
            why.unwrap_or_default(),
            self.head.commit.short(),
        ))
    }
}
