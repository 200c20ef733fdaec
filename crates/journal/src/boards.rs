use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tribunal_core::Result;

use crate::{Journal, Json, json};

impl Journal {
    pub fn board<T: DeserializeOwned>(&self, project: &str, key: &str) -> Result<Option<T>> {
        self.row("SELECT value FROM boards WHERE project = ? AND key = ?", [project, key], |row| {
            json(row, "value")
        })
    }

    pub fn set_board(&self, project: &str, key: &str, value: &impl Serialize) -> Result<()> {
        self.execute("REPLACE INTO boards VALUES (?, ?, ?)", params![project, key, Json(value)])
    }
}
