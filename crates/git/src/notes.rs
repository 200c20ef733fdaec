//! Git notes under `refs/notes/tribunal`.

use std::fs::File;
use std::time::Duration;

use tribunal_core::{CommitId, Context, Result};

use crate::Repo;
use crate::history::as_tribunal;

impl Repo {
    pub async fn set_note(&self, commit: &CommitId, text: &str) -> Result<()> {
        // Git drops one of two notes that are added at once. Locking the folder leaves no file behind.
        let lock = File::open(&self.common_dir).could_not("lock the repository's notes")?;
        while matches!(lock.try_lock(), Err(std::fs::TryLockError::WouldBlock)) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        let blob = self.git("hash-object -w --stdin").input(text).text().await?;
        let add = self.git("notes --ref=tribunal add --force -C").args([&blob, commit.as_str()]);
        as_tribunal(add).holding(lock).run().await
    }

    pub async fn note(&self, commit: &CommitId) -> Result<Option<String>> {
        self.git("notes --ref=tribunal show").arg(commit).answer().await
    }
}
