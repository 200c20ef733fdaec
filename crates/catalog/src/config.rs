//! The configuration: its keys, and how the project's file lies over the user's.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use tribunal_core::budget::Limits;
use tribunal_core::gate::{DEFAULT_TIMEOUT, Gate, GateKind};
use tribunal_core::run::{NamedPaths, Standards};
use tribunal_core::turn::{Backend, BackendKind};
use tribunal_core::{Error, Result, Span};

use crate::input::{read_file, suggest};
use crate::places::Places;
use crate::{config_file, roles};

/// In the order in which they are looked for.
const BUILT_IN: [(&str, BackendKind); 2] =
    [("claude", BackendKind::Claude), ("codex", BackendKind::Codex)];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub backend: Option<String>,
    /// Installs dependencies in a checkout. Empty means nothing; unset means detected.
    pub setup: Option<String>,
    pub limits: LimitSettings,
    pub auto: AutoSettings,
    pub agents: BTreeMap<String, AgentSettings>,
    pub backends: BTreeMap<String, BackendSettings>,
    pub gates: Option<Vec<GateSettings>>,
    pub coverage: CoverageSettings,
    pub secrets: SecretSettings,
    pub tests: Option<NamedPaths>,
    pub sandbox: Option<SandboxSettings>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LimitSettings {
    pub max_turns: Option<NonZeroU32>,
    pub budget_usd: Option<Dollars>,
    pub timeout: Option<Span>,
    pub idle_timeout: Option<Span>,
    pub max_wait: Option<Span>,
    pub jobs: Option<NonZeroU32>,
    pub retries: Option<u32>,
    pub max_diff_lines: Option<u64>,
    pub probe_time: Option<Span>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AutoSettings {
    pub max_iterations: Option<NonZeroU32>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    pub backend: Option<String>,
    pub model: Option<String>,
    pub disabled: Option<bool>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BackendSettings {
    pub kind: Option<BackendKind>,
    pub command: Option<Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GateSettings {
    pub name: String,
    pub command: String,
    pub kind: Option<GateKind>,
    pub timeout: Option<Span>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    pub setup: Option<String>,
    pub teardown: Option<String>,
    #[serde(default)]
    pub exclusive: bool,
    pub report: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CoverageSettings {
    /// Percent of the changed lines.
    pub min: Option<f64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SecretSettings {
    pub allow: Option<Vec<String>>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    pub mode: SandboxMode,
    pub writable: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SandboxMode {
    #[default]
    Auto,
    Required,
    Off,
}

/// A positive, finite amount.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Dollars(pub f64);

/// The merged configuration, and where it came from.
#[derive(Debug, Default)]
pub struct Loaded {
    pub config: Config,
    pub user_file: Option<PathBuf>,
    pub project_file: Option<PathBuf>,
    /// The folder that holds `.tribunal`, if that file gave the gates. They run there.
    pub gates_dir: Option<PathBuf>,
    pub setup_dir: Option<PathBuf>,
    pub warnings: Vec<String>,
}

pub fn load(places: &Places, dir: &Path) -> Result<Loaded> {
    let project = places.project_config(dir).map(|file| read_file(&file).map(|text| (file, text)));
    load_with(places, project.transpose()?)
}

/// With the project's file given as its path and its text, which may come from a commit.
pub fn load_with(places: &Places, project: Option<(PathBuf, String)>) -> Result<Loaded> {
    let mut loaded = Loaded::default();
    if places.user_config.exists() {
        loaded.config = config_file::parse(&places.user_config, &read_file(&places.user_config)?)?;
        loaded.config.anchor_paths(places.user_config.parent().unwrap_or(&places.state));
        loaded.user_file = Some(places.user_config.clone());
    }
    let Some((file, text)) = project else { return Ok(loaded) };
    let project = config_file::parse(&file, &text)?;
    for (table, is_set) in
        [("backends", !project.backends.is_empty()), ("sandbox", project.sandbox.is_some())]
    {
        loaded.warnings.extend(is_set.then(|| {
            let (file, users) = (file.display(), places.user_config.display());
            format!("[{table}] in {file} is ignored, since a repository must not choose it; move it to {users}")
        }));
    }
    let home = file.ancestors().nth(2).map(Path::to_owned);
    loaded.gates_dir = home.clone().filter(|_| project.gates.is_some());
    loaded.setup_dir = home.filter(|_| project.setup.is_some());
    loaded.config.overlay(project);
    loaded.project_file = Some(file);
    Ok(loaded)
}

impl Config {
    /// Takes all but what only the user may set.
    fn overlay(&mut self, project: Self) {
        let Self {
            backend,
            setup,
            limits,
            auto,
            agents,
            gates,
            coverage,
            secrets,
            tests,
            backends: _,
            sandbox: _,
        } = project;
        set(&mut self.coverage.min, coverage.min);
        set(&mut self.secrets.allow, secrets.allow);
        set(&mut self.backend, backend);
        set(&mut self.setup, setup);
        set(&mut self.gates, gates);
        set(&mut self.tests, tests);
        set(&mut self.auto.max_iterations, auto.max_iterations);
        self.limits.overlay(limits);
        for (role, AgentSettings { backend, model, disabled }) in agents {
            let agent = self.agents.entry(role).or_default();
            // A model's name means nothing to another backend.
            if backend.is_some() && backend != agent.backend {
                agent.model = None;
            }
            set(&mut agent.backend, backend);
            set(&mut agent.model, model);
            set(&mut agent.disabled, disabled);
        }
    }

    /// A relative program must not be looked for in the worktree, where an agent could put one.
    fn anchor_paths(&mut self, dir: &Path) {
        for path in self.sandbox.iter_mut().flat_map(|sandbox| &mut sandbox.writable) {
            *path = dir.join(expand_home(path)).to_string_lossy().into_owned();
        }
        let commands = self.backends.values_mut().filter_map(|backend| backend.command.as_mut());
        for program in commands
            .filter_map(|command| command.first_mut())
            .filter(|program| program.contains('/'))
        {
            *program = dir.join(expand_home(program)).to_string_lossy().into_owned();
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.coverage.min.is_some_and(|min| !(0.0..=100.0).contains(&min)) {
            return Err(Error::usage("coverage.min is not a percentage")
                .hint("give a number from 0 to 100"));
        }
        self.agents.keys().try_for_each(|role| roles::find(role).map(drop))?;
        self.backends.keys().try_for_each(|name| self.backend(name).map(drop))?;
        let gates = self.gates.as_deref().unwrap_or_default();
        for (at, gate) in gates.iter().enumerate() {
            if gate.name.trim().is_empty() || gate.command.trim().is_empty() {
                return Err(Error::usage(format!("gate {} has an empty name or command", at + 1))
                    .hint("fill it in"));
            }
            if gates[..at].iter().any(|earlier| earlier.name == gate.name) {
                return Err(
                    Error::usage(format!("two gates are named `{}`", gate.name)).hint("rename one")
                );
            }
        }
        Ok(())
    }

    /// The built-in ones, then the user's own.
    pub fn backend_names(&self) -> Vec<&str> {
        let built_in = BUILT_IN.map(|(name, _)| name);
        let own = self.backends.keys().map(String::as_str).filter(|name| !built_in.contains(name));
        built_in.into_iter().chain(own).collect()
    }

    pub fn backend(&self, name: &str) -> Result<Backend> {
        let settings = self.backends.get(name);
        let built_in = BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, kind)| *kind);
        let Some(kind) = settings.and_then(|settings| settings.kind).or(built_in) else {
            return Err(match settings {
                Some(_) => Error::usage(format!("[backends.{name}] has no kind"))
                    .hint("add kind = \"command\""),
                None => Error::usage(format!("there is no backend `{name}`"))
                    .hint(suggest(name, &self.backend_names())),
            });
        };
        let usual = BUILT_IN
            .iter()
            .find(|(_, known)| *known == kind)
            .map(|(program, _)| vec![(*program).to_owned()]);
        match settings.and_then(|settings| settings.command.clone()).or(usual) {
            Some(command) if !command.is_empty() => {
                Ok(Backend { name: name.to_owned(), kind, command })
            }
            _ => Err(Error::usage(format!("[backends.{name}] has no command"))
                .hint("add one such as command = [\"python3\", \"/path/to/agent.py\"]")),
        }
    }

    pub fn standards(&self, probe: bool) -> Standards {
        Standards {
            max_diff_lines: self.limits.max_diff_lines.unwrap_or(50_000),
            min_coverage: self.coverage.min,
            paths: self.tests.clone().unwrap_or_default(),
            secrets_allowed_in: self.secrets.allow.clone().unwrap_or_default(),
            probe_time: probe.then(|| self.limits.probe_time.unwrap_or(Span::minutes(10))),
        }
    }

    pub fn limits(&self) -> Limits {
        let mut limits = self.limits.applied_to(Limits::default());
        limits.max_iterations =
            self.auto.max_iterations.map_or(limits.max_iterations, NonZeroU32::get);
        limits
    }
}

impl LimitSettings {
    pub fn overlay(&mut self, over: Self) {
        let Self {
            max_turns,
            budget_usd,
            timeout,
            idle_timeout,
            max_wait,
            jobs,
            retries,
            max_diff_lines,
            probe_time,
        } = over;
        set(&mut self.max_turns, max_turns);
        set(&mut self.budget_usd, budget_usd);
        set(&mut self.timeout, timeout);
        set(&mut self.idle_timeout, idle_timeout);
        set(&mut self.max_wait, max_wait);
        set(&mut self.jobs, jobs);
        set(&mut self.retries, retries);
        set(&mut self.max_diff_lines, max_diff_lines);
        set(&mut self.probe_time, probe_time);
    }

    pub fn applied_to(&self, limits: Limits) -> Limits {
        Limits {
            max_turns: self.max_turns.map_or(limits.max_turns, NonZeroU32::get),
            budget_usd: self.budget_usd.map_or(limits.budget_usd, |dollars| dollars.0),
            timeout: self.timeout.unwrap_or(limits.timeout),
            idle_timeout: self.idle_timeout.unwrap_or(limits.idle_timeout),
            max_wait: self.max_wait.unwrap_or(limits.max_wait),
            jobs: self.jobs.map_or(limits.jobs, NonZeroU32::get),
            retries: self.retries.unwrap_or(limits.retries),
            ..limits
        }
    }
}

impl GateSettings {
    pub fn gate(&self, dir: &str) -> Gate {
        Gate {
            dir: dir.to_owned(),
            env: self.env.clone(),
            setup: self.setup.clone(),
            teardown: self.teardown.clone(),
            exclusive: self.exclusive,
            report: self.report.clone(),
            timeout: self.timeout.unwrap_or(DEFAULT_TIMEOUT),
            ..Gate::new(
                &self.name,
                self.kind.unwrap_or_else(|| kind_by_name(&self.name)),
                &self.command,
            )
        }
    }
}

fn kind_by_name(name: &str) -> GateKind {
    let name = name.to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    if has(&["test"]) {
        GateKind::Test
    } else if has(&["lint", "clippy", "fmt", "format", "ruff", "vet"]) {
        GateKind::Lint
    } else if has(&["type", "tsc", "mypy"]) {
        GateKind::Types
    } else if has(&["build", "compile"]) {
        GateKind::Build
    } else {
        GateKind::Test
    }
}

fn set<T>(setting: &mut Option<T>, over: Option<T>) {
    if over.is_some() {
        *setting = over;
    }
}

fn expand_home(path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

impl TryFrom<f64> for Dollars {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, &'static str> {
        if amount > 0.0 && amount.is_finite() {
            Ok(Self(amount))
        } else {
            Err("a budget is a number of dollars above 0")
        }
    }
}

impl FromStr for Dollars {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, &'static str> {
        text.trim().trim_start_matches('$').parse().unwrap_or(f64::NAN).try_into()
    }
}
