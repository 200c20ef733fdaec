//! The recipes that a tree's own files call for.

use std::collections::BTreeSet;

use tribunal_checks::declared::{Declared, Project, files_to_read};
use tribunal_checks::install::is_manifest;
use tribunal_core::gate::{Checks, Install};
use tribunal_core::ids::digest_of;
use tribunal_core::text::decode;
use tribunal_core::{Result, TreeId};
use tribunal_git::{Repo, RepoPath};

pub async fn read_project(repo: &Repo, tree: &TreeId) -> Result<Project> {
    let files: BTreeSet<String> = repo.files(tree).await?.iter().map(RepoPath::to_string).collect();
    let contents = repo.read_all(tree, &files_to_read(&files)).await?.into_iter();
    let contents = contents.map(|(name, bytes)| (name, decode(&bytes).text));
    Ok(Project { contents: contents.collect(), files })
}

pub async fn declared(repo: &Repo, tree: &TreeId) -> Result<Declared> {
    Ok(Declared::of(&read_project(repo, tree).await?))
}

/// Changes with any manifest.
pub fn manifests_digest(project: &Project) -> Result<String> {
    digest_of(&Vec::from_iter(project.contents.iter().filter(|(name, _)| is_manifest(name))))
}

/// The installs of `checks`, which are for `base`, as `tree` declares them.
pub async fn installs_for(
    repo: &Repo,
    checks: &Checks,
    base: &TreeId,
    tree: &TreeId,
) -> Result<Vec<Install>> {
    if checks.declared_setup && base != tree {
        let changes = repo.changed_paths(base, tree).await?;
        if changes.iter().any(|change| is_manifest(&change.path.to_string())) {
            let (before, after) = tokio::try_join!(declared(repo, base), declared(repo, tree))?;
            return Ok(before.installs_in(&after, &checks.installs));
        }
    }
    Ok(checks.installs.clone())
}
