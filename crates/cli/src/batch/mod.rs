//! `batch`.

mod progress;
mod render;

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use clap::Args;
use tribunal_catalog::config::{Dollars, LimitSettings};
use tribunal_catalog::input::{read_file_up_to, read_text_up_to};
use tribunal_core::{HumanDuration, MIB, Result};
use tribunal_engine::{
    BatchOptions, BatchOutcome, BatchReport, BatchSource, ItemOutcome, Overrides, ResumeOptions,
    RunOptions, Session,
};

use crate::common_args::{BackendArg, Effort};
use crate::exit;
use crate::forge::args::WatchFlags;
use crate::input::engine;
use crate::output::Output;
use crate::signals::Signals;

#[derive(Args)]
#[command(group = clap::ArgGroup::new("source").required(true))]
#[command(mut_arg("watch", |it| it.conflicts_with_all(["resume", "status"])))]
pub struct BatchArgs {
    /// On each line a request, an issue as #12, or a JSON object; `-` reads them from stdin
    #[arg(group = "source")]
    file: Option<PathBuf>,
    /// Take the open issues with this label; if repeated, those that have them all
    #[arg(long = "label", short, value_name = "LABEL", group = "source")]
    labels: Vec<String>,
    /// Take the Jira tickets that this query finds
    #[arg(long, value_name = "JQL", group = "source")]
    jira: Option<String>,
    /// Take the open Linear tickets that fit, as in 'team:ENG label:bug'
    #[arg(long, value_name = "QUERY", group = "source")]
    linear: Option<String>,
    /// Go on with a batch [default: the newest]
    #[arg(long, value_name = "BATCH", group = "source")]
    resume: Option<Option<String>>,
    /// Only show a batch's table [default: the newest]
    #[arg(long, value_name = "BATCH", group = "source")]
    status: Option<Option<String>>,
    /// Take the recommended answer to any question; never waives evidence
    #[arg(long, short)]
    yes: bool,
    /// Do not wait for a rate limit's reset time
    #[arg(long, requires = "resume")]
    retry_now: bool,
    #[command(flatten)]
    how: HowArgs,
    #[command(flatten)]
    backend: BackendArg,
    #[command(flatten)]
    watch: WatchFlags,
    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(Args)]
