//! A step's own home folder. It can write there, and finds there what it was given of the user's.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use tribunal_core::{Context, Result};

use super::rules::entries;

/// Folders that many programs share, with the variable that moves each.
const SHARED: &[(&str, &str)] = &[
    (".cache", "XDG_CACHE_HOME"),
    (".config", "XDG_CONFIG_HOME"),
    (".local/share", "XDG_DATA_HOME"),
    (".local/state", "XDG_STATE_HOME"),
];

pub fn users_home() -> PathBuf {
    std::env::home_dir().unwrap_or_default()
}

/// Where the user has what is usually at this path below the home folder. `moved` are more folders
/// that a variable can move.
pub fn in_users_home(usual: impl AsRef<Path>, moved: &[(&str, &str)]) -> PathBuf {
    let elsewhere = |(folder, name): &(&str, &str)| {
        let inner = usual.as_ref().strip_prefix(folder).ok()?;
        let top = std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())?;
        Some(top.iter().chain(inner).collect())
    };
    moved.iter().chain(SHARED).find_map(elsewhere).unwrap_or_else(|| users_home().join(&usual))
}

#[derive(Clone)]
pub enum Entry {
    Link(PathBuf),
    /// A copy, which the step may change.
    File(Vec<u8>),
    Folder,
}

#[derive(Clone)]
pub struct Home {
    dir: PathBuf,
    /// By their path in it.
    entries: BTreeMap<PathBuf, Entry>,
    /// They would lead a program past it, to the user's own files.
    unset: Vec<String>,
}

impl Home {
    pub fn at(dir: PathBuf) -> Result<Self> {
        if dir.is_symlink() {
            fs::remove_file(&dir).could_not("remove a link in a home folder's place")?;
        }
        fs::create_dir_all(&dir).could_not(format_args!("create {}", dir.display()))?;
        let unset = SHARED.iter().map(|(_, name)| (*name).to_owned()).collect();
        // Tools that keep a cache there do not all make the folder.
        Ok(Self { dir, entries: [(".cache".into(), Entry::Folder)].into(), unset })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// In place of all that was at and below that path. It is written by [`Self::write`].
    pub fn put(&mut self, path: impl Into<PathBuf>, entry: Entry) {
        let path = path.into();
        self.entries.retain(|other, _| !other.starts_with(&path));
        self.entries.insert(path, entry);
    }

    pub fn has_any_below(&self, path: &Path) -> bool {
        self.entries.keys().any(|other| other.starts_with(path))
    }

    pub fn unset(&mut self, variable: &str) {
        self.unset.push(variable.to_owned());
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = (String, Option<OsString>)> {
        let own = ("HOME".to_owned(), Some(self.dir.clone().into()));
        self.unset.iter().map(|name| (name.clone(), None)).chain([own])
    }

    /// What steps have written there, by its path in it.
    pub fn contents(&self) -> BTreeSet<PathBuf> {
        let (mut found, mut waiting) = (BTreeSet::new(), vec![PathBuf::new()]);
        while let Some(folder) = waiting.pop() {
            for entry in entries(self.dir.join(&folder)) {
                let path = folder.join(entry.file_name());
                waiting.extend(entry.file_type().is_ok_and(|it| it.is_dir()).then(|| path.clone()));
                found.insert(path);
            }
        }
        found.retain(|path| self.entries.get(path).is_none_or(|it| matches!(it, Entry::Folder)));
        found
    }

    /// Leaves only `keep` and what it was given, so that nothing of one step reaches the next.
    pub fn reset(&self, keep: &BTreeSet<PathBuf>) -> Result<()> {
        self.contents().difference(keep).try_for_each(|path| self.remove(path))?;
        self.write()
    }

    /// Writes what it was given, over whatever a step has left in its place.
    pub fn write(&self) -> Result<()> {
        // In order, so that a folder is linked before anything in it could be.
        for (path, entry) in self.entries.iter().filter(|(path, _)| self.is_reached_directly(path))
        {
            let place = self.dir.join(path);
            match entry {
                Entry::Link(real) if place.read_link().is_ok_and(|now| now == *real) => continue,
                Entry::Folder if place.symlink_metadata().is_ok_and(|it| it.is_dir()) => continue,
                _ => self.remove(path)?,
            }
            fs::create_dir_all(place.parent().unwrap_or(&self.dir))
                .and_then(|()| match entry {
                    Entry::Link(real) => std::os::unix::fs::symlink(real, &place),
                    Entry::File(bytes) => fs::write(&place, bytes),
                    Entry::Folder => fs::create_dir(&place),
                })
                .could_not(format_args!("create {}", place.display()))?;
        }
        Ok(())
    }

    /// The path is one in it.
    pub fn remove(&self, path: &Path) -> Result<()> {
        match self.is_reached_directly(path) {
            true => crate::remove(&self.dir.join(path)),
            false => Ok(()),
        }
    }

    /// Tribunal is not in the sandbox, so it must never write through a link.
    fn is_reached_directly(&self, path: &Path) -> bool {
        path.ancestors().skip(1).all(|parent| !self.dir.join(parent).is_symlink())
    }
}
