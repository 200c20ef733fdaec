//! `doctor`: everything that a run needs, checked without paying for a turn unless that is asked for.

mod live;

use std::path::Path;

use futures_util::future::join_all;
use serde::Serialize;
use tribunal_catalog::config::Loaded;
use tribunal_catalog::entries::ModeName;
use tribunal_catalog::places::Places;
use tribunal_catalog::route::Router;
use tribunal_catalog::{Catalog, Project};
use tribunal_core::backend::Backend;
use tribunal_core::{Error, Result, RunId};
use tribunal_git::Repo;
use tribunal_process::Stop;
use tribunal_runtime::declared::declared;
use tribunal_steps::{BaseSetup, Executor, GateRequest, Local, Obstacle, Watch};
use tribunal_verify::recipe::{Attempt, completed};
use tribunal_workflows::REVIEWER;

use crate::start::assign_roles::RoleAssigner;
use crate::{Engine, Session, settings, workers};

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    pub subject: String,
    pub health: Health,
    pub detail: String,
    pub fix: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    Warning,
    /// A run would not start.
    Problem,
}

impl Diagnosis {
    fn of(subject: &str, finding: Result<String>) -> Self {
        match finding {
            Ok(detail) => {
                Self { subject: subject.to_owned(), health: Health::Ok, detail, fix: None }
            }
            Err(error) => Self {
                subject: subject.to_owned(),
                health: Health::Problem,
                detail: error.message,
                fix: error.hint,
            },
        }
    }

    fn warning(subject: &str, error: Error) -> Self {
        Self { health: Health::Warning, ..Self::of(subject, Err(error)) }
    }
}

/// With `live`, each backend or the one that is named also fixes a small bug.
pub async fn doctor(
    places: &Places,
    dir: &Path,
    backend: Option<&str>,
    live: Option<&Session>,
) -> Vec<Diagnosis> {
    let state = Engine::open(places.clone(), dir).map(|_| places.state.display().to_string());
    let mut found =
        vec![Diagnosis::of("git", tribunal_git::version().await), Diagnosis::of("state", state)];
    let read = Project::load(places, dir);
    found.push(Diagnosis::of(
        "config",
        read.as_ref().map(|read| config_files(&read.loaded)).map_err(Clone::clone),
    ));
    let (loaded, catalog) =
        read.map_or_else(|_| (Loaded::default(), None), |read| (read.loaded, Some(read.catalog)));
    let remarks =
        loaded.remarks.warnings.iter().cloned().chain(loaded.remarks.unsupported_by_file());
    found.extend(remarks.map(|remark| Diagnosis::warning("config", Error::usage(remark))));
    found.push(match settings::sandbox(&loaded.config).transpose() {
        Some(sandbox) => Diagnosis::of(
            "sandbox",
            sandbox.map(|it| in_force(&it, &loaded.config.passed_variables())),
        ),
        None => {
            let none =
                Error::usage("none, so agents and gates can read and write wherever you can");
            Diagnosis::warning(
                "sandbox",
                none.hint("it needs Linux 5.19 or macOS, and [sandbox] mode not \"off\""),
            )
        }
    });
    found.extend(join_all(settings::installed(&loaded.config).iter().map(agent)).await);
    if let Some(settings) = loaded.config.workers.as_ref().filter(|it| it.remote.is_some()) {
        found.push(Diagnosis::of("workers", workers::check(settings).await));
    }
    if let Some(session) = live {
        let backends = backend.map_or(settings::installed(&loaded.config), |name| {
            Vec::from_iter(loaded.config.backend(name))
        });
        found.extend(live::try_all(&backends, places, &loaded, session).await);
    }
    if let Some(catalog) = catalog {
        found.push(Diagnosis::of("roles", roles(&loaded, &catalog, backend, dir).await));
    }
    match project(places, dir, &loaded).await {
        Ok(diagnoses) => found.extend(diagnoses),
        Err(error) => found.push(Diagnosis::of("repository", Err(error))),
    }
    found
}

fn config_files(loaded: &Loaded) -> String {
    let files: Vec<String> = [&loaded.user_file, &loaded.project_file]
        .into_iter()
        .flatten()
        .map(|file| file.display().to_string())
        .chain(loaded.foreign_files.clone())
        .collect();
    if files.is_empty() { "none, and none is needed".to_owned() } else { files.join(", ") }
}

