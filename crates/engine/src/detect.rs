//! The checks that a tree's own files call for.

use std::collections::{BTreeMap, BTreeSet};

use tribunal_checks::toolchains::{self, Project};
use tribunal_core::gate::Checks;
use tribunal_core::{Result, TreeId};
use tribunal_git::{Repo, RepoPath};

pub async fn detect(repo: &Repo, tree: &TreeId) -> Result<Checks> {
    let files: BTreeSet<String> = repo.files(tree).await?.iter().map(RepoPath::to_string).collect();
    let mut contents = BTreeMap::new();
    for name in toolchains::files_to_read(&files) {
        // A submodule, or a name that is not UTF-8, has nothing to say here.
        let content = repo.read(tree, &RepoPath::new(name.as_str())).await.unwrap_or_default();
        contents.insert(name.clone(), String::from_utf8_lossy(&content).into_owned());
    }
    Ok(toolchains::detect(&Project {
        files: &files,
        contents: &contents,
        users_checkout: repo.root(),
    }))
}
