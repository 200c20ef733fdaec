use rusqlite::params;
use tribunal_core::Result;
use tribunal_core::finding::Dismissal;

use crate::{Journal, Json};

impl Journal {
    pub fn add_dismissal(&self, project: &str, dismissal: &Dismissal) -> Result<()> {
        let sql = "REPLACE INTO dismissals VALUES (?, ?, ?)";
        self.execute(sql, params![project, dismissal.id, Json(dismissal)])
    }

    pub fn remove_dismissal(&self, project: &str, id: &str) -> Result<()> {
        self.execute("DELETE FROM dismissals WHERE project = ? AND id = ?", [project, id])
    }

    /// Oldest first.
    pub fn dismissals(&self, project: &str) -> Result<Vec<Dismissal>> {
        self.decoded("SELECT content FROM dismissals WHERE project = ? ORDER BY rowid", [project])
    }
}
