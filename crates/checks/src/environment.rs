//! The variables of agents and gates: the user's own, changed only so that a checkout's code,
//! dependencies and tool versions are the ones that run.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use tribunal_core::Result;
use tribunal_process::Confinement;

use crate::{ecosystems, versions};

/// Where a command is to run.
pub struct Place<'a> {
    pub checkout: &'a Path,
    /// The project's folder in it.
    pub dir: &'a Path,
    pub users_checkout: &'a Path,
    pub confinement: &'a Confinement,
    pub is_setup: bool,
}

impl Place<'_> {
    /// The project's folder and those above it in the checkout, nearest first.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &Path> {
        self.dir.ancestors().take_while(|dir| dir.starts_with(self.checkout))
    }

    pub(crate) fn nearest(&self, name: &str) -> Option<PathBuf> {
        self.folders().map(|dir| dir.join(name)).find(|path| path.exists())
    }

    pub(crate) fn in_users_checkout(&self, path: &Path) -> PathBuf {
        self.users_checkout.join(path.strip_prefix(self.checkout).unwrap_or(path))
    }
}

/// A variable with no value is removed.
#[derive(Default, Clone)]
pub struct Environment {
    changes: BTreeMap<String, Option<OsString>>,
    /// How the confinement has already changed this process's.
    confined: BTreeMap<String, Option<OsString>>,
}

impl Environment {
    pub fn of(place: &Place) -> Result<Self> {
        let mut environment = Self { confined: place.confinement.variables(), ..Self::default() };
        environment.point_into_checkout("PATH", place);
        environment.enter(place).map(|()| environment)
    }

    /// Adds the project in another folder, whose programs then come first.
    pub fn enter(&mut self, place: &Place) -> Result<()> {
        versions::select(place, self);
        ecosystems::ALL.iter().try_for_each(|ecosystem| ecosystem.prepare(place, self))
    }

    pub fn changes(&self) -> &BTreeMap<String, Option<OsString>> {
        &self.changes
    }

    pub(crate) fn get(&self, name: &str) -> Option<OsString> {
        self.changes
            .get(name)
            .or(self.confined.get(name))
            .cloned()
            .unwrap_or_else(|| std::env::var_os(name))
    }

    pub(crate) fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.changes.insert(name.to_owned(), Some(value.as_ref().to_owned()));
    }

    pub(crate) fn remove(&mut self, name: &str) {
        self.changes.insert(name.to_owned(), None);
    }

    /// Adds words to a variable that holds options.
    pub(crate) fn append(&mut self, name: &str, words: &str) {
        let before = self.get(name).unwrap_or_default();
        self.set(name, format!("{} {words}", before.display()).trim());
    }

    /// Of a variable such as `PATH`.
    pub(crate) fn paths(&self, name: &str) -> Vec<PathBuf> {
        let paths = self.get(name).unwrap_or_default();
        std::env::split_paths(&paths).filter(|path| !path.as_os_str().is_empty()).collect()
    }

    pub(crate) fn set_paths(&mut self, name: &str, paths: impl IntoIterator<Item = PathBuf>) {
        if let Ok(joined) = std::env::join_paths(paths) {
            self.set(name, joined);
        }
    }

    pub(crate) fn put_first(&mut self, name: &str, dir: PathBuf) {
        let others = Vec::from_iter(self.paths(name).into_iter().filter(|other| *other != dir));
        self.set_paths(name, [dir].into_iter().chain(others));
    }

    /// Replaces each folder of the user's checkout by the same folder of this one.
    pub(crate) fn point_into_checkout(&mut self, name: &str, place: &Place) {
        let moved = |path: PathBuf| {
            let twin = path.strip_prefix(place.users_checkout).map(|it| place.checkout.join(it));
            twin.ok().filter(|twin| twin.exists()).unwrap_or(path)
        };
        if self.get(name).is_some() {
            self.set_paths(name, self.paths(name).into_iter().map(moved));
        }
    }

    pub(crate) fn find(&self, program: &str) -> Option<PathBuf> {
        which::which_in(program, self.get("PATH"), "/").ok()
    }
}
