//! Any workflow from one flat request, for front ends that have no command line.

use futures_util::future::LocalBoxFuture;
use schemars::JsonSchema;
use serde::Deserialize;

use tribunal_core::forge::{Handover, NewIssue, Stage};
use tribunal_core::run::Effort;
use tribunal_core::{Error, Result};

use crate::{
    Engine, ForgeCommand, IssueOptions, MeetOptions, PlanSource, PrOptions, PrReviewOptions,
    RefineOptions, Report, ResumeOptions, ReviewOptions, RunOptions, Scope, Session,
    names_an_issue,
};

// The comments on its fields reach models. It has no way to name gates or limits, which are the
// user's to set.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Launch {
    pub workflow: Job,
    /// The request, topic or purpose. For issue_new: a title line, then the body
    pub request: String,
    /// run, act, update: an earlier run. review: a PR. issue: its number. refine: a file. pr: the target branch
    pub target: Option<String>,
    /// For issue; default: all that are left
    pub stage: Option<Stage>,
    pub effort: Effort,
    /// For review: what has changed since this branch
    pub base: Option<String>,
    /// For review; default: uncommitted
    pub scope: Option<NamedScope>,
    /// For review: globs, with ! before those to leave out
    pub paths: Vec<String>,
    /// For the review of a PR, and for pr
    pub issue: Option<String>,
    /// For meet
    pub agenda: Vec<String>,
    /// For meet: further roles
    pub with: Vec<String>,
    pub dry_run: bool,
    pub fix: bool,
    /// Push and open a PR; only if the user asked
    pub pr: bool,
    /// Post on the issue or PR; only if the user asked. The workflow issue always does
    pub post: Option<bool>,
    /// Take recommended answers
    pub yes: bool,
    pub include_dirty: bool,
    pub attach: Vec<String>,
    pub backend: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    #[default]
    Run,
    Plan,
    Act,
    Review,
    Meet,
    Refine,
    Issue,
    IssueNew,
    Pr,
    Update,
    Resume,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NamedScope {
    Uncommitted,
    Staged,
    Committed,
    LastCommit,
    All,
}

impl From<NamedScope> for Scope {
    fn from(scope: NamedScope) -> Self {
        match scope {
            NamedScope::Uncommitted => Self::Uncommitted,
            NamedScope::Staged => Self::Staged,
            NamedScope::Committed => Self::Committed,
            NamedScope::LastCommit => Self::LastCommits(1),
            NamedScope::All => Self::All,
        }
    }
}

impl Launch {
    fn refuse_what_has_no_effect(&self) -> Result<()> {
        use Job::*;
        let is = |jobs: &[Job]| jobs.contains(&self.workflow);
        let arguments = [
            ("request", !self.request.trim().is_empty() && is(&[Act, Issue, Update, Resume])),
            ("stage", self.stage.is_some() && !is(&[Issue])),
            ("base", self.base.is_some() && !is(&[Review, Issue, Update])),
            ("fix", self.fix && !is(&[Review])),
            (
                "scope",
                self.scope.is_some()
                    && !(is(&[Review]) && self.base.is_none() && self.target.is_none()),
            ),
            ("paths", !self.paths.is_empty() && !is(&[Review])),
            (
                "issue",
                self.issue.is_some() && !is(&[Pr]) && !(is(&[Review]) && self.target.is_some()),
            ),
            ("agenda` or `with", self.agenda.len() + self.with.len() > 0 && !is(&[Meet])),
            ("dry_run", self.dry_run && !is(&[Pr])),
            ("pr", self.pr && !is(&[Run, Issue, Pr])),
            ("post", self.post == Some(false) && is(&[Issue])),
            ("agents` or `backend", self.backend.is_some() && is(&[Resume])),
        ];
        match arguments.iter().find(|(_, is_idle)| *is_idle) {
            Some((name, _)) => Err(Error::usage(format!("that workflow cannot honour `{name}`"))
                .hint("leave it out, or choose another workflow")),
            None => Ok(()),
        }
    }
}

