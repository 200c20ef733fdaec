//! pytest and unittest, under uv, Poetry, the user's virtual environment, or the system's Python.

use std::collections::BTreeSet;

use tribunal_core::gate::GateKind::{Lint, Test, Types};
use tribunal_core::gate::file_name;

use super::{Folder, Found, Scope, Toolchain};
use crate::command_line::quote;

const MARKERS: &[&str] =
    &["pyproject.toml", "pytest.ini", "requirements.txt", "setup.cfg", "setup.py", "tox.ini"];
const READS: &[&str] = &["requirements-dev.txt"];

pub const TOOLCHAIN: Toolchain =
    Toolchain { name: "python", markers: MARKERS, reads: READS, detect, scope: Scope::Subfolders };

fn detect(folder: &Folder) -> Option<Found> {
    let first_test = folder.files().find(|path| is_test(path))?;
    let (install, python) = environment(folder);
    let pyproject = folder.read("pyproject.toml");
    let uses_ruff =
        pyproject.contains("[tool.ruff") || folder.has("ruff.toml") || folder.has(".ruff.toml");
    let uses_mypy = pyproject.contains("[tool.mypy") || folder.has("mypy.ini");

    let names_pytest = folder.has("pytest.ini")
        || MARKERS.iter().chain(READS).any(|file| folder.read(file).contains("pytest"));
    let test = if !names_pytest && folder.read(first_test).contains("TestCase)") {
        // Discovery does not enter a folder that is no package.
        let start = first_test
            .split_once('/')
            .map(|(top, _)| top)
            .filter(|top| !folder.has(&format!("{top}/__init__.py")));
        format!(
            "{python} -m unittest discover{}",
            start.map_or(String::new(), |top| format!(" -s {}", quote(top)))
        )
    } else {
        format!("{python} -m pytest")
    };
    let found = Found { install, gates: Vec::new() }.with(
        uses_ruff,
        Lint,
        format!("{python} -m ruff check ."),
    );
    Some(found.with(uses_mypy, Types, format!("{python} -m mypy .")).with(true, Test, test))
}

fn is_test(path: &str) -> bool {
    let name = file_name(path);
    matches!(name, "test.py" | "tests.py")
        || (name.starts_with("test_") && name.ends_with(".py"))
        || name.ends_with("_test.py")
}

/// The first test below each top folder, which shows the runner that it was written for.
pub fn sample_tests(files: &BTreeSet<String>) -> impl Iterator<Item = &String> {
    let mut seen = BTreeSet::new();
    files
        .iter()
        .filter(move |file| is_test(file) && seen.insert(file.split_once('/').map(|(top, _)| top)))
}

/// The install, and the interpreter.
fn environment(folder: &Folder) -> (Option<String>, String) {
    for (lock, install) in
        [("uv.lock", "uv sync --locked"), ("poetry.lock", "poetry install --no-interaction")]
    {
        if folder.has(lock) {
            return (Some(install.to_owned()), ".venv/bin/python".to_owned());
        }
    }
    let root = folder.project.users_checkout;
    let places = [root.join(folder.prefix), root.to_owned()];
    let mut own = places
        .iter()
        .flat_map(|place| [".venv", "venv"].map(|venv| place.join(venv).join("bin/python")));
    (
        None,
        own.find(|python| python.exists())
            .map_or("python3".to_owned(), |python| quote(&python.to_string_lossy())),
    )
}
