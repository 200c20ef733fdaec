//! Starting a run: everything that will judge it is fixed here.

use tribunal_catalog::Project;
use tribunal_catalog::entries::{Kind, ModeName, Role, Saved};
use tribunal_catalog::new::NewEntry;
use tribunal_catalog::route::{Router, split_keyword};
use tribunal_core::budget::Limits;
use tribunal_core::gate::{Checks, Gate, GateKind};
use tribunal_core::ids::Revision;
use tribunal_core::plan::Plan;
use tribunal_core::run::{Effort, Outcome, RunSpec, Workflow};
use tribunal_core::text::{count, list};
use tribunal_core::turn::BackendKind;
use tribunal_core::{Error, MIB, Result, RunId};
use tribunal_git::Repo;
use tribunal_journal::NewRun;
use tribunal_process::lock::Lock;
use tribunal_process::secrets::Secrets;

use super::own::{Opening, refuse_recursion};
use super::{Engine, Overrides, Report, ReviewOptions, Session, setup};
use crate::workflows::draft::DRAFTER;
use crate::workflows::planning::PLAN;
use crate::workflows::review::REVIEWER;

const NO_TESTS: &str =
    "no test command was found; unless the change brings tests, name one with --check";

#[derive(Debug, Clone, Default)]
pub struct RunOptions {
    pub request: String,
    pub effort: Effort,
    pub backend: Option<String>,
    /// Commands that replace the gates.
    pub checks: Vec<String>,
    pub include_dirty: bool,
    pub probe: bool,
    pub yes: bool,
    pub allow_unverified: bool,
    pub overrides: Overrides,
}

/// The plan that `act` builds.
pub enum PlanSource {
    /// By id; nothing means the newest run that made only a plan.
    Run(Option<String>),
    Markdown(String),
}

/// A run that is ready to be recorded.
pub(super) struct Start {
    pub spec: RunSpec,
    pub limits: Limits,
    pub notices: Vec<String>,
}

impl Engine {
    /// Starts a run, and owns it until it ends or pauses.
    pub async fn run(&self, options: &RunOptions, session: &Session) -> Result<Report> {
        self.start(session, async |project, repo| self.specify_run(options, project, repo).await)
            .await
    }

    /// Plans, and stops there.
    pub async fn plan(&self, options: &RunOptions, session: &Session) -> Result<Report> {
        self.start(session, async |project, repo| self.specify_plan(options, project, repo).await)
            .await
    }

    /// Builds a plan. To hand it in is to approve it.
    pub async fn act(
        &self,
        source: &PlanSource,
        options: &RunOptions,
        session: &Session,
    ) -> Result<Report> {
        let mut options = options.clone();
        let (plan, request, effort) = match source {
            PlanSource::Markdown(text) => {
                let plan = Plan::from_markdown(&Secrets::of_this_process().redact(text));
                let plan = plan.map_err(|fault| {
                    Error::usage(fault)
                        .hint("give each task a heading such as `## Task a: what to do`")
                })?;
                (
                    plan,
                    text.trim_start_matches(['#', ' ', '\n'])
                        .trim_start_matches("Plan:")
                        .trim_start_matches("Plan\n")
                        .to_owned(),
                    Effort::Standard,
                )
            }
            PlanSource::Run(name) => self.plan_of(name.as_deref(), &mut options).await?,
        };
        let options = RunOptions {
            request,
            effort: if options.effort == Effort::Auto { effort } else { options.effort },
            ..options.clone()
        };
        self.start(session, async |project, repo| {
            let mut start =
                self.specify_build(&options, &options.request, project, repo, true).await?;
            start.spec.workflow = Workflow::Act(Box::new(plan));
            Ok(start)
        })
        .await
    }

