//! Issues and pull requests.

pub mod args;
pub mod render;

use tribunal_core::forge::{Handover, NewIssue, Stage};
use tribunal_core::{Error, Result};
use tribunal_engine::{
    ForgeCommand, IssueOptions, Listing, PrOptions, PullName, RunOptions, WatchCommand,
    names_an_issue,
};

use crate::common_args::{Consent, HowArgs, RunArgs, options_with};
use crate::input::{engine, read_input, words_or_stdin};
use crate::output::{Output, watch};
use args::{Command, IssueCommand, Outward, PrArgs, WatchArgs, WorkArgs};

pub async fn dispatch(command: Command, out: Output) -> Result<u8> {
    match command {
        Command::Issue { command, repo } => issue(*command, repo.repo.as_deref(), out).await,
        Command::Pr(args) => {
            let PrArgs {
                target,
                issue,
                run: of,
                dry_run,
                draft,
                ready,
                yes,
                repo,
                backend,
                watch,
                limits,
            } = *args;
            let (run, draft) =
                (RunOptions { yes, ..options_with(backend, limits) }, either(draft, ready));
            let command = match of {
                Some(of) => {
                    let pull = PullName::OfRun { run: of, onto: target };
                    ForgeCommand::Watch(Box::new(WatchCommand {
                        pull,
                        options: watch.options(),
                        run,
                    }))
                }
                None => {
                    ForgeCommand::Pr(Box::new(PrOptions { target, issue, dry_run, draft, run }))
                }
            };
            forge_operation(command, repo.repo.as_deref(), out).await
        }
        Command::Watch(args) => {
            let WatchArgs { pull, checks, repo, backend, consent, how, limits } = *args;
            let (yes, allow_unverified) = (consent.yes, consent.allow_unverified);
            let run = RunOptions { checks, yes, allow_unverified, ..options_with(backend, limits) };
            let command = ForgeCommand::Watch(Box::new(WatchCommand {
                pull: PullName::Open(pull),
                options: Some(how.into()),
                run,
            }));
            let (engine, repo) = (engine()?, repo.repo.as_deref());
            out.follow_run(&consent, async |session| {
                engine.on_the_forge(command, repo, session).await
            })
            .await
        }
    }
}

/// `run` and `plan`, whose request may be an issue.
pub async fn run_or_plan(
    args: RunArgs,
    stage: Stage,
    outward: Outward,
    follows: Option<String>,
    out: Output,
) -> Result<u8> {
    let (request, follows) = match (request(&args)?, follows) {
        (none, Some(words)) if none.is_empty() && words.contains(char::is_whitespace) => {
            (words, Some(String::new()))
        }
        given => given,
    };
    let issue = names_an_issue(&request).then(|| request.trim().to_owned());
    let wants_pr = outward.pr || outward.watch.watch;
    if outward.post && issue.is_none() {
        return Err(Error::usage("--post needs an issue to post on")
            .hint("give it as the request: tribunal run '#12' --post"));
    } else if issue.is_none() && !wants_pr {
        return out
            .build(request, args.how, async |engine, options, session| {
                if stage == Stage::Plan {
                    engine.plan(options, session).await
                } else {
                    engine.run(&RunOptions { follows, ..options.clone() }, session).await
                }
            })
            .await;
    }
    let handover = wants_pr.then_some(Handover::PullRequest);
    let options = IssueOptions {
        issue,
        stage: Some(stage),
        as_request: true,
        post: outward.post,
        handover,
        onto: outward.base,
        watch: outward.watch.options(),
        run: RunOptions { follows, ..RunOptions::default() },
        ..IssueOptions::default()
    };
    stages(request, options, args.how, args.repo.repo.as_deref(), out).await
}

async fn issue(command: IssueCommand, repo: Option<&str>, out: Output) -> Result<u8> {
    let of = |issue: &str, stage| IssueOptions {
        issue: Some(issue.to_owned()),
        stage,
        post: true,
        ..IssueOptions::default()
    };
    let working = |args: WorkArgs, stage| {
        let handover = either(args.pr, args.no_pr)
            .map(|pr| if pr { Handover::PullRequest } else { Handover::Commit });
        let follow_ups = either(args.follow_ups, args.no_follow_ups);
        let WorkArgs { item, branch, base: onto, how, .. } = args;
        (IssueOptions { handover, follow_ups, branch, onto, ..of(&item.issue, stage) }, how)
    };
    let (options, how) = match command {
        IssueCommand::New { title, body_file, body, labels, attachments } => {
            let from_file = body_file.map(|file| read_input(&file, "the body")).transpose()?;
            let body = from_file.or(body).unwrap_or_default();
            let issue = NewIssue { title, body, labels, attachments };
            return forge_operation(ForgeCommand::NewIssue(issue), repo, out).await;
        }
        IssueCommand::List { all, labels } => {
            let (engine, listing) = (engine()?, Listing { closed_too: all, labels });
            let (issues, _) =
                watch(false, async |session| engine.issues(&listing, repo, session).await).await?;
            return out.print(&issues, |issues| render::issues(issues));
        }
        IssueCommand::Show(item) => {
            let engine = engine()?;
            let (issue, _) =
                watch(false, async |session| engine.issue(&item.issue, repo, session).await)
                    .await?;
            return out.print(&issue, render::issue);
        }
        IssueCommand::Close(item) => {
            let options = of(&item.issue, Some(Stage::Close));
            return forge_operation(ForgeCommand::Issue(Box::new(options)), repo, out).await;
        }
        IssueCommand::Diagnose(args) => (of(&args.item.issue, Some(Stage::Diagnose)), args.how),
        IssueCommand::Plan(args) => (of(&args.item.issue, Some(Stage::Plan)), args.how),
        IssueCommand::Implement(args) => working(args, Some(Stage::Implement)),
        IssueCommand::Verify(args) => working(args, Some(Stage::Verify)),
        IssueCommand::All { work, watch } => {
            let (options, how) = working(WorkArgs { pr: work.pr || watch.watch, ..work }, None);
            (IssueOptions { watch: watch.options(), ..options }, how)
        }
    };
    stages(String::new(), options, how, repo, out).await
}

async fn stages(
    request: String,
    options: IssueOptions,
    how: HowArgs,
    repo: Option<&str>,
    out: Output,
) -> Result<u8> {
    out.build(request, how, async |engine, run, session| {
        let run = RunOptions { follows: options.run.follows.clone(), ..run.clone() };
        let command = ForgeCommand::Issue(Box::new(IssueOptions { run, ..options }));
        engine.on_the_forge(command, repo, session).await
    })
    .await
}

async fn forge_operation(command: ForgeCommand, repo: Option<&str>, out: Output) -> Result<u8> {
    let engine = engine()?;
    out.follow_run(&Consent::default(), async |session| {
        engine.on_the_forge(command, repo, session).await
    })
    .await
}

fn either(yes: bool, no: bool) -> Option<bool> {
    (yes || no).then_some(yes)
}

fn request(args: &RunArgs) -> Result<String> {
    match &args.file {
        Some(file) => read_input(file, "the request"),
        None => words_or_stdin(&args.request, "the request"),
    }
}
