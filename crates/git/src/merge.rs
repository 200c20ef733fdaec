//! Merging one line of work into another, with no checkout.

use tribunal_core::{CommitId, Context, Result, TreeId};

use crate::Repo;
use crate::command::complaint;
use crate::path::{RepoPath, fields};

pub struct Merge {
    /// With markers where there are conflicts.
    pub tree: TreeId,
    pub conflicts: Vec<RepoPath>,
}

impl Repo {
    pub async fn merge_commits(&self, ours: &CommitId, theirs: &CommitId) -> Result<Merge> {
        let merge = self.git("merge-tree --write-tree --name-only --no-messages -z");
        let output = merge.args([ours, theirs]).output().await?;
        let mut fields = fields(&output.stdout).map(RepoPath::new);
        match (output.status.code(), fields.next(), fields.collect::<Vec<_>>()) {
            (Some(code @ (0 | 1)), Some(tree), conflicts)
                if (code == 0) == conflicts.is_empty() =>
            {
                Ok(Merge { tree: TreeId::new(tree.to_string()), conflicts })
            }
            // Git names no file for some conflicts between renamed folders.
            (Some(1), Some(tree), _) => Ok(Merge {
                tree: TreeId::new(tree.to_string()),
                conflicts: vec![RepoPath::new("a renamed folder")],
            }),
            _ => Err(complaint(&output)).could_not("merge"),
        }
    }

    /// Those of the files that hold conflict markers.
    pub async fn with_markers(&self, tree: &TreeId, files: &[RepoPath]) -> Vec<String> {
        let mut marked = Vec::new();
        for file in files {
            let content = self.read(tree, file).await.unwrap_or_default();
            let is_marker =
                |line: &[u8]| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> ");
            marked.extend(
                content.split(|byte| *byte == b'\n').any(is_marker).then(|| file.to_string()),
            );
        }
        marked
    }
}