    /// What the plan was made with carries over into `options`.
    async fn plan_of(
        &self,
        name: Option<&str>,
        options: &mut RunOptions,
    ) -> Result<(Plan, String, Effort)> {
        let record = match name {
            Some(_) => self.find(name).await?,
            None => {
                let runs =
                    self.journal.runs(Some(&Repo::discover(&self.dir).await?.project()), 100)?;
                let none = || {
                    Error::usage("this repository has no plan yet")
                        .hint("make one with `tribunal plan`, or give one with --plan")
                };
                runs.into_iter().find(|run| run.spec.workflow == Workflow::Plan).ok_or_else(none)?
            }
        };
        let given = record
            .spec
            .checks
            .gates
            .iter()
            .filter(|gate| gate.name == "check" || gate.name.starts_with("check "));
        if options.checks.is_empty() && given.clone().count() == record.spec.checks.gates.len() {
            options.checks = given.map(|gate| gate.command.clone()).collect();
        }
        options.include_dirty |= record.spec.includes_dirty;
        let (id, is_here) =
            (&record.id, Repo::discover(&self.dir).await?.project() == record.project);
        match self
            .journal
            .choice(id, PLAN)?
            .filter(|_| record.outcome == Outcome::Planned && is_here)
        {
            Some(plan) => Ok((
                plan,
                self.journal.choice(id, "request")?.unwrap_or(record.spec.request),
                record.progress.effort.unwrap_or(record.spec.effort),
            )),
            None => Err(Error::usage(format!("run {id} is no finished plan of this repository"))
                .hint(format!("`tribunal show {id}` says what it needs"))),
        }
    }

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
        self.start(session, async |project, repo| {
            let drafter = project.catalog.role(DRAFTER)?;
            if !drafter.is_enabled() {
                return Err(Error::usage(format!("the {DRAFTER} is disabled"))
                    .hint("enable it, or give the text with --content"));
            }
            let mut start = self
                .specify(options, &options.request, project, &[drafter], repo, repo.head().await?)
                .await?;
            start.spec.workflow = Workflow::Draft(serde_json::json!(entry));
            Ok(start)
        })
        .await
    }

    pub(super) async fn start(
        &self,
        session: &Session,
        specify: impl AsyncFnOnce(&Project, &Repo) -> Result<Start>,
    ) -> Result<Report> {
        refuse_recursion()?;
        let (repo, project) =
            (Repo::discover(&self.dir).await?, Project::load(&self.places, &self.dir)?);
        let Start { mut spec, limits, notices } =
            specify(&project, &repo).await.map_err(Error::into_usage)?;
        let mut catalog = serde_json::json!(project.catalog);
        Secrets::of_this_process().redact_json(&mut catalog);
        spec.catalog = Some(self.journal.keep_catalog(&catalog)?);
        drop((catalog, project));
        let (id, lock) = self.create(&repo, &spec, &limits)?;
        self.own(self.record(&id)?, repo, lock, Opening::New { notices }, session).await
    }

    /// A mode keyword at the start of the request chooses the workflow.
    async fn specify_run(
        &self,
        options: &RunOptions,
        project: &Project,
        repo: &Repo,
    ) -> Result<Start> {
        let saved = project.catalog.saved(&options.request)?;
        let request =
            saved.map_or(options.request.clone(), |(saved, arguments)| saved.with(arguments));
        let (mode, rest) = split_keyword(&project.catalog, &request);
        let rest = RunOptions { request: rest.to_owned(), ..options.clone() };
        let is_loop = saved.is_some_and(|(saved, _)| saved.check.is_some());
        let effort = match (mode, options.effort) {
            (Some(ModeName::Eval), _) => {
                return self
                    .specify_review(
                        &ReviewOptions { run: rest, ..ReviewOptions::default() },
                        project,
                        repo,
                    )
                    .await;
            }
            (Some(ModeName::Plan), _) => return self.specify_plan(&rest, project, repo).await,
            (Some(ModeName::Act), Effort::Auto) => Effort::Quick,
            // A loop has its own cap, and needs no plan.
            (_, Effort::Auto) if is_loop => Effort::Quick,
            (_, effort) => effort,
        };
        // The keyword stays: in "Auto save is broken" it is a word of the request.
        let mut start = self
            .specify_build(
                &RunOptions { effort, ..options.clone() },
                &request,
                project,
                repo,
                effort != Effort::Quick,
            )
            .await?;
        if let Some((Saved { about, check: Some(check), max_iterations: Some(tries), .. }, _)) =
            saved
        {
            let dir = project
                .root
                .strip_prefix(repo.root())
                .unwrap_or("".as_ref())
                .to_string_lossy()
                .into_owned();
            let gate = Gate::new(
                format!("loop {}", about.name),
                GateKind::Test,
                Secrets::of_this_process().to_references(check),
            );
            start.spec.checks.goal = Some(gate.name.clone());
            start.spec.checks.gates.push(Gate { dir, ..gate });
            start.limits.retries = options.overrides.max_iterations.map_or(*tries, Into::into) - 1;
            start.notices.retain(|notice| notice != NO_TESTS);
        }
        Ok(start)
    }

    async fn specify_plan(
        &self,
        options: &RunOptions,
        project: &Project,
        repo: &Repo,
    ) -> Result<Start> {
        let mut start = self.specify_build(options, &options.request, project, repo, true).await?;
        start.spec.workflow = Workflow::Plan;
        Ok(start)
    }

    async fn specify_build(
        &self,
        options: &RunOptions,
        request: &str,
        project: &Project,
        repo: &Repo,
        plans: bool,
    ) -> Result<Start> {
        let (catalog, loaded) = (&project.catalog, &project.loaded);
        let router = Router::new(catalog, request, &[]);
        let mut roles =
            vec![router.lead(ModeName::Act, None, &self.dir)?.role, catalog.role(REVIEWER)?];
        let planner = plans
            .then(|| router.lead(ModeName::Plan, None, &self.dir))
            .transpose()?
            .map(|lead| lead.role);
        roles.extend(planner.into_iter().chain(catalog.roles.iter().filter(|_| plans)));
        let mut start =
            self.specify(options, request, project, &roles, repo, repo.head().await?).await?;
        (start.spec.effort, start.spec.planner) =
            (options.effort, planner.map_or("", Role::name).to_owned());
        let spec = &mut start.spec;
        if options.include_dirty {
            let working = repo.working_tree().await?;
            if working != spec.base.tree {
                spec.base = repo
                    .commit(
                        &working,
                        &spec.base.commit,
                        "Uncommitted edits at the start of a Tribunal run\n",
                    )
                    .await?;
                spec.includes_dirty = true;
            }
        }
        let dirty;
        (spec.checks, dirty) = tokio::try_join!(
            setup::checks(loaded, &options.checks, repo, &spec.base.tree),
            repo.dirty_paths()
        )?;
        if !options.include_dirty && !dirty.is_empty() {
            let paths: Vec<String> = dirty.iter().map(ToString::to_string).collect();
            start.notices.push(format!(
                "left out: {} ({}); --include-dirty takes them in",
                count(paths.len(), "uncommitted change"),
                list(&paths)
            ));
        }
        if !spec.checks.has_tests() {
            start.notices.push(NO_TESTS.to_owned());
        }
        Ok(start)
    }

    /// What every workflow needs. The first of `roles` does the work.
    pub(super) async fn specify(
        &self,
        options: &RunOptions,
        given: &str,
        project: &Project,
        roles: &[&Role],
        repo: &Repo,
        base: Revision,
    ) -> Result<Start> {
        let (request, config) = (checked_request(given)?, &project.loaded.config);
        let (base_branch, recent_subjects, _) = tokio::try_join!(
            repo.branch(),
            repo.recent_subjects(&base.commit),
            tribunal_git::version()
        )?;
        let mut cast = setup::cast(config, roles, options.backend.as_deref())?;
        let other_backend = match options.backend {
            Some(_) => None,
            None => setup::judge_apart(config, &mut cast, roles).await,
        };
        let mut notices = project.loaded.remarks.warnings.clone();
        if request != given.trim() {
            notices.push("the request held a key from your environment; the agent gets the variable's name instead".to_owned());
        }
        for (role, player) in roles
            .iter()
            .take(3)
            .filter_map(|role| Some((role, cast.iter().find(|player| player.role == role.name())?)))
        {
            let (name, source) = (role.name(), &role.about.source);
            notices.extend(
                (!role.about.is_built_in()).then(|| format!("the {name} follows {source}")),
            );
            let is_unbounded =
                role.settings.max_turns.is_some() && player.backend.kind == BackendKind::Codex;
            notices.extend(is_unbounded.then(|| {
                format!("Codex has no max_turns, so only time bounds a turn of the {name}")
            }));
        }
        let spec = RunSpec {
            request,
            workflow: Workflow::Build,
            effort: Effort::Quick,
            includes_dirty: false,
            recent_subjects,
            base,
            base_branch,
            subfolder: repo.subfolder().to_string(),
            worker: roles.first().map_or("", |role| role.name()).to_owned(),
            cast,
            planner: String::new(),
            other_backend,
            catalog: None,
            deny_rules: tribunal_agents::deny_rules(repo.root()),
            checks: Checks::default(),
            outside_reviewers: setup::outside_reviewers(
                &[],
                config.review.outside.as_deref().unwrap_or_default(),
            )?,
            standards: config.standards(options.probe),
            sandbox: setup::sandbox(config)?,
            yes: options.yes,
            allow_unverified: options.allow_unverified,
        };
        Ok(Start { spec, limits: options.overrides.applied_to(config.limits()), notices })
    }

    /// Locked before it is recorded, so that nobody sees a run without an owner.
    fn create(&self, repo: &Repo, spec: &RunSpec, limits: &Limits) -> Result<(RunId, Lock)> {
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
                })?
            {
                return Ok((id, lock));
            }
        }
        Err(Error::failed("could not find a free id for the run"))
    }
}

fn checked_request(request: &str) -> Result<String> {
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
