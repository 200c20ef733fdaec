use rusqlite::params;
use tribunal_core::Result;
use tribunal_core::proof::Acceptance;

use crate::{Journal, Json};

impl Journal {
    pub fn add_acceptance(&self, project: &str, acceptance: &Acceptance) -> Result<()> {
        let sql = "REPLACE INTO acceptances VALUES (?, ?, ?)";
        self.execute(sql, params![project, acceptance.name, Json(acceptance)])
    }

    pub fn remove_acceptance(&self, project: &str, name: &str) -> Result<()> {
        self.execute("DELETE FROM acceptances WHERE project = ? AND name = ?", [project, name])
    }

    /// Oldest first.
    pub fn acceptances(&self, project: &str) -> Result<Vec<Acceptance>> {
        self.decoded("SELECT content FROM acceptances WHERE project = ? ORDER BY rowid", [project])
    }
}
