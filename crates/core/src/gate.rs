//! A gate: a check that Tribunal runs on a tree.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Span, TreeId};

pub const DEFAULT_TIMEOUT: Span = Span::minutes(30);

/// How a tree is checked. Fixed when a run starts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Checks {
    pub installs: Vec<Install>,
    pub gates: Vec<Gate>,
}

/// Fetches what the gates need and git does not hold, such as `node_modules`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Install {
    pub command: String,
    /// Relative to the repository's root; empty for the root.
    pub dir: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub name: String,
    pub kind: GateKind,
    /// Run by `sh -c`.
    pub command: String,
    /// Relative to the repository's root; empty for the root.
    pub dir: String,
    pub env: BTreeMap<String, String>,
    pub timeout: Span,
}

impl Gate {
    pub fn new(name: impl Into<String>, kind: GateKind, command: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            kind,
            command: command.into(),
            dir: String::new(),
            env: BTreeMap::new(),
            timeout: DEFAULT_TIMEOUT,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateKind {
    Setup,
    Build,
    Lint,
    Types,
    Test,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateStatus {
    Passed,
    Failed,
    TimedOut,
}

impl GateStatus {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::TimedOut => "timed out",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GateResult {
    pub name: String,
    pub kind: GateKind,
    pub command: String,
    pub status: GateStatus,
    pub exit_code: Option<i32>,
    pub duration_ms: u64,
    /// The part of the output that explains a failure; empty after a pass.
    pub output: String,
}

/// All gates on one tree, and what running them did to the checkout.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GateRun {
    pub tree: TreeId,
    pub results: Vec<GateResult>,
    /// New files and folders (these end in `/`).
    pub generated: Vec<String>,
    /// Tracked files that a gate changed.
    pub rewritten: Vec<String>,
}

impl GateRun {
    pub fn failures(&self) -> impl Iterator<Item = &GateResult> {
        self.results.iter().filter(|result| result.status != GateStatus::Passed)
    }

    pub fn generates(&self, path: &str) -> bool {
        self.generated
            .iter()
            .any(|made| made == path || (made.ends_with('/') && path.starts_with(made)))
    }

    /// Lock files that the gates had to rewrite here, but not on the base.
    pub fn stale_lock_files(&self, baseline: &Self) -> Vec<String> {
        let newly_stale = |path: &&String| is_lock_file(path) && !baseline.rewritten.contains(path);
        self.rewritten.iter().filter(newly_stale).cloned().collect()
    }
}

pub const LOCK_FILES: &[&str] = &[
    "Cargo.lock",
    "Gemfile.lock",
    "Pipfile.lock",
    "bun.lock",
    "bun.lockb",
    "composer.lock",
    "go.sum",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "pnpm-lock.yaml",
    "poetry.lock",
    "uv.lock",
    "yarn.lock",
];

pub fn is_lock_file(path: &str) -> bool {
    LOCK_FILES.contains(&file_name(path))
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
