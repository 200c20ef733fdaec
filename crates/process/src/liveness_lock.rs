//! Making sure that nothing an earlier owner started still works in a place.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::process::Signal;
use tribunal_core::ids::digest;
use tribunal_core::{Context, Error, Result};

use crate::lock::Lock;
use crate::tree::{GRACE, Tree};

/// A file that exists while a child may be alive, and that the child's supervisor holds locked.
#[derive(Debug, Clone)]
pub struct LivenessLock(PathBuf);

impl LivenessLock {
    pub fn in_dir(dir: &Path) -> Self {
        // The children of earlier versions are found by this name.
        Self(dir.join("leash"))
    }

    /// Ends whatever a dead process left running under this lock.
    pub async fn end_leftovers(&self) -> Result<()> {
        if !self.0.exists() {
            return Ok(());
        }
        // A live supervisor has seen its control pipe close, and is ending the tree itself.
        let _held = Lock::within(&self.0, GRACE * 4).await?.ok_or_else(|| {
            Error::failed("a child of an earlier Tribunal process has not ended")
                .hint(format!("end the process that holds {}", self.0.display()))
        })?;
        let tree = Tree::marked(&self.marker());
        let grace_ends = std::time::Instant::now() + GRACE;
        if tree.signal(Signal::TERM) {
            while !tree.is_gone() && std::time::Instant::now() < grace_ends {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            tree.kill();
        }
        self.release();
        Ok(())
    }

    pub(crate) async fn take(&self) -> Result<File> {
        self.end_leftovers().await?;
        let lock =
            Lock::try_take(&self.0)?.ok_or("it is in use").could_not("start a child process")?;
        Ok(lock.into_file())
    }

    pub(crate) fn release(&self) {
        // If this fails, the next user of the lock makes one needless search.
        let _ = std::fs::remove_file(&self.0);
    }

    /// The name of a variable that the child and its descendants inherit.
    pub(crate) fn marker(&self) -> String {
        format!("TRIBUNAL_CHILD_{}", digest(self.0.as_os_str().as_encoded_bytes()))
    }
}
