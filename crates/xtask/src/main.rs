//! Development tasks: `cargo xtask e2e` and `cargo xtask bench`.

#![expect(clippy::print_stdout, clippy::print_stderr, reason = "this tool's output is plain text")]

mod bench;
mod tools;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let result = match arguments.split_first() {
        Some((task, filters)) if task == "e2e" => e2e(filters),
        Some((task, [])) if task == "bench" => bench::run(),
        _ => Err("usage: cargo xtask e2e [TEST FILTER] | bench".into()),
    };
    result
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn e2e(filters: &[String]) -> Result {
    let tools = tools::install()?;
    let mut tests = cargo("test --locked --workspace --features tribunal/e2e --test e2e --");
    succeed(tests.args(filters).env("TRIBUNAL_E2E_TOOLS", tools))
}

fn cargo(words: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.args(words.split(' ')).current_dir(workspace());
    command
}

fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap_or(Path::new(".")).to_owned()
}

fn target_dir() -> PathBuf {
    workspace().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

fn succeed(command: &mut Command) -> Result {
    let program = command.get_program().display().to_string();
    let status = command.status().map_err(|cause| format!("could not start {program}: {cause}"))?;
    if status.success() { Ok(()) } else { Err(format!("{program} ended with {status}").into()) }
}
