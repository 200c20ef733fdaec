//! Development tasks. CONTRIBUTING.md says what each does.

#![expect(clippy::print_stdout, clippy::print_stderr, reason = "this tool's output is plain text")]

mod bench;
mod dist;
mod fuzz;
mod likeness;
mod lint;
mod packages;
mod real_model;
mod simulation;
mod soak;
mod tools;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: cargo xtask e2e [FILTER] | lint | bench [PART] | soak [FROM..TO] | fuzz SECONDS [TARGET] | dist [--try] \
 | packages [NAME] | likeness FILE | judges | real-model | plugin | vendor-data";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let result = match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["e2e", ..] => e2e(&arguments[1..]),
        ["lint"] => lint::run(),
        ["bench", ref part @ ..] if part.len() < 2 => bench::run(part.first().copied()),
        ["soak", ref seeds @ ..] if seeds.len() < 2 => soak::run(seeds.first().copied()),
        ["fuzz", seconds, ref target @ ..] if target.len() < 2 => {
            fuzz::run(seconds, target.first().copied())
        }
        ["dist"] => dist::run(false),
        ["dist", "--try"] => dist::run(true),
        ["packages", ..] => packages::run(&arguments[1..]),
        ["likeness", file] => likeness::run(file),
        ["judges"] => simulation::run(),
        ["real-model"] => real_model::run(),
        ["plugin"] => plugin(),
        ["vendor-data"] => vendor_data(),
        _ => Err(USAGE.into()),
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

/// Writes the plugin's agents from the catalog.
fn plugin() -> Result {
    let folder = workspace().join("plugin/agents");
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder)?;
    Ok(tribunal_catalog::sync::plugin_agents()?
        .iter()
        .try_for_each(|(name, text)| std::fs::write(folder.join(name), text))?)
}

/// From the newest releases of the packages.
fn vendor_data() -> Result {
    let packages = ["anthropic", "genai-prices", "openai"];
    let programs = tools::from_pypi("vendor-data", &packages)?;
    succeed(
        Command::new(programs.join("pip")).args(["install", "-q", "--upgrade"]).args(packages),
    )?;
    let mut script = Command::new(programs.join("python"));
    succeed(
        script.args(["xtask/python/vendor_data.py", "."]).current_dir(workspace().join("crates")),
    )
}

fn release_binary() -> Result<PathBuf> {
    succeed(&mut cargo("build --locked --release")).map(|()| target_dir().join("release/tribunal"))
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
