//! What the person can do about a run now. Every front end shows this one list.

use serde::Serialize;
use tribunal_checks::quote;
use tribunal_core::forge::Phase;
use tribunal_core::question::Question;
use tribunal_core::run::{Outcome, RunSpec};

use crate::{Debated, Report};

#[derive(Debug, Clone, Serialize)]
pub struct NextStep {
    pub action: Action,
    pub label: String,
    pub command: String,
    /// For `follow_up`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<&'static str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Answer,
    Resume,
    /// It changes nothing.
    Look,
    Act,
    FollowUp,
    Update,
    Apply,
    PullRequest,
    Watch,
    Fix,
    Dismiss,
    IssueStage,
}

/// Why work is not verified, by the section of the manual that explains it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shortfall {
    ACheckFails,
    NoTestShowsTheChange,
    ATestNeedsYourRuling,
    TheReviewFoundAProblem,
    EvidenceIsMissing,
    TheWorkIsNotFinished,
}

impl Shortfall {
    /// In the order in which the verdict names them.
    pub(crate) fn of(report: &Report, is_unfinished: bool, lacks_a_ruling: bool) -> Option<Self> {
        let proof = &report.proof;
        let is_unmet = report.review.iter().flat_map(|it| &it.asks).any(|ask| !ask.met);
        let reasons = [
            (is_unfinished || report.head == report.base, Self::TheWorkIsNotFinished),
            (!proof.failures.is_empty() || !proof.objections.is_empty(), Self::ACheckFails),
            (
                report.findings.iter().any(|it| it.blocks()) || is_unmet,
                Self::TheReviewFoundAProblem,
            ),
            (!report.gaps.is_empty(), Self::EvidenceIsMissing),
            (report.reason.contains("no test shows"), Self::NoTestShowsTheChange),
            (lacks_a_ruling, Self::ATestNeedsYourRuling),
        ];
        let first = reasons.into_iter().find(|(holds, _)| *holds).map(|(_, it)| it);
        matches!(report.outcome, Outcome::Failed | Outcome::Unverified)
            .then(|| first.unwrap_or(Self::EvidenceIsMissing))
    }

    /// A label, and the request of the follow-up that makes it good.
    fn remedy(self) -> Option<(&'static str, &'static str)> {
        Some(match self {
            Self::ACheckFails => ("Have it fixed", "make the failing checks pass"),
            Self::NoTestShowsTheChange => ("Ask for a test", "add a test that shows the change"),
            Self::ATestNeedsYourRuling => (
                "Have the tests put back",
                "put the old tests back as they were, and make them pass",
            ),
            Self::TheReviewFoundAProblem => ("Have the findings fixed", "fix the open findings"),
            Self::TheWorkIsNotFinished => ("Have it try again", "finish the work"),
            Self::EvidenceIsMissing => return None,
        })
    }
}

fn step(action: Action, label: impl Into<String>, arguments: String) -> NextStep {
    NextStep {
        action,
        label: label.into(),
        command: format!("tribunal {arguments}"),
        request: None,
    }
}

pub(crate) fn next_steps(report: &Report, spec: &RunSpec, is_in_checkout: bool) -> Vec<NextStep> {
    let run = &report.run;
    let look = |label: &str, command: &str| step(Action::Look, label, format!("{command} {run}"));
    let mut steps = Vec::from_iter(report.questions.iter().map(answer));
    match (report.outcome, &report.way_out) {
        (Outcome::Running, _) => steps.push(look("Follow it", "status --watch")),
        (Outcome::Paused, Some(way_out)) => {
            steps.push(NextStep {
                command: way_out.replace('`', ""),
                ..step(Action::Resume, "", String::new())
            });
        }
        (Outcome::Paused | Outcome::Waiting, _) => {
            steps.push(step(Action::Resume, "Go on", format!("resume {run}")))
        }
        _ if spec.review().is_some() => steps.extend(after_a_review(report, spec)),
        _ if spec.builds() => steps.extend(after_work(report, spec, is_in_checkout)),
        _ if report.forge.is_some() => {}
        (Outcome::Planned, _) if report.plan.is_some() => {
            steps.push(step(Action::Act, "Build this plan", format!("act {run}")));
            steps.push(look("Print it; `act --plan FILE` builds an edited copy", "show --plan"));
        }
        (Outcome::Planned, _) if matches!(report.debated, Some(Debated::Meeting { .. })) => {
            steps.push(look("Read all that was said", "meetings --transcript"));
        }
        _ => steps.push(look("See each step", "show")),
    }
    steps.extend(next_stage(report));
    steps
}

