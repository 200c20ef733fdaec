//! The settings of a project's tools, read from the disk.

use std::path::{Component, Path, PathBuf};

use tribunal_catalog::input::read_file;
use tribunal_catalog::places::repository_root;
use tribunal_conventions::{Conventions, Files};
use tribunal_core::{Error, Result};

struct Disk;

impl Files for Disk {
    fn read(&self, path: &Path) -> Result<Option<String>> {
        // Opening a pipe or a device could wait for ever.
        path.is_file().then(|| read_file(path)).transpose()
    }
}

/// For the project of `dir`, or for one file or folder, which need not exist.
pub fn conventions(dir: &Path, file: Option<&Path>) -> Result<Conventions> {
    let at = file.map_or_else(|| dir.to_owned(), |file| real_path(&dir.join(file)));
    let root = repository_root(&at).unwrap_or(dir).to_owned();
    if !at.starts_with(&root) {
        let outside =
            format!("{} is outside {}, and in no repository", at.display(), dir.display());
        return Err(Error::usage(outside).hint("run this in the folder of its project"));
    }
    let names_a_folder = file.is_some_and(|file| file.to_string_lossy().ends_with('/'));
    Ok(tribunal_conventions::read(&Disk, &root, &at, !at.is_dir() && !names_a_folder))
}

/// With `..` and linked folders resolved, for a path whose end need not exist.
pub fn real_path(path: &Path) -> PathBuf {
    let mut real = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = real.pop(),
            name => real.push(name),
        }
        if real.is_dir() {
            real = real.canonicalize().unwrap_or(real);
        }
    }
    real
}
