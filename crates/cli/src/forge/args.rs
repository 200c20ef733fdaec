//! The command lines of `issue` and `pr`, and what `run` and `review` add for a forge.

use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use tribunal_core::HumanDuration;
use tribunal_core::forge::WatchOptions;

use crate::common_args::{BackendArg, Consent, HowArgs, LimitArgs, RepoArg};

#[derive(Subcommand)]
pub enum Command {
    /// Take an issue from its report to its closing, on a forge or in local files
    Issue {
        #[command(subcommand)]
        command: Box<IssueCommand>,
        #[command(flatten)]
        repo: RepoArg,
    },
    /// Commit your changes in groups, push them, and open or update the pull request
    Pr(Box<PrArgs>),
    /// Follow a pull request until it is ready to merge: fix red CI, answer comments, resolve conflicts
    Watch(Box<WatchArgs>),
}

#[derive(Args)]
pub struct WatchArgs {
    /// Its number, or its URL
    #[arg(id = "watch", value_name = "PR")]
    pub pull: String,
    /// A command that must pass, in place of the gates; may be repeated
    #[arg(long = "check", value_name = "CMD")]
    pub checks: Vec<String>,
    #[command(flatten)]
    pub repo: RepoArg,
    #[command(flatten)]
    pub backend: BackendArg,
    #[command(flatten)]
    pub consent: Consent,
    #[command(flatten)]
    pub how: WatchLimits,
    #[command(flatten)]
    pub limits: LimitArgs,
}

#[derive(Args, Clone, Copy, Default)]
#[command(next_help_heading = "Watching")]
pub struct WatchFlags {
    /// Open a pull request, and follow it as `tribunal watch` does
    #[arg(long)]
    pub watch: bool,
    #[command(flatten)]
    how: WatchLimits,
}

#[derive(Args, Clone, Copy, Default)]
#[command(next_help_heading = "Watching")]
pub struct WatchLimits {
    /// Once it is ready, have the forge merge it under its own rules
    #[arg(long, requires = "watch")]
    merge: bool,
    /// Rounds of paid work before it pauses [default: 10]
    #[arg(long, value_name = "N", requires = "watch")]
    watch_rounds: Option<NonZeroU32>,
    /// How long it waits in all before it pauses [default: 24h]
    #[arg(long, value_name = "TIME", requires = "watch")]
    watch_for: Option<HumanDuration>,
    /// The first pause between two looks, which grows tenfold while nothing changes [default: 30s]
    #[arg(long, value_name = "TIME", requires = "watch")]
    poll: Option<HumanDuration>,
}

impl WatchFlags {
    pub fn options(self) -> Option<WatchOptions> {
        self.watch.then(|| self.how.into())
    }
}

impl From<WatchLimits> for WatchOptions {
    fn from(WatchLimits { merge, watch_rounds, watch_for, poll }: WatchLimits) -> Self {
        let usual = Self::default();
        Self {
            merge,
            rounds: watch_rounds.map_or(usual.rounds, Into::into),
            poll: poll.unwrap_or(usual.poll),
            time: watch_for.unwrap_or(usual.time),
        }
    }
}

#[derive(Subcommand)]
pub enum IssueCommand {
    /// File an issue
    New {
        /// One line
        #[arg(long, short)]
        title: String,
        /// `-` reads it from stdin
        #[arg(long, short = 'F', value_name = "FILE")]
        body_file: Option<PathBuf>,
        /// In Markdown
        #[arg(long, short, conflicts_with = "body_file", allow_hyphen_values = true)]
        body: Option<String>,
        /// May be repeated
        #[arg(long = "label", short, value_name = "LABEL")]
        labels: Vec<String>,
        /// Keep a log or a screenshot for the issue's agents; may be repeated
        #[arg(long = "attach", value_name = "FILE")]
        attachments: Vec<String>,
    },
    /// List the open issues with their phases
    List {
        /// The closed ones too
        #[arg(long)]
        all: bool,
        /// Only those with this label; may be repeated
        #[arg(long = "label", short, value_name = "LABEL")]
        labels: Vec<String>,
    },
    /// Show an issue, its phase and what keeps it open
    Show(Item),
    /// Find the cause, try to reproduce a bug, and post the diagnosis
    Diagnose(ReadingArgs),
    /// Plan the work, and post the plan once you approve it
    Plan(ReadingArgs),
    /// Build it on a branch, and post what was done
    Implement(WorkArgs),
    /// Hold the work against each requirement, and post the receipt
    Verify(WorkArgs),
    /// Post a summary and close it, unless a check box or a pull request is open
    Close(Item),
    /// Every stage that is left, up to the verification
    #[command(mut_arg("no_pr", |it| it.conflicts_with("watch")))]
    All {
        #[command(flatten)]
        work: WorkArgs,
        #[command(flatten)]
        watch: WatchFlags,
    },
}

