//! Development tasks: `cargo xtask e2e`, `packages`, `bench`, `likeness`, `judges`, `real-model` and `plugin`.

#![expect(clippy::print_stdout, clippy::print_stderr, reason = "this tool's output is plain text")]

mod bench;
mod likeness;
mod packages;
mod real_model;
mod simulation;
mod tools;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: cargo xtask e2e [TEST FILTER] | packages [NAME] | bench [PART] | likeness FILE | judges | real-model | plugin";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let result = match arguments.split_first() {
        Some((task, filters)) if task == "e2e" => e2e(filters),
        Some((task, names)) if task == "packages" => packages::run(names),
        Some((task, [])) if task == "plugin" => plugin(),
        Some((task, part @ ([] | [_]))) if task == "bench" => {
            bench::run(part.first().map(String::as_str))
        }
        Some((task, [])) if task == "real-model" => real_model::run(),
        Some((task, [])) if task == "judges" => simulation::run(),
        Some((task, [file])) if task == "likeness" => likeness::run(file),
        _ => Err(USAGE.into()),
    };
    result
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn e2e(filters: &[String]) -> Result {
    let tools = tools::install()?;
    check_embedded_scripts(&tools)?;
    let mut tests = cargo("test --locked --workspace --features tribunal/e2e --test e2e --");
    succeed(tests.args(filters).env("TRIBUNAL_E2E_TOOLS", tools))
}

/// Writes the plugin's agents from the catalog.
fn plugin() -> Result {
    let folder = workspace().join("plugin/agents");
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder)?;
    Ok(tribunal_catalog::sync::plugin_agents()?
        .iter()
        .try_for_each(|(name, text)| std::fs::write(folder.join(name), text))?)
}

/// Lints and type-checks the Python and JavaScript of the binary and of these tasks.
fn check_embedded_scripts(tools: &Path) -> Result {
    let (python, node) = (tools.join("python/bin"), tools.join("checkers/node_modules"));
    let types = format!("--typeRoots {}", node.join("@types").display());
    for (program, arguments) in [
        (python.join("ruff"), "check --no-cache checks/python xtask/python"),
        (python.join("mypy"), "--strict --cache-dir /dev/null checks/python xtask/python"),
        (node.join(".bin/oxlint"), "--deny-warnings checks/node web/assets"),
        (
            node.join(".bin/tsc"),
            "--strict --allowJs --checkJs --noEmit --target es2023 web/assets/morph.js web/assets/page.js",
        ),
        (
            node.join(".bin/tsc"),
            "--strict --allowJs --noEmit --module node16 --types node checks/node/report.cjs checks/node/mocha-reporter.cjs",
        ),
    ] {
        let mut check = Command::new(&program);
        check.args(arguments.split(' ')).current_dir(workspace().join("crates"));
        succeed(check.args(types.splitn(2, ' ').filter(|_| arguments.contains("--types"))))?;
    }
    Ok(())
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
