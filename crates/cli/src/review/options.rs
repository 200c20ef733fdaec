//! From the arguments of `review` to the engine's options.

use std::num::NonZeroU32;

use tribunal_catalog::Names;
use tribunal_core::finding::Severity;
use tribunal_core::run::Effort;
use tribunal_core::{Error, Result};
use tribunal_engine::{ReviewOptions, RunOptions, Scope};

use super::args::{self, FailOn, ReviewArgs, ScopeArgs};
use crate::common_args::options_with;

pub fn options(args: ReviewArgs) -> Result<ReviewOptions> {
    let (request, checks) = (args.request.join(" "), args.checks);
    let mut run = RunOptions { request, checks, ..options_with(args.backend, args.limits) };
    run.overrides.max_iterations = args.max_passes.or(run.overrides.max_iterations);
    Ok(ReviewOptions {
        scope: scope(&args.scope, args.headless)?,
        include: patterns(&args.scope.include),
        exclude: patterns(&args.scope.exclude),
        max_files: args.scope.max_files.map_or_else(codeant_max_files, |most| Ok(Some(most)))?,
        effort: match args.effort {
            args::Effort::Quick => Effort::Quick,
            args::Effort::Auto | args::Effort::Standard => Effort::Standard,
            args::Effort::Thorough => Effort::Thorough,
        },
        fix: args.fix,
        fail_on: match args.fail_on {
            FailOn::Critical => Some(Severity::Critical),
            FailOn::High => Some(Severity::High),
            FailOn::Medium => Some(Severity::Medium),
            FailOn::Low => Some(Severity::Low),
            FailOn::None => None,
        },
        outside: args.outside,
        run,
    })
}

/// CodeAnt lets the first of these win, so scripts for it may give several.
fn scope(args: &ScopeArgs, is_headless: bool) -> Result<Scope> {
    let given = [
        args.base.clone().map(Scope::Branch),
        args.base_commit.clone().map(Scope::Commit),
        args.last_n_commits.map(|count| Scope::LastCommits(count.get())),
        args.committed.then_some(Scope::Committed),
        args.uncommitted.then_some(Scope::Uncommitted),
        args.staged.then_some(Scope::Staged),
        args.last_commit.then_some(Scope::LastCommits(1)),
        args.all.then_some(Scope::All),
    ];
    match &given.into_iter().flatten().collect::<Vec<_>>()[..] {
        [first, second, ..] if !is_headless => {
            Err(Error::usage(format!("--{} and --{} are two scopes", first.name(), second.name()))
                .hint("give one"))
        }
        scopes => Ok(scopes.first().cloned().unwrap_or_default()),
    }
}

/// A file's name may have a comma in it, so each value also stands whole.
fn patterns(values: &[String]) -> Vec<String> {
    let mut patterns: Vec<String> = values.iter().flat_map(|value| Names::split(value).0).collect();
    let whole = values.iter().filter(|value| value.contains(',') && !patterns.contains(value));
    let whole: Vec<String> = whole.cloned().collect();
    patterns.extend(whole);
    patterns
}

fn codeant_max_files() -> Result<Option<NonZeroU32>> {
    const NAME: &str = "CODEANT_REVIEW_MAX_FILES";
    let value = std::env::var(NAME).ok().filter(|value| !value.trim().is_empty());
    let number = value.map(|value| value.trim().parse()).transpose();
    number.map_err(|_| {
        Error::usage(format!("{NAME} is not a number above 0")).hint("fix or unset it")
    })
}
