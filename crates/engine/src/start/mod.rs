//! Starting a run: everything that will judge it is fixed here.

pub mod any;
pub mod assign_roles;
pub mod attach;
pub mod base_settings;
pub mod build;
pub mod debate;
pub(crate) mod follow_up;
pub mod review;

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use tribunal_catalog::Project;
use tribunal_catalog::config::Judges;
use tribunal_catalog::entries::{Kind, Role};
use tribunal_catalog::new::NewEntry;
use tribunal_core::budget::Limits;
use tribunal_core::event::EventKind;
use tribunal_core::gate::Checks;
use tribunal_core::ids::Revision;
use tribunal_core::run::{Effort, RunSpec, Workflow};
use tribunal_core::{Error, MIB, Result, RunId};
use tribunal_git::Repo;
use tribunal_journal::NewRun;
use tribunal_process::lock::Lock;
use tribunal_process::secrets::Secrets;
use tribunal_workflows::draft::DRAFTER;
use tribunal_workflows::tournament::JUDGE;

use crate::engine::refuse_recursion;
use crate::own::Opening;
use crate::settings::spec_without_model;
use crate::start::assign_roles::RoleAssigner;
use crate::workers::StepLocation;
use crate::{Engine, Overrides, Report, Session, settings};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunOptions {
    pub request: String,
    /// The run that it goes on from; empty for the newest.
    pub follows: Option<String>,
    /// Paths.
    pub attachments: Vec<String>,
    pub effort: Effort,
    pub backend: Option<String>,
    /// Commands that replace the gates.
    pub checks: Vec<String>,
    pub include_dirty: bool,
    /// Keeps the steps here, though workers are configured.
    pub local: bool,
    pub probe: bool,
    pub yes: bool,
    pub allow_unverified: bool,
    pub tournament: bool,
    pub judges: Option<Judges>,
    pub meeting_rounds: Option<NonZeroU32>,
    pub overrides: Overrides,
}

/// What a new run is specified from.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub engine: &'a Engine,
    pub project: &'a Project,
    pub repo: &'a Repo,
}

/// A run that is ready to be recorded.
pub(crate) struct Start {
    pub spec: RunSpec,
    pub limits: Limits,
    pub notices: Vec<String>,
}

impl Engine {
    /// Has a turn write a role or a skill. `options.request` describes it.
    pub async fn draft(
        &self,
        entry: &NewEntry,
        options: &RunOptions,
        session: &Session,
    ) -> Result<Report> {
        if !matches!(entry.kind, Kind::Role | Kind::Skill) {
            return Err(Error::usage("only a role or a skill can be drafted")
                .hint("give the text with --content or --from"));
        }
        NewEntry { content: "A draft.".to_owned(), ..entry.clone() }
            .try_out(&self.places, &self.dir)?;
        self.start(session, async |origin| {
            let drafter = origin.project.catalog.role(DRAFTER)?;
            if !drafter.is_enabled() {
                return Err(Error::usage(format!("the {DRAFTER} is disabled"))
                    .hint("enable it, or give the text with --content"));
            }
            let mut start = origin
                .specify(options, &options.request, &[drafter], origin.repo.head().await?)
                .await?;
            start.spec.workflow = Workflow::Draft(serde_json::json!(entry));
            Ok(start)
        })
        .await
    }

    pub(crate) async fn start(
        &self,
        session: &Session,
        specify: impl AsyncFnOnce(Origin) -> Result<Start>,
    ) -> Result<Report> {
        self.start_in(Repo::discover(&self.dir).await?, session, specify).await
    }

    pub(crate) async fn start_in(
        &self,
        repo: Repo,
        session: &Session,
        specify: impl AsyncFnOnce(Origin) -> Result<Start>,
    ) -> Result<Report> {
        refuse_recursion()?;
        let project = Project::load(&self.places, &self.dir)?;
        let origin = Origin { engine: self, project: &project, repo: &session.origin(&repo) };
        let mut start = specify(origin).await.map_err(Error::into_usage)?;
        self.seal(&mut start, &project)?;
        drop(project);
        self.launch(repo, start, session).await
    }

    /// Fixes the run's roles, skills and rules, unless they are.
    pub(crate) fn seal(&self, start: &mut Start, project: &Project) -> Result<()> {
        if start.spec.catalog.is_some() {
            return Ok(());
        }
        let mut catalog = serde_json::json!(project.catalog);
        Secrets::of_this_process().redact_json(&mut catalog);
        start.spec.catalog = Some(self.journal.keep_catalog(&catalog)?);
        Ok(())
    }

    pub(crate) async fn launch(
        &self,
        repo: Repo,
        start: Start,
        session: &Session,
    ) -> Result<Report> {
        let Start { spec, limits, notices } = start;
        let (id, lock) =
            self.create(&repo, &spec, &limits, session.slot.as_ref().map(|slot| slot.item))?;
        if session.detach {
            for text in notices {
                (session.reporter)(&self.journal.append_event(&id, EventKind::Notice { text })?);
            }
            return self.detach(&id, lock).await;
        }
        self.own(self.record(&id)?, repo, lock, Opening::New { notices }, session).await
    }

