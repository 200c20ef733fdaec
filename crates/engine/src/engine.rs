//! The state that every call of a front end starts from.

use std::ops::Deref;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tribunal_catalog::places::Places;
use tribunal_core::{Context, Error, Result};
use tribunal_journal::Journal;
use tribunal_reports::Reports;

pub(crate) const INTERRUPTED: &str = "it was interrupted";

/// It has every method of [`Reports`], and adds those that change something.
pub struct Engine {
    pub(crate) places: Places,
    /// Where the user is.
    pub(crate) dir: PathBuf,
    pub(crate) journal: Arc<Journal>,
    reports: Reports,
}

impl Deref for Engine {
    type Target = Reports;

    fn deref(&self) -> &Reports {
        &self.reports
    }
}

impl Engine {
    pub fn open(places: Places, dir: &Path) -> Result<Self> {
        let engine = Self::open_at_once(places, dir)?;
        engine.follow_a_moved_repository().map(|()| engine)
    }

    /// Never calls git, and so does not notice that the repository has moved.
    pub fn open_at_once(places: Places, dir: &Path) -> Result<Self> {
        // Prompts, replies and checkouts are the user's alone.
        let created = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&places.state);
        created.could_not(format_args!("create {}", places.state.display())).map_err(|error| {
            error.into_usage().hint("set TRIBUNAL_HOME to a folder that you can write to")
        })?;
        let journal = Arc::new(Journal::open(&places.state.join("journal.db"))?);
        let dir = crate::opened_checkout::home_of(&places.state, dir).unwrap_or(dir.to_owned());
        Ok(Self::new(places, dir, journal))
    }

    pub(crate) fn in_folder(&self, dir: PathBuf) -> Self {
        Self::new(self.places.clone(), dir, self.journal.clone())
    }

    fn new(places: Places, dir: PathBuf, journal: Arc<Journal>) -> Self {
        Self {
            reports: Reports::new(places.clone(), dir.clone(), journal.clone()),
            places,
            dir,
            journal,
        }
    }
}

pub(crate) fn refuse_recursion() -> Result<()> {
    if tribunal_agents::inside_a_turn() {
        return Err(Error::usage(
            "this agent is already working for a Tribunal run, and cannot start another",
        )
        .hint("do the work directly"));
    }
    Ok(())
}
