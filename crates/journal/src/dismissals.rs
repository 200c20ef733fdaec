use rusqlite::params;
use tribunal_core::Result;
use tribunal_core::finding::Dismissal;

use crate::{Journal, Json, json};

impl Journal {
    pub fn add_dismissal(&self, project: &str, dismissal: &Dismissal) -> Result<()> {
        self.execute(
            "REPLACE INTO dismissals VALUES (?, ?, ?)",
            params![project, dismissal.id, Json(dismissal)],
        )
    }

    pub fn remove_dismissal(&self, project: &str, id: &str) -> Result<()> {
        self.execute("DELETE FROM dismissals WHERE project = ? AND id = ?", [project, id])
    }

    /// Oldest first.
    pub fn dismissals(&self, project: &str) -> Result<Vec<Dismissal>> {
        self.rows(
            "SELECT content FROM dismissals WHERE project = ? ORDER BY rowid",
            [project],
            |row| json(row, "content"),
        )
    }
}
