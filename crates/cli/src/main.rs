//! The `tribunal` binary: arguments, terminal output and wiring.

mod args;
mod ask;
mod backtest;
mod batch;
mod catalog;
mod commands;
mod common_args;
mod completions;
mod conventions;
mod dashboard;
mod debate;
mod demo;
mod editor;
mod exit;
mod follow_up;
mod forge;
mod help;
mod input;
mod output;
mod page;
mod panes;
mod progress;
mod render;
mod review;
mod serve;
mod signals;
mod worker;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::FromArgMatches;
use tribunal_core::{Context, Error, MIB};
use tribunal_process::{sandbox, supervisor};

fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    if let [first, command @ ..] = &arguments[..]
        && first == supervisor::ARGUMENT
    {
        return supervisor::main(command);
    }
    if arguments == [sandbox::PROBE] {
        return sandbox::probe();
    }
    // It runs before each of an editor's edits, and has no use for the rest.
    if arguments == [serve::HOOK] {
        return ExitCode::from(serve::hook());
    }
    let cli = match help::command()
        .try_get_matches()
        .and_then(|it| args::Cli::from_arg_matches(&it))
    {
        Ok(cli) => cli,
        Err(error) => {
            let has = |flag: &str| {
                error.use_stderr() && arguments.iter().any(|argument| argument == flag)
            };
            let usage = Error::usage(
                error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: "),
            );
            if has("--headless") {
                return ExitCode::from(review::refuse_headless(&usage));
            } else if has("--json") {
                print_as_json(&usage);
            }
            error.exit()
        }
    };
    #[cfg(feature = "temporal")]
    tribunal_engine::install_transport(&tribunal_temporal::Temporal);
    // The work is waiting for children, so one thread is enough and keeps the process small.
    let mut builder = tokio::runtime::Builder::new_current_thread();
    // A server runs workflows on other threads, which need as much stack as this one.
    let runtime = builder.thread_stack_size(8 * MIB).enable_all().build().could_not("start");
    let exit = runtime.and_then(|runtime| {
        let exit = runtime.block_on(commands::dispatch(cli.command, cli.json));
        // A server's long poll must not hold up the end.
        runtime.shutdown_background();
        exit
    });
    ExitCode::from(exit.unwrap_or_else(|error| report(&error, cli.json)))
}

fn report(error: &Error, json: bool) -> u8 {
    render::error(error).print();
    if json {
        print_as_json(error);
    }
    exit::of_error(error)
}

fn print_as_json(error: &Error) {
    // The exit code and stderr say it too, should this fail.
    let _ = page::print_json(&serde_json::json!({"error": error}));
}
