//! Dependencies beside the repository, such as `../lib`. A checkout is elsewhere, so links stand in.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use crate::install::is_manifest;
use crate::{pattern, read_text};

/// The folders above a checkout that are Tribunal's own.
const MOST_LEVELS: usize = 3;

/// Each is a place for a link near the checkout, and the folder near the user's that it stands for.
pub fn links(
    checkout: &Path,
    users_checkout: &Path,
    manifests: &[&Path],
) -> Vec<(PathBuf, PathBuf)> {
    let in_checkout = |path: &&Path| (checkout.join(path), users_checkout.join(path));
    let mut unread = Vec::from_iter(manifests.iter().map(in_checkout));
    let (mut seen, mut links) = (BTreeSet::new(), BTreeSet::new());
    while let Some((file, users_file)) = unread.pop() {
        for path in pattern!(r"\.\./[\w.@+/-]+").find_iter(&read_text(&file)) {
            let named = normalised(&users_file.with_file_name(path.as_str()));
            if named.starts_with(users_checkout) || !named.exists() || !seen.insert(named.clone()) {
                continue;
            }
            let mut levels =
                checkout.ancestors().zip(users_checkout.ancestors()).skip(1).take(MOST_LEVELS);
            links.extend(levels.find_map(|(ours, theirs)| {
                let name = named.strip_prefix(theirs).ok()?.iter().next()?;
                Some((ours.join(name), theirs.join(name)))
            }));
            // It may have neighbours of its own.
            let files =
                std::fs::read_dir(&named).into_iter().flatten().flatten().map(|it| it.path());
            let manifests = files.filter(|file| is_manifest(&file.to_string_lossy()));
            unread.extend(manifests.map(|file| (file.clone(), file)));
        }
    }
    links.into_iter().collect()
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
