//! The set-up that a project keeps for other coding agents, or for its development container.

use serde_json::Value;

use super::commands::steps;
use super::folder::{Folder, strings};
use crate::command_line::{join, quote};

const COPILOT: [&str; 2] =
    [".github/workflows/copilot-setup-steps.yml", ".github/workflows/copilot-setup-steps.yaml"];
const CURSOR: &str = ".cursor/environment.json";
const OPENHANDS: &str = ".openhands/setup.sh";
const DEVCONTAINERS: [&str; 2] = [".devcontainer/devcontainer.json", ".devcontainer.json"];

pub(crate) fn is_one(path: &str) -> bool {
    COPILOT.iter().chain(&DEVCONTAINERS).chain([&CURSOR, &OPENHANDS]).any(|file| *file == path)
}

/// One command for each such file, to be run in the repository's root.
pub(super) fn commands(root: &Folder) -> Vec<String> {
    let copilot = COPILOT.map(|file| of_workflow(&root.yaml(file)));
    let cursor = root.json(CURSOR)["install"].as_str().map(as_script);
    let openhands = root.has(OPENHANDS).then(|| format!("bash {OPENHANDS}"));
    let containers = DEVCONTAINERS.map(|file| of_container(&root.json(file)["postCreateCommand"]));
    let all = copilot.into_iter().chain(cursor).chain(openhands).chain(containers);
    all.filter(|command| !command.is_empty()).collect()
}

fn of_workflow(workflow: &Value) -> String {
    // The sandbox could not change the system, and only GitHub can fill in an expression.
    let can_run = |script: &str| {
        !crate::pattern!(r"\b(sudo|apt|apt-get|brew)\s|\$\{\{|\bGITHUB_").is_match(script)
    };
    let steps = steps(workflow, &workflow["jobs"]["copilot-setup-steps"]);
    let commands = steps.filter(|step| can_run(step.script)).map(|step| {
        let variables = step.env.as_object().into_iter().flatten().filter_map(|(name, value)| {
            let value = value.as_str().map_or(value.to_string(), str::to_owned);
            can_run(&value).then(|| format!("export {}={}", quote(name), quote(&value)))
        });
        let enter = (!step.dir.is_empty()).then(|| format!("cd {}", quote(step.dir)));
        as_script(
            &Vec::from_iter(enter.into_iter().chain(variables).chain([step.script.into()]))
                .join("\n"),
        )
    });
    Vec::from_iter(commands).join(" && ")
}

/// A line for a shell, a program with its arguments, or a table of those.
fn of_container(command: &Value) -> String {
    match command {
        Value::String(script) => as_script(script),
        Value::Array(_) => join(&strings(command)),
        Value::Object(all) => Vec::from_iter(all.values().map(of_container)).join(" && "),
        _ => String::new(),
    }
}

/// These files are written for Bash.
fn as_script(script: &str) -> String {
    let script = script.trim().replace("\r\n", "\n");
    match crate::pattern!(r"^[\w ./:=,@+-]*$").is_match(&script) && !script.starts_with("cd ") {
        true => script,
        false => format!("bash -ec {}", quote(&script)),
    }
}