impl Engine {
    /// Boxed, so that it is compiled once for all front ends.
    pub fn start_any<'a>(
        &'a self,
        launch: Launch,
        session: &'a Session,
    ) -> LocalBoxFuture<'a, Result<Report>> {
        Box::pin(self.start_as_asked(launch, session))
    }

    async fn start_as_asked(&self, launch: Launch, session: &Session) -> Result<Report> {
        launch.refuse_what_has_no_effect()?;
        let Launch {
            workflow,
            request,
            target,
            stage,
            effort,
            base,
            scope,
            paths,
            issue: cited,
            agenda,
            with,
            dry_run,
            fix,
            pr,
            post,
            yes,
            include_dirty,
            attach,
            backend,
        } = launch;
        let post = post == Some(true);
        let mut run = RunOptions {
            request,
            effort,
            yes,
            include_dirty,
            attachments: attach,
            backend,
            ..RunOptions::default()
        };
        let needed = |what: &str| {
            target
                .clone()
                .ok_or_else(|| Error::usage("`target` is missing").hint(format!("give {what}")))
        };
        let on_forge = async |command| Box::pin(self.on_the_forge(command, None, session)).await;
        let (issue, handover) = (
            names_an_issue(&run.request).then(|| run.request.trim().to_owned()),
            pr.then_some(Handover::PullRequest),
        );
        match workflow {
            Job::Run | Job::Plan if issue.is_some() || (pr && workflow == Job::Run) => {
                let stage = Some(if workflow == Job::Run { Stage::Implement } else { Stage::Plan });
                let run = RunOptions { follows: target, ..run };
                on_forge(ForgeCommand::Issue(Box::new(IssueOptions {
                    issue,
                    stage,
                    as_request: true,
                    post,
                    handover,
                    run,
                    ..IssueOptions::default()
                })))
                .await
            }
            Job::Run => Box::pin(self.run(&RunOptions { follows: target, ..run }, session)).await,
            Job::Plan => Box::pin(self.plan(&run, session)).await,
            Job::Act => Box::pin(self.act(&PlanSource::Run(target), &run, session)).await,
            Job::Update => {
                Box::pin(self.update(target.as_deref(), base.as_deref(), &run, session)).await
            }
            Job::Resume => {
                Box::pin(self.resume(target.as_deref(), &ResumeOptions::default(), session)).await
            }
            Job::Meet => {
                Box::pin(self.meet(
                    &MeetOptions { run, agenda, with, after: target, ..MeetOptions::default() },
                    session,
                ))
                .await
            }
            Job::Review => {
                let effort = if effort == Effort::Auto { Effort::Standard } else { effort };
                let review = ReviewOptions {
                    scope: base.map(Scope::Branch).or(scope.map(Into::into)).unwrap_or_default(),
                    exclude: paths
                        .iter()
                        .filter_map(|glob| Some(glob.strip_prefix('!')?.to_owned()))
                        .collect(),
                    include: paths.into_iter().filter(|glob| !glob.starts_with('!')).collect(),
                    effort,
                    fix,
                    run,
                    ..ReviewOptions::default()
                };
                match target {
                    Some(pull) => {
                        Box::pin(self.review_pull(
                            &PrReviewOptions {
                                pull,
                                issue: cited,
                                post,
                                review,
                                ..PrReviewOptions::default()
                            },
                            session,
                        ))
                        .await
                    }
                    None => Box::pin(self.review(&review, session)).await,
                }
            }
            Job::Refine => {
                let name = needed("the file to refine")?;
                run.request = RefineOptions::task_or_usual(run.request, &name);
                let text = tribunal_catalog::output::TextFile::open_within(&self.dir, &name)?.text;
                let text = text.ok_or_else(|| {
                    Error::usage(format!("{name} is not a file"))
                        .hint("give its path in the project")
                })?;
                Box::pin(
                    self.refine(&RefineOptions { run, text, ..RefineOptions::default() }, session),
                )
                .await
            }
            Job::Issue => {
                let issue = Some(needed("the issue's number")?);
                on_forge(ForgeCommand::Issue(Box::new(IssueOptions {
                    issue,
                    stage,
                    post: true,
                    handover,
                    onto: base,
                    run,
                    ..IssueOptions::default()
                })))
                .await
            }
            Job::IssueNew => {
                let (title, body) =
                    run.request.trim().split_once('\n').unwrap_or((&run.request, ""));
                on_forge(ForgeCommand::NewIssue(NewIssue {
                    title: title.to_owned(),
                    body: body.trim().to_owned(),
                    attachments: run.attachments.clone(),
                    labels: Vec::new(),
                }))
                .await
            }
            Job::Pr => {
                on_forge(ForgeCommand::Pr(Box::new(PrOptions {
                    target,
                    issue: cited,
                    dry_run,
                    run,
                    ..PrOptions::default()
                })))
                .await
            }
        }
    }
}
