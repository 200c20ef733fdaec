//! Arguments that several commands share.

use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueEnum};
use tribunal_catalog::config::{Dollars, Judges, LimitSettings};
use tribunal_core::HumanDuration;
use tribunal_engine::{Overrides, RunOptions};

#[derive(Args)]
pub struct Which {
    /// A run's id, or a unique prefix [default: this repository's newest]
    pub run: Option<String>,
}

#[derive(Args)]
pub struct RunArgs {
    /// What to do, an issue as '#12', a ticket as PROJ-12, the URL of either, or /NAME for a saved command or loop; `-` reads it from stdin
    pub request: Vec<String>,
    /// Read the request from a file
    #[arg(long, short, value_name = "FILE", conflicts_with = "request")]
    pub file: Option<PathBuf>,
    #[command(flatten)]
    pub repo: RepoArg,
    #[command(flatten)]
    pub how: HowArgs,
}

#[derive(Args)]
pub struct HowArgs {
    /// How much process the request gets
    #[arg(long, value_enum, default_value_t = Effort::Auto)]
    pub effort: Effort,
    #[command(flatten)]
    pub backend: BackendArg,
    /// A command that must pass, in place of the gates; may be repeated
    #[arg(long = "check", value_name = "CMD")]
    pub checks: Vec<String>,
    /// A screenshot or a log for the planner, the developer and the reviewers; may be repeated
    #[arg(long = "attach", value_name = "FILE")]
    pub attachments: Vec<PathBuf>,
    /// Start from your uncommitted edits too
    #[arg(long)]
    pub include_dirty: bool,
    /// Run the steps here, though workers are configured
    #[arg(long)]
    pub local: bool,
    /// Revert each hunk alone, and list those that no test notices
    #[arg(long)]
    pub probe: bool,
    /// Put the plan and each task's code through a tournament, at any effort
    #[arg(long)]
    pub tournament: bool,
    /// For each round of a tournament; a multiple of 3 [default: 3 for each vendor]
    #[arg(long, value_name = "N")]
    pub judges: Option<Judges>,
    /// Rounds of a meeting before its positions go to you [default: 10]
    #[arg(long, value_name = "N")]
    pub max_rounds: Option<NonZeroU32>,
    /// Open a tmux pane for each task that is being built
    #[arg(long, conflicts_with = "detach")]
    pub tmux: bool,
    #[command(flatten)]
    pub consent: Consent,
    #[command(flatten)]
    pub limits: LimitArgs,
}

#[derive(Args, Clone, Copy, Default)]
pub struct Consent {
    /// Take the recommended answer to any question; never waives evidence
    #[arg(long, short)]
    pub yes: bool,
    /// Exit 0 when the outcome is `unverified`
    #[arg(long)]
    pub allow_unverified: bool,
    /// Leave it to a process of its own, which outlives this terminal
    #[arg(long, short)]
    pub detach: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Effort {
    /// A plan sizes the work; failure raises the effort
    Auto,
    /// One turn of work, the gates, one review; more only on failure
    Quick,
    /// A checked plan that you approve, tasks in parallel, a drift check, a review panel
    Standard,
    /// Also exploration, research, meetings, tournaments, a test engineer, a review of each task, and docs
    Thorough,
}

impl From<Effort> for tribunal_core::run::Effort {
    fn from(effort: Effort) -> Self {
        match effort {
            Effort::Auto => Self::Auto,
            Effort::Quick => Self::Quick,
            Effort::Standard => Self::Standard,
            Effort::Thorough => Self::Thorough,
        }
    }
}

#[derive(Args)]
pub struct BackendArg {
    /// claude, codex, cursor, gemini, opencode, api, or one from your config [default: the first one found]
    #[arg(long, env = "TRIBUNAL_BACKEND", value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub backend: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitArgs {
    /// Turns for the whole run [default: 200]
    #[arg(long, env = "TRIBUNAL_MAX_TURNS", value_name = "N")]
    max_turns: Option<NonZeroU32>,
    /// Dollars for the whole run [default: 20, and none on a subscription]
    #[arg(long, env = "TRIBUNAL_BUDGET_USD", value_name = "USD")]
    budget_usd: Option<Dollars>,
    /// Time for one turn, such as 90s or 1h [default: 30m]
    #[arg(long, env = "TRIBUNAL_TIMEOUT", value_name = "TIME")]
    timeout: Option<HumanDuration>,
    /// How long a turn may be silent [default: 10m]
    #[arg(long, env = "TRIBUNAL_IDLE_TIMEOUT", value_name = "TIME")]
    idle_timeout: Option<HumanDuration>,
    /// Turns at a time [default: 4]
    #[arg(long, short, env = "TRIBUNAL_JOBS", value_name = "N")]
    jobs: Option<NonZeroU32>,
    /// Plans for one milestone, and reviews of one plan [default: 3]
    #[arg(long, env = "TRIBUNAL_MAX_ITERATIONS", value_name = "N")]
    max_iterations: Option<NonZeroU32>,
}

/// The usual options, but for these.
pub fn options_with(backend: BackendArg, limits: LimitArgs) -> RunOptions {
    RunOptions { backend: backend.backend, overrides: limits.into(), ..RunOptions::default() }
}

impl From<LimitArgs> for Overrides {
    fn from(args: LimitArgs) -> Self {
        let LimitArgs { max_turns, budget_usd, timeout, idle_timeout, jobs, max_iterations } = args;
        let limits = LimitSettings {
            max_turns,
            budget_usd,
            timeout,
            idle_timeout,
            jobs,
            ..LimitSettings::default()
        };
        Self { limits, max_iterations }
    }
}

#[derive(Args, Default)]
pub struct RepoArg {
    /// OWNER/NAME, HOST/OWNER/NAME, or `local` [default: from .claude/.idd, or the remote]
    #[arg(long, short = 'R', global = true, value_name = "REPO")]
    pub repo: Option<String>,
}
