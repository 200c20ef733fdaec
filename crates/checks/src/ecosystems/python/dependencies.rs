//! What a Python project says that its tests need, in all the places where it can say so.

use serde_json::Value;

use super::tox::Tox;
use crate::declared::{Folder, keys, strings};
use crate::ecosystems::matches;
use crate::pattern;

const FOR_TESTS: &[&str] = &["test", "tests", "testing"];
const FOR_DEVELOPERS: &[&str] = &["dev", "develop", "development", "local"];

#[derive(Default, PartialEq)]
pub struct Dependencies {
    pub files: Vec<String>,
    /// The project itself can be installed.
    pub is_package: bool,
    pub extras: Vec<String>,
    pub groups: Vec<String>,
    /// Arguments for pip.
    pub others: Vec<String>,
}

impl Dependencies {
    /// Those for developers often hold what tests need, and sometimes what cannot be built.
    pub fn of(folder: &Folder, tox: &Tox, with_developers: bool) -> Self {
        let pyproject = folder.toml("pyproject.toml");
        let names = [FOR_TESTS, if with_developers { FOR_DEVELOPERS } else { &[] }].concat();
        let wanted = |table| keys(table).filter(|key| names.contains(key)).map(str::to_owned);
        let project = &pyproject["project"];
        let setup = [folder.read("setup.py"), folder.read("setup.cfg")].concat();
        let is_in_setup = |name: &&&str| {
            let extras = setup.to_lowercase().contains("extras_require");
            extras
                && ["\"N\"", "'N'", "N =", "N="]
                    .iter()
                    .any(|it| setup.contains(&it.replace('N', name)))
        };
        let mut found = Self {
            files: folder.files().filter(|it| is_wanted_file(it, &names)).map(Into::into).collect(),
            is_package: folder.has("setup.py")
                || pyproject["build-system"].is_object()
                || (project.is_object()
                    && folder.files().any(|it| matches(&["src/*/__init__.py"], it))),
            extras: wanted(&project["optional-dependencies"]).chain(tox.extras.clone()).collect(),
            groups: wanted(&pyproject["dependency-groups"]).chain(tox.groups.clone()).collect(),
            others: tox.deps.iter().flat_map(|line| arguments_in(line)).collect(),
        };
        found.extras.extend(names.iter().filter(is_in_setup).map(|name| name.to_string()));
        for envs in [&folder.toml("hatch.toml")["envs"], &pyproject["tool"]["hatch"]["envs"]] {
            for env in ["default", "test", "hatch-test"].map(|name| &envs[name]) {
                found
                    .others
                    .extend(owned(&env["dependencies"]).chain(owned(&env["extra-dependencies"])));
                found.extras.extend(owned(&env["features"]));
                found.groups.extend(owned(&env["dependency-groups"]));
            }
        }
        found.others.extend(
            owned(&pyproject["tool"]["uv"]["dev-dependencies"]).filter(|_| with_developers),
        );
        for names in [&mut found.extras, &mut found.groups] {
            names.sort();
            names.dedup();
        }
        if !found.is_package {
            let extras = found.extras.iter().map(|name| &project["optional-dependencies"][name]);
            found
                .others
                .extend([&project["dependencies"]].into_iter().chain(extras).flat_map(owned));
        }
        found
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

fn owned(list: &Value) -> impl Iterator<Item = String> {
    strings(list).into_iter().map(str::to_owned)
}

/// Such as `requirements.txt`, `dev-requirements.txt`, `requirements/base.txt` and `tests/requirements.txt`.
fn is_wanted_file(path: &str, names: &[&str]) -> bool {
    let Some(stem) = path.strip_suffix(".txt").filter(|stem| stem.contains("requirements")) else {
        return false;
    };
    let mut words = stem.split(['/', '-', '_', '.']);
    words.all(|word| names.contains(&word) || matches!(word, "requirements" | "base" | "common"))
}

/// A line of a requirements file is one argument, or an option with its value.
fn arguments_in(line: &str) -> Vec<String> {
    match pattern!(r"^(-[rce]|--[\w-]+)[ =]*(.*)").captures(line) {
        Some(found) => {
            [&found[1], &found[2]].into_iter().filter(|it| !it.is_empty()).map(Into::into).collect()
        }
        None => vec![line.to_owned()],
    }
}