#[group(id = "how", multiple = true, conflicts_with_all = ["resume", "status"])]
struct HowArgs {
    /// Start a new batch with every item, also those that an earlier one has done
    #[arg(long)]
    again: bool,
    /// How much process each request gets [default: auto]
    #[arg(long, value_enum)]
    effort: Option<Effort>,
    /// A command that must pass, in place of the gates; may be repeated
    #[arg(long = "check", value_name = "CMD")]
    checks: Vec<String>,
    /// Count an `unverified` run as a success
    #[arg(long)]
    allow_unverified: bool,
    /// Run the steps here, though workers are configured
    #[arg(long)]
    local: bool,
    /// Push each branch and open a pull request; a draft unless it is verified
    #[arg(long)]
    pr: bool,
    /// OWNER/NAME, HOST/OWNER/NAME, or `local` [default: from .claude/.idd, or the remote]
    #[arg(long, short = 'R')]
    repo: Option<String>,
    /// Post each result on its issue
    #[arg(long)]
    post: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
struct LimitArgs {
    /// Dollars for the whole batch [default: 20, and none on a subscription]
    #[arg(long, env = "TRIBUNAL_BUDGET_USD", value_name = "USD")]
    budget_usd: Option<Dollars>,
    /// Turns for the whole batch [default: those of one run, for each item]
    #[arg(long, env = "TRIBUNAL_MAX_TURNS", value_name = "N")]
    max_turns: Option<NonZeroU32>,
    /// Runs, and turns, at a time [default: 4]
    #[arg(long, short, env = "TRIBUNAL_JOBS", value_name = "N")]
    jobs: Option<NonZeroU32>,
    /// Dollars for one run [default: 20, and none on a subscription]
    #[arg(long, value_name = "USD")]
    run_budget_usd: Option<Dollars>,
    /// Turns for one run [default: 200]
    #[arg(long, value_name = "N")]
    run_max_turns: Option<NonZeroU32>,
    /// Time for one turn, such as 90s or 1h [default: 30m]
    #[arg(long, env = "TRIBUNAL_TIMEOUT", value_name = "TIME")]
    timeout: Option<HumanDuration>,
    /// Plans for one milestone, and reviews of one plan [default: 3]
    #[arg(long, env = "TRIBUNAL_MAX_ITERATIONS", value_name = "N")]
    max_iterations: Option<NonZeroU32>,
}

pub async fn run(args: BatchArgs, out: Output) -> Result<u8> {
    let BatchArgs {
        file,
        labels,
        jira,
        linear,
        resume,
        status,
        yes,
        retry_now,
        how,
        backend,
        watch,
        limits,
    } = args;
    let engine = engine()?;
    if let Some(batch) = status {
        return out.print(&engine.show_batch(batch.as_deref()).await?, render::table);
    }
    let LimitArgs { budget_usd, max_turns, jobs, timeout, max_iterations, .. } = limits;
    let budget = LimitSettings { budget_usd, max_turns, jobs, ..LimitSettings::default() };
    let (budget_usd, max_turns) = (limits.run_budget_usd, limits.run_max_turns);
    let limits = LimitSettings { budget_usd, max_turns, timeout, ..LimitSettings::default() };
    let overrides = Overrides { limits, max_iterations };
    // Before signals are caught, so that Ctrl-C still ends a wait for stdin.
    let source = match (file, jira, linear) {
        (Some(file), ..) => read(&file)?,
        (_, Some(query), _) => BatchSource::Tickets { tracker: "jira", query },
        (.., Some(query)) => BatchSource::Tickets { tracker: "linear", query },
        _ => BatchSource::Labels(labels),
    };
    let signals = Signals::catch()?;
    let session = Session { yes, ..signals.session(progress::reporter()) };
    let report = if let Some(batch) = resume {
        let options = ResumeOptions { overrides, retry_now, allow_paid: false };
        engine.resume_batch(batch.as_deref(), &budget, &options, backend.backend, &session).await?
    } else {
        let run = RunOptions {
            effort: how.effort.map(Into::into).unwrap_or_default(),
            backend: backend.backend,
            checks: how.checks,
            allow_unverified: how.allow_unverified,
            local: how.local,
            yes,
            overrides,
            ..RunOptions::default()
        };
        let (pr, watch) = (how.pr || watch.watch, watch.options());
        let options = BatchOptions { run, repo: how.repo, pr, post: how.post, watch };
        engine.batch(&source, &options, &budget, how.again, &session).await?
    };
    drop(session);
    out.print(&report, render::table)?;
    Ok(exit_code(&report, signals.saw_ctrl_c()))
}

fn read(file: &Path) -> Result<BatchSource> {
    const LONGEST: usize = 16 * MIB;
    if file.as_os_str() == "-" {
        let text = read_text_up_to(std::io::stdin(), LONGEST, "the batch")?;
        return Ok(BatchSource::File { path: None, text });
    }
    Ok(BatchSource::File { path: Some(file.to_owned()), text: read_file_up_to(file, LONGEST)? })
}

fn exit_code(report: &BatchReport, ctrl_c: bool) -> u8 {
    match report.outcome {
        BatchOutcome::Done => exit::SUCCESS,
        BatchOutcome::Failed
            if report.items.iter().all(|it| it.outcome == ItemOutcome::Refused) =>
        {
            exit::USAGE
        }
        BatchOutcome::Failed => exit::FAILURE,
        BatchOutcome::Waiting => exit::WAITING,
        BatchOutcome::Paused | BatchOutcome::Running if ctrl_c => exit::INTERRUPTED,
        BatchOutcome::Paused | BatchOutcome::Running => exit::PAUSED,
    }
}
