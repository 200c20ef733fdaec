//! The `tribunal` binary: arguments, terminal output and wiring.

mod args;
mod commands;
mod demo;
mod exit;
mod page;
mod progress;
mod render;
mod signals;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use tribunal_core::{Context, Error};
use tribunal_process::keeper;

fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    if let [first, command @ ..] = &arguments[..]
        && first == keeper::ARGUMENT
    {
        return keeper::main(command);
    }
    let cli = args::Cli::parse();
    // The work is waiting for children, so one thread is enough and keeps the process small.
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().could_not("start");
    let exit =
        runtime.and_then(|runtime| runtime.block_on(commands::dispatch(cli.command, cli.json)));
    ExitCode::from(exit.unwrap_or_else(|error| report(&error, cli.json)))
}

fn report(error: &Error, json: bool) -> u8 {
    render::error(error).print();
    if json {
        // The exit code and stderr have said it already, should this fail.
        let _ = page::print_json(&serde_json::json!({"error": error}));
    }
    exit::of_error(error)
}
