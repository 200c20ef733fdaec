//! Which Python environment a command gets.

use std::path::{Path, PathBuf};

use tribunal_core::Result;
use tribunal_process::Spool;

use super::FACTS;
use crate::environment::{Environment, Place};
use crate::read_text;

const SCRIPT: &str = include_str!("../../../python/sitecustomize.py");
const REPORTERS: &[(&str, &str)] = &[
    ("tribunal_pytest.py", include_str!("../../../python/tribunal_pytest.py")),
    ("tribunal_results.py", include_str!("../../../python/tribunal_results.py")),
    ("tribunal_unittest.py", include_str!("../../../python/tribunal_unittest.py")),
];
/// Each would send an install into an environment of the user's.
const INSTALL_ELSEWHERE: &[&str] = &["UV_PROJECT_ENVIRONMENT", "UV_SYSTEM_PYTHON", "VIRTUAL_ENV"];

pub fn prepare(place: &Place, environment: &mut Environment) -> Result<()> {
    environment.point_into_checkout("PYTHONPATH", place);
    let activated = environment.get("VIRTUAL_ENV").map(|venv| Path::new(&venv).join("bin"));
    INSTALL_ELSEWHERE.iter().for_each(|name| environment.remove(name));
    let private = virtual_environment(place.folders().map(Path::to_owned));
    if place.is_setup {
        environment.remove("CONDA_PREFIX");
        environment.set("POETRY_VIRTUALENVS_IN_PROJECT", "true");
        environment.set("PIPENV_VENV_IN_PROJECT", "1");
        let others =
            environment.paths("PATH").into_iter().filter(|dir| Some(dir) != activated.as_ref());
        // It may be made by the first half of this very command.
        let own = private.unwrap_or(place.dir.join(".venv")).join("bin");
        environment.set_paths("PATH", [own].into_iter().chain(others));
    } else if let Some(private) = private {
        environment.put_first("PATH", private.join("bin"));
        environment.set("VIRTUAL_ENV", private);
    } else {
        use_the_users(place, activated.is_some(), environment)?;
    }
    Ok(())
}

/// The programs of those at the top of a checkout, or of a project up to two folders below.
pub fn environments_in(checkout: &Path) -> impl Iterator<Item = PathBuf> {
    let may_be_project = |it: &walkdir::DirEntry| {
        let name = it.file_name().to_string_lossy();
        it.depth() == 0
            || (it.file_type().is_dir() && !name.starts_with('.') && name != "node_modules")
    };
    let folders =
        walkdir::WalkDir::new(checkout).max_depth(2).into_iter().filter_entry(may_be_project);
    folders
        .flatten()
        .filter_map(|it| Some(virtual_environment([it.into_path()].into_iter())?.join("bin")))
}

fn virtual_environment(folders: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    let mut places =
        folders.flat_map(|dir| FACTS.dependencies.iter().map(move |name| dir.join(name)));
    places.find(|place| place.join("bin/python").exists())
}

/// The one that is activated, or that lies in their checkout. Its editable installs lead there.
fn use_the_users(place: &Place, is_activated: bool, environment: &mut Environment) -> Result<()> {
    let in_checkout = virtual_environment(place.folders().map(|dir| place.in_users_checkout(dir)));
    if let Some(users) = in_checkout.filter(|_| !is_activated) {
        environment.put_first("PATH", users.join("bin"));
    }
    environment.set("PYTHONDONTWRITEBYTECODE", "1");
    environment.set("TRIBUNAL_TREE", place.checkout);
    environment.set("TRIBUNAL_USERS_TREE", place.users_checkout);
    let source = place.dir.join("src");
    if FACTS.markers.iter().any(|it| place.dir.join(it).exists())
        && !source.join("__init__.py").exists()
    {
        environment.set("TRIBUNAL_SOURCE", source);
    }
    add_startup_script(&place.confinement.temp().join("python"), environment)
}

/// Python imports it at its start. `dir` holds only Tribunal's modules, so no other is hidden.
pub fn add_startup_script(dir: &Path, environment: &mut Environment) -> Result<()> {
    let is_there = |dir: &PathBuf| read_text(&dir.join("sitecustomize.py")) == SCRIPT;
    if !environment.paths("PYTHONPATH").iter().any(is_there) {
        for (name, text) in REPORTERS.iter().chain([&("sitecustomize.py", SCRIPT)]) {
            Spool::at(dir.to_owned()).write(name, text)?;
        }
        environment.put_first("PYTHONPATH", dir.to_owned());
        environment.set("TRIBUNAL_STARTUP", dir);
    }
    Ok(())
}

/// Whether a package from a folder was copied or compiled into it, instead of being pointed to.
pub fn holds_built_code(venv: &Path) -> bool {
    from_folders(venv).any(|(package, origin)| {
        origin["dir_info"]["editable"] != true
            || read_text(&package.join("WHEEL")).contains("Root-Is-Purelib: false")
    })
}

/// The folders that its packages point to.
pub fn editable_projects(venv: &Path) -> Vec<PathBuf> {
    let folder = |(_, origin): (PathBuf, serde_json::Value)| {
        let path = origin["url"].as_str()?.strip_prefix("file://")?;
        let path = percent_encoding::percent_decode_str(path).decode_utf8().ok()?;
        (origin["dir_info"]["editable"] == true).then(|| PathBuf::from(&*path))
    };
    from_folders(venv).filter_map(folder).collect()
}

/// The records of the packages that came from a folder, each with what it says of that.
fn from_folders(venv: &Path) -> impl Iterator<Item = (PathBuf, serde_json::Value)> {
    let entries =
        |dir: PathBuf| std::fs::read_dir(dir).into_iter().flatten().flatten().map(|it| it.path());
    let is_python =
        |it: &PathBuf| it.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"py"));
    let pythons = entries(venv.join("lib")).filter(is_python);
    pythons.flat_map(move |python| entries(python.join("site-packages"))).filter_map(|package| {
        let origin: serde_json::Value =
            serde_json::from_str(&read_text(&package.join("direct_url.json"))).ok()?;
        origin["dir_info"].is_object().then_some((package, origin))
    })
}
