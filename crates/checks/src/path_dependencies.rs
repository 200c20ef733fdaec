//! Dependencies beside the repository, such as `../lib`. A checkout is elsewhere, so links stand in.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use crate::install::is_manifest;
use crate::{pattern, read_text};

/// The folders above a checkout that are Tribunal's own.
const MOST_LEVELS: usize = 3;

pub struct PathDependency {
    /// What a manifest names, beside the user's checkout.
    pub named: PathBuf,
    /// A place near the step's checkout, and the folder that it must lead to.
    pub link: (PathBuf, PathBuf),
}

/// By the user's own copy of the manifests, so that a change cannot ask for another folder.
pub fn of(checkout: &Path, users_checkout: &Path, manifests: &[&Path]) -> Vec<PathDependency> {
    let mut unread = Vec::from_iter(manifests.iter().map(|path| users_checkout.join(path)));
    let (mut seen, mut found) = (BTreeSet::new(), Vec::new());
    while let Some(file) = unread.pop() {
        for path in pattern!(r"\.\./[\w.@+/-]+").find_iter(&read_text(&file)) {
            let named = normalised(&file.with_file_name(path.as_str()));
            if named.starts_with(users_checkout) || !named.exists() || !seen.insert(named.clone()) {
                continue;
            }
            let mut levels =
                checkout.ancestors().zip(users_checkout.ancestors()).skip(1).take(MOST_LEVELS);
            let link = levels.find_map(|(ours, theirs)| {
                let name = named.strip_prefix(theirs).ok()?.iter().next()?;
                let is_hidden = name.as_encoded_bytes().starts_with(b".");
                Some((ours.join(name), theirs.join(name))).filter(|_| !is_hidden)
            });
            found.extend(link.map(|link| PathDependency { named: named.clone(), link }));
            // It may have neighbours of its own.
            let files =
                std::fs::read_dir(&named).into_iter().flatten().flatten().map(|it| it.path());
            let manifests = files.filter(|file| is_manifest(&file.to_string_lossy()));
            unread.extend(manifests);
        }
    }
    found
}

fn normalised(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = normal.pop(),
            part => normal.push(part),
        }
    }
    normal
}