/// For a run whose shortfall a later one has taken up.
pub(crate) fn see_the_follow_up(later: &tribunal_journal::RunRecord) -> NextStep {
    let label = format!("A later run goes on from it, and is {}", later.outcome.name());
    step(Action::Look, label, format!("show {}", later.id))
}

fn answer(question: &Question) -> NextStep {
    let (options, is_wordy) = (&question.choice.options, question.choice.has_wordy_options());
    let names = (1..)
        .zip(options)
        .map(|(number, it)| if is_wordy { number.to_string() } else { it.clone() });
    step(
        Action::Answer,
        "",
        format!("answer {} {}", question.id, names.collect::<Vec<_>>().join("|")),
    )
}

fn after_work(report: &Report, spec: &RunSpec, is_in_checkout: bool) -> Vec<NextStep> {
    let (run, mut steps) = (&report.run, Vec::new());
    let (has_work, pull) =
        (report.branch.is_some(), report.forge.as_ref().and_then(|it| it.pull_request.as_ref()));
    let is_verified = report.outcome == Outcome::Verified;
    if report.head != report.base {
        steps.push(step(Action::Look, "Read the change", format!("diff {run}")));
    }
    let is_watch = matches!(spec.workflow, tribunal_core::run::Workflow::Watch(_));
    match report.not_verified.filter(|_| has_work || !is_watch).map(Shortfall::remedy) {
        Some(Some((label, request))) => {
            let arguments = format!("run --continue {run} {}", quote(request));
            steps.push(NextStep {
                request: Some(request),
                ..step(Action::FollowUp, label, arguments)
            });
        }
        Some(None) if has_work => {
            steps.push(step(Action::Update, "Check and review it again", format!("update {run}")))
        }
        _ => {}
    }
    steps.extend(dismissal(report).filter(|_| !is_verified));
    if let Some(pull) = pull {
        let is_due = pull.ci.is_none() || report.not_verified.is_some();
        steps.extend(is_due.then(|| {
            step(Action::Watch, "Watch the pull request", format!("watch {}", pull.number))
        }));
    } else if has_work && !is_in_checkout {
        let force = if matches!(report.outcome, Outcome::Failed | Outcome::Cancelled) {
            " --force"
        } else {
            ""
        };
        let label = if is_verified { "Apply it" } else { "Take it anyway" };
        steps.push(step(Action::Apply, label, format!("apply {run}{force}")));
        let can_be_pushed = is_verified && !spec.includes_dirty;
        steps.extend(
            can_be_pushed.then(|| {
                step(Action::PullRequest, "Open a pull request", format!("pr --run {run}"))
            }),
        );
    }
    if report.not_verified.is_some() || steps.is_empty() {
        steps.push(step(Action::Look, "See each step", format!("show {run}")));
    }
    steps
}

fn after_a_review(report: &Report, spec: &RunSpec) -> Vec<NextStep> {
    let is_open = report.findings.iter().any(|it| it.status.is_unresolved());
    let scope = match report.forge.as_ref().and_then(|it| it.pull_request.as_ref()) {
        Some(pull) => format!("--pr {}", pull.number),
        None => format!("--base-commit {}", spec.review_base().commit.short()),
    };
    let fix = is_open
        .then(|| step(Action::Fix, "Have the findings fixed", format!("review --fix {scope}")));
    fix.into_iter().chain(dismissal(report)).collect()
}

fn dismissal(report: &Report) -> Option<NextStep> {
    let finding = report.findings.iter().find(|it| it.blocks())?;
    let arguments = format!("dismiss {}/{} --reason TEXT", report.run, finding.id);
    Some(step(Action::Dismiss, "Set a finding aside", arguments))
}

fn next_stage(report: &Report) -> Option<NextStep> {
    let log =
        report.forge.as_ref().filter(|log| report.outcome.is_final() && !log.actions.is_empty())?;
    let (number, phase) = (log.number?, log.phase.filter(|it| *it != Phase::Closed)?);
    let stage = phase.stages_left().first().map_or("close", |stage| stage.name());
    let label = match &log.pull_request {
        Some(pull) if stage == "close" => format!("Once pull request {} is merged", pull.number),
        _ => "The issue's next stage".to_owned(),
    };
    Some(step(Action::IssueStage, label, format!("issue {stage} {number}")))
}