#[derive(Args)]
pub struct Item {
    /// Its number, or its URL
    #[arg(value_name = "N")]
    pub issue: String,
}

#[derive(Args)]
pub struct ReadingArgs {
    #[command(flatten)]
    pub item: Item,
    #[command(flatten)]
    pub how: HowArgs,
}

#[derive(Args)]
pub struct WorkArgs {
    #[command(flatten)]
    pub item: Item,
    /// Push the branch and open a pull request; a draft unless it is verified
    #[arg(long)]
    pub pr: bool,
    /// Commit verified work on your own branch, and push nothing
    #[arg(long, conflicts_with = "pr")]
    pub no_pr: bool,
    /// File an issue for each finding that does not block
    #[arg(long)]
    pub follow_ups: bool,
    /// File none, and do not ask
    #[arg(long, conflicts_with = "follow_ups")]
    pub no_follow_ups: bool,
    /// Where the work so far is [default: where the issue says]
    #[arg(long, value_name = "BRANCH")]
    pub branch: Option<String>,
    /// The branch that the work is for
    #[arg(long, value_name = "BRANCH")]
    pub base: Option<String>,
    #[command(flatten)]
    pub how: HowArgs,
}

#[derive(Args)]
#[command(mut_arg("watch", |it| it.requires("run")))]
pub struct PrArgs {
    /// The branch to merge into [default: from .claude/pr-config.json, or the main branch]
    pub target: Option<String>,
    /// The issue to cite [default: from the branch's name]
    pub issue: Option<String>,
    /// Push this run's branch with its receipt, and leave your own changes alone
    #[arg(long, value_name = "RUN", conflicts_with_all = ["issue", "dry_run", "draft", "ready"])]
    pub run: Option<String>,
    /// Show the commits, the text and every outward action, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Open it as a draft
    #[arg(long)]
    pub draft: bool,
    /// Open it for review, whatever the settings say
    #[arg(long, conflicts_with = "draft")]
    pub ready: bool,
    /// Take the commits as they are proposed, and the usual settings
    #[arg(long, short)]
    pub yes: bool,
    #[command(flatten)]
    pub repo: RepoArg,
    #[command(flatten)]
    pub backend: BackendArg,
    #[command(flatten)]
    pub watch: WatchFlags,
    #[command(flatten)]
    pub limits: LimitArgs,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Forge")]
pub struct Outward {
    /// Push the branch and open a pull request with the receipt; a draft unless it is verified
    #[arg(long)]
    pub pr: bool,
    /// The branch that the pull request is for [default: yours, or the main branch]
    #[arg(long, value_name = "BRANCH", requires = "pr")]
    pub base: Option<String>,
    /// Post the result on the issue or the ticket that the request names
    #[arg(long)]
    pub post: bool,
    #[command(flatten)]
    pub watch: WatchFlags,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Pull request")]
pub struct PullArgs {
    /// Review this pull request, by its number or URL
    #[arg(long, value_name = "N", conflicts_with_all = ["uncommitted", "staged", "committed", "last_commit", "last_n_commits", "base", "base_commit", "all", "headless"])]
    pub pr: Option<String>,
    /// Hold it against this issue's acceptance criteria
    #[arg(long, value_name = "M", requires = "pr")]
    pub issue: Option<String>,
    /// Post the review, with its inline comments
    #[arg(long, requires = "pr")]
    pub post: bool,
    /// Push the fixes to its branch
    #[arg(long, requires_all = ["pr", "fix"])]
    pub push: bool,
    /// Let a high finding of an earlier review wait for a ticket, as in f2=PROJ-7; may be repeated
    #[arg(long, value_name = "ID=TICKET", requires = "pr", value_parser = deferral)]
    pub defer: Vec<(String, String)>,
    /// Allow a stranger's code to be run
    #[arg(long, requires = "pr")]
    pub trust: bool,
    #[command(flatten)]
    pub repo: RepoArg,
}

fn deferral(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('=').filter(|(_, ticket)| !ticket.trim().is_empty());
    parts
        .map(|(id, ticket)| (id.to_owned(), ticket.to_owned()))
        .ok_or("name the finding and its ticket, as in f2=PROJ-7")
}
