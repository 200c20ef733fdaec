//! The configuration's keys.

mod backends;
mod debate;
mod file;
mod hooks;
mod load;
mod loaded;
mod overlay;
mod review;
mod roles;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tribunal_core::budget::Limits;
use tribunal_core::debate::Debate;
use tribunal_core::gate::{DEFAULT_TIMEOUT, Gate, GateKind};
use tribunal_core::run::{NamedPaths, Standards};
use tribunal_core::turn::McpServer;
use tribunal_core::workers::WorkerSettings;
use tribunal_core::{Error, HumanDuration, Result};

pub use debate::{Judges, MeetingSettings, TournamentSettings};
pub(crate) use file::{parse, toml_data};
pub use hooks::Hook;
pub use load::{load, load_with, set_review_max_files};
pub use loaded::Loaded;
use overlay::set;
pub use review::{OutsideReviewer, ReviewSettings};
pub use roles::AgentSettings;
pub use tribunal_agents::BackendSettings;

use crate::entries::Tier;
use crate::sync::Target;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// For the roles that have none of their own. Default: the first one found.
    pub backend: Option<String>,
    /// Who stands in on a rate limit or an outage, each as `BACKEND` or `BACKEND:MODEL`.
    pub fallback: Option<Vec<String>>,
    /// The command that installs dependencies in a checkout. Empty means none. Default: detected.
    pub setup: Option<String>,
    /// In which agents answer. Default: the request's.
    pub language: Option<String>,
    /// The role that leads, unless the request names another.
    pub primary_agent: Option<String>,
    /// Folders of roles, skills and rules.
    pub packs: Vec<String>,
    pub limits: LimitSettings,
    pub auto: AutoSettings,
    pub review: ReviewSettings,
    pub meetings: MeetingSettings,
    pub tournament: TournamentSettings,
    pub agents: BTreeMap<String, AgentSettings>,
    /// By backend, the model for each of `deep`, `standard` and `fast`.
    pub tiers: BTreeMap<String, BTreeMap<Tier, String>>,
    pub backends: BTreeMap<String, BackendSettings>,
    pub gates: Option<Vec<GateSettings>>,
    pub coverage: CoverageSettings,
    pub secrets: SecretSettings,
    pub tests: Option<NamedPaths>,
    pub sandbox: Option<SandboxSettings>,
    pub sync: SyncSettings,
    pub hooks: Vec<Hook>,
    /// A command that hears when a run ends, pauses or asks. User's file only.
    pub notify: Option<String>,
    /// Whether the desktop is told the same. User's file only.
    pub desktop_notifications: Option<bool>,
    pub mcp_servers: BTreeMap<String, McpServer>,
    pub workers: Option<WorkerSettings>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LimitSettings {
    /// Turns in a run. Default: 200.
    pub max_turns: Option<NonZeroU32>,
    /// Dollars in a run, or in a batch. Default: 20, and none on a subscription.
    pub budget_usd: Option<Dollars>,
    /// For one turn. Default: `30m`.
    pub timeout: Option<HumanDuration>,
    /// Silence in a turn. Default: `10m`.
    pub idle_timeout: Option<HumanDuration>,
    /// For a rate limit, before the run pauses. Default: `6h`, or 8 days on a subscription.
    pub max_wait: Option<HumanDuration>,
    /// Turns at a time. Default: 4.
    pub jobs: Option<NonZeroU32>,
    /// Times that failures go back to the agent. Default: 3.
    pub retries: Option<u32>,
    /// Lines added and removed, outside lock files. Default: 50000.
    pub max_diff_lines: Option<u64>,
    /// The size of a file that an agent adds, or what it adds to one. Default: 10.
    pub max_file_mb: Option<u64>,
    /// For all the probes of one tree. Default: `10m`.
    pub probe_time: Option<HumanDuration>,
    /// For one repository's pooled checkouts. Default: 20000.
    pub max_disk_mb: Option<u64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AutoSettings {
    /// Plans for one milestone, and reviews of each. Default: 3.
    pub max_iterations: Option<NonZeroU32>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SyncSettings {
    /// The editors for which `sync` writes.
    pub targets: Option<Vec<Target>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GateSettings {
    /// Its own among the gates. With any gate set, none is detected.
    pub name: String,
    /// Run with `sh -c`, in the folder that holds `.tribunal`.
    pub command: String,
    /// A folder below that one, in which to run it.
    pub dir: Option<String>,
    /// Default: by its name.
    pub kind: Option<GateKind>,
    /// For the command.
    pub timeout: Option<HumanDuration>,
    /// Variables for the command.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// A command that runs before it, as to start a service.
    pub setup: Option<String>,
    /// A command that runs after it, however it ends.
    pub teardown: Option<String>,
    /// Whether it waits for every other such gate on this machine.
    #[serde(default)]
    pub exclusive: bool,
    /// The file or folder to which it writes test reports.
    pub report: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CoverageSettings {
    /// Percent of the changed lines that tests must run. Default: not required.
    pub min: Option<f64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SecretSettings {
    /// Files and folders that may hold what looks like a secret.
    pub allow: Option<Vec<String>>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    /// Default: `auto`, which is on where the system has one. The table is for the user's file only.
    pub mode: SandboxMode,
    /// More folders that agents and gates may write to, and sockets that they may use.
    pub writable: Vec<String>,
    /// More files and folders that they may read.
    pub readable: Vec<String>,
    /// Variables with credentials that they get all the same. `AWS_*` names all that start so.
    pub variables: Vec<String>,
    /// Default: `open`. With `loopback`, a gate reaches only the servers that it starts.
    pub network: Network,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Network {
    #[default]
    Open,
    Loopback,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SandboxMode {
    #[default]
    Auto,
    Required,
    Off,
}

/// A positive, finite amount.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Dollars(pub f64);

/// Of `config.toml`. The comments on the fields are its descriptions, and the reference page's.
pub fn schema() -> serde_json::Value {
    let settings =
        schemars::generate::SchemaSettings::draft07().with(|it| it.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<Config>().into()
}

impl Config {
    /// A relative program must not be looked for in the worktree, where an agent could put one.
    fn anchor_paths(&mut self, dir: &Path) {
        let opened =
            self.sandbox.iter_mut().flat_map(|it| it.writable.iter_mut().chain(&mut it.readable));
        let logins = self.backends.values_mut().flat_map(|backend| &mut backend.login);
        for path in opened.chain(&mut self.packs).chain(logins.filter(|it| it.contains('/'))) {
            *path = dir.join(expand_home(path)).to_string_lossy().into_owned();
        }
        if let Some(WorkerSettings { ca_file, cert_file, key_file, .. }) = &mut self.workers {
            for file in [ca_file, cert_file, key_file].into_iter().flatten() {
                *file = dir.join(expand_home(&file.to_string_lossy()));
            }
        }
        let commands = self.backends.values_mut().filter_map(|backend| backend.command.as_mut());
        let commands =
            commands.chain(self.mcp_servers.values_mut().map(|server| &mut server.command));
        let programs = commands.filter_map(|command| command.first_mut());
        for program in programs.filter(|program| program.contains('/')) {
            *program = dir.join(expand_home(program)).to_string_lossy().into_owned();
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.coverage.min.is_some_and(|min| !(0.0..=100.0).contains(&min)) {
            return Err(Error::usage("coverage.min is not a percentage")
                .hint("give a number from 0 to 100"));
        }
        self.meetings.check()?;
        self.workers.iter().try_for_each(WorkerSettings::check)?;
        self.hooks.iter().try_for_each(Hook::check)?;
        self.backends.keys().try_for_each(|name| self.backend(name).map(drop))?;
        let gates = self.gates.as_deref().unwrap_or_default();
        for (at, gate) in gates.iter().enumerate() {
            if gate.name.trim().is_empty() || gate.command.trim().is_empty() {
                return Err(Error::usage(format!("gate {} has an empty name or command", at + 1))
                    .hint("fill it in"));
            }
            let dir = gate.dir.as_deref().unwrap_or_default();
            if dir.starts_with('/') || dir.split('/').any(|it| it == "..") {
                let message =
                    format!("the `dir` of the gate `{}` leads out of the project", gate.name);
                return Err(
                    Error::usage(message).hint("name a folder below the one that holds .tribunal")
                );
            }
            if gates[..at].iter().any(|earlier| earlier.name == gate.name) {
                let message = format!("two gates are named `{}`", gate.name);
                return Err(Error::usage(message).hint("rename one"));
            }
        }
        Ok(())
    }

    pub fn requires_sandbox(&self) -> bool {
        self.sandbox.as_ref().is_some_and(|sandbox| sandbox.mode == SandboxMode::Required)
    }

    pub fn standards(&self, probe: bool) -> Standards {
        let usual = Standards::default();
        Standards {
            max_diff_lines: self.limits.max_diff_lines.unwrap_or(usual.max_diff_lines),
            max_file_mb: self.limits.max_file_mb.unwrap_or(usual.max_file_mb),
            min_coverage: self.coverage.min,
            paths: self.tests.clone().unwrap_or_default(),
            secrets_allowed_in: self.secrets.allow.clone().unwrap_or_default(),
            probe_time: probe.then(|| self.limits.probe_time.unwrap_or(HumanDuration::minutes(10))),
        }
    }

    /// Unless a number of judges is given, each vendor gets one rotation.
    pub fn debate(&self, judges: Option<Judges>, vendors: usize) -> Debate {
        let judges = judges.or(self.tournament.judges);
        Debate {
            meeting_rounds: self.meetings.max_rounds.map_or(10, NonZeroU32::get),
            minutes_folder: self.meetings.folder(),
            rotations: judges.map_or(vendors.max(1) as u32, |judges| judges.0 / 3),
            plan_rounds: self.tournament.plan_rounds(),
            code_rounds: self.tournament.code_rounds(),
            ..Debate::default()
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
        *self = Self {
            max_turns: over.max_turns.or(self.max_turns),
            budget_usd: over.budget_usd.or(self.budget_usd),
            timeout: over.timeout.or(self.timeout),
            idle_timeout: over.idle_timeout.or(self.idle_timeout),
            max_wait: over.max_wait.or(self.max_wait),
            jobs: over.jobs.or(self.jobs),
            retries: over.retries.or(self.retries),
            max_diff_lines: over.max_diff_lines.or(self.max_diff_lines),
            max_file_mb: over.max_file_mb.or(self.max_file_mb),
            probe_time: over.probe_time.or(self.probe_time),
            max_disk_mb: over.max_disk_mb.or(self.max_disk_mb),
        };
    }

    pub fn applied_to(&self, limits: Limits) -> Limits {
        Limits {
            max_turns: self.max_turns.map_or(limits.max_turns, NonZeroU32::get),
            budget_usd: self.budget_usd.map_or(limits.budget_usd, |dollars| dollars.0),
            timeout: self.timeout.unwrap_or(limits.timeout),
            idle_timeout: self.idle_timeout.unwrap_or(limits.idle_timeout),
            max_wait: self.max_wait.or(limits.max_wait),
            is_budget_set: limits.is_budget_set || self.budget_usd.is_some(),
            jobs: self.jobs.map_or(limits.jobs, NonZeroU32::get),
            retries: self.retries.unwrap_or(limits.retries),
            ..limits
        }
    }
}

impl GateSettings {
    pub fn gate(&self, dir: &str) -> Gate {
        let dir = Path::new(dir).join(self.dir.as_deref().unwrap_or_default());
        let dir = PathBuf::from_iter(dir.components().filter(|it| *it != Component::CurDir));
        let kind = self.kind.unwrap_or_else(|| kind_by_name(&self.name));
        Gate {
            dir: dir.display().to_string(),
            env: self.env.clone(),
            setup: self.setup.clone(),
            teardown: self.teardown.clone(),
            exclusive: self.exclusive,
            report: self.report.clone(),
            timeout: self.timeout.unwrap_or(DEFAULT_TIMEOUT),
            ..Gate::new(&self.name, kind, &self.command)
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
