//! The commands that make a private environment, with uv if it is there and with pip if not.

use super::dependencies::Dependencies;
use super::test_env::TestEnv;
use crate::command_line::{join, program};
use crate::declared::{Folder, keys};

const NEW_VENV: &str = "python3 -m venv .venv";

/// The ways to get an environment, the most exact first. Nothing stands for the user's own.
pub fn commands(folder: &Folder, env: &TestEnv, needs_pytest: bool) -> Vec<Option<String>> {
    let [all, for_tests] =
        [true, false].map(|with_developers| Dependencies::of(folder, env, with_developers));
    let unlocked = |wanted: &Dependencies| Some(unlocked(folder, wanted, needs_pytest));
    let mut ways = Vec::from_iter(locked(folder, &all).map(Some));
    if !all.is_empty() {
        ways.extend([unlocked(&all), unlocked(&for_tests)]);
        ways.dedup();
    }
    // The last is for a project that declares nothing, or leaves it to a set-up file.
    ways.extend([None, unlocked(&Dependencies::default())]);
    ways
}

fn is_installed(program: &str) -> bool {
    which::which(program).is_ok()
}

/// uv stops at a version that it cannot get, where another may well do.
fn with_any_python(folder: &Folder, command: &str) -> String {
    match folder.has(".python-version") {
        true => format!("{command} || {command} --python python3"),
        false => command.to_owned(),
    }
}

fn locked(folder: &Folder, wanted: &Dependencies) -> Option<String> {
    let options = |flag: &str, names: &[String]| {
        String::from_iter(names.iter().map(|it| format!(" {}", join(&[flag, it]))))
    };
    let (pyproject, has_uv) = (folder.toml("pyproject.toml"), is_installed("uv"));
    // Only its own tool can read a lock file, and uv can fetch the others.
    let (first, uv) = match has_uv {
        true => (String::new(), "uv"),
        false => (format!("{NEW_VENV} && .venv/bin/pip install uv && "), ".venv/bin/uv"),
    };
    let tool = |name: &str| {
        if is_installed(name) { name.to_owned() } else { format!("{first}{uv} tool run {name}") }
    };
    let (extras, groups) = (options("--extra", &wanted.extras), options("--group", &wanted.groups));
    let poetry = &pyproject["tool"]["poetry"];
    Some(if folder.has("uv.lock") {
        let sync = format!("{uv} sync --locked{extras}{groups}");
        let members =
            if pyproject["tool"]["uv"]["workspace"].is_object() { " --all-packages" } else { "" };
        if has_uv {
            with_any_python(folder, &(sync + members))
        } else {
            format!("{first}{sync}{members} --inexact")
        }
    } else if folder.has("poetry.lock") || poetry["dependencies"].is_object() {
        let groups =
            keys(&poetry["group"]).filter(|name| name.starts_with("test") || *name == "dev");
        let groups = options("--with", &Vec::from_iter(groups.map(str::to_owned)));
        format!(
            "{} install --no-interaction{}{groups}",
            tool("poetry"),
            options("--extras", &wanted.extras)
        )
    } else if folder.has("pdm.lock") {
        format!("{} install --frozen-lockfile{}", tool("pdm"), options("--group", &wanted.extras))
    } else if folder.has("Pipfile") {
        format!(
            "{} {} --dev",
            tool("pipenv"),
            if folder.has("Pipfile.lock") { "sync" } else { "install" }
        )
    } else {
        return None;
    })
}

fn unlocked(folder: &Folder, wanted: &Dependencies, needs_pytest: bool) -> String {
    let (mut steps, install) = match is_installed("uv") {
        true => {
            (vec![with_any_python(folder, "uv venv --seed --allow-existing")], "uv pip install")
        }
        false => (vec![NEW_VENV.to_owned()], ".venv/bin/pip install"),
    };
    if !is_installed("uv") && !wanted.groups.is_empty() {
        // Groups came with pip 25.1.
        steps.push(format!("{install} --upgrade pip"));
    }
    let each = |flag: &str, values: &[String]| {
        Vec::from_iter(values.iter().flat_map(|it| [flag.to_owned(), it.clone()]))
    };
    let project = if wanted.extras.is_empty() {
        ".".to_owned()
    } else {
        format!(".[{}]", wanted.extras.join(","))
    };
    let is_pytest = |it: &String| crate::pattern!(r"^pytest($|[ <=>~!\[])").is_match(it);
    let lacks_pytest = needs_pytest && !wanted.others.iter().any(is_pytest);
    let rest = [
        each("-e", Some(project).filter(|_| wanted.is_package).as_slice()),
        each("--group", &wanted.groups),
        wanted.others.clone(),
        Vec::from_iter(lacks_pytest.then(|| "pytest".to_owned())),
    ];
    // Apart, since files with hashes cannot be mixed with anything else.
    let lists = [each("-r", &wanted.files), rest.concat()];
    steps.extend(
        lists.iter().filter(|it| !it.is_empty()).map(|it| format!("{install} {}", join(it))),
    );
    steps.join(" && ")
}

pub fn only_installs(words: &[&str]) -> bool {
    match program(words) {
        ("uv", ["tool", "run", rest @ ..]) => only_installs(rest),
        ("uv", ["sync" | "venv", ..] | ["pip", "install", ..]) => true,
        ("pip" | "pip3" | "poetry" | "pdm" | "pipenv", ["install" | "sync", ..]) => true,
        ("python" | "python3", ["-m", "venv", ..] | ["-m", "pip", "install", ..]) => true,
        _ => false,
    }
}