    /// Locked before it is recorded, so that nobody sees a run without an owner.
    pub(crate) fn create(
        &self,
        repo: &Repo,
        spec: &RunSpec,
        limits: &Limits,
        item: Option<i64>,
    ) -> Result<(RunId, Lock)> {
        // Without characters that look alike. Ids grow when the short ones get crowded.
        const LETTERS: &[u8] = b"23456789abcdefghjkmnpqrstuvwxyz";
        for length in (4..12).flat_map(|length| [length; 3]) {
            let id = RunId::new(String::from_iter(
                (0..length).map(|_| char::from(LETTERS[fastrand::usize(..LETTERS.len())])),
            ));
            if let Some(lock) = Lock::try_take(&self.owner_lock(&id))?
                && self.journal.create_run(&NewRun {
                    id: &id,
                    project: &repo.project(),
                    root: repo.root(),
                    spec,
                    limits,
                    item,
                })?
            {
                return Ok((id, lock));
            }
        }
        Err(Error::failed("could not find a free id for the run"))
    }
}

impl Origin<'_> {
    /// What every workflow needs. The first of `roles` does the work.
    pub async fn specify(
        &self,
        options: &RunOptions,
        given: &str,
        roles: &[&Role],
        base: Revision,
    ) -> Result<Start> {
        self.specify_at(StepLocation::Here(None), options, given, roles, base).await
    }

    pub async fn specify_at(
        &self,
        location: StepLocation,
        options: &RunOptions,
        given: &str,
        roles: &[&Role],
        base: Revision,
    ) -> Result<Start> {
        let Self { project, repo, .. } = self;
        tribunal_steps::learn_secrets(repo).await?;
        let (request, config) = (checked_request(given)?, &project.loaded.config);
        let (workers, why_here) = match location {
            StepLocation::Here(why) => (None, why),
            StepLocation::Workers(remote) => (Some(remote), None),
        };
        let assigner = RoleAssigner { config, is_here: workers.is_none() };
        let (base_branch, recent_subjects, _) = tokio::try_join!(
            repo.branch(),
            repo.recent_subjects(&base.commit),
            tribunal_git::version()
        )?;
        let mut assignments = assigner.assignments(roles, options.backend.as_deref())?;
        let other_backend = match options.backend {
            Some(_) => None,
            None => assigner.judge_apart(&mut assignments, roles).await,
        };
        for assignment in assignments.iter().filter(|_| assigner.is_here) {
            assignment.mcp_servers.iter().try_for_each(|server| {
                tribunal_agents::require_known(server, &assignment.backend)
            })?;
        }
        let vendors = assignments.iter().filter(|assignment| assignment.role == JUDGE).count();
        let mut debate = config.debate(options.judges, vendors);
        debate.always_contest = options.tournament;
        debate.meeting_rounds =
            options.meeting_rounds.map_or(debate.meeting_rounds, NonZeroU32::get);
        let mut notices = project.loaded.remarks.warnings.clone();
        notices.extend(why_here.map(|why| format!("the steps run here, since {why}")));
        if request != given.trim() {
            notices.push("the request held a key from your environment; the agent gets the variable's name instead".to_owned());
        }
        for (role, assignment) in roles.iter().take(3).filter_map(|role| {
            Some((role, assignments.iter().find(|assignment| assignment.role == role.name())?))
        }) {
            let (name, source) = (role.name(), &role.about.source);
            notices.extend(
                (!role.about.is_built_in()).then(|| format!("the {name} follows {source}")),
            );
            let is_unbounded = role.settings.max_turns.is_some()
                && !tribunal_agents::capabilities(&assignment.backend).takes_max_turns;
            notices.extend(is_unbounded.then(|| {
                format!(
                    "{} has no max_turns, so only time bounds a turn of the {name}",
                    assignment.backend.name
                )
            }));
        }
        let spec = RunSpec {
            attachments: self.engine.keep_attachments(&options.attachments)?,
            dismissals: self.engine.journal.dismissals(&repo.project())?,
            recent_subjects,
            base_branch,
            subfolder: repo.subfolder().to_string(),
            worker: roles.first().map_or("", |role| role.name()).to_owned(),
            assignments,
            other_backend,
            deny_rules: tribunal_agents::deny_rules(repo.root()),
            checks: Checks {
                key_variables: config.key_variables(),
                passed_variables: config.passed_variables(),
                ..Checks::default()
            },
            outside_reviewers: settings::outside_reviewers(
                &[],
                config.review.outside.as_deref().unwrap_or_default(),
            )?,
            standards: config.standards(options.probe),
            debate,
            workers,
            yes: options.yes,
            allow_unverified: options.allow_unverified,
            ..spec_without_model(request, base, Checks::default(), config)?
        };
        Ok(Start { spec, limits: options.overrides.applied_to(config.limits()), notices })
    }
}

pub(crate) fn checked_request(request: &str) -> Result<String> {
    if request.len() > MIB {
        return Err(Error::usage("the request is over the limit of 1 MiB")
            .hint("put the details in a file of the repository"));
    }
    if request.trim().is_empty() {
        return Err(Error::usage("the request is empty")
            .hint("say what to do: tribunal run \"fix the rounding bug\""));
    }
    Ok(Secrets::of_this_process().redact(request.trim()))
}
