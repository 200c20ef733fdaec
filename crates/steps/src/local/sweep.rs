//! Removing the pooled checkouts that nobody is using.

use std::time::Duration;

use tribunal_core::Result;
use tribunal_git::{SaveTo, Slot};

use super::Local;
use super::install::installed_folders;
use crate::refs;

#[derive(Debug, Default, serde::Serialize)]
pub struct Swept {
    pub checkouts_removed: usize,
    pub checkouts_in_use: usize,
    /// Refs that now hold work which was found unsaved.
    pub rescued: Vec<String>,
    /// Why each of the others stays.
    pub not_removed: Vec<String>,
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
        Ok(swept)
    }

    async fn remove(&self, slot: &Slot, holds_work: bool) -> Result<Option<String>> {
        self.settle(slot).await?;
        let rescued = if holds_work { self.rescue_hand_edits(slot).await? } else { None };
        // The index goes first, so that a half-removed checkout is never taken for work.
        slot.checkout.wipe()?;
        tribunal_git::remove(&slot.dir).map(|()| rescued)
    }

    /// Somebody may have edited the checkout since its last turn.
    async fn rescue_hand_edits(&self, slot: &Slot) -> Result<Option<String>> {
        let Some(tree) = slot.checkout.known_tree().await? else { return Ok(None) };
        let start = self.repo.checkpoint(&tree, None).await?;
        let name = format!("{}/{}-{}", refs::RESCUED, tree.short(), std::process::id());
        let to = SaveTo { work: format!("{name}/work"), extras: name };
        let captured =
            slot.checkout.capture(&self.repo, &start, &to, &installed_folders(slot)).await?;
        Ok((captured.revision != start).then_some(to.work))
    }
}
