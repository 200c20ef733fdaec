//! Starting a review of the user's own change.

use std::num::NonZeroU32;
use std::path::Path;

use tribunal_catalog::Project;
use tribunal_catalog::entries::{ModeName, Serves};
use tribunal_catalog::route::Router;
use tribunal_core::Result;
use tribunal_core::finding::{Ledger, Severity};
use tribunal_core::ids::Revision;
use tribunal_core::review::ReviewSpec;
use tribunal_core::run::{Effort, Workflow};
use tribunal_git::{Repo, Scope, Span};

use crate::start::Start;
use crate::{Engine, Report, RunOptions, Session, settings};
use tribunal_workflows::REVIEWER;

const MAX_FILES: u32 = 100;
const MAX_PASSES: u32 = 5;

#[derive(Debug, Clone)]
pub struct ReviewOptions {
    pub scope: Scope,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub max_files: Option<NonZeroU32>,
    pub effort: Effort,
    pub fix: bool,
    pub fail_on: Option<Severity>,
    /// Commands that join the panel.
    pub outside: Vec<String>,
    /// Its request, if any, says what the change is for. `max_iterations` bounds the passes.
    pub run: RunOptions,
}

impl Default for ReviewOptions {
    fn default() -> Self {
        Self {
            scope: Scope::default(),
            include: Vec::new(),
            exclude: Vec::new(),
            max_files: None,
            effort: Effort::Standard,
            fix: false,
            fail_on: Some(Severity::High),
            outside: Vec::new(),
            run: RunOptions::default(),
        }
    }
}

impl Engine {
    pub async fn review(&self, options: &ReviewOptions, session: &Session) -> Result<Report> {
        self.start(session, async |project, repo| self.specify_review(options, project, repo).await)
            .await
    }

    pub(crate) async fn specify_review(
        &self,
        options: &ReviewOptions,
        project: &Project,
        repo: &Repo,
    ) -> Result<Start> {
        let head = repo.head_or_nothing().await?;
        let span = repo.span(&options.scope, &head).await?;
        let sees_working_files =
            !matches!(options.scope, Scope::Staged | Scope::Committed | Scope::LastCommits(_));
        let work = if options.fix && !sees_working_files {
            repo.snapshot(&head).await?
        } else {
            span.subject.clone()
        };
        self.specify_review_of(options, project, repo, span, work).await
    }

    /// Fixes start from `work`.
    pub(crate) async fn specify_review_of(
        &self,
        options: &ReviewOptions,
        project: &Project,
        repo: &Repo,
        span: Span,
        work: Revision,
    ) -> Result<Start> {
        let (catalog, settings) = (&project.catalog, &project.loaded.config.review);
        let has_request = !options.run.request.trim().is_empty();
        let request = if has_request {
            options.run.request.clone()
        } else {
            format!("review {}", span.in_words)
        };

        let router = Router::new(catalog, &options.run.request, &[]);
        let mut roles = Vec::new();
        if options.fix {
            roles.push(router.lead(ModeName::Act, None, &self.dir)?.role);
        }
        roles.push(catalog.role(REVIEWER)?);
        roles
            .extend(router.serving(Serves::Specialist).filter(|_| options.effort != Effort::Quick));

        let mut start = self.specify(&options.run, &request, project, &roles, repo, work).await?;
        let spec = &mut start.spec;
        spec.outside_reviewers.extend(settings::outside_reviewers(&options.outside, &[])?);
        if options.fix || !spec.outside_reviewers.is_empty() {
            spec.checks =
                settings::checks(&project.loaded, &options.run.checks, repo, &spec.base.tree)
                    .await?;
            spec.checks.gates.retain(|_| options.fix);
            spec.checks.untried &= options.fix;
        }
        if options.fix && !spec.checks.has_tests() {
            start.notices.push(
                "no test command was found, so no test will check the fixes; name one with --check"
                    .to_owned(),
            );
        }
        start.notices.extend(span.notice);
        start.limits.max_iterations = options
            .run
            .overrides
            .max_iterations
            .or(settings.max_passes)
            .map_or(MAX_PASSES, Into::into);
        let from_the_root = |patterns: &[String]| {
            let inner = |pattern: &String| {
                Path::new(pattern)
                    .strip_prefix(repo.root())
                    .map_or(pattern.clone(), |inner| format!("./{}", inner.display()))
            };
            patterns.iter().map(inner).collect()
        };
        spec.effort = options.effort;
        spec.workflow = Workflow::Review(Box::new(ReviewSpec {
            scope: options.scope.name().to_owned(),
            scope_in_words: span.in_words,
            ledger: self.ids_so_far(repo, &span.base)?,
            base: span.base,
            subject: span.subject,
            include: from_the_root(&options.include),
            exclude: from_the_root(&options.exclude),
            max_files: options.max_files.or(settings.max_files).map_or(MAX_FILES, Into::into),
            fix: options.fix,
            fail_on: options.fail_on,
            has_request,
        }));
        Ok(start)
    }

    /// So that a loop of separate reviews can follow a finding by its id.
    fn ids_so_far(&self, repo: &Repo, base: &Revision) -> Result<Ledger> {
        let runs = self.journal.runs(Some(&repo.project()), 50)?;
        let last = runs.iter().find(|run| {
            run.outcome.is_final() && run.spec.review().is_some_and(|review| review.base == *base)
        });
        Ok(last.map(|run| Ledger::after(&run.progress.evidence.findings)).unwrap_or_default())
    }
}