/// Those that take turns in every run, and those that name a backend of their own.
async fn roles(
    loaded: &Loaded,
    catalog: &Catalog,
    chosen: Option<&str>,
    dir: &Path,
) -> Result<String> {
    let mut roles = vec![
        Router::new(catalog, "", &[]).lead(ModeName::Act, None, dir)?.role,
        catalog.role(REVIEWER)?,
    ];
    roles.extend(
        catalog
            .roles
            .iter()
            .filter(|role| role.settings.backend.is_some() && role.extends.is_none()),
    );
    let is_here = loaded.config.workers.as_ref().is_none_or(|it| it.remote.is_none());
    let assigner = RoleAssigner { config: &loaded.config, is_here };
    let mut assignments = assigner.assignments(&roles, chosen)?;
    if chosen.is_none() {
        assigner.judge_apart(&mut assignments, &roles[..2]).await;
    }
    Ok(assignments
        .iter()
        .map(|assignment| format!("{}: {}", assignment.role, assignment.backend.name))
        .collect::<Vec<_>>()
        .join(", "))
}

async fn agent(backend: &Backend) -> Diagnosis {
    match tokio::join!(tribunal_agents::version(backend), tribunal_agents::login(backend)) {
        (Ok(version), login) => {
            let what = version
                .or(backend.model.clone().filter(|_| backend.api.is_some()))
                .unwrap_or_else(|| backend.command.join(" "));
            if login.missing {
                Diagnosis::warning(
                    &backend.name,
                    Error::usage(format!("{what}, with no login"))
                        .hint(tribunal_agents::login_hint(backend)),
                )
            } else {
                Diagnosis::of(&backend.name, Ok(format!("{what}, paid by {}", login.payer)))
            }
        }
        (Err(error), _) => Diagnosis::of(&backend.name, Err(error)),
    }
}

fn in_force(sandbox: &tribunal_core::run::Sandbox, variables: &[String]) -> String {
    use tribunal_process::sandbox::{gaps, has_namespaces};
    let means = if has_namespaces() { " with namespaces" } else { "" };
    let mut parts =
        vec![format!("{}{means}: your files, logins and sockets are closed", sandbox.name)];
    let network =
        if sandbox.only_loopback { "agents' and set-ups' network" } else { "the network" };
    parts.push(format!("not stopped: {}", [vec![network], gaps()].concat().join("; ")));
    let opened = [&sandbox.readable[..], &sandbox.writable, variables].concat();
    parts.extend((!opened.is_empty()).then(|| format!("opened by you: {}", opened.join(", "))));
    parts.join("\n")
}

async fn project(places: &Places, dir: &Path, loaded: &Loaded) -> Result<Vec<Diagnosis>> {
    let repo = Repo::discover(dir).await?;
    let revision = repo.head().await?;
    let mut found = vec![Diagnosis::of("repository", Ok(repo.root().display().to_string()))];
    if !repo.knows_user().await? {
        let anonymous = Error::usage("git does not know you, so commits will be by Tribunal");
        found.push(Diagnosis::warning(
            "identity",
            anonymous.hint("set user.name and user.email with `git config --global`"),
        ));
    }
    let given = settings::checks(loaded, &[], &repo, &revision.tree).await?;
    let mut request = GateRequest {
        then: None,
        base: None,
        run: RunId::new("doctor"),
        step: std::process::id().to_string(),
        revision,
        checks: given.clone(),
        focus: Default::default(),
        sandbox: settings::sandbox(&loaded.config).unwrap_or_default(),
    };
    let (local, mut declared) = (
        Local::new(&repo, &places.state)?,
        declared(&repo, &request.revision.tree).await?.for_sandbox(request.sandbox.is_some()),
    );
    // As a run would search, but without running the tests.
    let (tried, obstacles) = loop {
        request.base = BaseSetup::of(&request.revision, &request.checks);
        let obstacles =
            local.obstacles(&request, &Watch { stop: &Stop::default(), activity: &drop }).await?;
        let tried = Attempt::after(request.checks.clone(), obstacles.clone());
        if !given.untried || !declared.move_on(&tried.failures()) {
            break (tried, obstacles);
        }
        request.checks = completed(&given, declared.checks());
    };
    tribunal_git::remove(
        &tribunal_steps::Logs::under(&places.state).of_step(&request.run, &request.step),
    )?;
    let checks = &tried.checks;
    if !checks.has_tests() {
        let none = Error::usage("no test command was found, so no run can end verified");
        found.push(Diagnosis::warning(
            "gates",
            none.hint("add [[gates]] to .tribunal/config.toml, or pass --check"),
        ));
    }
    let commands: Vec<String> =
        checks.gates.iter().map(|gate| format!("{} (`{}`)", gate.name, gate.command)).collect();
    if tried.faults.is_empty() && !commands.is_empty() {
        found.push(Diagnosis::of("gates", Ok(commands.join(", "))));
    }
    for Obstacle { gates, error, .. } in obstacles {
        let is_left_out =
            !gates.is_empty() && !checks.gates.iter().any(|gate| gates.contains(&gate.name));
        found.push(if is_left_out {
            Diagnosis::warning("gates", error)
        } else {
            Diagnosis::of("gates", Err(error))
        });
    }
    Ok(found)
}
