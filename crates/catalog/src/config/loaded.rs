//! Merging: the project's configuration overrides other tools', and that the user's.

use std::path::{Path, PathBuf};

use tribunal_core::{Error, Result};

use super::{AgentSettings, Config, file, set};
use crate::input::read_file;
use crate::keys::{Remarks, Source, Unsupported};
use crate::places::Places;

/// The merged configuration, and where it came from.
#[derive(Debug, Default)]
pub struct Loaded {
    pub config: Config,
    pub user_file: Option<PathBuf>,
    pub project_file: Option<PathBuf>,
    /// The folder that holds `.tribunal`, if that file gave the gates. They run there.
    pub gates_dir: Option<PathBuf>,
    pub setup_dir: Option<PathBuf>,
    pub remarks: Remarks,
    /// Other tools' configuration files that were read.
    pub foreign_files: Vec<String>,
    /// Lowest first. Only the catalog can tell which names mean one role.
    pub(crate) role_settings: Vec<RoleSetting>,
    /// Lines for the `project` rule.
    pub(crate) project_facts: Vec<String>,
    /// The budget in the user's own file.
    users_budget: Option<f64>,
}

#[derive(Debug)]
pub(crate) struct RoleSetting {
    pub role: String,
    pub settings: AgentSettings,
    pub is_foreign: bool,
    file: String,
    line: Option<usize>,
}

impl RoleSetting {
    pub fn place(&self) -> String {
        Source { name: &self.file, text: "", is_foreign: false }.place(self.line)
    }

    pub fn as_unsupported(&self, unknown: &Error) -> Unsupported {
        let question = unknown.hint.as_deref().filter(|hint| hint.ends_with('?'));
        let nearest = question.and_then(|hint| hint.split('`').nth(1));
        Unsupported {
            file: self.file.clone(),
            line: self.line,
            key: format!("agents.{}", self.role),
            nearest: nearest.map(str::to_owned),
        }
    }
}

impl Loaded {
    pub(super) fn of_user(places: &Places) -> Result<Self> {
        let (mut loaded, file) = (Self::default(), &places.user_config);
        if places.has_user_layer && file.exists() {
            let (name, text) = (&file.display().to_string(), &read_file(file)?);
            let source = Source { name, text, is_foreign: false };
            let mut config = file::parse(&source)?;
            config.anchor_paths(places.user_folder());
            loaded.config.backends = std::mem::take(&mut config.backends);
            loaded.config.sandbox = config.sandbox.take();
            loaded.config.workers = config.workers.take();
            loaded.config.hooks = std::mem::take(&mut config.hooks);
            loaded.config.mcp_servers = std::mem::take(&mut config.mcp_servers);
            (loaded.config.notify, loaded.config.desktop_notifications) =
                (config.notify.take(), config.desktop_notifications);
            loaded.overlay(config, &source);
            loaded.users_budget = loaded.config.limits.budget_usd.map(|it| it.0);
            loaded.user_file = Some(file.clone());
        }
        Ok(loaded)
    }

    pub(super) fn add_project(&mut self, places: &Places, text: &str, file: PathBuf) -> Result<()> {
        let source = Source { name: &file.display().to_string(), text, is_foreign: false };
        let mut project = file::parse(&source)?;
        let for_the_user = [
            ("[backends]", !project.backends.is_empty()),
            ("[sandbox]", project.sandbox.is_some()),
            ("[workers]", project.workers.is_some()),
            ("[[hooks]]", !project.hooks.is_empty()),
            ("[mcp_servers]", !project.mcp_servers.is_empty()),
            ("notify", project.notify.is_some()),
            ("desktop_notifications", project.desktop_notifications.is_some()),
        ];
        for (table, _) in for_the_user.into_iter().filter(|(_, is_set)| *is_set) {
            let (file, users) = (source.name, places.user_config.display());
            self.remarks.warnings.push(format!("{table} in {file} is ignored, since a repository must not choose it; move it to {users}"));
        }
        let agents = project.agents.iter_mut();
        for role in agents.filter_map(|(role, agent)| agent.mcp_servers.take().map(|_| role)) {
            self.remarks.warnings.push(format!("agents.{role}.mcp_servers in {} is ignored, since a repository must not hand out your servers; move it to {}", source.name, places.user_config.display()));
        }
        let home = file.ancestors().nth(2).map(Path::to_owned);
        project.anchor_paths(home.as_deref().unwrap_or(&file));
        self.gates_dir = home.clone().filter(|_| project.gates.is_some());
        self.setup_dir = home.filter(|_| project.setup.is_some());
        self.overlay(project, &source);
        self.project_file = Some(file);
        Ok(())
    }

    /// Takes all but what only the user may set.
    pub(crate) fn overlay(&mut self, over: Config, source: &Source) {
        let Config {
            backend,
            fallback,
            setup,
            language,
            primary_agent,
            packs,
            limits,
            auto,
            review,
            meetings,
            tournament,
            agents,
            tiers,
            gates,
            coverage,
            secrets,
            tests,
            sync,
            backends: _,
            sandbox: _,
            workers: _,
            hooks: _,
            notify: _,
            desktop_notifications: _,
            mcp_servers: _,
        } = over;
        if let (Some(users), Some(raised)) = (self.users_budget, limits.budget_usd)
            && raised.0 > users
        {
            self.remarks.warnings.push(format!("{} raises your budget from ${users} to ${}; --budget-usd or TRIBUNAL_BUDGET_USD has the last word", source.name, raised.0));
        }
        let config = &mut self.config;
        set(&mut config.coverage.min, coverage.min);
        set(&mut config.secrets.allow, secrets.allow);
        set(&mut config.backend, backend);
        set(&mut config.fallback, fallback);
        set(&mut config.setup, setup);
        set(&mut config.language, language);
        set(&mut config.primary_agent, primary_agent);
        set(&mut config.gates, gates);
        set(&mut config.tests, tests);
        set(&mut config.sync.targets, sync.targets);
        set(&mut config.auto.max_iterations, auto.max_iterations);
        config.limits.overlay(limits);
        config.review.overlay(review);
        config.meetings.overlay(meetings);
        config.tournament.overlay(tournament);
        config.packs.extend(packs);
        for (backend, models) in tiers {
            config.tiers.entry(backend).or_default().extend(models);
        }
        for (role, settings) in agents {
            config.agents.entry(role.clone()).or_default().overlay(settings.clone());
            let line = source.line_of(&["agents", &role]);
            let (file, is_foreign) = (source.name.to_owned(), source.is_foreign);
            self.role_settings.push(RoleSetting { role, settings, is_foreign, file, line });
        }
    }
}
