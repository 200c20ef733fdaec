//! File locks, which die with the process that holds them.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use tribunal_core::{Context, Result};

#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        let action = || format!("lock {}", path.display());
        if let Some(dir) = path.parent() {
            std::fs::create_dir_all(dir).could_not(action())?;
        }
        let file =
            File::options().read(true).append(true).create(true).open(path).could_not(action())?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause).could_not(action()),
        }
    }

    pub async fn within(path: &Path, patience: Duration) -> Result<Option<Self>> {
        let started = Instant::now();
        loop {
            let lock = Self::try_take(path)?;
            if lock.is_some() || started.elapsed() >= patience {
                return Ok(lock);
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    /// Looking takes a shared lock for an instant, so takers should use [`Lock::within`].
    pub fn is_held(path: &Path) -> bool {
        File::open(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// To drop it is not enough: a child that is just starting has a copy of the handle for an instant.
    pub fn release(self) -> Result<()> {
        self.0.unlock().could_not("release a lock")
    }

    /// A child that inherits this handle keeps the lock until it exits.
    pub fn share(&self) -> Result<File> {
        self.0.try_clone().could_not("share a lock")
    }

    pub(crate) fn into_file(self) -> File {
        self.0
    }
}
