//! The configuration's keys.

mod backends;
mod debate;
mod file;
mod hooks;
mod load;
mod review;
mod roles;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use tribunal_core::budget::Limits;
use tribunal_core::gate::{DEFAULT_TIMEOUT, Gate, GateKind};
use tribunal_core::run::{NamedPaths, Standards};
use tribunal_core::turn::McpServer;
use tribunal_core::workers::WorkerSettings;
use tribunal_core::{Error, Result, Span};

pub use backends::BackendSettings;
pub use debate::{Judges, MeetingSettings, TournamentSettings};
pub(crate) use file::{parse, toml_data};
pub use hooks::Hook;
pub use load::{Loaded, load, load_with};
pub use review::{OutsideReviewer, ReviewSettings, set_review_max_files};
pub use roles::AgentSettings;

use crate::entries::Tier;

use crate::sync::Target;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub backend: Option<String>,
    /// For the roles that have none of their own.
    pub fallback: Option<Vec<String>>,
    /// Installs dependencies in a checkout. Empty means nothing; unset means detected.
    pub setup: Option<String>,
    /// In which agents answer.
    pub language: Option<String>,
    pub primary_agent: Option<String>,
    /// Folders of roles, skills and rules.
    pub packs: Vec<String>,
    pub limits: LimitSettings,
    pub auto: AutoSettings,
    pub review: ReviewSettings,
    pub meetings: MeetingSettings,
    pub tournament: TournamentSettings,
    pub agents: BTreeMap<String, AgentSettings>,
    /// Models, by backend.
    pub tiers: BTreeMap<String, BTreeMap<Tier, String>>,
    pub backends: BTreeMap<String, BackendSettings>,
    pub gates: Option<Vec<GateSettings>>,
    pub coverage: CoverageSettings,
    pub secrets: SecretSettings,
    pub tests: Option<NamedPaths>,
    pub sandbox: Option<SandboxSettings>,
    pub sync: SyncSettings,
    pub hooks: Vec<Hook>,
    /// A command that hears when a run ends, pauses or asks.
    pub notify: Option<String>,
    pub desktop_notifications: Option<bool>,
    pub mcp_servers: BTreeMap<String, McpServer>,
    pub workers: Option<WorkerSettings>,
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
    /// For one repository's pooled checkouts.
    pub max_disk_mb: Option<u64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AutoSettings {
    pub max_iterations: Option<NonZeroU32>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SyncSettings {
    pub targets: Option<Vec<Target>>,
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

impl Config {
    /// A relative program must not be looked for in the worktree, where an agent could put one.
    fn anchor_paths(&mut self, dir: &Path) {
        let writable = self.sandbox.iter_mut().flat_map(|sandbox| &mut sandbox.writable);
        for path in writable.chain(&mut self.packs) {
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
            if gates[..at].iter().any(|earlier| earlier.name == gate.name) {
                return Err(
                    Error::usage(format!("two gates are named `{}`", gate.name)).hint("rename one")
                );
            }
        }
        Ok(())
    }

    pub fn requires_sandbox(&self) -> bool {
        self.sandbox.as_ref().is_some_and(|sandbox| sandbox.mode == SandboxMode::Required)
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
            max_disk_mb,
        } = over;
        set(&mut self.max_disk_mb, max_disk_mb);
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
