//! The command line of `review`.

use std::num::NonZeroU32;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueEnum};

use crate::common_args::{BackendArg, LimitArgs};

#[derive(Args)]
pub struct ReviewArgs {
    /// What the change is meant to do; the reviewers hold it against that
    pub request: Vec<String>,
    /// Validate the findings, fix them, and review again; changes only your working files
    #[arg(long)]
    pub fix: bool,
    /// Reviews, with a fix between each two [default: 5]
    #[arg(long, value_name = "N")]
    pub max_passes: Option<NonZeroU32>,
    /// A command that fixes must pass, in place of the gates; may be repeated
    #[arg(long = "check", value_name = "CMD", requires = "fix")]
    pub checks: Vec<String>,
    /// How large a panel
    #[arg(long, value_enum, default_value_t = Effort::Auto)]
    pub effort: Effort,
    /// A command that joins the panel, and prints SARIF or CodeAnt's JSON; may be repeated
    #[arg(long = "reviewer", value_name = "CMD")]
    pub outside: Vec<String>,
    #[command(flatten)]
    pub backend: BackendArg,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    /// Print JSON and exit as `codeant review --headless` does
    #[arg(long)]
    pub headless: bool,
    /// Exit 1 for an unresolved finding of this severity or worse
    #[arg(long, value_enum, value_name = "SEVERITY", ignore_case = true, default_value_t = FailOn::High)]
    pub fail_on: FailOn,
    #[command(flatten)]
    pub scope: ScopeArgs,
    #[command(flatten)]
    pub pull: crate::forge::args::PullArgs,
    #[command(flatten)]
    pub limits: LimitArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Scope")]
pub struct ScopeArgs {
    /// Staged, unstaged and untracked changes [the default]
    #[arg(long)]
    pub uncommitted: bool,
    /// What is staged
    #[arg(long)]
    pub staged: bool,
    /// The commits that are not pushed
    #[arg(long)]
    pub committed: bool,
    /// The last commit
    #[arg(long)]
    pub last_commit: bool,
    /// The last N commits
    #[arg(long, value_name = "N")]
    pub last_n_commits: Option<NonZeroU32>,
    /// Everything since you branched from this, uncommitted changes too
    #[arg(long, value_name = "BRANCH", value_parser = NonEmptyStringValueParser::new())]
    pub base: Option<String>,
    /// Everything since this commit, uncommitted changes too
    #[arg(long, value_name = "SHA", value_parser = NonEmptyStringValueParser::new())]
    pub base_commit: Option<String>,
    /// Everything that is not pushed
    #[arg(long)]
    pub all: bool,
    /// Only these globs, files or folders, from the repository's root; with commas, or repeated
    #[arg(long, value_name = "GLOBS")]
    pub include: Vec<String>,
    /// Not these
    #[arg(long, value_name = "GLOBS")]
    pub exclude: Vec<String>,
    /// Files beyond this many are named and not reviewed [default: 100]
    #[arg(long, value_name = "N", env = "TRIBUNAL_REVIEW_MAX_FILES")]
    pub max_files: Option<NonZeroU32>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Effort {
    /// As standard
    Auto,
    /// One reviewer
    Quick,
    /// With the specialists that the files call for; few for a small diff
    Standard,
    /// With all of those, however small the diff
    Thorough,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

/// The aliases are CodeAnt's levels.
#[derive(Clone, Copy, ValueEnum)]
pub enum FailOn {
    #[value(alias = "blocker")]
    Critical,
    #[value(alias = "major")]
    High,
    #[value(alias = "minor")]
    Medium,
    #[value(alias = "info")]
    Low,
    #[value(alias = "never")]
    None,
}
