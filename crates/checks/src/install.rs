//! When installed dependencies can serve another tree.

use std::path::Path;

use tribunal_core::gate::Install;
use tribunal_core::ids::digest;
use walkdir::WalkDir;

use crate::command_line::{each_command, strs};
use crate::declared::setup_files;
use crate::ecosystems::{ALL, facts, listing};

pub fn is_dependency_folder(path: &Path) -> bool {
    facts().flat_map(|facts| facts.dependencies).any(|name| path.ends_with(name))
}

pub fn is_lock_file(path: &str) -> bool {
    listing(|facts| facts.lock_files, path).is_some()
}

/// Whether a file has a say in the set-up.
pub fn is_manifest(path: &str) -> bool {
    is_lock_file(path)
        || listing(|facts| facts.markers, path).is_some()
        || listing(|facts| facts.manifests, path).is_some()
        || setup_files::is_one(path)
}

/// Changes with any command, manifest or lock file. Installs also hold the checkout's path.
pub fn fingerprint(installs: &[Install], checkout: &Path, manifests: &[&Path]) -> String {
    let mut digests = digest(checkout.as_os_str().as_encoded_bytes());
    installs.iter().for_each(|it| digests += &digest(format!("{}\0{}", it.dir, it.command)));
    for path in manifests {
        let content = crate::read_text(&checkout.join(path));
        digests += &digest(format!("{}\0{content}", path.display()));
    }
    digest(&digests)
}

/// Whether installs that have just run may have read the source, as compilers and code generators
/// do. `products` is what they left outside the folders of dependencies.
pub fn read_source(
    installs: &[Install],
    checkout: &Path,
    manifests: &[&Path],
    products: &[String],
) -> bool {
    let only_installs = |install: &Install| {
        each_command(&install.command).into_iter().all(|words| {
            words.is_some_and(|words| ALL.iter().any(|it| it.only_installs(&strs(&words))))
        })
    };
    let is_metadata = |path: &String| {
        let path = path.trim_end_matches('/');
        is_lock_file(path) || listing(|facts| facts.metadata, path).is_some()
    };
    let was_built =
        |manifest: &&Path| ALL.iter().any(|it| it.built_from_source(&checkout.join(manifest)));
    !installs.iter().all(only_installs)
        || !products.iter().all(is_metadata)
        || manifests.iter().any(was_built)
}

/// Changes when a file in these folders is added, removed or written to.
pub fn seal(folders: impl IntoIterator<Item = impl AsRef<Path>>) -> String {
    use std::os::unix::fs::MetadataExt;
    // Tools keep caches of their own among the dependencies.
    let is_scratch = |entry: &walkdir::DirEntry| {
        entry.depth() > 0
            && entry.file_type().is_dir()
            && listing(|facts| facts.scratch, &entry.file_name().to_string_lossy()).is_some()
    };
    let (mut files, mut latest) = (0_u64, (0, 0));
    for folder in folders {
        let walk = WalkDir::new(folder).into_iter().filter_entry(|entry| !is_scratch(entry));
        for found in walk
            .flatten()
            .filter(|entry| !entry.file_type().is_dir())
            .filter_map(|entry| entry.metadata().ok())
        {
            // Linking a file from a shared store into another checkout also changes its ctime.
            let changed = if found.nlink() > 1 {
                (found.mtime(), found.mtime_nsec())
            } else {
                (found.ctime(), found.ctime_nsec())
            };
            (files, latest) = (files + 1, latest.max(changed));
        }
    }
    format!("{files} {latest:?}")
}
