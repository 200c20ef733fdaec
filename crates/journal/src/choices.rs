use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tribunal_core::{Result, RunId};

use crate::{Journal, Json, json};

impl Journal {
    pub fn choice<T: DeserializeOwned>(&self, run: &RunId, key: &str) -> Result<Option<T>> {
        self.row(
            "SELECT value FROM choices WHERE run = ? AND key = ?",
            [run.as_str(), key],
            |row| json(row, "value"),
        )
    }

    pub fn set_choice(&self, run: &RunId, key: &str, value: &impl Serialize) -> Result<()> {
        self.execute(
            "REPLACE INTO choices VALUES (?, ?, ?)",
            params![run.as_str(), key, Json(value)],
        )
    }
}
