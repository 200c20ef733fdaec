use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tribunal_core::Result;

use crate::{Journal, Json};

impl Journal {
    pub fn board<T: DeserializeOwned>(&self, project: &str, key: &str) -> Result<Option<T>> {
        let sql = "SELECT value FROM boards WHERE project = ? AND key = ?";
        Ok(self.decoded(sql, [project, key])?.pop())
    }

    pub fn set_board(&self, project: &str, key: &str, value: &impl Serialize) -> Result<()> {
        self.execute("REPLACE INTO boards VALUES (?, ?, ?)", params![project, key, Json(value)])
    }
}
