//! A reviewer must not take its instructions from the change that it judges.

use std::collections::BTreeSet;
use std::path::PathBuf;

use tribunal_agents::instructions::{LOCAL_FILES, imports, is_instruction_file};
use tribunal_core::Result;
use tribunal_core::ids::Revision;
use tribunal_git::Change;
use tribunal_runtime::Run;

/// `subject` with the base's instruction files, and the paths in which the two differ.
pub async fn as_on_the_base(run: &Run, subject: &Revision) -> Result<(Revision, Vec<String>)> {
    let imported = imported_instructions(run).await?;
    let instructs = |change: &Change| {
        is_instruction_file(change.path.as_path()) || imported.contains(change.path.as_path())
    };
    run.without_changes(run.spec.review_base(), subject, instructs).await
}

/// The files that the base's instruction files pull in, and those that these do.
async fn imported_instructions(run: &Run) -> Result<BTreeSet<PathBuf>> {
    let tree = &run.spec.review_base().tree;
    let tracked: BTreeSet<PathBuf> =
        run.repo.files(tree).await?.iter().map(|file| file.as_path().to_owned()).collect();
    let is_root = |file: &PathBuf| {
        is_instruction_file(file) && file.extension().is_some_and(|extension| extension == "md")
    };
    let mut unread: Vec<PathBuf> = tracked
        .iter()
        .cloned()
        .chain(LOCAL_FILES.iter().map(PathBuf::from))
        .filter(is_root)
        .collect();
    let mut imported = BTreeSet::new();
    while let Some(file) = unread.pop() {
        let content = if tracked.contains(&file) {
            run.repo.read(tree, &file.as_path().into()).await.ok()
        } else {
            None
        };
        let content = content
            .or_else(|| std::fs::read(run.repo.root().join(&file)).ok().filter(|_| is_root(&file)))
            .unwrap_or_default();
        unread.extend(
            imports(&file, &String::from_utf8_lossy(&content))
                .into_iter()
                .filter(|import| imported.insert(import.clone())),
        );
    }
    Ok(imported)
}
