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
    add_startup_script(&place.temp.join("python"), environment)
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
    let entries =
        |dir: PathBuf| std::fs::read_dir(dir).into_iter().flatten().flatten().map(|it| it.path());
    let mut packages =
        entries(venv.join("lib")).flat_map(|python| entries(python.join("site-packages")));
    packages.any(|package| {
        let origin: serde_json::Value =
            serde_json::from_str(&read_text(&package.join("direct_url.json"))).unwrap_or_default();
        origin["dir_info"].is_object()
            && (origin["dir_info"]["editable"] != true
                || read_text(&package.join("WHEEL")).contains("Root-Is-Purelib: false"))
    })
}
