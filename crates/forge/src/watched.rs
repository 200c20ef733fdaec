//! What following a pull request needs of a forge.

use async_trait::async_trait;
use tribunal_core::Result;

use crate::{Check, Post, Pull};

#[async_trait]
pub trait Watched: Send + Sync {
    /// The name under which the user posts.
    async fn user(&self) -> Result<String>;
    async fn standing(&self, pull: &Pull) -> Result<Standing>;

    /// Empty if the forge has none.
    async fn log(&self, check: &Check) -> Result<String>;
    /// Says whether the forge runs them again.
    async fn rerun(&self, checks: &[Check]) -> Result<bool>;

    /// The head has been fetched. A post is `trusted` only if its author can write.
    async fn threads(&self, pull: &Pull) -> Result<Vec<Thread>>;
    /// `thread` is an id that `threads` gave.
    async fn reply(&self, number: u64, thread: &str, body: &str) -> Result<()>;

    async fn make_ready(&self, number: u64) -> Result<()>;
    /// Has the forge merge this head once its own rules allow. Safe to repeat.
    async fn auto_merge(&self, pull: &Pull) -> Result<()>;
}

/// What the forge asks for before a merge.
pub struct Standing {
    /// Those of the pull request's head.
    pub checks: Vec<Check>,
    pub must_be_up_to_date: bool,
    pub awaits_approval: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Thread {
    /// Empty for the comments that are in no thread, each of which stands alone.
    pub id: String,
    /// `FILE:LINE`, or empty.
    pub place: String,
    /// Neither resolved nor outdated.
    pub is_open: bool,
    /// Oldest first.
    pub posts: Vec<Post>,
}

impl Thread {
    pub(crate) fn of_loose(posts: Vec<Post>) -> Self {
        Self { is_open: true, posts, ..Self::default() }
    }
}
