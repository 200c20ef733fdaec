//! Removing the pooled checkouts that nobody is using.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use tribunal_core::Result;
use tribunal_git::{SaveTo, Slot};

use super::Local;
use super::install::installed_folders;
use crate::refs;

const CACHES: &[&str] = &["agents", super::logins::BASE_CACHES, "gates"];

#[derive(Debug, Default, serde::Serialize)]
pub struct Swept {
    pub checkouts_removed: usize,
    pub checkouts_in_use: usize,
    /// Refs that now hold work which was found unsaved.
    pub rescued: Vec<String>,
    /// Why each of the others stays.
    pub not_removed: Vec<String>,
    #[serde(skip)]
    pub bytes_left: u64,
}

impl Local {
    pub async fn sweep(&self) -> Result<Swept> {
        let mut swept = Swept::default();
        for (pool, holds_work) in
            [(&self.agent_pool, true), (&self.gate_pool, false), (&self.blank_pool, false)]
        {
            for dir in pool.slots() {
                let Some(slot) = pool.lease_at(&dir, Duration::ZERO).await? else {
                    swept.checkouts_in_use += 1;
                    continue;
                };
                match self.remove(&slot, holds_work).await {
                    Ok(rescued) => {
                        swept.rescued.extend(rescued);
                        swept.checkouts_removed += 1;
                    }
                    Err(error) => swept.not_removed.push(error.message),
                }
            }
        }
        self.remove_unused_caches().map(|()| swept)
    }

    /// Those of opened checkouts stay, since what is installed there can lead to them.
    fn remove_unused_caches(&self) -> Result<()> {
        let caches = self.caches()?;
        if [&self.agent_pool, &self.gate_pool].iter().all(|pool| pool.slots().is_empty()) {
            CACHES.iter().try_for_each(|name| tribunal_git::remove(&caches.join(name)))?;
        }
        Ok(())
    }

    /// Removes idle checkouts, those that are used least first, until all fit in `most_bytes`.
    pub async fn shrink(&self, most_bytes: u64) -> Result<Swept> {
        let (mut swept, mut slots) = (Swept::default(), Vec::new());
        for (pool, holds_work) in [(&self.agent_pool, true), (&self.gate_pool, false)] {
            slots.extend(
                pool.slots().into_iter().map(|dir| (bytes_in(&dir), dir, pool, holds_work)),
            );
        }
        slots.sort_by_key(|(_, dir, ..)| {
            std::cmp::Reverse(dir.file_name().and_then(|name| name.to_str()?.parse::<u32>().ok()))
        });
        let caches = self.caches()?;
        let cached: u64 = CACHES.iter().map(|name| bytes_in(&caches.join(name))).sum();
        swept.bytes_left = cached + slots.iter().map(|(bytes, ..)| bytes).sum::<u64>();
        for (bytes, dir, pool, holds_work) in slots {
            if swept.bytes_left > most_bytes
                && let Some(slot) = pool.lease_at(&dir, Duration::ZERO).await?
                && let Ok(rescued) = self.remove(&slot, holds_work).await
            {
                swept.rescued.extend(rescued);
                swept.checkouts_removed += 1;
                swept.bytes_left -= bytes;
            }
        }
        if swept.bytes_left > most_bytes {
            self.remove_unused_caches()?;
        }
        Ok(swept)
    }

    async fn remove(&self, slot: &Slot, holds_work: bool) -> Result<Option<String>> {
        if super::turns::awaits_the_host(slot) {
            return Err(tribunal_core::Error::failed("an editor has a turn there"));
        }
        self.settle(slot).await?;
        let rescued = if holds_work { self.rescue_hand_edits(slot).await? } else { None };
        // The index goes first, so that a half-removed checkout is never taken for work.
        slot.checkout.wipe()?;
        tribunal_git::remove(&slot.dir).map(|()| rescued)
    }

    /// Somebody may have edited the checkout since its last turn.
    pub(super) async fn rescue_hand_edits(&self, slot: &Slot) -> Result<Option<String>> {
        let Some(tree) = slot.checkout.known_tree().await? else { return Ok(None) };
        let start = self.repo.checkpoint(&tree, None).await?;
        let name = format!("{}/{}-{}", refs::RESCUED, tree.short(), std::process::id());
        let to = SaveTo { work: format!("{name}/work"), extras: name };
        let captured =
            self.capture(slot, &start, &to, &installed_folders(slot), &Default::default()).await?;
        Ok((captured.revision != start).then_some(to.work))
    }
}

/// A file with several links, as in a package manager's store, counts by its share.
fn bytes_in(dir: &Path) -> u64 {
    let entries =
        walkdir::WalkDir::new(dir).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    entries
        .map(|entry| entry.blocks() * 512 / if entry.is_file() { entry.nlink().max(1) } else { 1 })
        .sum()
}
